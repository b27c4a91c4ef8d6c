// Other Pending pods, which may take the room that a fix makes.
import { memoize, sortBy } from '../model/collections.js';
import { qualifiedName } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { controllerOf, isPending, isTerminating, priorityOf } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';
import { prepareFilters } from '../predicates/index.js';

/** Enough to fill a node, and few enough to replay for every fix. */
const MOST_TRIED = 150;

/** The pods that the scheduler would try, most important first. */
export const queuedPods = memoize((snapshot: Snapshot): Pod[] =>
  sortBy(
    snapshot
      .list('Pod')
      .filter(
        (pod) => !pod.spec.nodeName && isPending(pod) && !pod.spec.schedulingGates?.length && !isTerminating(pod),
      ),
    (pod) => -priorityOf(pod),
    qualifiedName,
  ),
);

export function firstAccepting(pod: Pod, nodeNames: readonly string[], snapshot: Snapshot): string | undefined {
  const filters = prepareFilters(pod, snapshot);
  return nodeNames.find((name) => {
    const node = snapshot.node(name);
    return node !== undefined && filters.accepts(node);
  });
}

/** Puts on the nodes each rival that fits one, and gives those that did. */
export function admitRivals(
  rivals: readonly Pod[],
  nodeNames: readonly string[],
  before: Snapshot,
): { snapshot: Snapshot; placed: Pod[] } {
  let snapshot = before;
  let tried = 0;
  const placed: Pod[] = [];
  const refused = new Set<string>();
  for (const rival of rivals) {
    // A ReplicaSet's pods are alike, and the nodes only fill up.
    const controller = controllerOf(rival);
    const kin =
      controller?.kind === 'ReplicaSet' ? `${rival.metadata.namespace ?? ''} ${controller.name}` : qualifiedName(rival);
    if (refused.has(kin)) continue;
    if (tried++ === MOST_TRIED) break;
    const nodeName = firstAccepting(rival, nodeNames, snapshot);
    if (nodeName === undefined) refused.add(kin);
    else {
      placed.push(rival);
      snapshot = snapshot.with({ put: [{ ...rival, spec: { ...rival.spec, nodeName } }] });
    }
  }
  return { snapshot, placed };
}
