import { ANNOTATION } from './annotations.js';
import { sortBy } from './collections.js';
import { namespaceOf } from './kinds.js';
import type {
  ClaimSpec,
  CSINode,
  InTreeDisks,
  Labels,
  PersistentVolume,
  PersistentVolumeClaim,
  StorageClass,
} from './kube/index.js';
import { amountOf } from './quantity.js';
import type { Snapshot } from './snapshot.js';

interface Classed {
  metadata?: { annotations?: Labels };
  spec: { storageClassName?: string };
}

/** Of a claim, a claim template or a volume. `""` asks for no class; undefined leaves the choice to the default. */
export const classNameOf = ({ metadata, spec }: Classed): string | undefined =>
  metadata?.annotations?.[ANNOTATION.betaStorageClass] ?? spec.storageClassName;

/** As the scheduler sees it: the phase plays no part. */
export const isBound = ({ metadata, spec }: PersistentVolumeClaim): boolean =>
  Boolean(spec.volumeName) && metadata.annotations?.[ANNOTATION.bindCompleted] !== undefined;

export const requestedBytes = ({ spec }: { spec: ClaimSpec }): bigint =>
  amountOf('storage', spec.resources?.requests?.storage);

export const capacityBytes = ({ spec }: PersistentVolume): bigint => amountOf('storage', spec.capacity?.storage);

/** By name alone: the claimRef may be to an earlier claim of that name. */
export const namesClaim = ({ spec: { claimRef } }: PersistentVolume, claim: PersistentVolumeClaim): boolean =>
  claimRef?.name === claim.metadata.name && claimRef.namespace === namespaceOf(claim);

export const waitsForConsumer = (storageClass: StorageClass): boolean =>
  storageClass.volumeBindingMode === 'WaitForFirstConsumer';

/** Whether the class makes volumes, and does not just group those made by hand. */
export const provisions = ({ provisioner }: StorageClass): boolean =>
  provisioner !== '' && provisioner !== 'kubernetes.io/no-provisioner';

const isDefault = ({ metadata: { annotations } }: StorageClass): boolean =>
  annotations?.[ANNOTATION.defaultClass] === 'true' || annotations?.[ANNOTATION.betaDefaultClass] === 'true';

/** Newest first, which is the one that a new claim gets. */
export const defaultClasses = (snapshot: Snapshot): StorageClass[] =>
  sortBy(
    snapshot.list('StorageClass').filter(isDefault),
    ({ metadata }) => -(Date.parse(metadata.creationTimestamp ?? '') || 0),
    ({ metadata }) => metadata.name,
  );

/** An in-tree volume plugin and the CSI driver that took over its work. */
export interface Migration {
  plugin: string;
  driver: string;
  /** The driver's own key, which stands in for the well-known zone labels. */
  zoneKey?: string;
  /** The field that names such a disk, for the plugins that the scheduler translates. */
  source?: keyof InTreeDisks;
}

export const MIGRATIONS: readonly Migration[] = [
  {
    plugin: 'kubernetes.io/aws-ebs',
    driver: 'ebs.csi.aws.com',
    zoneKey: 'topology.ebs.csi.aws.com/zone',
    source: 'awsElasticBlockStore',
  },
  {
    plugin: 'kubernetes.io/gce-pd',
    driver: 'pd.csi.storage.gke.io',
    zoneKey: 'topology.gke.io/zone',
    source: 'gcePersistentDisk',
  },
  {
    plugin: 'kubernetes.io/azure-disk',
    driver: 'disk.csi.azure.com',
    zoneKey: 'topology.disk.csi.azure.com/zone',
    source: 'azureDisk',
  },
  {
    plugin: 'kubernetes.io/cinder',
    driver: 'cinder.csi.openstack.org',
    zoneKey: 'topology.cinder.csi.openstack.org/zone',
    source: 'cinder',
  },
  { plugin: 'kubernetes.io/portworx-volume', driver: 'pxd.portworx.com', source: 'portworxVolume' },
  { plugin: 'kubernetes.io/azure-file', driver: 'file.csi.azure.com' },
  { plugin: 'kubernetes.io/vsphere-volume', driver: 'csi.vsphere.vmware.com', zoneKey: 'topology.csi.vmware.com/zone' },
];

export const migrationOfProvisioner = (provisioner: string): Migration | undefined =>
  MIGRATIONS.find(({ plugin }) => plugin === provisioner);

export const migrationOfDisk = (disk: InTreeDisks): Migration | undefined =>
  MIGRATIONS.find(({ source }) => source !== undefined && disk[source] !== undefined);

/** The driver that does a provisioner's work: itself, unless it is a migrated in-tree plugin. */
export const csiDriverOf = (provisioner: string): string => migrationOfProvisioner(provisioner)?.driver ?? provisioner;

/** Whether the node's kubelet hands the plugin's volumes to the CSI driver. */
export const isMigratedOn = (csiNode: CSINode | undefined, { plugin }: Migration): boolean =>
  csiNode?.metadata.annotations?.[ANNOTATION.migratedPlugins]?.split(',').includes(plugin) ?? false;
