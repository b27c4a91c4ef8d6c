import { compare, memoize, unique } from '../model/collections.js';
import { namespaceOf, qualifiedName } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { listOf } from '../model/prose.js';

const MOST_PODS = 3;

const isBefore = (a: Pod, b: Pod): boolean =>
  (compare(a.metadata.name, b.metadata.name) || compare(namespaceOf(a), namespaceOf(b))) < 0;

/** The first few by name, in one pass, as a list may hold every pod of a zone. Its nodes share that list. */
const firstPods = memoize((pods: readonly Pod[]): readonly Pod[] => {
  const first: Pod[] = [];
  for (const pod of pods) {
    const after = first.findLastIndex((other) => !isBefore(pod, other));
    if (after >= MOST_PODS || first[after] === pod) continue;
    first.splice(after + 1, 0, pod);
    first.length = Math.min(first.length, MOST_PODS + 1);
  }
  return first;
});

function listPods(first: readonly Pod[], rest: string | undefined, conjunction?: string): string {
  const names = first.map(qualifiedName);
  return listOf(rest === undefined ? names : [...names.slice(0, MOST_PODS), rest], MOST_PODS, conjunction);
}

export const namePods = (pods: readonly Pod[]): string =>
  listPods(firstPods(pods), pods.length > MOST_PODS + 1 ? `${pods.length - MOST_PODS} more` : undefined);

/** Lists may overlap, so their pods are not counted. */
export function namePodsIn(lists: readonly (readonly Pod[])[], conjunction: 'and' | 'or'): string {
  const [only = [], ...others] = unique(lists);
  if (others.length === 0) return namePods(only);
  const first = firstPods([only, ...others].flatMap(firstPods));
  return listPods(first, first.length > MOST_PODS ? 'others' : undefined, conjunction);
}
