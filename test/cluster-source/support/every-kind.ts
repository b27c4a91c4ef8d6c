// A cluster whose Pending pods, between them, need every kind that the plugin reads.
import { KINDS } from '../../../src/model/kinds.js';
import { isReady } from '../../../src/model/pods.js';
import { waitFor } from '../../cluster/support/wait.js';
import { node, object, pod, podSpec, REQUIRED } from '../../support/builders.js';

const DRIVER = 'disk.example.com';
const ZONE = `${DRIVER}/zone`;
const ON_A = { nodeSelector: { pool: 'a' } };
const NOWHERE = { nodeSelector: { pool: 'none' } };
const DISK = { accessModes: ['ReadWriteOnce'], storageClassName: 'fast' };

function definitionOf(kind) {
  const { group, resource, versions, namespaced } = KINDS[kind];
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${resource}.${group}` },
    spec: {
      group,
      names: { kind, plural: resource },
      scope: namespaced ? 'Namespaced' : 'Cluster',
      versions: [{ name: versions.at(-1), served: true, storage: true, schema }],
    },
  };
}

const worker = (name) => [
  node(name, { labels: { pool: name, [ZONE]: name } }),
  object('CSINode', name, {
    spec: { drivers: [{ name: DRIVER, nodeID: name, topologyKeys: [ZONE], allocatable: { count: 1 } }] },
  }),
];

const volume = (name, zone, spec = {}) =>
  object('PersistentVolume', name, {
    spec: {
      ...DISK,
      capacity: { storage: '1Gi' },
      csi: { driver: DRIVER, volumeHandle: name },
      nodeAffinity: {
        required: { nodeSelectorTerms: [{ matchExpressions: [{ key: ZONE, operator: 'In', values: [zone] }] }] },
      },
      ...spec,
    },
  });

const claim = (name, spec = {}) =>
  object('PersistentVolumeClaim', name, { spec: { ...DISK, resources: { requests: { storage: '1Gi' } }, ...spec } });

const boundClaim = (name, zone) => [
  volume(name, zone, { claimRef: { namespace: 'shop', name } }),
  claim(name, { volumeName: name }),
];
const mounting = (claimName) => ({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });
const template = (app, spec) => ({ metadata: { labels: { app } }, spec: podSpec(spec) });

export function workload(kind, name, spec) {
  const app = name.split('/').at(-1);
  return object(kind, name, { spec: { selector: { matchLabels: { app } }, template: template(app, spec) } });
}

const SURROUNDINGS = [
  ...['NodePool', 'NodeClaim', 'Workload'].map(definitionOf),
  ...['a', 'b'].flatMap(worker),
  object('Namespace', 'batch', { labels: { team: 'batch' } }),
  object('RuntimeClass', 'sandbox', { handler: 'sandbox', scheduling: ON_A }),
  object('ServiceAccount', 'robot'),
  object('CSIDriver', DRIVER, { spec: { storageCapacity: true } }),
  object('StorageClass', 'fast', { provisioner: DRIVER, volumeBindingMode: 'WaitForFirstConsumer' }),
  ...boundClaim('in-b', 'b'),
  claim('unmade'),
  volume('left-behind', 'b', { storageClassName: 'other' }),
  object('VolumeAttachment', 'left-behind', {
    spec: { attacher: DRIVER, nodeName: 'b', source: { persistentVolumeName: 'left-behind' } },
  }),
  object('DeviceClass', 'gpu', { spec: {} }),
  object('ResourceClaimTemplate', 'gpu', {
    spec: { spec: { devices: { requests: [{ name: 'gpu', exactly: { deviceClassName: 'gpu' } }] } } },
  }),
  workload('Deployment', 'batch/hog', { ...ON_A, requests: { cpu: '3' } }),
];

const REPELLED = {
  topologyKey: 'pool',
  labelSelector: { matchLabels: { app: 'hog' } },
  namespaceSelector: { matchLabels: { team: 'batch' } },
};
const bare = (app, spec) => pod(app, { labels: { app }, ...spec });

/** Each stuck pod by its `app` label: how it is made, and the resources without which nothing can be proven for it. */
export const STUCK = {
  crowded: { made: workload('Deployment', 'crowded', { ...ON_A, requests: { cpu: '2' } }), restsOn: ['nodes', 'pods'] },
  'wrong-zone': {
    made: workload('StatefulSet', 'wrong-zone', { ...ON_A, ...mounting('in-b') }),
    restsOn: ['nodes', 'persistentvolumeclaims', 'persistentvolumes'],
  },
  'no-capacity': {
    made: bare('no-capacity', { ...NOWHERE, ...mounting('unmade') }),
    restsOn: ['nodes', 'persistentvolumeclaims', 'storageclasses', 'csidrivers', 'csistoragecapacities'],
  },
  repelled: {
    made: bare('repelled', {
      runtimeClassName: 'sandbox',
      serviceAccountName: 'robot',
      affinity: { podAntiAffinity: { [REQUIRED]: [REPELLED] } },
    }),
    restsOn: ['nodes', 'pods'],
  },
  'no-device': {
    made: bare('no-device', { ...NOWHERE, resourceClaims: [{ name: 'gpu', resourceClaimTemplateName: 'gpu' }] }),
    restsOn: ['nodes', 'resourceclaims', 'deviceclasses', 'resourceslices'],
  },
  agent: { made: workload('DaemonSet', 'agent', { ...ON_A, requests: { cpu: '2' } }), restsOn: ['nodes', 'pods'] },
  nominated: { made: bare('nominated', NOWHERE), restsOn: ['nodes'] },
};

/** Fails closed on a Service that is gone, for one Deployment alone. */
const LEFTOVER_WEBHOOK = object('ValidatingWebhookConfiguration', 'leftover', {
  webhooks: [
    {
      name: 'check.example.com',
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      objectSelector: { matchLabels: { app: 'unadmitted' } },
      clientConfig: { service: { namespace: 'shop', name: 'gone' } },
      rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }],
    },
  ],
});

export const hasDevices = (cluster) => cluster.minor >= 34;

export async function stageEveryKind(cluster) {
  const nightly = { spec: { template: template('nightly', { ...NOWHERE, restartPolicy: 'Never' }) } };
  const isServed = ({ apiVersion, spec }) =>
    hasDevices(cluster) || !(apiVersion.startsWith('resource.k8s.io') || spec?.resourceClaims);
  const stuck = Object.values(STUCK)
    .map(({ made }) => made)
    .filter(isServed);
  await cluster.create(SURROUNDINGS.filter(isServed), LEFTOVER_WEBHOOK);
  await waitFor('the hog to be ready', async () => (await cluster.pods('batch/app=hog')).some(isReady));
  await cluster.create(
    stuck,
    pod('queued', { schedulingGates: [{ name: 'kueue.x-k8s.io/admission' }] }),
    pod('unseen', { schedulerName: 'absent' }),
    object('CronJob', 'nightly', { spec: { schedule: '@yearly', suspend: true, jobTemplate: nightly } }),
  );
  await cluster.kubectl(['create', 'job', 'nightly-1', '--from=cronjob/nightly', '-n', 'shop']);
  for (const app of [...stuck.map(({ metadata }) => metadata.name), 'nightly']) await cluster.refusedPod(`app=${app}`);
  await cluster.create(workload('Deployment', 'unadmitted'));
  await cluster.kubectl(['wait', 'deploy/unadmitted', '--for=condition=ReplicaFailure', '-n', 'shop']);
  const { uid } = (await cluster.refusedPod('nominated')).metadata;
  await cluster.create(
    object('Event', 'nominated.1', {
      involvedObject: { kind: 'Pod', namespace: 'shop', name: 'nominated', uid },
      reason: 'Nominated',
      message: 'Pod should schedule on: nodeclaim/default-x7k2p',
      source: { component: 'karpenter' },
      lastTimestamp: new Date().toISOString(),
    }),
    object('Event', 'nominated.2', {
      involvedObject: { kind: 'Pod', namespace: 'shop', name: 'nominated', uid },
      reason: 'NotTriggerScaleUp',
      message: "pod didn't trigger scale-up: 1 max node group size reached",
      lastTimestamp: new Date().toISOString(),
    }),
  );
}
