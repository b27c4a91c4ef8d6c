import { groupBy, memoize, unique, uniqueBy } from '../model/collections.js';
import { qualifiedName } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { conditionOf, controllerOf, isTerminating, schedulingShape } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';
import { awaitsNode } from './answer.js';

const shapeOf = memoize((pod: Pod): string => {
  if (!awaitsNode(pod)) return qualifiedName(pod);
  const status = [conditionOf(pod, 'PodScheduled')?.reason, isTerminating(pod)];
  return JSON.stringify([controllerOf(pod), pod.metadata.annotations, status]) + schedulingShape(pod);
});

export type PodSet = readonly [Pod, ...Pod[]];

/** One pod of each shape: the others need the same objects read, but for their own events. */
export const oneOfEachShape = (pods: readonly Pod[]): Pod[] => uniqueBy(pods, shapeOf);

/** Sets of pods that get the same answer. */
export function alikeSets(pods: readonly Pod[], snapshot: Snapshot): PodSet[] {
  const kindsOfEvents = (pod: Pod): string =>
    unique(snapshot.eventsAbout(pod).map((event) => event.reason))
      .sort()
      .join();
  return [...groupBy(pods, shapeOf).values()].flatMap((same) => [...groupBy(same, kindsOfEvents).values()]);
}
