import { own } from './collections.js';
import type { Labels, LabelSelector, NodeSelector, NodeSelectorTerm, Pod, PodSpec, Requirement } from './kube/index.js';

const INT64_LIMIT = 2n ** 63n;

/** A signed 64-bit decimal integer, or undefined. */
export function parseInt64(text: string | undefined): bigint | undefined {
  if (text === undefined || !/^[+-]?\d{1,64}$/.test(text)) return undefined;
  const value = BigInt(text);
  return value >= -INT64_LIMIT && value < INT64_LIMIT ? value : undefined;
}

/** `value` is undefined when the key is absent. A requirement that cannot be parsed matches nothing. */
export function meets({ operator, values = [] }: Requirement, value: string | undefined): boolean {
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return values.length > 0 && (value === undefined || !values.includes(value));
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    case 'Gt':
    case 'Lt': {
      const [actual, bound] = [parseInt64(value), values.length === 1 ? parseInt64(values[0]) : undefined];
      return actual !== undefined && bound !== undefined && (operator === 'Gt' ? actual > bound : actual < bound);
    }
    default:
      return false;
  }
}

export const meetsLabels = (requirement: Requirement, labels: Labels | undefined): boolean =>
  meets(requirement, own(labels, requirement.key));

export function hasLabels(wanted: Labels | undefined, labels: Labels | undefined): boolean {
  for (const key in wanted) if (labels?.[key] !== wanted[key]) return false;
  return true;
}

export function matchesSelector(selector: LabelSelector | undefined, labels: Labels | undefined): boolean {
  if (!selector || !hasLabels(selector.matchLabels, labels)) return false;
  return selector.matchExpressions?.every((requirement) => meetsLabels(requirement, labels)) ?? true;
}

export const labelRequirements = (labels: Labels | undefined): Requirement[] =>
  Object.entries(labels ?? {}).map(([key, value]) => ({ key, operator: 'In', values: [value] }));

export const requirementsOf = (selector: LabelSelector): Requirement[] => [
  ...labelRequirements(selector.matchLabels),
  ...(selector.matchExpressions ?? []),
];

/** Without a `nodeName`, as for a volume's affinity, `matchFields` is ignored. A term with no requirement matches no node. */
function matchesNodeTerm(term: NodeSelectorTerm, labels: Labels, nodeName?: string): boolean {
  const { matchExpressions = [], matchFields = [] } = term;
  return (
    matchExpressions.length + matchFields.length > 0 &&
    matchExpressions.every((requirement) => meetsLabels(requirement, labels)) &&
    (nodeName === undefined || matchFields.every((requirement) => meets(requirement, nodeName)))
  );
}

/** An absent selector matches every node. */
export const matchesNodeSelector = (selector: NodeSelector | undefined, labels: Labels, nodeName?: string): boolean =>
  !selector || (selector.nodeSelectorTerms ?? []).some((term) => matchesNodeTerm(term, labels, nodeName));

export const describeLabel = (key: string, value: string): string => `${key}=${value === '' ? '""' : value}`;

export function describeRequirement({ key, operator, values = [] }: Requirement): string {
  const list = `(${values.map((value) => value || '""').join(', ')})`;
  if (operator === 'In' && values.length === 1) return describeLabel(key, values.join());
  if (operator === 'In' || operator === 'NotIn') return `${key} ${operator.toLowerCase()} ${list}`;
  if (operator === 'Exists' || operator === 'DoesNotExist') return operator === 'Exists' ? key : `!${key}`;
  if (operator === 'Gt' || operator === 'Lt') return `${key}${operator === 'Gt' ? '>' : '<'}${values.join()}`;
  return `${key} ${operator} ${list}`;
}

export const describeSelector = (selector: LabelSelector | undefined): string =>
  selector ? requirementsOf(selector).map(describeRequirement).join(', ') || 'any labels' : 'no labelSelector';

/** As kubectl takes it, in which an empty value is not quoted. Undefined if it selects everything. */
export const selectorText = (selector: LabelSelector): string | undefined =>
  requirementsOf(selector).map(describeRequirement).join(',').replaceAll('""', '') || undefined;

/** What a node selector asks of labels: ORed terms of ANDed requirements. */
export const affinityTerms = (selector: NodeSelector | undefined): (readonly Requirement[])[] =>
  selector?.nodeSelectorTerms?.map(({ matchExpressions = [] }) => matchExpressions) ?? [];

export const nodeTermsOf = (spec: PodSpec): readonly NodeSelectorTerm[] =>
  spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];

/** What the pod asks of a node's labels, as people read it. Undefined if it asks nothing. */
export function describeSelection(pod: Pod): string | undefined {
  const terms = nodeTermsOf(pod.spec)
    .map(({ matchExpressions = [], matchFields = [] }) =>
      [...matchExpressions, ...matchFields].map(describeRequirement).join(', '),
    )
    .filter(Boolean);
  const affinity = terms.length > 1 ? [terms.map((term) => `[${term}]`).join(' or ')] : terms;
  return [...labelRequirements(pod.spec.nodeSelector).map(describeRequirement), ...affinity].join(', ') || undefined;
}

/** Every requirement on labels, of the nodeSelector and of any term. */
export const requirementsIn = (spec: PodSpec): Requirement[] => [
  ...labelRequirements(spec.nodeSelector),
  ...nodeTermsOf(spec).flatMap(({ matchExpressions = [] }) => matchExpressions),
];
