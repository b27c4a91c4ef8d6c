import { unique } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Pod, PodAffinityTerm } from '../../model/kube/index.js';
import { listOf } from '../../model/prose.js';
import { describeSelector, requirementsOf } from '../../model/selectors.js';
import { knownNamespace, reaches } from '../../predicates/inter-pod-affinity/terms.js';
import type { PlacementContext } from './context.js';

/** Says so where one of the pod's own terms counted pods only by the fault `negativeNamespaceSelectorsMatchAll`. */
export function namespaceFault(
  scope: PlacementContext,
  term: PodAffinityTerm,
  counted: readonly (readonly Pod[])[],
): string[] {
  const { pod, snapshot, behaviour } = scope;
  if (!behaviour.negativeNamespaceSelectorsMatchAll || requirementsOf(term.namespaceSelector ?? {}).length === 0)
    return [];
  const leftOut = unique(counted.flat().map(namespaceOf))
    .filter((name) => reaches(term, pod, knownNamespace(name, snapshot)) === false)
    .sort();
  if (leftOut.length === 0) return [];
  return [
    `Its namespaceSelector (${describeSelector(term.namespaceSelector)}) leaves out ${listOf(leftOut)}, but a fault in this release of the scheduler makes it match every namespace.`,
  ];
}
