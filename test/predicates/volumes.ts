import { ANNOTATION } from '../../src/model/annotations.js';
import { object } from '../support/builders.js';

export const DRIVER = 'block.csi.example.com';

export const mounts = (...names) => ({
  volumes: names.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } })),
});

export const claim = (name, { size = '10Gi', annotations, metadata, status, ...spec } = {}) =>
  object('PersistentVolumeClaim', name, {
    annotations,
    metadata,
    status,
    spec: {
      accessModes: ['ReadWriteOnce'],
      storageClassName: 'block',
      resources: { requests: { storage: size } },
      ...spec,
    },
  });

export const volume = (name, { size = '10Gi', phase = 'Available', labels, metadata, ...spec } = {}) =>
  object('PersistentVolume', name, {
    labels,
    metadata,
    status: { phase },
    spec: {
      capacity: { storage: size },
      accessModes: ['ReadWriteOnce'],
      storageClassName: 'block',
      csi: { driver: DRIVER, volumeHandle: name },
      ...spec,
    },
  });

/** A claim and its volume, `pv-NAME`. */
export const bound = (name, volumeFields?, claimFields?) => [
  claim(name, { volumeName: `pv-${name}`, annotations: { [ANNOTATION.bindCompleted]: 'yes' }, ...claimFields }),
  volume(`pv-${name}`, { phase: 'Bound', ...volumeFields }),
];

export const pinnedTo = (key, ...values) => ({
  nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [{ key, operator: 'In', values }] }] } },
});

export const storageClass = (fields?) =>
  object('StorageClass', 'block', { provisioner: DRIVER, volumeBindingMode: 'WaitForFirstConsumer', ...fields });

export const EBS_DISK = { csi: undefined, awsElasticBlockStore: { volumeID: 'aws://east/vol-1' } };
export const MIGRATED = { [ANNOTATION.migratedPlugins]: 'kubernetes.io/azure-disk,kubernetes.io/aws-ebs' };
