// Keeps a large cluster's started pods small, by sharing what replicas have in common.
import type { Pod } from '../../model/kube/index.js';
import { isMapping } from '../../model/kube/values.js';

/** A pool starts again at this size, so that a long watch or pods that are all unlike cannot fill memory. */
const MAX_POOLED = 60_000;

/** Many times faster than `isDeepStrictEqual`, since it need only know plain data. */
export function isEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => isEqual(item, b[i]));
  if (!isMapping(a) || !isMapping(b)) return false;
  let surplus = Object.keys(b).length;
  for (const key in a) if (--surplus < 0 || !isEqual(a[key], b[key])) return false;
  return surplus === 0;
}

const pool = new Map<string, unknown>();
/** The pod that was last seen of each owner, by the owner's uid. */
const lastReplica = new Map<string | undefined, Pod>();

/** Swaps these fields for equal values seen before. The last replica is tried first, which is cheaper than making a key. */
function share<T>(parent: T, replicas: T | undefined, fields: readonly (keyof T)[]): void {
  for (const field of fields) {
    const value = parent[field];
    if (value === undefined) continue;
    if (replicas && isEqual(value, replicas[field])) parent[field] = replicas[field];
    else {
      const key = JSON.stringify(value);
      if (pool.has(key)) parent[field] = pool.get(key) as T[keyof T];
      else pool.set(key, value);
    }
  }
}

/**
 * Makes a pod that was just decoded point to the very objects that its replicas hold. That saves most of
 * a large cluster's memory, and lets the predicates cache by identity.
 */
export function shareWithReplicas(pod: Pod): Pod {
  for (const seen of [pool, lastReplica]) if (seen.size >= MAX_POOLED) seen.clear();
  const owner = pod.metadata.ownerReferences?.[0]?.uid;
  const replica = lastReplica.get(owner);
  share(pod.metadata, replica?.metadata, ['labels', 'annotations', 'ownerReferences']);
  share(pod.spec, replica?.spec, ['containers', 'initContainers', 'securitySettings']);
  share(pod.spec, replica?.spec, ['nodeSelector', 'affinity', 'tolerations']);
  // A status that holds times is the pod's alone.
  if (!pod.status?.startTime) share(pod, replica, ['status']);
  lastReplica.set(owner, pod);
  return pod;
}
