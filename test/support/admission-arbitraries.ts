// Pods and claims, and the rules of namespaces that may refuse them. Most pods are one or two steps from `restricted`.
import { between, listOf, merged, pick, shape, someOf, sometimes } from './chance.js';
import { REQUIRED } from './builders.js';

export const GPU = 'example.com/gpu';

const rarely = (...values) => sometimes(3, pick(...values));
const mostly = (usual, ...others) => pick(...Array(30).fill(usual), undefined, ...others);
const profile = (type) => ({ type, ...(type === 'Localhost' && { localhostProfile: 'mine' }) });
const PROFILES = ['Unconfined', 'RuntimeDefault', 'Localhost'].map(profile);
const SYSCTLS = ['ip_local_port_range', 'ip_local_reserved_ports', 'tcp_fin_timeout', 'tcp_rmem', 'tcp_tw_reuse'];

const ofPodOrContainer = {
  runAsUser: sometimes(8, pick(0, 1000)),
  appArmorProfile: rarely(...PROFILES),
  seLinuxOptions: rarely(
    { type: 'spc_t' },
    { type: 'container_engine_t' },
    { user: 'root' },
    { role: 'r' },
    { level: 's0' },
  ),
};

const amounts = shape({ cpu: sometimes(70, pick('100m', '500m', '1')), memory: sometimes(70, pick('64Mi', '1Gi')) });
const resources = shape({
  requests: sometimes(70, amounts),
  limits: sometimes(
    70,
    shape({ cpu: sometimes(80, pick('1', '2000m')), memory: sometimes(80, '1024Mi'), [GPU]: rarely('1') }),
  ),
});

const CONFIG_MAP = { name: pick('settings', 'absent'), optional: sometimes(40, pick(true, false)) };
const HANDLERS = [
  { httpGet: { port: 80 } },
  { httpGet: { port: 80, host: 'db' } },
  { tcpSocket: { port: 80, host: 'db' } },
];

const container = (name) =>
  shape({
    name,
    image: pick('app:1', 'app', 'example.com:5000/app', 'app:latest'),
    resources,
    ports: rarely([{ containerPort: 80 }], [{ containerPort: 81, hostPort: 81 }]),
    envFrom: sometimes(8, listOf(shape({ configMapRef: shape(CONFIG_MAP) }))),
    env: sometimes(
      10,
      listOf(
        shape({
          name: 'A',
          valueFrom: pick(
            { fieldRef: { fieldPath: 'metadata.name' } },
            { resourceFieldRef: { resource: 'limits.cpu' } },
            shape({ configMapKeyRef: shape({ ...CONFIG_MAP, key: 'a' }) }),
          ),
        }),
      ),
    ),
    ...(name !== 'init' && {
      startupProbe: rarely(...HANDLERS),
      readinessProbe: rarely({ grpc: { port: 80 } }, ...HANDLERS),
      lifecycle: rarely({ preStop: HANDLERS[1] }),
    }),
    securityContext: shape({
      ...ofPodOrContainer,
      privileged: rarely(true, false),
      allowPrivilegeEscalation: mostly(false, true),
      runAsNonRoot: sometimes(10, pick(true, true, false)),
      procMount: rarely('Default', 'Unmasked'),
      seccompProfile: sometimes(6, pick(...PROFILES)),
      capabilities: shape({
        drop: mostly(['ALL'], ['KILL'], ['KILL', 'ALL']),
        add: sometimes(8, someOf(['NET_BIND_SERVICE', 'CHOWN', 'NET_RAW'])),
      }),
    }),
  });

const VOLUME_SOURCES = [
  { emptyDir: { sizeLimit: '1024Mi' } },
  { hostPath: { path: '/data' } },
  { nfs: { server: 'files', path: '/data' } },
  { cephfs: { monitors: ['m'] } },
  { azureFile: { secretName: 's', shareName: 's' } },
  { gcePersistentDisk: { pdName: 'disk' } },
  { secret: { secretName: 's' } },
  { downwardAPI: { items: [{ path: 'name', fieldRef: { fieldPath: 'metadata.name' } }] } },
  { projected: { sources: [{ serviceAccountToken: { path: 'token' } }, { configMap: { name: 'absent' } }] } },
  { csi: { driver: 'csi.example.com' } },
  shape({ configMap: shape(CONFIG_MAP) }),
];

const apart = (scope) => ({ podAntiAffinity: { [REQUIRED]: [{ topologyKey: 'zone', labelSelector: {}, ...scope }] } });

