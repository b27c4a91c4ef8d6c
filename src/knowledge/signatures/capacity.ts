// Why an autoscaler adds no node, and why a queue admits no workload.
import type { Signatures } from './match.js';

const ADDS_NONE = 'the Cluster Autoscaler adds no node, as';
const CLOUD_FAILED = { code: 'ScaleUpFailed', waitHelps: null } as const;
const atLimit = (reason: string) => ({ code: 'ScaleUpAtLimit', meaning: `${ADDS_NONE} ${reason}` }) as const;

/**
 * Of one reason in a `NotTriggerScaleUp` event, the weightiest first. Where the cloud failed, the remedy depends on the
 * cloud's error.
 */
export const CLUSTER_AUTOSCALER = {
  rows: [
    {
      pattern: /scale-up execution failed/,
      kind: 'executionFailed',
      meaning: 'the Cluster Autoscaler tried to grow {group}, and failed',
      ...CLOUD_FAILED,
    },
    {
      pattern: /expansion options filtered out/,
      kind: 'discarded',
      ...atLimit('its expander discarded {group}'),
      remedy: "let the autoscaler's --expander choose that group",
      notes: ["The priority expander's groups are in the ConfigMap cluster-autoscaler-priority-expander."],
    },
    {
      pattern: /all-or-nothing/,
      kind: 'allOrNothing',
      ...atLimit('{group} could take only some of the pods that must be placed together'),
      remedy: 'raise the limits that keep the group from taking them all, or ask for fewer pods',
    },
    {
      pattern: /in backoff/,
      kind: 'backOff',
      meaning: 'the Cluster Autoscaler failed to grow {group}, and is waiting to try again',
      ...CLOUD_FAILED,
    },
    {
      pattern: /not ready for scale-up/,
      kind: 'unhealthy',
      meaning: 'the Cluster Autoscaler will not grow {group} while its nodes are unhealthy',
      ...CLOUD_FAILED,
    },
    {
      pattern: /max node group size reached|^max limit reached/,
      kind: 'groupAtMax',
      ...atLimit('{group} is at its maximum size'),
      remedy: 'raise the maximum size of {group}',
      notes: ["It is set at the cloud provider, or by the autoscaler's --nodes flag."],
    },
    {
      pattern: /max cluster .*limit reached|max total nodes|exceeded quota/,
      kind: 'clusterAtLimit',
      ...atLimit('the cluster is at its size limit'),
      remedy: "raise the autoscaler's cluster-wide limit",
    },
    {
      pattern: /atomic scale-up exceeds/,
      kind: 'atomicOverLimit',
      ...atLimit("{group} grows all at once, which would pass the cluster's node count limit"),
      remedy: "raise the autoscaler's --max-nodes-total",
    },
  ],
  otherwise: {
    code: 'ScaleUpRefused',
    meaning: `${ADDS_NONE} none of its groups makes one that would take the pod`,
    remedy: 'add a node group that suits the pod',
    notes: ['A group scaled to zero must declare its labels and taints to the autoscaler.'],
    lastResort: true,
  },
} as const satisfies Signatures<`ScaleUp${'Failed' | 'AtLimit' | 'Refused'}`, string>;

/** `misfit`: a new node of the group would not take the pod. */
export const GROUP_REFUSALS = [...CLUSTER_AUTOSCALER.rows.map(({ kind }) => kind), 'misfit' as const];
export type GroupRefusalReason = (typeof GROUP_REFUSALS)[number];

/**
 * Why Kueue reserves no quota for a Workload. A meaning reads on from "Kueue holds it in queue q". A message lists every
 * flavor's reason, so those that time may cure come first.
 */
export const KUEUE: Signatures<'WaitingInQueue' | 'QueueCannotAdmit', 'othersNotReady'> = {
  rows: [
    {
      pattern: /^Admission is gated by/,
      meaning: ' until another controller lifts its admission gate',
      waitHelps: null,
      remedy: 'ask whoever runs the controller that the gate names',
    },
    {
      pattern: /all admitted workloads to be in PodsReady/,
      kind: 'othersNotReady',
      meaning: ', and admits nothing until the pods of every admitted workload are ready',
      waitHelps: null,
      remedy: 'find the admitted workload whose pods do not start, in any namespace',
      look: 'get pods --all-namespaces --field-selector=status.phase=Pending',
    },
    { pattern: /pending (the )?preemption/i, meaning: ' while it preempts other workloads for it', waitHelps: true },
    {
      // Kueue does not quote the names of queues and flavors.
      pattern:
        /insufficient unused quota|waiting for quota|no longer fits|(?<!(Queue|flavor) [\w.-]*)(preempted|requeue|backoff)/i,
      meaning: ' until there is quota for it',
      waitHelps: true,
      remedy: "wait, or ask the queue's administrator for more quota",
      look: '-n {namespace} get workloads.kueue.x-k8s.io',
    },
    {
      pattern: /allows? to fit|no topology domains/,
      meaning: ', as no domain of its topology has room on its nodes for all its pods',
      waitHelps: null,
      remedy: 'free or add nodes in one domain, or ask for a wider or only a preferred topology',
      notes: ['Quota will not help.'],
    },
    {
      pattern: /TopologyAwareScheduling|requested (topology )?level/,
      code: 'QueueCannotAdmit',
      meaning: ", as its topology request does not suit the queue's flavors",
      remedy: "match the pod template's kueue.x-k8s.io/podset-*-topology annotation to a flavor's topologyName",
      look: 'get resourceflavors -o yaml',
    },
    {
      pattern:
        /doesn't exist|is (inactive|stopped|terminating)|insufficient quota|unavailable in ClusterQueue|doesn't match|untolerated taint|validation failed|didn't satisfy|not support|not found/i,
      code: 'QueueCannotAdmit',
      meaning: ', which cannot admit it as it is',
      remedy: "use another queue, or ask this one's administrator",
      look: '-n {namespace} get localqueues',
    },
  ],
  otherwise: { code: 'WaitingInQueue', meaning: ', and has not admitted it', waitHelps: null },
};
