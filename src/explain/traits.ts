import type { Role } from './ties/ties.js';

/** What holds for every finding of a cause. Code that treats some causes differently asks these, and never the code. */
export interface Traits {
  // The verdict, and the order of causes

  /** It leaves open whether the pod can be placed, so the verdict is `unknown` and not `schedulable`. */
  unchecked?: true;
  /** An autoscaler's answer that settles nothing. It comes last, and stays out of the summary. */
  inconclusive?: true;
  /** Pods wait for each other. It comes first, and the other causes say how they are in each other's way. */
  deadlock?: true;
  /** Where it leads, the other causes are its detail or beside the point. */
  standsAlone?: true;
  /** The nodes cannot reach the pod's volume, so what else is wrong with them does not matter. */
  volumeOutOfReach?: true;
  /** It is true of every pool that the pod was not meant for, so it says little once some node got further. */
  trueOfOtherPools?: true;
  /** It is about a pod that keeps what this one needs, so no other such pod is looked for. */
  namesHolder?: true;
  /** The old pods of a stalled rollout can bring it about. */
  oldPodsMayCauseIt?: true;

  // Fixes

  /** One more node of the right kind would take the pod. */
  newNodeHelps?: true;
  /** A new node might take the pod, but would leave the fault in place. */
  newNodeHidesIt?: true;
  /** It shows that an autoscaler's group suits the pod, and whether that group can still grow. */
  nodeGroup?: 'mayGrow' | 'atMaximum';
  /** The cloud has just failed to make a node, so none is asked for. */
  cloudRefuses?: true;
  /** The simulator judges this hold again after an edit. Any other hold is taken to outlast the edit. */
  simulated?: true;
  /** No running scheduler answers to the pod's `schedulerName`. */
  schedulerMissing?: true;

  // Storage and start-up

  /** The class or its driver is at fault, so a claim of another class would not have it. */
  provisionerFault?: true;
  /** The volume has been asked for, and no failure is reported. */
  awaitsProvisioner?: true;
  /** The fault is in the class's `allowedTopologies`. */
  inAllowedTopologies?: true;
  /** The pod's node may be the only one with this fault. */
  faultOfNode?: true;
  /** The cause leaves the reason open, and this component's own words may give it. */
  owedBy?: Role;

  // Workloads that lack pods

  /** Pods are missing and nothing says why, so the pod that would be made is replayed. */
  unexplained?: true;
  /** Someone stopped the workload on purpose, so a scan leaves it out. */
  deliberate?: true;
  /** Admission refuses the pod's requests or limits, which a recent change may account for. */
  overResourceLimit?: true;
}
