import type { NodeSelector, NodeSelectorTerm, Pod, PodTemplate, Requirement } from '../model/kube/index.js';
import { hasLabels, matchesNodeSelector, meets, meetsLabels } from '../model/selectors.js';
import type { NodeInfo } from '../model/snapshot.js';
import type { UnmetRequirement } from './blockers.js';
import { PASSED, type BlockerOfRule, type FilterInput, type Predicate } from './predicate.js';

// Before filtering, a plugin may narrow the attempt to nodes that it can name.

/** The values that every `In` requirement on a key allows. Undefined if there is no such requirement. */
export function commonValues(requirements: readonly Requirement[], key: string): string[] | undefined {
  const lists = requirements.flatMap((each) => (each.key === key && each.operator === 'In' ? [each.values ?? []] : []));
  return lists[0]?.filter((value) => lists.every((list) => list.includes(value)));
}

/** The name that fails the whole attempt, in releases that expect every named node to exist. */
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
  const names = (requiredNodeAffinity(pod)?.nodeSelectorTerms ?? []).map(({ matchFields = [] }) =>
    commonValues(matchFields, 'metadata.name'),
  );
  return names.length > 0 && names.every((list) => list !== undefined) ? names.flat() : undefined;
}

function unmetRequirements(term: NodeSelectorTerm, { labels, name }: NodeInfo): UnmetRequirement[] {
  return (['matchExpressions', 'matchFields'] as const).flatMap((list) =>
    (term[list] ?? []).flatMap((requirement, index) => {
      const met = list === 'matchFields' ? meets(requirement, name) : meetsLabels(requirement, labels);
      return met ? [] : { requirement, list, index };
    }),
  );
}

function mismatches(pod: Pod, node: NodeInfo): BlockerOfRule<'NodeAffinity'>[] {
  const blockers: BlockerOfRule<'NodeAffinity'>[] = [];
  for (const [key, wanted] of Object.entries(pod.spec.nodeSelector ?? {}))
    if (node.labels[key] !== wanted) blockers.push({ rule: 'NodeAffinity', reason: 'selectorMismatch', key, wanted });
  const required = requiredNodeAffinity(pod);
  if (!matchesNodeSelector(required, node.labels, node.name)) {
    const terms = required?.nodeSelectorTerms?.map((term) => unmetRequirements(term, node)) ?? [];
    blockers.push({ rule: 'NodeAffinity', reason: 'noTermMatches', terms });
  }
  return blockers;
}

export const nodeAffinity: Predicate<'NodeAffinity'> = (subject) => {
  const { pod } = subject;
  if (!pod.spec.nodeSelector && !requiredNodeAffinity(pod)) return undefined;
  const nodeName = fatalName(namedNodes(pod) ?? [], subject);
  const ifSelected = nodeName ? ([{ rule: 'NodeAffinity', reason: 'namedNodeMissing', nodeName }] as const) : PASSED;
  return (node) => (selectsNode(pod, node) ? ifSelected : mismatches(pod, node));
};
