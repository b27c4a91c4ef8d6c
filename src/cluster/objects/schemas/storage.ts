import type * as Kube from '../../../model/kube/index.js';
import { annotations, body, labels, labelSelector, nodeSelector, withAnnotationsIfAny } from './meta.js';
import { flag, integer, list, partial, quantities, quantity, shape, text, texts } from './values.js';
import type { OptionalFields } from './values.js';

export const inTreeDisks: OptionalFields<Kube.InTreeDisks> = {
  awsElasticBlockStore: shape({ volumeID: text }, { readOnly: flag }),
  gcePersistentDisk: shape({ pdName: text }, { readOnly: flag }),
  azureDisk: partial({ diskName: text, diskURI: text }),
  cinder: shape({ volumeID: text }, {}),
  portworxVolume: shape({ volumeID: text }, {}),
};

export const hostPath = shape<{ path: string }>({ path: text }, {});
const dataSource = shape<{ kind: string; name: string }>({ kind: text, name: text }, {});
const phase = partial<{ phase?: string }>({ phase: text });
const volumeTraits = { accessModes: texts, storageClassName: text, volumeMode: text, volumeAttributesClassName: text };

const claimSpec = partial<Kube.ClaimSpec>({
  ...volumeTraits,
  volumeName: text,
  selector: labelSelector,
  resources: partial({ requests: quantities }),
  dataSource,
  dataSourceRef: dataSource,
});

export const claimTemplate = shape<Kube.ClaimTemplate>(
  { spec: claimSpec },
  { metadata: withAnnotationsIfAny(partial({ name: text, labels, annotations })) },
);

export const STORAGE_SCHEMAS = {
  PersistentVolumeClaim: body<Kube.PersistentVolumeClaim>({ spec: claimSpec }, { status: phase }),
  PersistentVolume: body<Kube.PersistentVolume>(
    {
      spec: partial({
        ...inTreeDisks,
        ...volumeTraits,
        capacity: quantities,
        persistentVolumeReclaimPolicy: text,
        claimRef: partial({ namespace: text, name: text, uid: text }),
        nodeAffinity: partial({ required: nodeSelector }),
        csi: shape({ driver: text, volumeHandle: text }, {}),
        local: hostPath,
        hostPath,
      }),
    },
    { status: phase },
  ),
  StorageClass: body<Kube.StorageClass>(
    { provisioner: text },
    {
      volumeBindingMode: text,
      reclaimPolicy: text,
      allowedTopologies: list(partial({ matchLabelExpressions: list(shape({ key: text }, { values: texts })) })),
    },
  ),
  CSINode: body<Kube.CSINode>(
    {},
    {
      spec: partial({
        drivers: list(shape({ name: text }, { topologyKeys: texts, allocatable: partial({ count: integer }) })),
      }),
    },
  ),
  CSIDriver: body<Kube.CSIDriver>(
    {},
    { spec: partial({ storageCapacity: flag, attachRequired: flag, preventPodSchedulingIfMissing: flag }) },
  ),
  CSIStorageCapacity: body<Kube.CSIStorageCapacity>(
    { storageClassName: text },
    { nodeTopology: labelSelector, capacity: quantity, maximumVolumeSize: quantity },
  ),
  VolumeAttachment: body<Kube.VolumeAttachment>(
    { spec: shape({ attacher: text, nodeName: text }, { source: partial({ persistentVolumeName: text }) }) },
    { status: partial({ attached: flag }) },
  ),
};
