// The objects that the benchmarks run on, at the size that real ones have.
import { createHash } from 'node:crypto';
import { node, object, ownedBy, pod, podSpec, REQUIRED } from '../test/support/builders.js';

export const PODS_PER_NODE = 30;
export const TRIAGE_WORKLOADS = 50;
export const NAMESPACE = 'bench';
const REPLICAS = 25;
const TEAMS = 40;
const STARTED = '2026-03-01T08:00:00Z';

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const digest = (text) => createHash('sha256').update(text).digest('hex');
const padded = (number, width) => String(number).padStart(width, '0');
const uidOf = (text) => digest(text).replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5');
const nodeName = (index) => `node-${padded(index, 5)}`;
const teamName = (index) => `team-${padded(index % TEAMS, 2)}`;

export const NAMESPACES = [NAMESPACE, ...times(TEAMS, teamName)].map((name) => object('Namespace', name));

const CACHED_IMAGES = times(30, (index) => ({
  names: [`registry.example.com/base-${index}@sha256:${digest(`${index}`)}`, `registry.example.com/base-${index}:1`],
  sizeBytes: 100_000_000,
}));

/** One in twenty is a tainted GPU node. */
export function worker(index) {
  const isGpu = index % 20 === 0;
  const allocatable = { cpu: '16', memory: '64Gi', pods: '110' };
  const cloudLabels = times(14, (n) => [`cloud.example.com/label-${n}`, digest(`${n}/${index % 7}`).slice(0, 12)]);
  return node(nodeName(index), {
    labels: {
      'kubernetes.io/arch': 'amd64',
      'kubernetes.io/os': 'linux',
      'topology.kubernetes.io/zone': `zone-${'abc'[index % 3]}`,
      pool: isGpu ? 'gpu' : 'general',
      ...Object.fromEntries(cloudLabels),
    },
    taints: isGpu ? [{ key: 'dedicated', value: 'gpu', effect: 'NoSchedule' }] : [],
    allocatable,
    status: { capacity: allocatable, images: CACHED_IMAGES },
  });
}

/** What sets one running app apart. Each value has a fixed length, so that stamp.ts can swap it in stored bytes. */
export function appTraits(index) {
  const app = `app-${padded(index, 5)}`;
  return {
    app,
    team: teamName(index),
    revision: digest(`revision ${app}`).slice(0, 10),
    image: digest(`image ${app}`),
    deploymentUid: uidOf(`deployment ${app}`),
    replicaSetUid: uidOf(`replicaset ${app}`),
    configUid: uidOf(`configmap ${app}`),
    ...Object.fromEntries(times(8, (n) => [`setting${n}`, digest(`${n} ${app}`).slice(0, 24)])),
  };
}

export const appCount = (nodes) => Math.ceil((nodes * PODS_PER_NODE) / REPLICAS);

/** The same for each running pod. Each node gets pods of different apps. */
export function* residentTraits(nodes) {
  let app;
  for (let index = 0; index < nodes * PODS_PER_NODE; index++) {
    if (index % REPLICAS === 0) app = appTraits(index / REPLICAS);
    const own = { suffix: `p${padded(index, 6)}`, podUid: uidOf(`pod ${index}`), containerId: digest(`${index}`) };
    yield { ...app, ...own, node: nodeName(index % nodes) };
  }
}

function appSpec(traits) {
  const probe = { httpGet: { path: '/healthz', port: 8080 } };
  const container = (name, index) => ({
    name,
    image: `registry.example.com/${traits.app}/${name}:1`,
    ports: [{ containerPort: 8080 + index }],
    env: times(8, (n) => ({ name: `SETTING_${n}`, value: traits[`setting${n}`] })),
    resources: { requests: { cpu: '200m', memory: '512Mi' }, limits: { memory: '1Gi' } },
    volumeMounts: [{ name: 'config', mountPath: '/etc/app' }],
    livenessProbe: probe,
    readinessProbe: probe,
  });
  return {
    containers: ['app', 'proxy'].map(container),
    tolerations: [{ key: 'dedicated', operator: 'Exists' }],
    volumes: [{ name: 'config', configMap: { name: traits.app } }],
  };
}

