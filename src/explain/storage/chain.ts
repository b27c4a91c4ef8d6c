// The links from a pod to its volumes, and what the causes about storage share.
import { csiDriverOf } from '../../knowledge/drivers.js';
import { uniqueBy } from '../../model/collections.js';
import type { Edit, Proposal } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import type { ClaimTemplate, PersistentVolume, PersistentVolumeClaim, Pod, Volume } from '../../model/kube/index.js';
import { claimNameOf, isPlaced, isSamePod } from '../../model/pods.js';
import { describeAmount } from '../../model/quantity.js';
import type { Snapshot } from '../../model/snapshot.js';
import { classNameOf, classOf, requestedBytes, usersOfClaim } from '../../model/storage.js';
import { isPasted } from '../../model/unprinted.js';
import { ANNOTATION } from '../../model/well-known.js';
import type { NodeVerdict } from '../../predicates/blockers.js';
import type { Case } from '../case.js';
import type { Finding } from '../finding.js';

/** One of the pod's claims, followed to its class and its volume. A link is absent if missing or unread. */
export type Chain = ReturnType<typeof follow>;
export type AbsentClaim = Pick<Chain, 'name' | 'source'> & { claim?: undefined };

/** `source` is the pod's volume that names the claim. `className` is empty if the claim names none. */
function follow(name: string, source: Volume, claim: PersistentVolumeClaim, snapshot: Snapshot) {
  const { annotations = {} } = claim.metadata;
  const [className, storageClass] = [classNameOf(claim) ?? '', classOf(claim, snapshot)];
  const volume = snapshot.get('PersistentVolume', claim.spec.volumeName ?? '');
  // The claim records its provisioner too, for those who may not read classes.
  const recorded = annotations[ANNOTATION.storageProvisioner] ?? annotations[ANNOTATION.betaStorageProvisioner];
  const provisioner = storageClass ? csiDriverOf(storageClass.provisioner) : recorded;
  const [selectedNode, events] = [annotations[ANNOTATION.selectedNode], snapshot.eventsAbout(claim)];
  return { name, claim, source, className, storageClass, volume, provisioner, selectedNode, events };
}

export function chainsOf({ pod, snapshot }: Pick<Case, 'pod' | 'snapshot'>): (Chain | AbsentClaim)[] {
  const chains = (pod.spec.volumes ?? []).flatMap((source) => {
    const name = claimNameOf(pod, source);
    if (name === undefined) return [];
    const claim = snapshot.get('PersistentVolumeClaim', name, namespaceOf(pod));
    return claim ? follow(name, source, claim, snapshot) : { name, source };
  });
  return uniqueBy(chains, ({ name }) => name);
}

/** The facts of a fault of the claim's class, or of its provisioner. */
export const heldByClass = ({ className }: Chain) => ({ culprit: `StorageClass/${className}`, holdsPod: true });

export const claimRefOf = ({ spec: { claimRef } }: PersistentVolume): string =>
  `${claimRef?.namespace ?? ''}/${claimRef?.name ?? ''}`;

export function describeRequest(claim: ClaimTemplate): string {
  const bytes = requestedBytes(claim);
  return isPasted(claim) && bytes === 0n ? 'an unknown size' : describeAmount('storage', bytes);
}

/** The other pods with a node that mount the claim. */
export const otherUsersOf = (claim: PersistentVolumeClaim, { pod, snapshot }: Case): Pod[] =>
  usersOfClaim(claim.metadata.name, namespaceOf(claim), snapshot).filter((it) => isPlaced(it) && !isSamePod(it, pod));

export interface StorageContext extends Case {
  /** The nodes that the pod was meant for. A volume blocker on any other is no cause. */
  meant: readonly NodeVerdict[];
  /** The nodes without a blocker. While there is one, no blocker is a cause. */
  open: readonly NodeVerdict[];
  /** Each of the pod's claims, and what is wrong with it on any node. */
  chains: readonly { chain: Chain | AbsentClaim; fault?: Finding }[];
  /** The claims with which nothing is. */
  usable: readonly Chain[];
}

const reclaimPolicyOf = ({ spec }: PersistentVolume): string => spec.persistentVolumeReclaimPolicy ?? 'Retain';
const RETAIN = { spec: { persistentVolumeReclaimPolicy: 'Retain' } };

/** Makes the volume's data outlive its claim. Empty if it does already. */
export const retaining = (volume: PersistentVolume): Edit[] =>
  reclaimPolicyOf(volume) === 'Retain' ? [] : [{ type: 'merge', object: volume, patch: RETAIN, byName: true }];

/** What deleting the volume's claim would do. */
export function describeReclaim(volume: PersistentVolume): string {
  const policy = reclaimPolicyOf(volume);
  return `The reclaim policy of ${volume.metadata.name} is ${policy}: its data ${policy === 'Retain' ? 'outlives' : 'is destroyed with'} the claim.`;
}

/** For a change that the API server refuses on an existing claim. */
export const remakeClaim = (claim: PersistentVolumeClaim, change: string): Proposal => ({
  title: `make claim ${claim.metadata.name} anew ${change}`,
  notes: ["A claim's spec cannot be edited, but this one was never bound and holds no data."],
  lastResort: true,
});
