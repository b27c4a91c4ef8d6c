import { unique } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { Pod, Volume } from '../model/kube/index.js';
import type { BlockerOf } from './blockers.js';
import { placedPodSearch } from './caches.js';
import { allOf, conclude, lookUp, UNCHECKED, type Filter, type FilterInput, type Predicate } from './predicate.js';

const rule = 'VolumeRestrictions';

/** The claims that a pod names outright, which leaves out those of its generic ephemeral volumes. */
export const namedClaims = ({ spec }: Pod): string[] =>
  unique(spec.volumes?.flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []) ?? []);

const isRawDisk = (volume: Volume): boolean =>
  Boolean(volume.awsElasticBlockStore ?? volume.gcePersistentDisk ?? volume.iscsi ?? volume.rbd);

const anyWrites = (...disks: { readOnly?: boolean }[]): boolean => disks.some(({ readOnly }) => !readOnly);

/** Readers may share a disk, unless it is an EBS volume. */
function disksClash(a: Volume, b: Volume): boolean {
  if (a.awsElasticBlockStore) return a.awsElasticBlockStore.volumeID === b.awsElasticBlockStore?.volumeID;
  if (a.gcePersistentDisk && a.gcePersistentDisk.pdName === b.gcePersistentDisk?.pdName)
    return anyWrites(a.gcePersistentDisk, b.gcePersistentDisk);
  if (a.iscsi && a.iscsi.iqn === b.iscsi?.iqn) return anyWrites(a.iscsi, b.iscsi);
  if (!a.rbd || !b.rbd || a.rbd.image !== b.rbd.image || (a.rbd.pool ?? 'rbd') !== (b.rbd.pool ?? 'rbd')) return false;
  const { monitors = [] } = a.rbd;
  return anyWrites(a.rbd, b.rbd) && (b.rbd.monitors ?? []).some((monitor) => monitors.includes(monitor));
}

function diskFilter(disks: readonly Volume[], { snapshot, nominatedAhead }: FilterInput): Filter<typeof rule> {
  const diskUsersOn = placedPodSearch('raw disks', ({ spec }) => spec.volumes?.some(isRawDisk) ?? false);
  const allRead = snapshot.knows('Pod');
  const heldBy = (holder: Pod): BlockerOf<'diskInUse'>[] =>
    disks
      .filter((volume) => holder.spec.volumes?.some((held) => disksClash(volume, held)))
      .map((volume) => ({ rule, reason: 'diskInUse', volume, holder }));
  return (node) => conclude([...diskUsersOn(node), ...nominatedAhead(node)].flatMap(heldBy), allRead);
}

/** A ReadWriteOncePod claim in use anywhere closes every node. The scheduler does not enforce ReadWriteOnce. */
function soleUseFilter(hasDisks: boolean, subject: FilterInput): Filter<typeof rule> | undefined {
  const { pod, snapshot, behaviour, nominatedAhead } = subject;
  const namespace = namespaceOf(pod);
  const names = behaviour.readWriteOncePod ? namedClaims(pod) : [];
  if (names.length === 0) return undefined;
  const claims = names.map((name) => lookUp(snapshot, 'PersistentVolumeClaim', name, namespace));
  const exclusive = claims.flatMap((claim) =>
    claim !== UNCHECKED && claim?.spec.accessModes?.includes('ReadWriteOncePod') ? claim : [],
  );
  const allRead = !claims.includes(UNCHECKED) && (exclusive.length === 0 || snapshot.knows('Pod', namespace));
  const heldBy = (holder: Pod): BlockerOf<'claimHeldByOnePod'>[] =>
    exclusive
      .filter(({ metadata }) => namedClaims(holder).includes(metadata.name))
      .map((claim) => ({ rule, reason: 'claimHeldByOnePod', claim, holder }));
  const holdersOn = placedPodSearch(
    ['claims', namespace, exclusive.map(({ metadata }) => metadata.name)],
    (other) => namespaceOf(other) === namespace && heldBy(other).length > 0,
  );
  const placed = exclusive.length > 0 ? snapshot.nodes.flatMap(holdersOn).flatMap(heldBy) : [];
  if (!hasDisks && behaviour.idleFiltersSkipped) return () => conclude(placed, allRead);
  // For nominated pods the scheduler compares the claims' names alone, whatever their namespace.
  return (node) => conclude([...placed, ...nominatedAhead(node).flatMap(heldBy)], allRead);
}

export const volumeRestrictions: Predicate<typeof rule> = (subject) => {
  const disks = subject.pod.spec.volumes?.filter(isRawDisk) ?? [];
  const hasDisks = disks.length > 0;
  return allOf([hasDisks ? diskFilter(disks, subject) : undefined, soleUseFilter(hasDisks, subject)]);
};
