import { csiDriverOf, migrationOfDisk } from '../../knowledge/drivers.js';
import { ANNOTATION } from '../../model/annotations.js';
import { uniqueBy } from '../../model/collections.js';
import type { Edit, Proposal } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import type {
  ClaimTemplate,
  KubeEvent,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  StorageClass,
  Volume,
} from '../../model/kube/index.js';
import { claimNameOf, claimNamesOf, isPlaced, isSamePod } from '../../model/pods.js';
import { describeAmount } from '../../model/quantity.js';
import { eventsOf, type Need } from '../../model/reads.js';
import { classNameOf, requestedBytes } from '../../model/storage.js';
import { isPasted } from '../../model/unprinted.js';
import type { Blocker } from '../../predicates/blockers.js';
import type { NodeVerdict } from '../../predicates/predicate.js';
import { awaitsNode, type Case } from '../case.js';
import { present, type Finding } from '../finding.js';
import { rejectionsOf, type BlockerReason, type Rejection } from '../rejections.js';

/** One of the pod's claims, followed to its class and its volume. A link is absent if missing or unread. */
export interface Chain {
  name: string;
  claim: PersistentVolumeClaim;
  /** The pod's volume that names the claim. */
  source: Volume;
  storageClass?: StorageClass;
  volume?: PersistentVolume;
  /** The claim's, newest first. */
  events: readonly KubeEvent[];
}

export interface AbsentClaim extends Pick<Chain, 'name' | 'source'> {
  claim?: undefined;
}

export function chainsOf({ pod, snapshot }: Pick<Case, 'pod' | 'snapshot'>): (Chain | AbsentClaim)[] {
  const chains = (pod.spec.volumes ?? []).flatMap((source): (Chain | AbsentClaim)[] => {
    const name = claimNameOf(pod, source);
    if (name === undefined) return [];
    const claim = snapshot.get('PersistentVolumeClaim', name, namespaceOf(pod));
    if (!claim) return [{ name, source }];
    const storageClass = snapshot.get('StorageClass', classNameOf(claim) ?? '');
    const volume = snapshot.get('PersistentVolume', claim.spec.volumeName ?? '');
    return [{ name, claim, source, storageClass, volume, events: snapshot.eventsAbout(claim) }];
  });
  return uniqueBy(chains, ({ name }) => name);
}

export const classCulprit = ({ claim }: Chain): string => `StorageClass/${classNameOf(claim) ?? ''}`;

export const selectedNodeOf = ({ metadata }: PersistentVolumeClaim): string | undefined =>
  metadata.annotations?.[ANNOTATION.selectedNode];

/** Who is to make the volume. The claim records it too, for those who may not read classes. */
export function provisionerOf({ claim, storageClass }: Chain): string | undefined {
  const { annotations = {} } = claim.metadata;
  if (storageClass) return csiDriverOf(storageClass.provisioner);
  return annotations[ANNOTATION.storageProvisioner] ?? annotations[ANNOTATION.betaStorageProvisioner];
}

export const driverOfVolume = ({ spec }: PersistentVolume): string | undefined =>
  spec.csi?.driver ?? migrationOfDisk(spec)?.driver;

export const describeRequest = (claim: ClaimTemplate): string =>
  isPasted(claim) && requestedBytes(claim) === 0n
    ? 'an unknown size'
    : describeAmount('storage', requestedBytes(claim));

/** `Claim data (10Gi, class gp3)`. */
export const describeNeed = ({ name, claim }: Chain): string =>
  `Claim ${name} (${describeRequest(claim)}, class ${classNameOf(claim) ?? ''})`;

/** The other pods with a node that mount the claim. */
export const otherUsersOf = (claim: PersistentVolumeClaim, { pod, snapshot }: Case): Pod[] =>
  snapshot
    .list('Pod', namespaceOf(claim))
    .filter((other) => other.spec.volumes && isPlaced(other) && !isSamePod(other, pod))
    .filter((other) => claimNamesOf(other).includes(claim.metadata.name));

const VOLUME_KINDS = [
  'PersistentVolume',
  'StorageClass',
  'CSINode',
  'CSIDriver',
  'VolumeAttachment',
  'DaemonSet',
] as const;

/** What it takes to follow the pod's claims, and to replay the volume filters. */
export function volumeNeeds(pod: Pod): Need[] {
  const [namespace, claims] = [namespaceOf(pod), claimNamesOf(pod)];
  if (claims.length === 0 && !pod.spec.volumes?.some(migrationOfDisk)) return [];
  return present([
    ...VOLUME_KINDS.map((kind) => ({ kind })),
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
  chains: readonly { chain: Chain | AbsentClaim; faults: readonly Finding[] }[];
  /** The claims with which nothing is. */
  usable: readonly Chain[];
}

export const isAbout = (blocker: Blocker, { name }: Chain): boolean =>
  'claim' in blocker && blocker.claim.metadata.name === name;

export const claimRejections = <R extends BlockerReason>(
  verdicts: readonly NodeVerdict[],
  reason: R,
  chain: Chain,
): Rejection<R>[] => rejectionsOf(verdicts, reason).filter(({ blocker }) => isAbout(blocker, chain));

const RETAIN = { spec: { persistentVolumeReclaimPolicy: 'Retain' } };

export const isRetained = ({ spec }: PersistentVolume): boolean =>
  (spec.persistentVolumeReclaimPolicy ?? 'Retain') === 'Retain';

export const retain = (volume: PersistentVolume): Edit => ({
  type: 'merge',
  object: volume,
  patch: RETAIN,
  byName: true,
});

/** What deleting the volume's claim would do. */
export function describeReclaim(volume: PersistentVolume): string {
  const policy = `The reclaim policy of ${volume.metadata.name} is ${volume.spec.persistentVolumeReclaimPolicy ?? 'Retain'}`;
  return `${policy}: its data ${isRetained(volume) ? 'outlives' : 'is destroyed with'} the claim.`;
}

/** No command can move a volume, so this is told in words. The one command only makes a mistake harmless. */
export function moveData(claim: PersistentVolumeClaim, volume: PersistentVolume): Proposal {
  const route = volume.spec.csi
    ? `Take a VolumeSnapshot of claim ${claim.metadata.name} and restore it into a new claim`
    : `Back up claim ${claim.metadata.name}, by a disk snapshot or a copy, and restore it into a new claim`;
  const protect = isRetained(volume) ? '' : ' The command keeps the data; run it first.';
  return {
    title: 'move the data to a new volume',
    notes: [`${route} of a WaitForFirstConsumer class.`, describeReclaim(volume) + protect],
    edits: isRetained(volume) ? [] : [retain(volume)],
    lastResort: true,
  };
}

/** For a change that the API server refuses on an existing claim. */
export const remakeClaim = (claim: PersistentVolumeClaim, change: string): Proposal => ({
  title: `make claim ${claim.metadata.name} anew ${change}`,
  notes: ["A claim's spec cannot be edited, but this one was never bound and holds no data."],
  lastResort: true,
});