/** What an app's pods mount. A forecast looks for it, since a new pod would not start without. */
export const configOf = ({ team, app, configUid }) =>
  object('ConfigMap', `${team}/${app}`, { metadata: { uid: configUid } });

/** A Deployment and its ReplicaSet. */
export function controllersOf(traits, spec = appSpec(traits), replicas = REPLICAS) {
  const { app, team, revision, deploymentUid, replicaSetUid } = traits;
  const common = (labels) => ({
    labels,
    annotations: { 'deployment.kubernetes.io/revision': '1' },
    spec: { replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
  const deployment = object('Deployment', `${team}/${app}`, { ...common({ app }), metadata: { uid: deploymentUid } });
  const replicaSet = object('ReplicaSet', `${team}/${app}-${revision}`, {
    ...common({ app, 'pod-template-hash': revision }),
    metadata: { uid: replicaSetUid, ...ownedBy(deployment) },
  });
  return [deployment, replicaSet];
}

function replicaOf(replicaSet, suffix, fields = {}) {
  const { namespace, name, labels } = replicaSet.metadata;
  return pod(`${namespace}/${name}-${suffix}`, {
    labels,
    owner: replicaSet,
    ...replicaSet.spec.template.spec,
    ...fields,
  });
}

export function resident(traits) {
  const [, replicaSet] = controllersOf(traits);
  const conditions = ['Initialized', 'Ready', 'ContainersReady', 'PodScheduled'];
  const status = {
    conditions: conditions.map((type) => ({ type, status: 'True', lastTransitionTime: STARTED })),
    containerStatuses: replicaSet.spec.template.spec.containers.map(({ name, image }) => ({
      name,
      image,
      imageID: `${image}@sha256:${traits.image}`,
      containerID: `containerd://${traits.containerId}`,
      ready: true,
      restartCount: 0,
      state: { running: { startedAt: STARTED } },
    })),
  };
  return replicaOf(replicaSet, traits.suffix, { nodeName: traits.node, metadata: { uid: traits.podUid }, status });
}

const AWAY_FROM_EVERY_APP = {
  topologyKey: 'kubernetes.io/hostname',
  namespaceSelector: {},
  labelSelector: { matchExpressions: [{ key: 'app', operator: 'Exists' }] },
};

/** Three ways to be stuck. Each node has 4 CPUs free. */
export const CASES = {
  taint: (variant) => ({ requests: { cpu: `${100 + variant}m` }, nodeSelector: { pool: 'gpu' } }),
  resources: (variant) => ({ requests: { cpu: `${12_000 + variant}m` } }),
  'anti-affinity': (variant) => ({
    requests: { cpu: `${100 + variant}m` },
    affinity: { podAntiAffinity: { [REQUIRED]: [AWAY_FROM_EVERY_APP] } },
  }),
};

function stuckWorkload(app, spec, replicas) {
  const traits = { app, team: NAMESPACE, revision: 'r1', deploymentUid: uidOf(app), replicaSetUid: uidOf(`${app}-r1`) };
  const [deployment, replicaSet] = controllersOf(traits, podSpec(spec), replicas);
  return [deployment, replicaSet, ...times(replicas, (index) => replicaOf(replicaSet, index))];
}

export const stuckPodName = (name) => `${name}-r1-0`;

export const stuckCases = () => Object.entries(CASES).flatMap(([name, spec]) => stuckWorkload(name, spec(0), 1));

/** As many Pending pods as there are nodes, in workloads of which no two are alike. */
export function triageWorkloads(nodes) {
  const specs = Object.values(CASES);
  const replicas = Math.ceil(nodes / TRIAGE_WORKLOADS);
  return times(TRIAGE_WORKLOADS, (n) => stuckWorkload(`stuck-${n}`, specs[n % specs.length](n + 1), replicas)).flat();
}
