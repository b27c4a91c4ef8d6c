import { memoize, own, unique } from '../../model/collections.js';
import { qualifiedName } from '../../model/kinds.js';
import type { NodeSelector, Requirement, StorageClass } from '../../model/kube/index.js';
import { listOf } from '../../model/prose.js';
import { describeAmount } from '../../model/quantity.js';
import { describeRequirement, meetsLabels } from '../../model/selectors.js';
import type { NodeInfo } from '../../model/snapshot.js';
import { isZoneKey } from '../../model/well-known-labels.js';
import type { VolumeBlocker } from '../../predicates/blockers.js';
import type { NodeVerdict } from '../../predicates/predicate.js';
import { failedRules } from '../rejections.js';
import { describeValues, nameNodes, valuesOf } from '../wording.js';
import { describeRequest } from './chain.js';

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

/** The key by which the terms name nodes, or else zones. */
export function placeKey(terms: TopologyTerms): string | undefined {
  const requirements = terms.flat().filter(({ operator, values }) => operator === 'In' && values?.some(Boolean));
  return (requirements.find((it) => isNodeKey(it.key)) ?? requirements.find((it) => isZoneKey(it.key)))?.key;
}

/** `on metal-3`, `in eu-west-1a`; undefined where the terms name neither nodes nor zones. */
export function describePlace(terms: TopologyTerms): string | undefined {
  const key = placeKey(terms);
  const requirements = terms.flat().filter(({ values }) => values?.some(Boolean));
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

/** Cached, because a volume is described once for each of thousands of nodes. */
const siteOf = memoize((required: NodeSelector) => {
  const terms = affinityTerms(required);
  return {
    requirements: terms.flat(),
    place: describePlace(terms),
    needs: `needs ${describeTerms(terms)}`,
  };
});

const asSelector = (key: string, values: readonly string[]): NodeSelector => ({
  nodeSelectorTerms: [{ matchExpressions: [{ key, operator: 'In', values }] }],
});

/** Leaves out a node's own hostname, so that nodes which fail alike read alike. */
function outOfReach(node: NodeInfo, volume: string, required: NodeSelector, anyZoneKey = false): string {
  const { requirements, place, needs } = siteOf(required);
  const failing = failingKey(requirements, node);
  const key = failing && anyZoneKey ? zoneKeyOn(node, failing) : failing;
  if (!key || (isNodeKey(key) && own(node.labels, key)))
    return `cannot reach ${volume}, which ${place ? `is ${place}` : needs}`;
  const hasZone = isZoneKey(key) && own(node.labels, key);
  return `${describeWhere([node], key)}; ${volume} ${place && hasZone ? `is ${place}` : needs}`;
}

/** Reads on from the node's name. */
export function describeVolumeBlocker(blocker: VolumeBlocker, node: NodeInfo): string {
  const claim = 'claim' in blocker ? `claim ${blocker.claim.metadata.name}` : '';
  switch (blocker.reason) {
    case 'diskInUse':
      return `runs ${qualifiedName(blocker.holder)}, which uses the disk of volume ${blocker.volume.name}`;
    case 'claimHeldByOnePod':
      return `cannot use ${claim}, which ${blocker.holder.metadata.name} holds (ReadWriteOncePod)`;
    case 'attachLimit':
      return `has ${blocker.attached} of ${blocker.limit} ${blocker.driver} volumes attached; the pod needs ${blocker.wanted}`;
    case 'driverNotOnNode':
      return `does not run the CSI driver ${blocker.driver}`;
    case 'claimMissing':
      return `cannot use claim ${blocker.claimName}, which does not exist`;
    case 'claimLost':
      return `cannot use ${claim}, which is Lost`;
    case 'claimDeleting':
      return `cannot use ${claim}, which is being deleted`;
    case 'claimNotOwned':
      return `cannot use ${claim}, which was not made for this pod`;
    case 'claimUnbound':
      return `cannot use ${claim}, which is not bound`;
    case 'volumeMissing':
      return `cannot use ${claim}, whose volume ${blocker.claim.spec.volumeName ?? ''} does not exist`;
    case 'volumeElsewhere':
      return outOfReach(node, blocker.volume.metadata.name, blocker.required);
    case 'zoneMismatch':
      return outOfReach(node, blocker.volume.metadata.name, asSelector(blocker.key, blocker.values), true);
    case 'hostnameNotNodeName':
      return `is not named ${listOf([...blocker.hostnames], 3, 'or')}, the host of ${blocker.volume.metadata.name}`;
    case 'otherNodeSelected':
      return `is not ${blocker.selectedNode}, the selected-node of ${claim}`;
    case 'noStaticVolume':
      return `has no free volume of class ${blocker.storageClass.metadata.name} that fits ${claim}`;
    case 'topologyNotAllowed': {
      const key = failingKey(topologyTerms(blocker.storageClass).flat(), node);
      const where = key && !isNodeKey(key) ? `${describeWhere([node], key)}, so it ` : '';
      return `${where}is outside the allowedTopologies of ${blocker.storageClass.metadata.name}`;
    }
    case 'noCapacity': {
      const room =
        blocker.largest === undefined
          ? 'reports no capacity'
          : `has room for ${describeAmount('storage', blocker.largest)}`;
      return `${room} in class ${blocker.storageClass.metadata.name}; ${claim} needs ${describeRequest(blocker.claim)}`;
    }
  }
}
