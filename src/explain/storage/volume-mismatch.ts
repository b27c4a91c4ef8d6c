import { sortBy } from '../../model/collections.js';
import type { PersistentVolume, PersistentVolumeClaim } from '../../model/kube/index.js';
import { listOf } from '../../model/prose.js';
import { describeAmount } from '../../model/quantity.js';
import { describeSelector } from '../../model/selectors.js';
import type { Snapshot } from '../../model/snapshot.js';
import { capacityBytes, classNameOf, namesClaim, requestedBytes } from '../../model/storage.js';
import { staticMismatches, type StaticField } from '../../predicates/volume-binding/static-volumes.js';
import { describeRequest } from './chain.js';

/** To tell whether a volume is in reach takes a pass over the nodes. */
const MOST_TRIED = 50;

/** An existing volume, and the fields that keep it from a claim. */
export interface VolumeMismatch {
  volume: PersistentVolume;
  fields: readonly StaticField[];
}

export const isReleased = ({ status }: PersistentVolume): boolean => status?.phase === 'Released';

export const claimRefOf = ({ spec: { claimRef } }: PersistentVolume): string =>
  `${claimRef?.namespace ?? ''}/${claimRef?.name ?? ''}`;

export function mismatchOf(volume: PersistentVolume, claim: PersistentVolumeClaim, snapshot: Snapshot): VolumeMismatch {
  const fields = staticMismatches(volume, claim, snapshot.behaviour);
  // The phase follows from the claimRef, and a claim that names its volume is bound without its selector.
  const isIrrelevant = (field: StaticField): boolean =>
    (field === 'phase' && fields.includes('claimRef')) || (field === 'selector' && Boolean(claim.spec.volumeName));
  return { volume, fields: fields.filter((field) => !isIrrelevant(field)) };
}

/** Of the volumes that are not in use, the one that comes closest. One of another class counts only if all else fits. */
export function nearestMiss(
  claim: PersistentVolumeClaim,
  snapshot: Snapshot,
  isInReach?: (volume: PersistentVolume) => boolean,
): VolumeMismatch | undefined {
  const misses = snapshot
    .list('PersistentVolume')
    .filter(({ status }) => status?.phase !== 'Bound')
    .map((volume) => mismatchOf(volume, claim, snapshot))
    .filter(({ fields }) => fields.length === 1 || !fields.includes('class'));
  const gap = ({ volume }: VolumeMismatch): number => Math.abs(Number(capacityBytes(volume) - requestedBytes(claim)));
  const nearest = sortBy(
    misses,
    ({ volume }) => Number(!namesClaim(volume, claim)),
    ({ fields }) => fields.length,
    ({ fields }) => Number(fields.includes('class')),
    gap,
    ({ volume }) => volume.metadata.name,
  );
  return nearest.slice(0, MOST_TRIED).find(({ volume }) => isInReach?.(volume)) ?? nearest[0];
}

const describeClass = (object: PersistentVolume | PersistentVolumeClaim): string =>
  classNameOf(object) ? `class ${classNameOf(object) ?? ''}` : 'no class';

function describeField(field: StaticField, volume: PersistentVolume, claim: PersistentVolumeClaim): string {
  const [has, wants] = [volume.spec, claim.spec];
  switch (field) {
    case 'class':
      return `has ${describeClass(volume)}, and the claim ${describeClass(claim)}`;
    case 'claimRef':
      if (isReleased(volume))
        return `is Released, and its claimRef still names the deleted claim ${claimRefOf(volume)}`;
      return `is ${volume.status?.phase === 'Bound' ? 'bound to' : 'reserved by its claimRef for'} claim ${claimRefOf(volume)}`;
    case 'capacity':
      return `has a capacity of ${has.capacity?.storage ?? '0'}, ${describeAmount('storage', requestedBytes(claim) - capacityBytes(volume))} less than the ${describeRequest(claim)} requested`;
    case 'volumeMode':
      return `has volumeMode ${has.volumeMode ?? 'Filesystem'}, not ${wants.volumeMode ?? 'Filesystem'}`;
    case 'volumeAttributesClass':
      return `has volumeAttributesClassName ${has.volumeAttributesClassName ?? 'unset'}, not ${wants.volumeAttributesClassName ?? 'unset'}`;
    case 'deleting':
      return 'is being deleted';
    case 'phase':
      return `is ${volume.status?.phase ?? 'Pending'}, not Available`;
    case 'selector':
      return `does not meet the claim's selector ${describeSelector(wants.selector)}`;
    case 'accessModes':
      return `has accessModes ${listOf(has.accessModes ?? [])}, not ${listOf(wants.accessModes ?? [])}`;
  }
}

/** Reads on from the volume's name. */
export const describeFields = ({ volume, fields }: VolumeMismatch, claim: PersistentVolumeClaim): string =>
  fields.map((field) => describeField(field, volume, claim)).join('; it also ');

export const describeMiss = (miss: VolumeMismatch, claim: PersistentVolumeClaim): string =>
  `The nearest volume, ${miss.volume.metadata.name}, ${describeFields(miss, claim)}.`;
