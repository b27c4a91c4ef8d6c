import { own } from '../../model/collections.js';
import { qualifiedName } from '../../model/kinds.js';
import type { KubeObject } from '../../model/kube/index.js';
import type { NodeInfo } from '../../model/snapshot.js';
import { listOf } from '../../model/prose.js';
import { describeAmount } from '../../model/quantity.js';
import { isZoneKey } from '../../model/well-known.js';
import type { BlockerOf, VolumeBlocker } from '../../predicates/blockers.js';
import { describeRequest } from './chain.js';
import { describeWhere, isNodeKey, siteOfClass, siteOfVolume, type OutOfReach } from './topology.js';

/** Leaves out a node's own hostname, so that nodes which fail alike read alike. */
function outOfReach(blocker: OutOfReach, node: NodeInfo): string {
  const { place, labels, failingKey } = siteOfVolume(blocker);
  const [volume, needs, key] = [blocker.volume.metadata.name, `needs ${labels}`, failingKey(node)];
  if (!key || (isNodeKey(key) && own(node.labels, key)))
    return `cannot reach ${volume}, which ${place ? `is ${place}` : needs}`;
  const hasZone = isZoneKey(key) && own(node.labels, key);
  return `${describeWhere([node], key)}; ${volume} ${place && hasZone ? `is ${place}` : needs}`;
}

const nameOf = ({ metadata }: KubeObject): string => metadata.name;

/** Each reads on from the node's name. */
const WORDINGS: { [R in VolumeBlocker['reason']]: (blocker: BlockerOf<R>, node: NodeInfo) => string } = {
  diskInUse: ({ holder, volume }) => `runs ${qualifiedName(holder)}, which uses the disk of volume ${volume.name}`,
  claimHeldByOnePod: (it) =>
    `cannot use claim ${nameOf(it.claim)}, which ${nameOf(it.holder)} holds (ReadWriteOncePod)`,
  attachLimit: (it) => `has ${it.attached} of ${it.limit} ${it.driver} volumes attached; the pod needs ${it.wanted}`,
  driverNotOnNode: ({ driver }) => `does not run the CSI driver ${driver}`,
  claimMissing: ({ claimName }) => `cannot use claim ${claimName}, which does not exist`,
  claimLost: ({ claim }) => `cannot use claim ${nameOf(claim)}, which is Lost`,
  claimDeleting: ({ claim }) => `cannot use claim ${nameOf(claim)}, which is being deleted`,
  claimNotOwned: ({ claim }) => `cannot use claim ${nameOf(claim)}, which was not made for this pod`,
  claimUnbound: ({ claim }) => `cannot use claim ${nameOf(claim)}, which is not bound`,
  volumeMissing: ({ claim }) =>
    `cannot use claim ${nameOf(claim)}, whose volume ${claim.spec.volumeName ?? ''} does not exist`,
  volumeElsewhere: outOfReach,
  zoneMismatch: outOfReach,
  hostnameNotNodeName: (it) => `is not named ${listOf([...it.hostnames], 3, 'or')}, the host of ${nameOf(it.volume)}`,
  otherNodeSelected: ({ selectedNode, claim }) => `is not ${selectedNode}, the selected-node of claim ${nameOf(claim)}`,
  noStaticVolume: (it) => `has no free volume of class ${nameOf(it.storageClass)} that fits claim ${nameOf(it.claim)}`,
  topologyNotAllowed({ storageClass }, node) {
    const key = siteOfClass(storageClass).failingKey(node);
    const where = key && !isNodeKey(key) ? `${describeWhere([node], key)}, so it ` : '';
    return `${where}is outside the allowedTopologies of ${nameOf(storageClass)}`;
  },
  noCapacity({ largest, storageClass, claim }) {
    const room = largest === undefined ? 'reports no capacity' : `has room for ${describeAmount('storage', largest)}`;
    return `${room} in class ${nameOf(storageClass)}; claim ${nameOf(claim)} needs ${describeRequest(claim)}`;
  },
};

export const describeVolumeBlocker = (blocker: VolumeBlocker, node: NodeInfo): string =>
  (WORDINGS[blocker.reason] as (blocker: VolumeBlocker, node: NodeInfo) => string)(blocker, node);
