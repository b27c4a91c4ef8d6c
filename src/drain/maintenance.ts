import { isDefined, uniqueBy } from '../model/collections.js';
import type { NodeSet } from '../model/edit.js';
import type { Pod } from '../model/kube/index.js';
import { isPending, isTerminating, schedulingShape } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';
import { CORDON_TAINT } from '../model/taints.js';
import type { Blocker } from '../predicates/blockers.js';
import { prepareFilters } from '../predicates/index.js';
import { podsToEvict } from '../simulate/drain.js';

/** Nodes that are to be drained, and the pods that this concerns. */
export interface Maintenance extends NodeSet {
  snapshot: Snapshot;
  evicted: readonly Pod[];
  /** Of a drain that is under way: Pending pods that only the cordon keeps off these nodes, one of each shape. */
  displaced: readonly Pod[];
  /** Told of each replay, so that a spinner can move. */
  onReplay?: () => void;
}

export const lacksNode = (pod: Pod): boolean => !pod.spec.nodeName && isPending(pod) && !isTerminating(pod);

/** What one replay costs. Making and deleting a pod is like trying it on 300 nodes. */
export const workOf = ({ evicted, displaced, snapshot }: Maintenance): number =>
  (evicted.length + displaced.length) * (snapshot.nodes.length + 300);

const isCordon = (blocker: Blocker): boolean =>
  blocker.reason === 'cordoned' || (blocker.reason === 'untoleratedTaint' && blocker.taint.key === CORDON_TAINT.key);

/** One of each shape, if any of the nodes is cordoned already. */
export const mayBeDisplaced = (nodes: readonly string[], snapshot: Snapshot): Pod[] =>
  nodes.some((name) => snapshot.node(name)?.node.spec?.unschedulable)
    ? uniqueBy(snapshot.list('Pod').filter(lacksNode), schedulingShape)
    : [];

export function maintenanceOf({ nodes, selector }: NodeSet, snapshot: Snapshot): Maintenance {
  const cordoned = nodes
    .map((name) => snapshot.node(name))
    .filter(isDefined)
    .filter(({ node }) => node.spec?.unschedulable);
  const displaced = mayBeDisplaced(nodes, snapshot).filter((pod) => {
    const filters = prepareFilters(pod, snapshot);
    return !pod.spec.schedulingGates?.length && cordoned.some((node) => filters.judge(node).blockers.every(isCordon));
  });
  return { snapshot, nodes, selector, evicted: podsToEvict(nodes, snapshot), displaced };
}
