// Builders for claims, volumes and drivers.
import { ANNOTATION, HOSTNAME, ZONE } from '../../src/model/well-known.js';
import { node, object, pod } from './builders.js';
import { replicaSet, workload } from './workloads.js';

export { HOSTNAME, ZONE };

export const DRIVER = 'disk.csi.example.com';
export const DRIVER_ZONE = 'topology.disk.csi.example.com/zone';
export const DEFAULT_CLASS = { 'storageclass.kubernetes.io/is-default-class': 'true' };
export const TENANT = { unread: ['Node', 'PersistentVolume', 'StorageClass', 'CSINode', 'CSIDriver', 'DaemonSet'] };

export const EBS_DISK = { csi: undefined, awsElasticBlockStore: { volumeID: 'aws://east/vol-1' } };
export const MIGRATED = { [ANNOTATION.migratedPlugins]: 'kubernetes.io/azure-disk,kubernetes.io/aws-ebs' };

export const csiNode = (name, ...drivers) => object('CSINode', name, { spec: { drivers } });

/** A node in a zone, with the driver on it. */
export const zonalNode = (name, zone, { labels, count, ...rest } = {}) => [
  node(name, { labels: { [ZONE]: zone, [DRIVER_ZONE]: zone, ...labels }, ...rest }),
  csiNode(name, { name: DRIVER, nodeID: name, topologyKeys: [DRIVER_ZONE], allocatable: { count } }),
];

/** A node in a zone, without the driver. */
export const bareNode = (name, zone, rest = {}) => [node(name, { labels: { [ZONE]: zone }, ...rest }), csiNode(name)];

export const storageClass = (name = 'fast', rest = {}) =>
  object('StorageClass', name, { provisioner: DRIVER, volumeBindingMode: 'WaitForFirstConsumer', ...rest });

export const allowing = (key, ...values) => ({ allowedTopologies: [{ matchLabelExpressions: [{ key, values }] }] });

export const claim = (name = 'data', { size = '10Gi', selected, annotations, metadata, phase, ...spec } = {}) =>
  object('PersistentVolumeClaim', name, {
    annotations: { ...(selected && { 'volume.kubernetes.io/selected-node': selected }), ...annotations },
    metadata,
    spec: {
      accessModes: ['ReadWriteOnce'],
      storageClassName: 'fast',
      resources: { requests: { storage: size } },
      ...spec,
    },
    status: { phase: phase ?? 'Pending' },
  });

export const pinnedTo = (key, ...values) => ({
  nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [{ key, operator: 'In', values }] }] } },
});

export const volume = (name, { size = '10Gi', phase = 'Available', labels, annotations, metadata, ...spec } = {}) =>
  object('PersistentVolume', name, {
    labels,
    annotations,
    metadata,
    spec: {
      capacity: { storage: size },
      accessModes: ['ReadWriteOnce'],
      storageClassName: 'fast',
      persistentVolumeReclaimPolicy: 'Delete',
      csi: { driver: DRIVER, volumeHandle: name },
      ...spec,
    },
    status: { phase },
  });

/** A claim and its volume, `pv-NAME`. */
export const bound = (name = 'data', volumeSpec = {}, claimSpec = {}) => [
  claim(name, {
    volumeName: `pv-${name}`,
    phase: 'Bound',
    annotations: { 'pv.kubernetes.io/bind-completed': 'yes' },
    ...claimSpec,
  }),
  volume(`pv-${name}`, { phase: 'Bound', claimRef: { namespace: 'shop', name }, ...volumeSpec }),
];

export const mounting = (...names) => ({
  volumes: names.map((claimName, index) => ({ name: `disk-${index}`, persistentVolumeClaim: { claimName } })),
});

/** A Deployment of one replica in mid-rollout: the new pod first, then the old one and their owners. */
export function rollout(spec, { from, to, status } = {}) {
  const deployment = workload('Deployment', 'web', spec);
  const [older, newer] = [1, 2].map((number) => replicaSet(deployment, number));
  return [
    pod('web-new', { ...spec, owner: newer, nodeName: to, status }),
    pod('web-old', { ...spec, owner: older, nodeName: from }),
    deployment,
    older,
    newer,
  ];
}
