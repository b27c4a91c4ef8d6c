// What is known of storage drivers by their names.
import { ANNOTATION } from '../model/annotations.js';
import { own } from '../model/collections.js';
import type { CSINode, InTreeDisks } from '../model/kube/index.js';

interface DriverFacts {
  /** Its file systems are mounted on one node at a time. */
  isBlockDisk?: true;
  /** A resource that no node offers. Its webhook has pods request it, to send them to its scheduler extender. */
  extenderResource?: string;
}

/** EKS Auto Mode's nodes have an EBS driver built in. It runs on no other node, and the ordinary one on none of theirs. */
export const AUTO_MODE = {
  builtIn: 'ebs.csi.eks.amazonaws.com',
  ordinary: 'ebs.csi.aws.com',
  label: 'eks.amazonaws.com/compute-type',
};

/** A row without facts says only that the provisioner is a CSI driver, which its name does not. */
const DRIVERS: Readonly<Record<string, DriverFacts>> = {
  [AUTO_MODE.ordinary]: { isBlockDisk: true },
  [AUTO_MODE.builtIn]: { isBlockDisk: true },
  'pd.csi.storage.gke.io': { isBlockDisk: true },
  'disk.csi.azure.com': { isBlockDisk: true },
  'dobs.csi.digitalocean.com': { isBlockDisk: true },
  'csi.hetzner.cloud': { isBlockDisk: true },
  'linodebs.csi.linode.com': { isBlockDisk: true },
  'rbd.csi.ceph.com': { isBlockDisk: true },
  'openebs.io/local': { isBlockDisk: true },
  'topolvm.io': { isBlockDisk: true, extenderResource: 'topolvm.io/capacity' },
  'topolvm.cybozu.com': { extenderResource: 'topolvm.cybozu.com/capacity' },
  'driver.longhorn.io': {},
  'directpv-min-io': {},
};

/** Rook puts its namespace before the name of Ceph's driver. */
export const driverFacts = (name: string): DriverFacts =>
  own(DRIVERS, name.replace(/.*(?=rbd\.csi\.ceph\.com$)/, '')) ?? {};

export const isExtenderResource = (resource: string): boolean =>
  Object.values(DRIVERS).some(({ extenderResource }) => extenderResource === resource);

/** A CSI driver's name cannot hold a slash, as `rancher.io/local-path` and most other provisioners' do. */
export const mayBeCsi = (driver: string): boolean => !driver.includes('/');

export const isNamedAsCsi = (name: string): boolean =>
  /(^|[.-])csi([.-]|$)/.test(name) || Object.hasOwn(DRIVERS, name) || MIGRATIONS.some(({ driver }) => driver === name);

/** Guesses: good enough to offer a class or pass it over, but never a cause. */
export const looksLikeBlockDisk = (name: string): boolean =>
  /(^|[./-])(ebs|pd|disk|block|cinder|rbd|lvm|topolvm|local)([./-]|$)/.test(name);
export const looksLikeFileService = (name: string): boolean =>
  /nfs|efs|cephfs|smb|file(store)?\.csi|longhorn/.test(name);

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
