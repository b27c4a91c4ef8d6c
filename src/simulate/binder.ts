// How claims get their volumes, given that provisioners work.
import { ANNOTATION } from '../model/annotations.js';
import { isDefined, own, sortBy } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { NodeSelector, PersistentVolume, PersistentVolumeClaim, Pod, StorageClass } from '../model/kube/index.js';
import { claimNamesOf } from '../model/pods.js';
import { milli } from '../model/quantity.js';
import { labelRequirements, matchesNodeSelector } from '../model/selectors.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { classNameOf, csiDriverOf, isBound, provisions, waitsForConsumer } from '../model/storage.js';
import { behaviourOf } from '../model/versions.js';
import { HOSTNAME } from '../model/well-known-labels.js';
import { staticMismatch } from '../predicates/volume-binding/index.js';
import { isCsi, isRegisteredAnywhere, topologyKeysOn } from './drivers.js';
import { asSimulated, isSimulated } from '../model/simulated.js';

type Claim = PersistentVolumeClaim;

const isSingleNodeMode = (mode: string): boolean => mode.startsWith('ReadWriteOnce');

const classOf = (claim: Claim, snapshot: Snapshot): StorageClass | undefined =>
  snapshot.get('StorageClass', classNameOf(claim) ?? '');

export const claimsOf = (pod: Pod, snapshot: Snapshot): Claim[] =>
  claimNamesOf(pod)
    .map((name) => snapshot.get('PersistentVolumeClaim', name, namespaceOf(pod)))
    .filter(isDefined);

/** Whether the claim's volume is one that a provisioner has yet to make. */
export function awaitsNewVolume({ spec }: Claim, snapshot: Snapshot): boolean {
  const volume = snapshot.get('PersistentVolume', spec.volumeName ?? '');
  return !spec.volumeName || (volume !== undefined && isSimulated(volume));
}

/** The labels by which a class's driver describes a node. Undefined if the driver is not on it. */
export function topologyOf({ name, labels }: NodeInfo, { provisioner }: StorageClass, snapshot: Snapshot) {
  const keys = topologyKeysOn(name, csiDriverOf(provisioner), snapshot);
  return keys && Object.fromEntries(keys.map((key) => [key, own(labels, key) ?? '']));
}

function existingVolume(claim: Claim, snapshot: Snapshot, node?: NodeInfo): PersistentVolume | undefined {
  const behaviour = behaviourOf(snapshot.facts.serverVersion);
  const { volumeName } = claim.spec;
  const suits = (volume: PersistentVolume): boolean =>
    (!volumeName || volume.metadata.name === volumeName) &&
    staticMismatch(volume, claim, behaviour) === undefined &&
    (!node || matchesNodeSelector(volume.spec.nodeAffinity?.required, node.labels));
  return sortBy(
    snapshot.list('PersistentVolume').filter(suits),
    ({ spec }) => (spec.claimRef ? 0 : 1),
    ({ spec }) => milli(spec.capacity?.storage),
  )[0];
}

function newVolume(claim: Claim, storageClass: StorageClass, required: NodeSelector | undefined): PersistentVolume {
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

function bind(claim: Claim, volume: PersistentVolume, snapshot: Snapshot): Snapshot {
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

/** The class of a claim whose volume would be made at once, in a zone chosen without regard to any pod. */
function provisionsAtOnce(claim: Claim, snapshot: Snapshot): StorageClass | undefined {
  const storageClass = classOf(claim, snapshot);
  const isImmediate = storageClass && provisions(storageClass) && !waitsForConsumer(storageClass);
  if (!isImmediate || claim.spec.volumeName || existingVolume(claim, snapshot)) return undefined;
  const driver = csiDriverOf(storageClass.provisioner);
  return isCsi(driver, snapshot) && !isRegisteredAnywhere(driver, snapshot) ? undefined : storageClass;
}

/** Binds a claim that waits for no pod, if anything would. */
export function bindAtOnce(claim: Claim, snapshot: Snapshot): Snapshot {
  const storageClass = classOf(claim, snapshot);
  if (isBound(claim) || (storageClass && waitsForConsumer(storageClass) && !claim.spec.volumeName)) return snapshot;
  const maker = provisionsAtOnce(claim, snapshot);
  const terms = maker?.allowedTopologies?.map(({ matchLabelExpressions = [] }) => ({
    matchExpressions: matchLabelExpressions.map((expression) => ({ ...expression, operator: 'In' })),
  }));
  const volume = maker
    ? newVolume(claim, maker, terms?.length ? { nodeSelectorTerms: terms } : undefined)
    : existingVolume(claim, snapshot);
  return volume ? bind(claim, volume, snapshot) : snapshot;
}

/** Binds the claims that waited for this pod, now that it has a node. */
export function bindOnNode(pod: Pod, node: NodeInfo, before: Snapshot): Snapshot {
  return claimsOf(pod, before).reduce((snapshot, claim) => {
    const storageClass = classOf(claim, snapshot);
    if (isBound(claim) || !storageClass) return snapshot;
    // With no CSI driver to say otherwise, a volume for one node is taken to be on that node, as local-path's are.
    const onThisNode = claim.spec.accessModes?.every(isSingleNodeMode)
      ? { [HOSTNAME]: own(node.labels, HOSTNAME) ?? node.name }
      : undefined;
    const matchExpressions = labelRequirements(topologyOf(node, storageClass, snapshot) ?? onThisNode);
    const here = matchExpressions.length > 0 ? { nodeSelectorTerms: [{ matchExpressions }] } : undefined;
    return bind(claim, existingVolume(claim, snapshot, node) ?? newVolume(claim, storageClass, here), snapshot);
  }, before);
}

/** A pod on another node that has one of this pod's single-node volumes attached. The scheduler does not check. */
export function attachmentHolder(
  pod: Pod,
  nodeName: string,
  others: readonly Pod[],
  snapshot: Snapshot,
): Pod | undefined {
  const exclusive = claimsOf(pod, snapshot).filter(({ spec }) => {
    const volume = snapshot.get('PersistentVolume', spec.volumeName ?? '');
    const attaches = snapshot.get('CSIDriver', volume?.spec.csi?.driver ?? '')?.spec?.attachRequired !== false;
    return attaches && volume?.spec.accessModes?.every(isSingleNodeMode);
  });
  const holds = (other: Pod): boolean => exclusive.some(({ metadata }) => claimNamesOf(other).includes(metadata.name));
  return exclusive.length === 0
    ? undefined
    : others.find((other) => (other.spec.nodeName ?? nodeName) !== nodeName && holds(other));
}
