import { groupBy, memoize, unique, uniqueBy } from '../model/collections.js';
import { qualifiedName } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { conditionOf, controllerOf, isTerminating } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';
import { awaitsNode } from './answer.js';

const hasOwnClaims = ({ spec }: Pod): boolean =>
  (spec.volumes ?? []).some((volume) => volume.ephemeral) ||
  (spec.resourceClaims ?? []).some((claim) => claim.resourceClaimTemplateName);

const shapeOf = memoize((pod: Pod): string => {
  if (!awaitsNode(pod) || hasOwnClaims(pod)) return qualifiedName(pod);
  const { namespace, labels, annotations } = pod.metadata;
  // The service account's token volume has a random name, and no source that scheduling looks at.
  const volumes = pod.spec.volumes?.filter((volume) => Object.keys(volume).length > 1);
  const status = [conditionOf(pod, 'PodScheduled')?.reason, pod.status?.nominatedNodeName, isTerminating(pod)];
  return JSON.stringify([namespace, controllerOf(pod), labels, annotations, { ...pod.spec, volumes }, status]);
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
