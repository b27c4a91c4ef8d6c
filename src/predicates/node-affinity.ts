import { own } from '../model/collections.js';
import type { NodeSelector, NodeSelectorTerm, Pod, PodTemplate, Requirement } from '../model/kube/index.js';
import { hasLabels, matchesNodeSelector, meets, nodeTermsOf } from '../model/selectors.js';
import type { NodeInfo } from '../model/snapshot.js';
import type { UnmetRequirement } from './blockers.js';
import { PASSED, type FilterInput, type Predicate } from './predicate.js';

/** The values that every `In` requirement on a key allows. Undefined if there is no such requirement. */
export function commonValues(requirements: readonly Requirement[], key: string): string[] | undefined {
  const lists = requirements.flatMap((each) => (each.key === key && each.operator === 'In' ? [each.values ?? []] : []));
  return lists[0]?.filter((value) => lists.every((list) => list.includes(value)));
}

/** A plugin may narrow the attempt to nodes that it names. In some releases, this missing one fails it whole. */
export const fatalName = (names: readonly string[], { snapshot, behaviour }: FilterInput): string | undefined =>
  behaviour.missingNamedNodesIgnored || !snapshot.knows('Node')
    ? undefined
    : names.find((name) => !snapshot.node(name));

export const requiredNodeAffinity = (pod: PodTemplate): NodeSelector | undefined =>
  pod.spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;

/** Whether the node meets both the pod's `nodeSelector` and its required node affinity. */
export const selectsNode = (pod: PodTemplate, { labels, name }: Pick<NodeInfo, 'labels' | 'name'>): boolean =>
  hasLabels(pod.spec.nodeSelector, labels) && matchesNodeSelector(requiredNodeAffinity(pod), labels, name);

/** If every term names its nodes, as a DaemonSet's pod's does, the scheduler looks at no others. */
export function namedNodes(pod: Pod): string[] | undefined {
  const names = nodeTermsOf(pod.spec).map(({ matchFields = [] }) => commonValues(matchFields, 'metadata.name'));
  return names.length > 0 && names.every((list) => list !== undefined) ? names.flat() : undefined;
}

const rule = 'NodeAffinity';

const requirementsOfTerm = (term: NodeSelectorTerm): UnmetRequirement[] =>
  (['matchExpressions', 'matchFields'] as const).flatMap((list) =>
    (term[list] ?? []).map((requirement, index) => ({ requirement, list, index })),
  );

export const nodeAffinity: Predicate<typeof rule> = (subject) => {
  const { nodeSelector = {} } = subject.pod.spec;
  const required = requiredNodeAffinity(subject.pod);
  const entries = Object.entries(nodeSelector).map(
    ([key, wanted]) => ({ rule, reason: 'selectorMismatch', key, wanted }) as const,
  );
  if (entries.length === 0 && !required) return undefined;
  const terms = required?.nodeSelectorTerms?.map(requirementsOfTerm) ?? [];
  const nodeName = fatalName(namedNodes(subject.pod) ?? [], subject);
  const ifSelected = nodeName ? ([{ rule, reason: 'namedNodeMissing', nodeName }] as const) : PASSED;
  return (node) => {
    if (selectsNode(subject.pod, node)) return ifSelected;
    const { labels, name } = node;
    const mismatches = entries.filter(({ key, wanted }) => labels[key] !== wanted);
    if (matchesNodeSelector(required, labels, name)) return mismatches;
    const isUnmet = ({ requirement, list }: UnmetRequirement): boolean =>
      !meets(requirement, list === 'matchFields' ? name : own(labels, requirement.key));
    return [...mismatches, { rule, reason: 'noTermMatches', terms: terms.map((term) => term.filter(isUnmet)) }];
  };
};
