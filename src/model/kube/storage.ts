import { annotations, labelSelector, metadata, name, nodeSelector, withoutEmptyAnnotations } from './meta.js';
import { flag, integer, labels, mapping, mappings, quantities, quantity, required, text, texts } from './values.js';

const volumeID = required(text);

/** Disk sources that both a pod and a PersistentVolume can name, and that CSI migration translates. */
export const inTreeDisks = {
  awsElasticBlockStore: mapping({ volumeID, readOnly: flag }),
  gcePersistentDisk: mapping({ pdName: required(text), readOnly: flag }),
  azureDisk: mapping({ diskName: text, diskURI: text }),
  cinder: mapping({ volumeID }),
  portworxVolume: mapping({ volumeID }),
};

export const hostPath = mapping({ path: required(text) });
const dataSource = mapping({ apiGroup: text, kind: required(text), name });
const status = mapping({ phase: text });
const volumeTraits = { accessModes: texts, storageClassName: text, volumeMode: text, volumeAttributesClassName: text };

const claimSpec = mapping({
  ...volumeTraits,
  volumeName: text,
  selector: labelSelector,
  resources: mapping({ requests: quantities }),
  dataSource,
  dataSourceRef: dataSource,
});

export const claimTemplate = mapping({
  spec: required(claimSpec),
  metadata: withoutEmptyAnnotations(mapping({ name: text, labels, annotations })),
});

const volumeSpec = mapping({
  ...inTreeDisks,
  ...volumeTraits,
  capacity: quantities,
  persistentVolumeReclaimPolicy: text,
  claimRef: mapping({ namespace: text, name: text, uid: text }),
  nodeAffinity: mapping({ required: nodeSelector }),
  csi: mapping({ driver: required(text), volumeHandle: required(text) }),
  local: hostPath,
  hostPath,
});

export const STORAGE_SCHEMAS = {
  PersistentVolumeClaim: mapping({ metadata, spec: required(claimSpec), status }),
  PersistentVolume: mapping({ metadata, spec: required(volumeSpec), status }),
  // `parameters` are left out: some provisioners take passwords there.
  StorageClass: mapping({
    metadata,
    provisioner: required(text),
    volumeBindingMode: text,
    reclaimPolicy: text,
    allowVolumeExpansion: flag,
    allowedTopologies: mappings({ matchLabelExpressions: mappings({ key: required(text), values: texts }) }),
  }),
  CSINode: mapping({
    metadata,
    spec: mapping({ drivers: mappings({ name, topologyKeys: texts, allocatable: mapping({ count: integer }) }) }),
  }),
  CSIDriver: mapping({
    metadata,
    spec: mapping({ storageCapacity: flag, attachRequired: flag, preventPodSchedulingIfMissing: flag }),
  }),
  CSIStorageCapacity: mapping({
    metadata,
    storageClassName: required(text),
    nodeTopology: labelSelector,
    capacity: quantity,
    maximumVolumeSize: quantity,
  }),
  VolumeAttachment: mapping({
    metadata,
    spec: required(
      mapping({ attacher: required(text), nodeName: required(text), source: mapping({ persistentVolumeName: text }) }),
    ),
    status: mapping({ attached: flag }),
  }),
};
