import { migrationOfDisk, migrationOfProvisioner, type Migration } from '../../knowledge/drivers.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type {
  CSINode,
  InTreeDisks,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  Volume,
} from '../../model/kube/index.js';
import { claimNameOf } from '../../model/pods.js';
import { classNameOf } from '../../model/storage.js';
import { lookUp } from '../claims.js';
import { countsAsCsi } from '../csi-migration.js';
import { UNCHECKED, type FilterInput } from '../predicate.js';

/** A volume that takes one of a node's attachment slots. */
interface Attachable {
  driver: string;
  /** Tells the driver's volumes apart. */
  handle: string;
  /** Set for an in-tree volume, which does not count on every node. */
  migration?: Migration;
}

type Resolved = Attachable | undefined | typeof UNCHECKED;

function migratedDisk(disk: InTreeDisks): Attachable | undefined {
  const migration = migrationOfDisk(disk);
  const handle =
    disk.awsElasticBlockStore?.volumeID.split('/').at(-1) ??
    disk.gcePersistentDisk?.pdName ??
    disk.azureDisk?.diskURI ??
    (disk.cinder ?? disk.portworxVolume)?.volumeID;
  return migration && handle !== undefined ? { driver: migration.driver, handle, migration } : undefined;
}

const existingVolume = ({ spec }: PersistentVolume): Attachable | undefined =>
  spec.csi ? { driver: spec.csi.driver, handle: spec.csi.volumeHandle } : migratedDisk(spec);

/** A claim without a volume counts as one volume of its class's provisioner. */
function futureVolume(claim: PersistentVolumeClaim, { snapshot }: FilterInput): Resolved {
  const className = classNameOf(claim);
  const storageClass = className ? lookUp(snapshot, 'StorageClass', className) : undefined;
  if (!storageClass || storageClass === UNCHECKED) return storageClass;
  const migration = migrationOfProvisioner(storageClass.provisioner);
  const handle = `claim ${qualifiedName(claim)}`;
  return { driver: migration?.driver ?? storageClass.provisioner, handle, migration };
}

function resolve(volume: Volume, pod: Pod, subject: FilterInput): Resolved {
  const { snapshot, behaviour } = subject;
  const claimName = claimNameOf(pod, volume);
  if (claimName === undefined) return behaviour.inlineDisksCountAsAttached ? migratedDisk(volume) : undefined;
  const claim = lookUp(snapshot, 'PersistentVolumeClaim', claimName, namespaceOf(pod));
  if (!claim || claim === UNCHECKED) return claim;
  const bound = claim.spec.volumeName ? lookUp(snapshot, 'PersistentVolume', claim.spec.volumeName) : undefined;
  if (bound === UNCHECKED) return bound;
  return bound ? existingVolume(bound) : futureVolume(claim, subject);
}

/** Whether a volume could take a slot. Inline `csi` volumes never do. */
export const mayAttach = (volume: Volume): boolean =>
  Boolean(volume.persistentVolumeClaim ?? volume.ephemeral ?? migrationOfDisk(volume));

export interface Attachables {
  known: readonly Attachable[];
  /** How many more there may be, behind objects that were not read. */
  unread: number;
}

export function attachablesOf(pods: readonly Pod[], subject: FilterInput): Attachables {
  const resolved = pods.flatMap((pod) => (pod.spec.volumes ?? []).map((volume) => resolve(volume, pod, subject)));
  return {
    known: resolved.filter((volume) => volume !== undefined && volume !== UNCHECKED),
    unread: resolved.filter((volume) => volume === UNCHECKED).length,
  };
}

/** The distinct volumes that count against one driver's limit on a node. */
export function handlesOf(
  { known }: Attachables,
  driver: string,
  csiNode: CSINode | undefined,
  { behaviour }: FilterInput,
): Set<string> {
  const counted = known.filter(
    (volume) => volume.driver === driver && (!volume.migration || countsAsCsi(volume.migration, csiNode, behaviour)),
  );
  return new Set(counted.map(({ handle }) => handle));
}
