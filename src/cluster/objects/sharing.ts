import type { Pod } from '../../model/kube/index.js';
import { isMapping } from '../../model/kube/values.js';

/** A pool starts again at this size, so that a long watch or pods that are all unlike cannot fill memory. */
const MAX_POOLED = 20_000;

/** Many times faster than `isDeepStrictEqual`, since it need only know plain data. */
function isEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => isEqual(item, b[i]));
  if (!isMapping(a) || !isMapping(b)) return false;
  let surplus = Object.keys(b).length;
  for (const key in a) if (--surplus < 0 || !isEqual(a[key], b[key])) return false;
  return surplus === 0;
}

/** Returns a function that swaps a field of its argument for an equal value seen before. */
function sharerOf<K extends string>(field: K): (parent: Partial<Record<K, unknown>>) => void {
  const pool = new Map<string, unknown>();
  let last: unknown;
  const pooled = (value: unknown): unknown => {
    const key = JSON.stringify(value);
    if (pool.size >= MAX_POOLED) pool.clear();
    if (!pool.has(key)) pool.set(key, value);
    return pool.get(key);
  };
  return (parent) => {
    const value = parent[field];
    if (value === undefined) return;
    // Replicas mostly arrive together, and comparing is cheaper than making a key.
    if (!isEqual(value, last)) last = pooled(value);
    parent[field] = last;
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
