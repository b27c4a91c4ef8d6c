// Pods and nodes that an API server accepts, and that between them set every field that the model has.
import { node, object, pod, REQUIRED } from '../../support/builders.js';

const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';
const TIME = '2026-03-02T09:00:00Z';
const selector = {
  matchLabels: { app: 'web' },
  matchExpressions: [{ key: 'tier', operator: 'In', values: ['a', 'b'] }],
};
const nodeTerm = {
  matchExpressions: [{ key: 'pool', operator: 'NotIn', values: ['gpu'] }],
  matchFields: [{ key: 'metadata.name', operator: 'In', values: ['full'] }],
};
const podTerm = {
  topologyKey: 'zone',
  labelSelector: selector,
  namespaces: ['shop', 'data'],
  namespaceSelector: {},
  matchLabelKeys: ['track'],
  mismatchLabelKeys: ['tenant'],
};
const podAffinity = {
  [REQUIRED]: [podTerm, { topologyKey: 'rack' }],
  [PREFERRED]: [{ weight: 7, podAffinityTerm: podTerm }],
};
const dataSource = { kind: 'PersistentVolumeClaim', name: 'seed' };

const VOLUMES = {
  persistentVolumeClaim: { claimName: 'data', readOnly: true },
  ephemeral: {
    volumeClaimTemplate: {
      metadata: { labels: { use: 'scratch' }, annotations: { 'volume.beta.kubernetes.io/storage-class': 'old' } },
      spec: {
        accessModes: ['ReadWriteOnce'],
        storageClassName: '',
        volumeName: 'pv',
        volumeMode: 'Filesystem',
        volumeAttributesClassName: 'fast',
        selector,
        resources: { requests: { storage: '1Gi' } },
        dataSource,
        dataSourceRef: dataSource,
      },
    },
  },
  awsElasticBlockStore: { volumeID: 'vol-1', readOnly: true },
  gcePersistentDisk: { pdName: 'pd-1', readOnly: true },
  azureDisk: { diskName: 'disk', diskURI: '/subscriptions/1/disk', kind: 'Managed' },
  cinder: { volumeID: 'cinder-1' },
  portworxVolume: { volumeID: 'px-1' },
  iscsi: { targetPortal: '192.0.2.1:3260', iqn: 'iqn.2001-04.com.example:disk', lun: 1, readOnly: true },
  rbd: { monitors: ['192.0.2.1:6789', '192.0.2.2:6789'], pool: 'kube', image: 'disk', readOnly: true },
  csi: { driver: 'csi.example.com' },
  hostPath: { path: '/var/log' },
  emptyDir: { medium: 'Memory' },
  configMap: { name: 'settings' },
  secret: { secretName: 'keys' },
  downwardAPI: {},
};

const fullSpec = (minor) => ({
  containers: [
    {
      name: 'app',
      image: 'app:1',
      env: [{ name: 'PASSWORD', value: 'hunter2' }],
      resources: {
        requests: { cpu: '250m', memory: '1Gi', 'example.com/fpga': '1' },
        limits: { 'example.com/fpga': '1' },
      },
      ports: [{ containerPort: 80, hostPort: 8080, hostIP: '192.0.2.9', protocol: 'UDP' }, { containerPort: 81 }],
      volumeMounts: [{ name: 'secret', mountPath: '/keys' }],
    },
    {
      name: 'retrying',
      image: 'app:1',
      ...(minor >= 34 && {
        restartPolicy: 'Never',
        restartPolicyRules: [{ action: 'Restart', exitCodes: { operator: 'In', values: [42] } }],
      }),
    },
  ],
  initContainers: [
    {
      name: 'proxy',
      image: 'proxy:1',
      restartPolicy: 'Always',
      resources: { requests: { cpu: '1' } },
      command: ['nc', '-z', 'db'],
      args: ['cache:6379'],
      env: [{ name: 'HOST', value: 'queue' }],
    },
  ],
  resources: { requests: { cpu: '2', memory: '2Gi' }, limits: { cpu: '4', memory: '4Gi' } },
  nodeSelector: { pool: 'general', empty: '' },
  affinity: {
    nodeAffinity: { [REQUIRED]: { nodeSelectorTerms: [nodeTerm] }, [PREFERRED]: [{ weight: 1, preference: nodeTerm }] },
    podAffinity,
    podAntiAffinity: podAffinity,
  },
  tolerations: [
    { key: 'a', operator: 'Equal', value: 'b', effect: 'NoExecute', tolerationSeconds: 0 },
    { operator: 'Exists' },
  ],
  topologySpreadConstraints: [
    {
      topologyKey: 'zone',
      maxSkew: 2,
      whenUnsatisfiable: 'DoNotSchedule',
      labelSelector: selector,
      minDomains: 3,
      nodeAffinityPolicy: 'Ignore',
      nodeTaintsPolicy: 'Honor',
      matchLabelKeys: ['track'],
    },
  ],
  volumes: Object.entries(VOLUMES).map(([type, source]) => ({ name: type.toLowerCase(), [type]: source })),
  resourceClaims: [
    minor >= 31 ? { name: 'shared', resourceClaimName: 'gpu' } : { name: 'shared' },
    minor >= 31 ? { name: 'own', resourceClaimTemplateName: 'gpus' } : { name: 'own' },
  ],
  schedulerName: 'other',
  priorityClassName: 'low',
  runtimeClassName: 'sandbox',
  serviceAccountName: 'robot',
  imagePullSecrets: [{ name: 'registry' }],
  hostUsers: true,
  terminationGracePeriodSeconds: 600,
  labels: { app: 'web', prototype: '' },
  annotations: { 'karpenter.sh/do-not-disrupt': 'true', note: 'hunter2' },
  metadata: {
    finalizers: ['example.com/hold'],
    ownerReferences: [
      { apiVersion: 'v1', kind: 'ConfigMap', name: 'parent', uid: '1', controller: false },
      { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'web', uid: '2', controller: true },
    ],
  },
});

