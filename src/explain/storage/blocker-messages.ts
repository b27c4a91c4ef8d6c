import { memoize, own } from '../../model/collections.js';
import { qualifiedName } from '../../model/kinds.js';
import type { NodeSelector } from '../../model/kube/index.js';
import { listOf } from '../../model/prose.js';
import { describeAmount } from '../../model/quantity.js';
import type { NodeInfo } from '../../model/snapshot.js';
import type { VolumeBlocker } from '../../predicates/blockers.js';
import { describeRequest } from './chain.js';
import * as places from './topology.js';

/** Cached, because a volume is described once for each of thousands of nodes. */
const siteOf = memoize((required: NodeSelector) => {
  const terms = places.affinityTerms(required);
  return {
    requirements: terms.flat(),
    place: places.describePlace(terms),
    needs: `needs ${places.describeTerms(terms)}`,
  };
});

const asSelector = (key: string, values: readonly string[]): NodeSelector => ({
  nodeSelectorTerms: [{ matchExpressions: [{ key, operator: 'In', values }] }],
});

/** Leaves out a node's own hostname, so that nodes which fail alike read alike. */
function outOfReach(node: NodeInfo, volume: string, required: NodeSelector, anyZoneKey = false): string {
  const { requirements, place, needs } = siteOf(required);
  const failing = places.failingKey(requirements, node);
  const key = failing && anyZoneKey ? places.zoneKeyOn(node, failing) : failing;
  if (!key || (places.isNodeKey(key) && own(node.labels, key)))
    return `cannot reach ${volume}, which ${place ? `is ${place}` : needs}`;
  const where = places.describeWhere([node], key);
  return `${where}; ${volume} ${place && where.startsWith('is in ') ? `is ${place}` : needs}`;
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
      const key = places.failingKey(places.topologyTerms(blocker.storageClass).flat(), node);
      const where = key && !places.isNodeKey(key) ? `${places.describeWhere([node], key)}, so it ` : '';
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
