// How claims get their volumes, given that provisioners work.
import { csiDriverOf } from '../knowledge/drivers.js';
import { sortBy } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { PersistentVolume, PersistentVolumeClaim, Pod, StorageClass, Workload } from '../model/kube/index.js';
import { claimNamesOf, isSimulated } from '../model/pods.js';
import { milli } from '../model/quantity.js';
import type { Snapshot } from '../model/snapshot.js';
import { classNameOf, isBound, provisions, waitsForConsumer } from '../model/storage.js';
import { bind, claimsOf, isSingleNodeMode, newVolume, topologyOf } from '../predicates/volume-binding/reserve.js';
import { staticMismatch } from '../predicates/volume-binding/static-volumes.js';
import { admitClaim } from './admission.js';
import { claimsMadeFor } from './controller-pods.js';
import { isCsi, isRegisteredAnywhere } from './provisioner.js';
import { charged, claimCharge } from './quota.js';
import { claimRefusal } from './refusals.js';

export { claimsOf, topologyOf };

const classOf = (claim: PersistentVolumeClaim, snapshot: Snapshot): StorageClass | undefined =>
  snapshot.get('StorageClass', classNameOf(claim) ?? '');

/** Whether the claim's volume is one that a provisioner has yet to make. */
export function awaitsNewVolume({ spec }: PersistentVolumeClaim, snapshot: Snapshot): boolean {
  const volume = snapshot.get('PersistentVolume', spec.volumeName ?? '');
  return !spec.volumeName || (volume !== undefined && isSimulated(volume));
}

function existingVolume(claim: PersistentVolumeClaim, snapshot: Snapshot): PersistentVolume | undefined {
  const behaviour = snapshot.behaviour;
  const { volumeName } = claim.spec;
  const suits = (volume: PersistentVolume): boolean =>
    (!volumeName || volume.metadata.name === volumeName) && staticMismatch(volume, claim, behaviour) === undefined;
  return sortBy(
    snapshot.list('PersistentVolume').filter(suits),
    ({ spec }) => (spec.claimRef ? 0 : 1),
    ({ spec }) => milli(spec.capacity?.storage),
  )[0];
}

/** The class of a claim whose volume would be made at once, in a zone chosen without regard to any pod. */
function provisionsAtOnce(claim: PersistentVolumeClaim, snapshot: Snapshot): StorageClass | undefined {
  const storageClass = classOf(claim, snapshot);
  const isImmediate = storageClass && provisions(storageClass) && !waitsForConsumer(storageClass);
  if (!isImmediate || claim.spec.volumeName || existingVolume(claim, snapshot)) return undefined;
  const driver = csiDriverOf(storageClass.provisioner);
  return isCsi(driver, snapshot) && !isRegisteredAnywhere(driver, snapshot) ? undefined : storageClass;
}

/** Binds a claim that waits for no pod, if anything would. */
export function bindAtOnce(claim: PersistentVolumeClaim, snapshot: Snapshot): Snapshot {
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

/** Makes the claims that controllers make for a new pod. A string says why one is refused. */
export function createClaims(pod: Pod, workload: Workload | undefined, before: Snapshot): Snapshot | string {
  let snapshot = before;
  for (const wanted of claimsMadeFor(pod, workload)) {
    const { name, namespace, ownerReferences } = wanted.metadata;
    const isReplacement = snapshot.get('PersistentVolumeClaim', name, namespace) !== undefined;
    if (!ownerReferences && isReplacement) continue;
    const claim = admitClaim(wanted, snapshot);
    const refusal = isReplacement ? undefined : claimRefusal(claim, snapshot);
    if (refusal !== undefined) return refusal;
    if (!isReplacement) snapshot = charged(claimCharge(claim, namespaceOf(claim), snapshot), snapshot);
    snapshot = bindAtOnce(claim, snapshot.with({ put: [claim] }));
  }
  return snapshot;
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