export const POD_SPECS = shape({
  containers: listOf(container('app'), sometimes(20, container('proxy'))),
  initContainers: sometimes(15, listOf(container('init'))),
  securityContext: shape({
    ...ofPodOrContainer,
    runAsNonRoot: mostly(true, undefined, false),
    seccompProfile: mostly(profile('RuntimeDefault'), undefined, profile('Unconfined')),
    sysctls: sometimes(10, pick(...SYSCTLS.map((name) => [{ name: `net.ipv4.${name}`, value: '1' }]))),
  }),
  volumes: sometimes(25, listOf(merged({ name: 'data' }, pick(...VOLUME_SOURCES)))),
  hostNetwork: rarely(true, false),
  hostPID: rarely(true, false),
  hostIPC: rarely(true),
  hostUsers: sometimes(15, false),
  activeDeadlineSeconds: sometimes(25, 60),
  affinity: sometimes(15, pick(apart({}), apart({ namespaces: ['other'] }), apart({ namespaceSelector: {} }))),
  nodeSelector: sometimes(12, pick({ tier: 'small' }, { tier: 'large' }, { disk: 'hdd' })),
  priorityClassName: sometimes(25, pick('urgent', 'urgent', 'urgent', 'absent')),
  runtimeClassName: sometimes(8, pick('sandbox', 'sandbox', 'absent')),
  // The server spends a second looking again for an account that it does not find.
  serviceAccountName: sometimes(20, pick(...Array(50).fill('robot'), 'absent')),
});

export const CLAIM_SPECS = shape({
  accessModes: ['ReadWriteOnce'],
  storageClassName: sometimes(60, pick('fast', 'slow')),
  volumeAttributesClassName: sometimes(40, pick('gold', 'silver')),
  resources: pick(...['1Gi', '5Gi', '20Gi'].map((storage) => ({ requests: { storage } }))),
});

/** By entry: what is allowed, and what is used. */
const OF_PODS = {
  pods: ['2', '2'],
  cpu: ['2', '1250m'],
  'requests.memory': ['2Gi', '1Gi'],
  'limits.cpu': ['3', '1'],
  'limits.memory': ['4Gi', '3Gi'],
};
const OF_CLAIMS = {
  'requests.storage': ['15Gi', '10Gi'],
  persistentvolumeclaims: ['1', '1'],
};
const UNSCOPED = {
  [`requests.${GPU}`]: ['0', '0'],
  [`limits.${GPU}`]: ['0', '0'],
  'fast.storageclass.storage.k8s.io/requests.storage': ['4Gi', '0'],
  'count/persistentvolumeclaims': ['2', '1'],
};

const quota = (entries, scope = {}) =>
  someOf(Object.entries(entries)).map((chosen) => {
    const [hard, used] = [0, 1].map((at) => Object.fromEntries(chosen.map(([entry, pair]) => [entry, pair[at]])));
    return { spec: { hard, ...scope }, used };
  });
const selecting = (scopeName, operator, values?) => ({
  scopeSelector: { matchExpressions: [{ scopeName, operator, values }] },
});

const QUOTAS = [
  quota(OF_PODS),
  quota({ ...OF_CLAIMS, ...UNSCOPED }),
  quota(UNSCOPED),
  quota({ pods: OF_PODS.pods }, { scopes: ['BestEffort'] }),
  ...['NotBestEffort', 'Terminating', 'NotTerminating'].map((scope) => quota(OF_PODS, { scopes: [scope] })),
  quota(OF_PODS, selecting('CrossNamespacePodAffinity', 'Exists')),
  ...['In', 'NotIn'].map((operator) => quota(OF_PODS, selecting('PriorityClass', operator, ['standard']))),
  quota(OF_CLAIMS, selecting('VolumeAttributesClass', 'In', ['gold'])),
];

export const namespaceRules = shape({
  metadata: shape({
    labels: shape({
      'pod-security.kubernetes.io/enforce': sometimes(75, pick('baseline', 'restricted')),
      'pod-security.kubernetes.io/enforce-version': sometimes(
        60,
        pick('latest', ...[7, 18, 21, 22, 26, 28, 30, 31, 33, 99].map((minor) => `v1.${minor}`)),
      ),
    }),
    annotations: sometimes(20, { 'scheduler.alpha.kubernetes.io/node-selector': 'tier=small' }),
  }),
  limits: listOf(
    sometimes(
      35,
      pick(
        { type: 'Container', default: { cpu: '500m' }, defaultRequest: { cpu: '100m' } },
        { type: 'Container', min: { cpu: '200m' }, max: { memory: '1Gi' } },
        { type: 'Container', maxLimitRequestRatio: { cpu: '4' } },
      ),
    ),
    sometimes(20, pick({ type: 'Pod', max: { cpu: '2' } }, { type: 'Pod', min: { memory: '128Mi' } })),
    sometimes(25, { type: 'PersistentVolumeClaim', min: { storage: '2Gi' }, max: { storage: '10Gi' } }),
  ),
  quotas: between(0, 2, pick(...QUOTAS)),
});
