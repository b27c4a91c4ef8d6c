// Which of the existing volumes would serve a claim.
import { isDefined, sortBy } from '../../model/collections.js';
import type { Labels, PersistentVolume, PersistentVolumeClaim } from '../../model/kube/index.js';
import { isTerminating } from '../../model/pods.js';
import { affinityTerms, matchesNodeSelector, matchesSelector } from '../../model/selectors.js';
import type { Snapshot } from '../../model/snapshot.js';
import { capacityBytes, classNameOf, namesClaim, requestedBytes } from '../../model/storage.js';
import type { Behaviour } from '../../model/versions.js';
import { questionCache } from '../caches.js';
import { indexByLabels, type LabelIndex } from './label-index.js';

function isReservedFor(volume: PersistentVolume, claim: PersistentVolumeClaim): boolean {
  const uid = volume.spec.claimRef?.uid;
  return namesClaim(volume, claim) && (!uid || uid === claim.metadata.uid);
}

const modeOf = ({ spec }: PersistentVolume | PersistentVolumeClaim): string => spec.volumeMode ?? 'Filesystem';
const attributesOf = ({ spec }: PersistentVolume | PersistentVolumeClaim): string =>
  spec.volumeAttributesClassName ?? '';

/** What a volume must get right to serve a claim. One that is reserved for the claim is spared the last three. */
const MATCHES = {
  class: (volume, claim) => (classNameOf(volume) ?? '') === (classNameOf(claim) ?? ''),
  claimRef: (volume, claim) => !volume.spec.claimRef || isReservedFor(volume, claim),
  capacity: (volume, claim) => capacityBytes(volume) >= requestedBytes(claim),
  volumeMode: (volume, claim) => modeOf(volume) === modeOf(claim),
  volumeAttributesClass: (volume, claim, behaviour) =>
    !behaviour.volumeAttributesClasses || attributesOf(volume) === attributesOf(claim),
  deleting: (volume) => !isTerminating(volume),
  phase: (volume, claim) => volume.status?.phase === 'Available' || isReservedFor(volume, claim),
  selector: (volume, claim) =>
    matchesSelector(claim.spec.selector ?? {}, volume.metadata.labels) || isReservedFor(volume, claim),
  accessModes: (volume, claim) =>
    (claim.spec.accessModes ?? []).every((mode) => volume.spec.accessModes?.includes(mode)) ||
    isReservedFor(volume, claim),
} satisfies Record<string, (volume: PersistentVolume, claim: PersistentVolumeClaim, behaviour: Behaviour) => boolean>;

export type StaticField = keyof typeof MATCHES;

const FIELDS = Object.keys(MATCHES) as StaticField[];

/** Every field that keeps an existing volume from serving a claim. Node affinity is not among them. */
export const staticMismatches = (volume: PersistentVolume, claim: PersistentVolumeClaim, behaviour: Behaviour) =>
  FIELDS.filter((field) => !MATCHES[field](volume, claim, behaviour));

/** The first of `staticMismatches`. */
export const staticMismatch = (volume: PersistentVolume, claim: PersistentVolumeClaim, behaviour: Behaviour) =>
  FIELDS.find((field) => !MATCHES[field](volume, claim, behaviour));

const searches = questionCache<readonly PersistentVolume[], LabelIndex<PersistentVolume>>();

/** Those of the volumes that would serve the claim on a node that they can reach, smallest first. */
export function servingVolumes(claim: PersistentVolumeClaim, all: readonly PersistentVolume[], behaviour: Behaviour) {
  const matching = all.filter((volume) => !staticMismatch(volume, claim, behaviour));
  // A volume that is reserved for the claim settles the matter, even on nodes that it cannot reach.
  const reserved = matching.find((volume) => isReservedFor(volume, claim));
  return reserved ? [reserved] : sortBy(matching, capacityBytes, ({ metadata }) => metadata.name);
}

const volumeTerms = ({ spec: { nodeAffinity } }: PersistentVolume) =>
  nodeAffinity?.required?.nodeSelectorTerms ? affinityTerms(nodeAffinity.required) : [[]];

/** Picks the smallest volume for the claim on a node, of those that the pod's other claims have not taken. */
export function volumePicker(claim: PersistentVolumeClaim, snapshot: Snapshot) {
  const near = searches([claim, snapshot.facts.serverVersion], (all) =>
    indexByLabels(servingVolumes(claim, all, snapshot.behaviour), volumeTerms),
  )(snapshot.list('PersistentVolume'));
  return (labels: Labels, taken: readonly PersistentVolume[]): PersistentVolume | undefined => {
    const isUsable = (volume: PersistentVolume): boolean =>
      !taken.includes(volume) && matchesNodeSelector(volume.spec.nodeAffinity?.required, labels);
    const smallestOfEach = near(labels).map((list) => list.find(isUsable));
    return sortBy(smallestOfEach.filter(isDefined), capacityBytes)[0];
  };
}
