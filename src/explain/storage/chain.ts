import { csiDriverOf, migrationOfDisk } from '../../knowledge/drivers.js';
import { present, uniqueBy } from '../../model/collections.js';
import type { Edit, Proposal } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import type {
  ClaimTemplate,
  Kind,
  KubeEvent,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  StorageClass,
  Volume,
} from '../../model/kube/index.js';
import { claimNameOf, claimNamesOf, isPlaced, isSamePod } from '../../model/pods.js';
import { describeAmount } from '../../model/quantity.js';
import { eventsOf, type Need, type Snapshot } from '../../model/snapshot.js';
import { classNameOf, requestedBytes } from '../../model/storage.js';
import { isPasted } from '../../model/unprinted.js';
import { ANNOTATION } from '../../model/well-known.js';
import type { Blocker, NodeVerdict } from '../../predicates/blockers.js';
import { awaitsNode, rejectionsOf, type BlockerReason, type Case } from '../case.js';
import type { Finding } from '../finding.js';

/** One of the pod's claims, followed to its class and its volume. A link is absent if missing or unread. */
export interface Chain {
  name: string;
  claim: PersistentVolumeClaim;
  /** The pod's volume that names the claim. */
  source: Volume;
  /** Empty if it names none. */
  className: string;
  storageClass?: StorageClass;
  volume?: PersistentVolume;
  /** Who is to make the volume, and for which node. */
  provisioner?: string;
  selectedNode?: string;
  /** The claim's, newest first. */
  events: readonly KubeEvent[];
}

export interface AbsentClaim extends Pick<Chain, 'name' | 'source'> {
  claim?: undefined;
}

function follow(name: string, source: Volume, claim: PersistentVolumeClaim, snapshot: Snapshot): Chain {
  const { annotations = {} } = claim.metadata;
  const className = classNameOf(claim) ?? '';
  const storageClass = snapshot.get('StorageClass', className);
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

/** The provisioner that made it. Undefined for a volume that was made by hand. */
export const makerOf = ({ metadata }: PersistentVolume) => metadata.annotations?.[ANNOTATION.provisionedBy];

export const claimRefOf = ({ spec: { claimRef } }: PersistentVolume): string =>
  `${claimRef?.namespace ?? ''}/${claimRef?.name ?? ''}`;

export const driverOfVolume = ({ spec }: PersistentVolume): string | undefined =>
  spec.csi?.driver ?? migrationOfDisk(spec)?.driver;

export function describeRequest(claim: ClaimTemplate): string {
  const bytes = requestedBytes(claim);
  return isPasted(claim) && bytes === 0n ? 'an unknown size' : describeAmount('storage', bytes);
}

/** `Claim data (10Gi, class gp3)`. */
export const describeNeed = ({ name, claim, className }: Chain): string =>
  `Claim ${name} (${describeRequest(claim)}, class ${className})`;

/** The other pods with a node that mount the claim. */
export const otherUsersOf = (claim: PersistentVolumeClaim, { pod, snapshot }: Case): Pod[] =>
  snapshot
    .list('Pod', namespaceOf(claim))
    .filter((other) => other.spec.volumes && isPlaced(other) && !isSamePod(other, pod))
    .filter((other) => claimNamesOf(other).includes(claim.metadata.name));

/** What it takes to follow the pod's claims, and to replay the volume filters. */
export function volumeNeeds(pod: Pod): Need[] {
  const [namespace, claims] = [namespaceOf(pod), claimNamesOf(pod)];
  if (claims.length === 0 && !pod.spec.volumes?.some(migrationOfDisk)) return [];
  const kinds: Kind[] = ['PersistentVolume', 'StorageClass', 'CSINode', 'CSIDriver', 'VolumeAttachment', 'DaemonSet'];
  return present([
    ...kinds.map((kind) => ({ kind })),
    { kind: 'PersistentVolumeClaim', namespace },
    ...claims.map((claim) => eventsOf(claim, namespace)),
    claims.length > 0 && awaitsNode(pod) && { kind: 'CSIStorageCapacity' },
  ]);
}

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

export const isAbout = (blocker: Blocker, { name }: Chain): boolean =>
  'claim' in blocker && blocker.claim.metadata.name === name;

export const claimRejections = <R extends BlockerReason>(verdicts: readonly NodeVerdict[], reason: R, chain: Chain) =>
  rejectionsOf(verdicts, reason).filter(({ blocker }) => isAbout(blocker, chain));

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
