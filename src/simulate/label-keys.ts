// The API server writes a pod's `matchLabelKeys` into its selectors, and refuses a pod in which that is already done.
import { own } from '../model/collections.js';
import type { LabelSelector, Labels, PodAffinity, PodSpec, Requirement } from '../model/kube/index.js';
import type { Behaviour } from '../model/versions.js';

interface Keyed {
  labelSelector?: LabelSelector;
  matchLabelKeys?: readonly string[];
  mismatchLabelKeys?: readonly string[];
}

type Rewrite = <T extends Keyed>(term: T) => T;

function rewriteAffinity(affinity: PodAffinity | undefined, rewrite: Rewrite): PodAffinity | undefined {
  if (!affinity) return undefined;
  return {
    requiredDuringSchedulingIgnoredDuringExecution:
      affinity.requiredDuringSchedulingIgnoredDuringExecution?.map(rewrite),
    preferredDuringSchedulingIgnoredDuringExecution: affinity.preferredDuringSchedulingIgnoredDuringExecution?.map(
      (preference) => ({ ...preference, podAffinityTerm: rewrite(preference.podAffinityTerm) }),
    ),
  };
}

function rewriteTerms(spec: PodSpec, inAffinity: Rewrite, inSpread: Rewrite): PodSpec {
  const { affinity, topologySpreadConstraints } = spec;
  return {
    ...spec,
    topologySpreadConstraints: topologySpreadConstraints?.map(inSpread),
    affinity: affinity && {
      ...affinity,
      podAffinity: rewriteAffinity(affinity.podAffinity, inAffinity),
      podAntiAffinity: rewriteAffinity(affinity.podAntiAffinity, inAffinity),
    },
  };
}

function impliedBy({ matchLabelKeys = [], mismatchLabelKeys = [] }: Keyed, labels: Labels | undefined): Requirement[] {
  const require = (operator: string) => (key: string) => {
    const value = own(labels, key);
    return value === undefined ? [] : { key, operator, values: [value] };
  };
  return [...matchLabelKeys.flatMap(require('In')), ...mismatchLabelKeys.flatMap(require('NotIn'))];
}

const unchanged: Rewrite = (term) => term;

export function mergeLabelKeys(spec: PodSpec, labels: Labels | undefined, behaviour: Behaviour): PodSpec {
  const merge: Rewrite = (term) => {
    const implied = impliedBy(term, labels);
    if (!term.labelSelector || implied.length === 0) return term;
    const matchExpressions = [...(term.labelSelector.matchExpressions ?? []), ...implied];
    return { ...term, labelSelector: { ...term.labelSelector, matchExpressions } };
  };
  return rewriteTerms(
    spec,
    behaviour.mergesAffinityLabelKeys ? merge : unchanged,
    behaviour.mergesSpreadLabelKeys ? merge : unchanged,
  );
}

/** The spec as it was submitted. */
export function unmergeLabelKeys(spec: PodSpec): PodSpec {
  const unmerge: Rewrite = (term) => {
    const { matchExpressions = [], ...rest } = term.labelSelector ?? {};
    const wasMerged = ({ key, operator, values }: Requirement): boolean =>
      values?.length === 1 &&
      (operator === 'In' ? term.matchLabelKeys : term.mismatchLabelKeys)?.includes(key) === true;
    const written = matchExpressions.filter((requirement) => !wasMerged(requirement));
    if (written.length === matchExpressions.length) return term;
    return { ...term, labelSelector: written.length > 0 ? { ...rest, matchExpressions: written } : rest };
  };
  return rewriteTerms(spec, unmerge, unmerge);
}
