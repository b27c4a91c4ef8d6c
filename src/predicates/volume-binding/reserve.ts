// What a pod's claims use up once it has a node: an existing volume, or capacity for a new one.
import { csiDriverOf, makerOf, topologyOf } from '../../knowledge/drivers.js';
import { own, sortBy } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { NodeSelector, PersistentVolume, PersistentVolumeClaim, Pod } from '../../model/kube/index.js';
import { asSimulated, isSimulated } from '../../model/pods.js';
import { amountOf } from '../../model/quantity.js';
import { affinityTerms, labelRequirements, matchesSelector } from '../../model/selectors.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import { claimsOf, classNameOf, classOf, isBound, requestedBytes } from '../../model/storage.js';
import { ANNOTATION, HOSTNAME } from '../../model/well-known.js';
import { volumePicker, type ClaimOfClass } from './supply.js';

export const isSingleNodeMode = (mode: string): boolean => mode.startsWith('ReadWriteOnce');

/** A driver need not pin a volume by every key that it reports. A volume that it has made shows which it does. */
function pinningLabels({ claim, storageClass }: ClaimOfClass, node: NodeInfo, snapshot: Snapshot) {
  const isMadeByIt = (volume: PersistentVolume): boolean =>
    classNameOf(volume) === storageClass.metadata.name &&
    volume.spec.csi?.driver === csiDriverOf(storageClass.provisioner) &&
    makerOf(volume) !== undefined &&
    !isSimulated(volume);
  const made = snapshot.list('PersistentVolume').find(isMadeByIt);
  const requirements = affinityTerms(made?.spec.nodeAffinity?.required).flat();
  if (made) return Object.fromEntries(requirements.map(({ key }) => [key, own(node.labels, key) ?? '']));
  const isForOneNode = claim.spec.accessModes?.every(isSingleNodeMode);
  // With no CSI driver to say otherwise, a volume is taken to be on its node, as local-path's are.
  const reported = topologyOf(node, storageClass, snapshot) ?? { [HOSTNAME]: own(node.labels, HOSTNAME) ?? node.name };
  return Object.fromEntries(Object.entries(reported).filter(([key]) => isForOneNode === true || key !== HOSTNAME));
}

export function newVolume({ claim, storageClass }: ClaimOfClass, required: NodeSelector | undefined): PersistentVolume {
  const name = `new-volume-for-${namespaceOf(claim)}-${claim.metadata.name}`;
  return {
    kind: 'PersistentVolume',
    metadata: asSimulated({ name }),
    spec: {
      capacity: claim.spec.resources?.requests,
      accessModes: claim.spec.accessModes,
      storageClassName: storageClass.metadata.name,
      csi: { driver: csiDriverOf(storageClass.provisioner), volumeHandle: name },
      nodeAffinity: required && { required },
    },
  };
}

export function bind(claim: PersistentVolumeClaim, volume: PersistentVolume, snapshot: Snapshot): Snapshot {
  const { name, namespace, uid, annotations } = claim.metadata;
  const status = { phase: 'Bound' };
  const metadata = { ...claim.metadata, annotations: { ...annotations, [ANNOTATION.bindCompleted]: 'yes' } };
  return snapshot.with({
    put: [
      { ...claim, metadata, spec: { ...claim.spec, volumeName: volume.metadata.name }, status },
      { ...volume, spec: { ...volume.spec, claimRef: { name, namespace, uid } }, status },
    ],
  });
}

function provision({ claim, storageClass }: ClaimOfClass, node: NodeInfo, snapshot: Snapshot): Snapshot {
  const put = snapshot
    .list('CSIStorageCapacity')
    .filter((report) => report.storageClassName === storageClass.metadata.name && report.capacity !== undefined)
    .filter(({ nodeTopology }) => matchesSelector(nodeTopology, node.labels))
    .map((report) => {
      const left = amountOf('storage', report.capacity) - requestedBytes(claim);
      const largest = amountOf('storage', report.maximumVolumeSize ?? report.capacity);
      return { ...report, capacity: String(left), maximumVolumeSize: String(left < largest ? left : largest) };
    });
  const matchExpressions = labelRequirements(pinningLabels({ claim, storageClass }, node, snapshot));
  const here = matchExpressions.length > 0 ? { nodeSelectorTerms: [{ matchExpressions }] } : undefined;
  return bind(claim, newVolume({ claim, storageClass }, here), snapshot.with({ put }));
}

/** Binds the claims that waited for the pod, in the order in which the filter has them choose. */
export const reserveVolumes = (pod: Pod, node: NodeInfo, before: Snapshot): Snapshot =>
  sortBy(claimsOf(pod, before), requestedBytes).reduce((snapshot, claim) => {
    const storageClass = classOf(claim, snapshot);
    if (isBound(claim) || !storageClass) return snapshot;
    const existing = volumePicker(claim, snapshot)(node.labels, []);
    return existing ? bind(claim, existing, snapshot) : provision({ claim, storageClass }, node, snapshot);
  }, before);
