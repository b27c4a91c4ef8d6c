import type { Labels, LabelSelector, NodeSelector, ObjectOfKind, Quantity, ResourceList } from './meta.js';

/** Disk sources that both a pod and a PersistentVolume can name, and that CSI migration translates. */
export interface InTreeDisks {
  awsElasticBlockStore?: { volumeID: string; readOnly?: boolean };
  gcePersistentDisk?: { pdName: string; readOnly?: boolean };
  azureDisk?: { diskName?: string; diskURI?: string };
  cinder?: { volumeID: string };
  portworxVolume?: { volumeID: string };
}

export interface ClaimSpec {
  accessModes?: readonly string[];
  storageClassName?: string;
  volumeName?: string;
  volumeMode?: string;
  volumeAttributesClassName?: string;
  selector?: LabelSelector;
  resources?: { requests?: ResourceList };
  dataSource?: { kind: string; name: string };
  dataSourceRef?: { kind: string; name: string };
}

export interface ClaimTemplate {
  metadata?: { name?: string; labels?: Labels; annotations?: Labels };
  spec: ClaimSpec;
}

export interface PersistentVolumeClaim extends ObjectOfKind<'PersistentVolumeClaim'> {
  spec: ClaimSpec;
  status?: { phase?: string };
}

export interface PersistentVolume extends ObjectOfKind<'PersistentVolume'> {
  spec: InTreeDisks & {
    capacity?: ResourceList;
    accessModes?: readonly string[];
    storageClassName?: string;
    volumeMode?: string;
    volumeAttributesClassName?: string;
    persistentVolumeReclaimPolicy?: string;
    claimRef?: { namespace?: string; name?: string; uid?: string };
    nodeAffinity?: { required?: NodeSelector };
    csi?: { driver: string; volumeHandle: string };
    local?: { path: string };
    hostPath?: { path: string };
  };
  status?: { phase?: string };
}

export interface TopologyTerm {
  matchLabelExpressions?: readonly { key: string; values?: readonly string[] }[];
}

/** `parameters` are left out: some provisioners take passwords there. */
export interface StorageClass extends ObjectOfKind<'StorageClass'> {
  provisioner: string;
  volumeBindingMode?: string;
  reclaimPolicy?: string;
  allowedTopologies?: readonly TopologyTerm[];
}

export interface CSINode extends ObjectOfKind<'CSINode'> {
  spec?: { drivers?: readonly { name: string; topologyKeys?: readonly string[]; allocatable?: { count?: number } }[] };
}

export interface CSIDriver extends ObjectOfKind<'CSIDriver'> {
  spec?: { storageCapacity?: boolean; attachRequired?: boolean; preventPodSchedulingIfMissing?: boolean };
}

export interface CSIStorageCapacity extends ObjectOfKind<'CSIStorageCapacity'> {
  storageClassName: string;
  nodeTopology?: LabelSelector;
  capacity?: Quantity;
  maximumVolumeSize?: Quantity;
}

export interface VolumeAttachment extends ObjectOfKind<'VolumeAttachment'> {
  spec: { attacher: string; nodeName: string; source?: { persistentVolumeName?: string } };
  status?: { attached?: boolean };
}
