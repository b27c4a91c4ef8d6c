import { own, sortBy } from '../model/collections.js';
import type { NodeSelectorTerm, Pod, Requirement } from '../model/kube/index.js';
import { describeRequirement, labelRequirements, meetsLabels } from '../model/selectors.js';
import type { NodeInfo } from '../model/snapshot.js';
import type { NodeVerdict } from '../predicates/verdicts.js';
import type { Case } from './case.js';
import { blockersOf } from './rejections.js';
import { hasRequirementChanged } from './template-now.js';
import { contradiction, requirementTypo, type Contradiction, type RequirementTypo } from './typos.js';

/** A requirement of the pod that a node fails, and the mistake that accounts for it, if one does. */
export interface SelectorMiss {
  requirement: Requirement;
  source: 'nodeSelector' | 'matchExpressions' | 'matchFields';
  typo?: RequirementTypo;
  contradiction?: Contradiction;
}

export const nodeTermsOf = ({ spec }: Pod): readonly NodeSelectorTerm[] =>
  spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];

/** What the pod asks of a node's labels, as people read it. Undefined if it asks nothing. */
export function describeSelection(pod: Pod): string | undefined {
  const terms = nodeTermsOf(pod)
    .map(({ matchExpressions = [], matchFields = [] }) =>
      [...matchExpressions, ...matchFields].map(describeRequirement).join(', '),
    )
    .filter(Boolean);
  const affinity = terms.length > 1 ? [terms.map((term) => `[${term}]`).join(' or ')] : terms;
  return [...labelRequirements(pod.spec.nodeSelector).map(describeRequirement), ...affinity].join(', ') || undefined;
}

export const unexplained = (misses: readonly SelectorMiss[]): SelectorMiss[] =>
  misses.filter((miss) => !miss.typo && !miss.contradiction);

/** Yields, for a node, what it fails of the nodeSelector and of the affinity term that it comes nearest to. */
export function selectorMisses(situation: Case): (verdict: NodeVerdict) => SelectorMiss[] {
  const { pod, snapshot } = situation;
  const contradictions = nodeTermsOf(pod).map(contradiction);
  const typos = new Map<string, RequirementTypo | undefined>();

  function typoOn({ labels }: NodeInfo, requirement: Requirement): RequirementTypo | undefined {
    const text = describeRequirement(requirement);
    if (!typos.has(text)) {
      const isStale = hasRequirementChanged(situation, requirement);
      typos.set(text, isStale ? undefined : requirementTypo(requirement, snapshot.nodes, pod.spec));
    }
    const typo = typos.get(text);
    return typo && meetsLabels(typo.mended, labels) ? typo : undefined;
  }

  function missOn(node: NodeInfo, requirement: Requirement, source: SelectorMiss['source'], term = -1): SelectorMiss {
    if (source === 'matchFields') return { requirement, source };
    const clash = contradictions[term];
    const value = own(node.labels, requirement.key);
    if (clash?.key === requirement.key && value !== undefined && clash.values.includes(value)) {
      return { requirement, source, contradiction: clash };
    }
    return { requirement, source, typo: typoOn(node, requirement) };
  }

  return (verdict) => {
    const { node } = verdict;
    const ofSelector = blockersOf(verdict, 'selectorMismatch').map(({ key, wanted }) =>
      missOn(node, { key, operator: 'In', values: [wanted] }, 'nodeSelector'),
    );
    const ofTerms = blockersOf(verdict, 'noTermMatches')
      .flatMap(({ terms }) =>
        terms.map((unmet, term) => unmet.map(({ requirement, list }) => missOn(node, requirement, list, term))),
      )
      .filter((misses) => misses.length > 0);
    const [nearest = []] = ofTerms.length > 1 ? sortBy(ofTerms, (misses) => unexplained(misses).length) : ofTerms;
    return [...ofSelector, ...nearest];
  };
}
