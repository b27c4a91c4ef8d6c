import { namespaceOf } from '../model/kinds.js';
import type { Labels, PersistentVolume, PersistentVolumeClaim } from '../model/kube/index.js';
import { BETA_REGION, BETA_ZONE, isRetiredKey, otherNameOf, REGION, ZONE } from '../model/well-known.js';
import type { BlockerOf } from './blockers.js';
import { conclude, lookUp, PASSED, UNCHECKED, type Predicate } from './predicate.js';
import { namedClaims } from './volume-restrictions.js';

const KEYS = [BETA_ZONE, BETA_REGION, ZONE, REGION];

/** What the volume's labels ask of a node, each as the blocker for a node that fails it. */
function zoneDemands(claim: PersistentVolumeClaim, volume: PersistentVolume): BlockerOf<'zoneMismatch'>[] {
  return KEYS.flatMap((key) => {
    const values = volume.metadata.labels?.[key]?.split('__').map((value) => value.trim());
    return !values || values.includes('')
      ? []
      : { rule: 'VolumeZone', reason: 'zoneMismatch', claim, volume, key, values };
  });
}

/** Goes by the labels of the volumes that claims name. A claim or volume that is missing is VolumeBinding's to report. */
export const volumeZone: Predicate<'VolumeZone'> = ({ pod, snapshot, behaviour }) => {
  const demands: BlockerOf<'zoneMismatch'>[] = [];
  let allRead = true;
  for (const name of namedClaims(pod)) {
    const claim = lookUp(snapshot, 'PersistentVolumeClaim', name, namespaceOf(pod));
    const volume = claim === UNCHECKED ? claim : lookUp(snapshot, 'PersistentVolume', claim?.spec.volumeName);
    if (claim === UNCHECKED || volume === UNCHECKED) allRead = false;
    else if (claim && volume) demands.push(...zoneDemands(claim, volume));
  }
  if (allRead && demands.length === 0) return undefined;

  const valueOf = (labels: Labels, key: string): string | undefined =>
    labels[key] ?? (behaviour.betaZoneFallback && isRetiredKey(key) ? labels[otherNameOf(key) ?? key] : undefined);
  return ({ labels }) => {
    if (!KEYS.some((key) => key in labels)) return PASSED;
    const unmet = demands.filter(({ key, values }) => !values.includes(valueOf(labels, key) ?? ''));
    return conclude(unmet, allRead);
  };
};
