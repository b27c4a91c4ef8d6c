import { own, unique } from '../../model/collections.js';
import type { NodeSelector, Requirement, StorageClass } from '../../model/kube/index.js';
import { listOf } from '../../model/prose.js';
import { describeRequirement, meetsLabels } from '../../model/selectors.js';
import type { NodeInfo } from '../../model/snapshot.js';
import { isZoneKey } from '../../model/well-known-labels.js';
import type { NodeVerdict } from '../../predicates/verdicts.js';
import { failedRules } from '../rejections.js';
import { describeValues, nameNodes, valuesOf } from '../wording.js';

/** Where a volume is or may be: ORed terms of ANDed requirements. */
export type TopologyTerms = readonly (readonly Requirement[])[];

export const affinityTerms = (selector: NodeSelector | undefined): TopologyTerms =>
  selector?.nodeSelectorTerms?.map(({ matchExpressions = [] }) => matchExpressions) ?? [];

export const topologyTerms = ({ allowedTopologies = [] }: StorageClass): TopologyTerms =>
  allowedTopologies.map(({ matchLabelExpressions = [] }) =>
    matchLabelExpressions.map(({ key, values }) => ({ key, operator: 'In', values })),
  );

export const describeTerms = (terms: TopologyTerms): string =>
  listOf(
    terms.map((term) => term.map(describeRequirement).join(' and ') || 'an empty term, which no node meets'),
    3,
    'or',
  );

/** Whether each node has a value of its own under the key, as for `kubernetes.io/hostname`. */
export const isNodeKey = (key: string): boolean => /(^|[/._-])(hostname|node|node-?name|node-?id)$/i.test(key);

/** The values that the requirements allow under a key. */
export const wantedUnder = (requirements: readonly Requirement[], key: string): string[] =>
  unique(requirements.flatMap((it) => (it.key === key && it.operator === 'In' ? (it.values ?? []) : [])));

/** `on metal-3`, `in eu-west-1a`; undefined where the terms name neither nodes nor zones. */
export function describePlace(terms: TopologyTerms): string | undefined {
  const requirements = terms.flat().filter(({ operator, values }) => operator === 'In' && values?.some(Boolean));
  const key = (requirements.find((it) => isNodeKey(it.key)) ?? requirements.find((it) => isZoneKey(it.key)))?.key;
  return key && `${isNodeKey(key) ? 'on' : 'in'} ${listOf(wantedUnder(requirements, key), 3, 'or')}`;
}

/** The key on which a node fails. */
export const failingKey = (requirements: readonly Requirement[], { labels }: NodeInfo): string | undefined =>
  requirements.find((requirement) => !meetsLabels(requirement, labels))?.key;

/** `is in eu-west-1b`, `have no label rack`: where nodes are, under a key. */
export function describeWhere(nodes: readonly NodeInfo[], key: string): string {
  const [is, has] = nodes.length > 1 ? ['are', 'have'] : ['is', 'has'];
  const zones = isZoneKey(key) ? valuesOf(nodes, key).filter(Boolean) : [];
  return zones.length > 0 ? `${is} in ${listOf(zones)}` : `${has} ${describeValues(nodes, key)}`;
}

/** A zone key that the node does have, in place of one that it lacks. */
export const zoneKeyOn = ({ labels }: NodeInfo, key: string): string =>
  own(labels, key) === undefined && isZoneKey(key) ? (Object.keys(labels).sort().findLast(isZoneKey) ?? key) : key;

/** A sentence on where nodes are that fail the requirements. */
export function describeNodesAt(nodes: readonly NodeInfo[], requirements: readonly Requirement[]): string {
  const [first] = nodes;
  const key = first && failingKey(requirements, first);
  if (!first || !key) return `That rules out ${nameNodes(nodes)}.`;
  const other = valuesOf(nodes, key).length === 0 ? zoneKeyOn(first, key) : key;
  const instead = other === key ? '' : `, only ${describeValues(nodes, other)}`;
  return `${nodes.length > 1 ? 'Nodes' : 'Node'} ${nameNodes(nodes)} ${describeWhere(nodes, key)}${instead}.`;
}

/** A sentence on nodes that suit the volume and fail for another reason. */
export function whyRejected(verdicts: readonly NodeVerdict[]): string {
  const names = verdicts.map(({ node }) => node.name);
  return `The pod would have to run on ${listOf(names, 3, 'or')}, where it fails ${listOf(failedRules(verdicts), 3, 'or')}.`;
}
