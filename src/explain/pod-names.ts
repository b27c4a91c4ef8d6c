import { sortBy, unique } from '../model/collections.js';
import { qualifiedName } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { listOf } from '../model/prose.js';

const MOST_PODS = 3;

/** The first few that differ. A list may hold every pod of a zone, so it is not sorted, nor read to its end. */
function firstPods(lists: readonly (readonly Pod[])[]): Pod[] {
  const first = new Set<Pod>();
  for (const pods of lists) {
    for (const pod of pods) if (first.add(pod).size > MOST_PODS) return sortBy(first, qualifiedName);
  }
  return sortBy(first, qualifiedName);
}

function listPods(first: readonly Pod[], rest: string | undefined, conjunction?: string): string {
  const names = first.map(qualifiedName);
  return listOf(rest === undefined ? names : [...names.slice(0, MOST_PODS), rest], MOST_PODS, conjunction);
}

export const namePods = (pods: readonly Pod[]): string =>
  listPods(firstPods([pods]), pods.length > MOST_PODS + 1 ? `${pods.length - MOST_PODS} more` : undefined);

/** Lists may overlap, so their pods are not counted. */
export function namePodsIn(lists: readonly (readonly Pod[])[], conjunction: 'and' | 'or'): string {
  const [only = [], ...others] = unique(lists);
  if (others.length === 0) return namePods(only);
  const first = firstPods(lists);
  return listPods(first, first.length > MOST_PODS ? 'others' : undefined, conjunction);
}