const condition = (type, status, reason) => ({
  type,
  status,
  reason,
  message: 'größer → 🙂',
  lastTransitionTime: TIME,
});
const containerStatus = (name, fields) => ({
  name,
  image: 'app:1',
  imageID: '',
  ready: false,
  restartCount: 0,
  ...fields,
});

const runningStatus = (minor) => ({
  phase: 'Running',
  reason: 'Reason',
  message: 'Message',
  startTime: TIME,
  conditions: [
    condition('Ready', 'False', 'ContainersNotReady'),
    condition('PodResizePending', 'True', 'Infeasible'),
    condition('DisruptionTarget', 'True', 'PreemptionByScheduler'),
    condition('PodScheduled', 'True', undefined),
  ],
  containerStatuses: [
    containerStatus('app', {
      ready: true,
      started: true,
      restartCount: 300,
      state: { running: { startedAt: TIME } },
      lastState: { terminated: { exitCode: -1, reason: 'Error' } },
      resources: { requests: { cpu: '500m' }, limits: { cpu: '1' } },
      allocatedResources: { cpu: '750m' },
    }),
    containerStatus('retrying', {
      started: false,
      state: { waiting: { reason: 'CrashLoopBackOff', message: 'later' } },
    }),
  ],
  initContainerStatuses: [containerStatus('proxy', { resources: { requests: { cpu: '1' } } })],
  ...(minor >= 31 && { resourceClaimStatuses: [{ name: 'own', resourceClaimName: 'web-own' }] }),
});

/** The test deletes `running`, which its finalizer then holds. */
export const everyField = (minor) => [
  object('PriorityClass', 'low', { value: -1_000_000, preemptionPolicy: 'Never' }),
  object('RuntimeClass', 'sandbox', { handler: 'runsc', overhead: { podFixed: { cpu: '100m' } } }),
  node('full', {
    unschedulable: true,
    taints: [
      { key: 'a', value: 'b', effect: 'NoExecute' },
      { key: 'c', effect: 'NoSchedule' },
    ],
    status: {
      capacity: { cpu: '8', 'hugepages-2Mi': '0' },
      conditions: [condition('Ready', 'Unknown', 'NodeStatusUnknown')],
      nodeInfo: { operatingSystem: 'linux', architecture: 'arm64', kubeletVersion: 'v1.34.3' },
    },
  }),
  object('Node', 'bare'),
  pod('running', { ...fullSpec(minor), nodeName: 'full', status: runningStatus(minor) }),
  pod('pending', { ...fullSpec(minor), status: { nominatedNodeName: 'full' } }),
  pod('gated', { schedulingGates: [{ name: 'example.com/wait' }], hostNetwork: true, ports: [{ containerPort: 53 }] }),
  pod('starting', { nodeName: 'bare', status: { phase: 'Pending' } }),
  pod('replica-1', { nodeName: 'bare', labels: { app: 'twin' }, requests: { cpu: '1' } }),
  pod('replica-2', { nodeName: 'full', labels: { app: 'twin' }, requests: { cpu: '1' } }),
];
