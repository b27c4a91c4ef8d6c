import { memoize, own, unique } from '../../model/collections.js';
import type { NodeSelector, Requirement, StorageClass } from '../../model/kube/index.js';
import { listOf } from '../../model/prose.js';
import { affinityTerms, describeRequirement, meetsLabels } from '../../model/selectors.js';
import type { NodeInfo } from '../../model/snapshot.js';
import { allowedNodes } from '../../model/storage.js';
import { isZoneKey } from '../../model/well-known.js';
import type { BlockerOf, NodeVerdict } from '../../predicates/blockers.js';
import { failedRules } from '../case.js';
import { describeValues, nameNodes, valuesOf } from '../wording.js';

/** Where a volume is or may be: ORed terms of ANDed requirements. */
export type TopologyTerms = readonly (readonly Requirement[])[];

/** Whether each node has a value of its own under the key, as for `kubernetes.io/hostname`. */
export const isNodeKey = (key: string): boolean => /(^|[/._-])(hostname|node|node-?name|node-?id)$/i.test(key);

/** A zone key that the node does have, in place of one that it lacks. */
export const zoneKeyOn = ({ labels }: NodeInfo, key: string): string =>
  own(labels, key) === undefined && isZoneKey(key) ? (Object.keys(labels).sort().findLast(isZoneKey) ?? key) : key;

/** What terms say of a volume's place. With `anyZoneKey`, as for a volume's zone labels, one zone key stands for another. */
export function siteOf(terms: TopologyTerms, anyZoneKey = false) {
  const requirements = terms.flat();
  const keys = unique(requirements.map(({ key }) => key));
  const wantedUnder = (key: string): string[] =>
    unique(requirements.flatMap((it) => (it.key === key && it.operator === 'In' ? (it.values ?? []) : [])));
  const named = keys.filter((key) => wantedUnder(key).some(Boolean));
  const [nodeKey, zoneKey] = [named.find(isNodeKey), named.find(isZoneKey)];
  const under = (key: string): string => listOf(wantedUnder(key).filter(Boolean), 3, 'or');
  /** `on metal-3`, `in eu-west-1a`; undefined where the terms name neither nodes nor zones. */
  const place = nodeKey ? `on ${under(nodeKey)}` : zoneKey && `in ${under(zoneKey)}`;
  const each = terms.map((term) => term.map(describeRequirement).join(' and ') || 'an empty term, which no node meets');
  const failingKey = (node: NodeInfo | undefined): string | undefined => {
    const key = node && requirements.find((requirement) => !meetsLabels(requirement, node.labels))?.key;
    return key && anyZoneKey ? zoneKeyOn(node, key) : key;
  };
  return { keys, nodeKey, place, labels: listOf(each, 3, 'or'), wantedUnder, failingKey };
}

export type VolumeSite = ReturnType<typeof siteOf>;

/** Cached, because a volume or a class is described once for each of thousands of nodes. */
const siteOfAffinity = memoize((required: NodeSelector) => siteOf(affinityTerms(required)));
export const siteOfClass = memoize((storageClass: StorageClass) => siteOf(affinityTerms(allowedNodes(storageClass))));

export type OutOfReach = BlockerOf<'volumeElsewhere' | 'zoneMismatch'>;

export function siteOfVolume(blocker: OutOfReach): VolumeSite {
  if ('required' in blocker) return siteOfAffinity(blocker.required);
  return siteOf([[{ key: blocker.key, operator: 'In', values: blocker.values }]], true);
}

/** `is in eu-west-1b`, `have no label rack`: where nodes are, under a key. */
export function describeWhere(nodes: readonly NodeInfo[], key: string): string {
  const [is, has] = nodes.length > 1 ? ['are', 'have'] : ['is', 'has'];
  const zones = isZoneKey(key) ? valuesOf(nodes, key).filter(Boolean) : [];
  return zones.length > 0 ? `${is} in ${listOf(zones)}` : `${has} ${describeValues(nodes, key)}`;
}

/** A sentence on where nodes are that fail on the key. */
export function describeNodesAt(nodes: readonly NodeInfo[], key: string | undefined): string {
  if (!nodes[0] || !key) return `That rules out ${nameNodes(nodes)}.`;
  const other = valuesOf(nodes, key).length === 0 ? zoneKeyOn(nodes[0], key) : key;
  const instead = other === key ? '' : `, only ${describeValues(nodes, other)}`;
  return `${nodes.length > 1 ? 'Nodes' : 'Node'} ${nameNodes(nodes)} ${describeWhere(nodes, key)}${instead}.`;
}

/** A sentence on nodes that suit the volume and fail for another reason. */
export function whyRejected(verdicts: readonly NodeVerdict[]): string {
  const names = verdicts.map(({ node }) => node.name);
  return `The pod would have to run on ${listOf(names, 3, 'or')}, where it fails ${listOf(failedRules(verdicts), 3, 'or')}.`;
}
