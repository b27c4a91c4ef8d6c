import { awaitsNode } from '../explain/case.js';
import { groupBy, memoize, unique, uniqueBy } from '../model/collections.js';
import { qualifiedName } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { conditionOf, controllerOf, isTerminating, schedulingShape } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';
import { workloadId } from '../model/workload-names.js';
import { asAnyMember } from './members.js';

/** Up to this many pods, each gets fixes in its own name. Beyond it, the search would take too long. */
export const MOST_PODS_WITH_OWN_FIXES = 20;

/** A StatefulSet's or a DaemonSet's pods all differ, and each one's proof replays all the others. */
export const MOST_SEARCHES_A_WORKLOAD = 3;

const shapeOf = memoize((pod: Pod): string => {
  if (!awaitsNode(pod)) return qualifiedName(pod);
  const status = [conditionOf(pod, 'PodScheduled')?.reason, isTerminating(pod)];
  return JSON.stringify([controllerOf(pod), pod.metadata.annotations, status]) + schedulingShape(pod);
});

export type PodSet = readonly [Pod, ...Pod[]];

/** One pod of each shape: the others need the same objects read, but for their own events. */
export const oneOfEachShape = (pods: readonly Pod[]): Pod[] => uniqueBy(pods, shapeOf);

/** Sets of pods that get the same answer. Of many members of a StatefulSet, only the first few stand alone. */
export function alikeSets(pods: readonly Pod[], snapshot: Snapshot): PodSet[] {
  const kindsOfEvents = (pod: Pod): string =>
    unique(snapshot.eventsAbout(pod).map((event) => event.reason))
      .sort()
      .join();
  const members = new Map<string, number>();
  const keyOf = (pod: Pod): string => {
    if (pods.length <= MOST_PODS_WITH_OWN_FIXES || !awaitsNode(pod) || controllerOf(pod)?.kind !== 'StatefulSet')
      return shapeOf(pod);
    const id = workloadId(pod, snapshot);
    const earlier = members.get(id) ?? 0;
    members.set(id, earlier + 1);
    return shapeOf(earlier < MOST_SEARCHES_A_WORKLOAD ? pod : asAnyMember(pod, snapshot));
  };
  return [...groupBy(pods, keyOf).values()].flatMap((same) => [...groupBy(same, kindsOfEvents).values()]);
}

/** Whether the pods of a set differ in their claims or labels. */
export const areDistinctMembers = ([first, ...others]: PodSet): boolean =>
  others.some((other) => shapeOf(other) !== shapeOf(first));
