import { memoize } from './collections.js';
import type { Pod } from './kube/index.js';
import { controllerOf, isTerminating, priorityOf } from './pods.js';

/** What many answers ask about the pods on a node. */
export interface Tenancy {
  /** Infinity on an empty node. */
  lowestPriority: number;
  /** The latest `creationTimestamp`. Empty if there is none. */
  newest: string;
  terminating: readonly Pod[];
  runByJobs: readonly Pod[];
  /** Those with a required anti-affinity. */
  repelling: readonly Pod[];
}

/** One pass, kept for the next pod that asks: on a large cluster, each pass over all pods is felt. */
export const tenancyOf = memoize((pods: readonly Pod[]): Tenancy => {
  const [terminating, runByJobs, repelling]: [Pod[], Pod[], Pod[]] = [[], [], []];
  let [lowestPriority, newest] = [Infinity, ''];
  for (const pod of pods) {
    lowestPriority = Math.min(lowestPriority, priorityOf(pod));
    const { creationTimestamp = '' } = pod.metadata;
    if (creationTimestamp > newest) newest = creationTimestamp;
    if (isTerminating(pod)) terminating.push(pod);
    if (controllerOf(pod)?.kind === 'Job') runByJobs.push(pod);
    if (pod.spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.length) repelling.push(pod);
  }
  return { lowestPriority, newest, terminating, runByJobs, repelling };
});
