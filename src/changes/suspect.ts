import type { Some } from '../model/collections.js';
import type { Edit, Proposal, Step } from '../model/edit.js';
import type { Labels, Pod, Workload } from '../model/kube/index.js';
import { describeDuration, listOf } from '../model/prose.js';
import type { Change } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import type { NodeVerdict } from '../predicates/blockers.js';

type ChangeCode =
  | 'TemplateChanged'
  | 'ScaledUp'
  | 'NodesCordoned'
  | 'NodesTainted'
  | 'NodesUnhealthy'
  | 'NodesRelabelled'
  | 'NodesRemoved'
  | 'NeighbourArrived'
  | 'NeighbourGrew'
  | 'AdmissionChanged'
  | 'ComponentReleased';

/** A workload that is stuck, as the sources of changes see it. */
export interface Incident {
  snapshot: Snapshot;
  /** The controller that makes its pods. Absent for a bare pod. */
  workload?: Workload;
  /** The Pending pod that was asked about, unless the workload has none. */
  pod?: Pod;
  /** That pod's. */
  verdicts: readonly NodeVerdict[];
  running: readonly Pod[];
  waiting: readonly Pod[];
  /** When the workload was created. What came before that is not a change to it. */
  createdAt: number;
  /** When the first of its waiting pods was created. */
  stuckSince: number;
}

/** Has a `cost` where whoever made the change probably wanted it, so that taking it back is not the cheapest fix. */
export type Reversal = Omit<Step, 'cost'> & { cost?: number };

/** A change that the cluster records, and that may be to blame. */
export interface Suspect extends Pick<Change, 'message' | 'objects'> {
  code: ChangeCode;
  /** Milliseconds since the epoch. */
  at?: number;
  /** What the replay judges. No command need be able to make them. */
  undo: readonly Edit[];
  /** Ways to take it back, to be proven like any other fix. */
  reversals?: Some<Reversal>;
  /** One that no replay can judge. */
  advice?: Proposal | false;
  /** Labels that the pod needs, and that left the cluster with some nodes. */
  lostLabels?: Labels;
  /** It is a change to the pod's own template, so it came just before the pod was made. */
  isOfTemplate?: boolean;
  /** Another workload, the first of `objects`, took the room. */
  isOfNeighbour?: boolean;
  /** For a template: going back by one revision is enough. */
  isOfLastRevision?: boolean;
  /** No replay can undo it, and the cluster shows it to be the cause. It is blamed, but not proven. */
  isEvident?: boolean;
  /** Only its timing speaks for it, so any other change is the better explanation. */
  isCircumstantial?: boolean;
  /** Nobody is going to take it back, so waiting for that does not help. */
  isLasting?: boolean;
  /** The same for every workload that one event has hit. */
  event?: string;
}

export type SuspectSource = (incident: Incident) => Some<Suspect>;

/** ` 9m ago`, or nothing. */
export const agoIfKnown = (at: number | undefined, { now }: Snapshot): string =>
  at === undefined ? '' : ` ${describeDuration(now - at)} ago`;

/** The same step, whether a cordon is taken back or is merely in the way. */
export const uncordoning = (nodes: readonly string[], name = listOf(nodes)) => ({
  kind: 'uncordon',
  title: `uncordon ${name}`,
  edits: [{ type: 'uncordon', nodes } as const],
  notes: [`Check first that ${nodes.length > 1 ? 'they are' : `${listOf(nodes)} is`} not being drained or repaired.`],
});
