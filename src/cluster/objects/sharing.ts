import type { Pod } from '../../model/kube/index.js';

/** A pool starts again at this size, so that a long watch or pods that are all unlike cannot fill memory. */
const MAX_POOLED = 20_000;

/** Returns a function that swaps a field of its argument for an equal value seen before. */
function sharerOf<K extends string>(field: K): (parent: Partial<Record<K, unknown>>) => void {
  const pool = new Map<string, unknown>();
  return (parent) => {
    if (parent[field] === undefined) return;
    const key = JSON.stringify(parent[field]);
    const known = pool.get(key);
    if (known !== undefined) {
      parent[field] = known;
      return;
    }
    if (pool.size >= MAX_POOLED) pool.clear();
    pool.set(key, parent[field]);
  };
}

const METADATA_SHARERS = (['labels', 'annotations', 'ownerReferences'] as const).map(sharerOf);
const SPEC_SHARERS = (['containers', 'initContainers', 'nodeSelector', 'affinity', 'tolerations'] as const).map(
  sharerOf,
);
const shareStatus = sharerOf('status');

/**
 * Makes a pod that was just decoded point to the very objects that its replicas hold. That saves most of
 * a large cluster's memory, and lets the predicates cache by identity.
 */
export function shareWithReplicas(pod: Pod): Pod {
  for (const share of METADATA_SHARERS) share(pod.metadata);
  for (const share of SPEC_SHARERS) share(pod.spec);
  // A status that holds times is the pod's alone.
  if (!pod.status?.startTime) shareStatus(pod);
  return pod;
}
