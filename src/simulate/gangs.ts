import { isMemberOf, type Gang } from '../model/gangs.js';
import type { Pod } from '../model/kube/index.js';
import { isPlaced, schedulingShape } from '../model/pods.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { prepareFilters, reserve } from '../predicates/index.js';

export const membersOf = (gang: Gang, snapshot: Snapshot): Pod[] =>
  snapshot.list('Pod', gang.namespace).filter((pod) => isMemberOf(gang, pod));

/** How many more members must fit at once, beside those that have a node. */
export const stillNeeded = (gang: Gang, minCount: number, snapshot: Snapshot): number =>
  minCount - membersOf(gang, snapshot).filter(isPlaced).length;

export const withPodOn = (pod: Pod, node: NodeInfo, snapshot: Snapshot): Snapshot =>
  reserve(pod, node, snapshot).with({ put: [{ ...pod, spec: { ...pod.spec, nodeName: node.name } }] });

/** Nodes for up to `most` of the pods at once. With `isHopeful`, a node that cannot be judged will do. */
export function fitTogether(pods: readonly Pod[], most: number, start: Snapshot, isHopeful = false): Map<Pod, string> {
  const nodeNames = new Map<Pod, string>();
  const hopeless = new Set<string>();
  let snapshot = start;
  for (const pod of pods) {
    if (nodeNames.size >= most || pod.spec.schedulingGates?.length || hopeless.has(schedulingShape(pod))) continue;
    const filters = prepareFilters(pod, snapshot);
    const node = snapshot.nodes.find((each) => filters.mayAccept(each) ?? isHopeful);
    if (!node) hopeless.add(schedulingShape(pod));
    else {
      nodeNames.set(pod, node.name);
      snapshot = withPodOn(pod, node, snapshot);
    }
  }
  return nodeNames;
}
