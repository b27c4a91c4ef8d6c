import type { Edit } from '../../model/edit.js';
import type { PersistentVolume, PersistentVolumeClaim } from '../../model/kube/index.js';
import type { Advice } from '../finding.js';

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
export function moveData(claim: PersistentVolumeClaim, volume: PersistentVolume): Advice {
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
export const remakeClaim = (claim: PersistentVolumeClaim, change: string): Advice => ({
  title: `make claim ${claim.metadata.name} anew ${change}`,
  notes: ["A claim's spec cannot be edited, but this one was never bound and holds no data."],
  lastResort: true,
});
