// Whether a deleted pod will go by itself, and if not, what holds it.
import { own } from '../../model/collections.js';
import type { Node, Pod } from '../../model/kube/index.js';
import { conditionOf, isFinished, isTerminating } from '../../model/pods.js';
import { describeDuration } from '../../model/prose.js';
import type { Snapshot } from '../../model/snapshot.js';
import { ZONE } from '../../model/well-known-labels.js';
import { ageOf } from '../wording.js';

export const OUT_OF_SERVICE = 'node.kubernetes.io/out-of-service';

/** How long after its grace period a kubelet or a controller may take to let a pod go. */
const PATIENCE_MS = 2 * 60_000;

export type StuckPod = { pod: Pod } & (
  { heldBy: 'unreachableNode'; node: Node } | { heldBy: 'finalizer' | 'kubelet'; node?: Node }
);

const hasTaint = ({ spec }: Node, key: string): boolean => spec?.taints?.some((taint) => taint.key === key) ?? false;

export const isUnreachable = (node: Node): boolean =>
  conditionOf(node, 'Ready')?.status === 'Unknown' || hasTaint(node, 'node.kubernetes.io/unreachable');

/** A terminating pod's `deletionTimestamp` is the end of its grace period. Negative until then. */
const overdueBy = ({ metadata }: Pod, snapshot: Snapshot): number => ageOf(metadata.deletionTimestamp, snapshot) ?? 0;

/** Undefined for a pod that is not terminating, or that can be expected to go. */
export function stuckPodOf(pod: Pod, snapshot: Snapshot): StuckPod | undefined {
  if (!isTerminating(pod)) return undefined;
  const { nodeName } = pod.spec;
  const node = snapshot.get('Node', nodeName ?? '');
  // The pod garbage collector does not wait for the kubelet of a node that is gone or out of service.
  const isCollected = node
    ? hasTaint(node, OUT_OF_SERVICE) && conditionOf(node, 'Ready')?.status !== 'True'
    : !nodeName || snapshot.knows('Node', undefined, nodeName);
  if (node && !isCollected && isUnreachable(node)) return { pod, heldBy: 'unreachableNode', node };
  const overdue = overdueBy(pod, snapshot);
  // The Job controller takes its finalizer off only once the kubelet is done.
  const hasFinalizer = pod.metadata.finalizers?.some((name) => isFinished(pod) || !name.startsWith('batch.'));
  if (hasFinalizer && overdue > 0) return { pod, heldBy: 'finalizer', node };
  return !isCollected && overdue > PATIENCE_MS ? { pod, heldBy: 'kubelet', node } : undefined;
}

/** Whether a pod is terminating and can be expected to go. */
export const isLeaving = (pod: Pod, snapshot: Snapshot): boolean => isTerminating(pod) && !stuckPodOf(pod, snapshot);

export const mayYetGo = ({ pod, heldBy }: StuckPod, snapshot: Snapshot): boolean =>
  heldBy === 'kubelet' || (heldBy === 'finalizer' && overdueBy(pod, snapshot) < PATIENCE_MS);

/** `ended 3m ago`, `ends in 20s`. */
export function describeGraceEnd(pod: Pod, snapshot: Snapshot): string {
  const overdue = overdueBy(pod, snapshot);
  return overdue < 0 ? `ends in ${describeDuration(-overdue)}` : `ended ${describeDuration(overdue)} ago`;
}

/** `c-1 (zone eu-1c), which is unreachable`. */
export function describeUnreachable({ metadata }: Node): string {
  const zone = own(metadata.labels, ZONE);
  return `${metadata.name}${zone ? ` (zone ${zone})` : ''}, which is unreachable`;
}

/** Reads on from "is". */
export function describeStuck(stuck: StuckPod): string {
  const { metadata, spec } = stuck.pod;
  if (stuck.heldBy === 'unreachableNode') return `stuck Terminating on ${describeUnreachable(stuck.node)}`;
  return stuck.heldBy === 'finalizer'
    ? `stuck Terminating behind the finalizer ${metadata.finalizers?.join(', ') ?? ''}`
    : `stuck Terminating on ${spec.nodeName ?? ''}`;
}
