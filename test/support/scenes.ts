// Components and the pods that wait for them, as an API server would give them. Times are from now.
const ago = (minutes) => new Date(Date.now() - minutes * 60_000).toISOString();
const meta = (path, more = {}) => {
  const [name, namespace] = path.split('/').reverse();
  return { name, namespace, creationTimestamp: ago(60), ...more };
};
export const object = (apiVersion, kind, path, fields = {}, more = {}) => ({
  apiVersion,
  kind,
  metadata: meta(path, more),
  ...fields,
});

export const CLAIM_UID = '5b1f0c2e-7d41-4c8a-9e63-0a1b2c3d4e5f';
export const VOLUME = `pvc-${CLAIM_UID}`;

export const machine = (name = 'n1', { ready = { status: 'True' }, taints = undefined } = {}) =>
  object('v1', 'Node', name, {
    spec: { taints },
    status: {
      allocatable: { cpu: '4', memory: '16Gi', pods: '110' },
      conditions: [{ type: 'Ready', lastTransitionTime: ago(50), ...ready }],
    },
  });

const STATES = {
  ready: { ready: true, state: { running: {} } },
  unready: { ready: false, state: { running: {} } },
  crashing: {
    ready: false,
    restartCount: 9,
    state: { waiting: { reason: 'CrashLoopBackOff' } },
    lastState: { terminated: { exitCode: 1 } },
  },
};

/** A workload and its one pod, `NAME-0`. `containers` maps names to images; `down` maps some of them to a state. */
export function component(
  kind,
  path,
  containers,
  { hostPaths = [], args = undefined, down = {}, node = 'n1', labels: more = {} } = {},
) {
  const [, name] = path.split('/');
  const labels = { part: String(Object.values(containers).join().length + name.length), ...more };
  const spec = {
    containers: Object.entries(containers).map(([container, image]) => ({ name: container, image, args })),
    volumes: hostPaths.map((at, index) => ({ name: `host-${index}`, hostPath: { path: at } })),
    tolerations: [{ operator: 'Exists' }],
  };
  const isReady = Object.keys(down).length === 0;
  const status = {
    phase: 'Running',
    conditions: [{ type: 'Ready', status: isReady ? 'True' : 'False' }],
    containerStatuses: Object.keys(containers).map((container) => ({
      name: container,
      ...STATES[down[container] ?? 'ready'],
    })),
  };
  const ownerReferences = [{ apiVersion: 'apps/v1', kind, name, controller: true }];
  return [
    object('apps/v1', kind, path, {
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
      status: { readyReplicas: Number(isReady) },
    }),
    object('v1', 'Pod', `${path}-0`, { spec: { ...spec, nodeName: node }, status }, { labels, ownerReferences }),
  ];
}

const APP = [{ name: 'app', image: 'app:1' }];

/** The pod shop/web, without a node. */
export const unscheduled = (spec = {}, more = {}, message = undefined) =>
  object(
    'v1',
    'Pod',
    'shop/web',
    {
      spec: { containers: APP, ...spec },
      status: {
        phase: 'Pending',
        conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message }],
      },
    },
    more,
  );

/** The same pod on n1. With `init`, its init container `prepare` is in that state. */
export const creating = (spec = {}, init = undefined, more = {}) =>
  object(
    'v1',
    'Pod',
    'shop/web',
    {
      spec: {
        containers: APP,
        nodeName: 'n1',
        initContainers: init && [{ name: 'prepare', image: 'tool:1' }],
        ...spec,
      },
      status: {
        phase: 'Pending',
        containerStatuses: [
          { name: 'app', state: { waiting: { reason: init ? 'PodInitializing' : 'ContainerCreating' } } },
        ],
        initContainerStatuses: init && [
          {
            name: 'prepare',
            ...STATES[init],
            ...(init === 'unready' && { state: { running: { startedAt: ago(40) } } }),
          },
        ],
      },
    },
    more,
  );

let serial = 0;
export const warning = (
  { kind, metadata: { name, namespace } },
  reason,
  message,
  { minutes = 3, from = undefined, type = 'Warning' } = {},
) =>
  object('v1', 'Event', `${namespace ?? 'default'}/e${serial++}`, {
    involvedObject: { kind, name, namespace },
    ...{
      type,
      reason,
      message,
      source: { component: from },
      count: 4,
      firstTimestamp: ago(minutes),
      lastTimestamp: ago(0.5),
    },
  });

export const USES_CLAIM = { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] };

function storage(driver, isBound, isRegistered = true) {
  const size = { accessModes: ['ReadWriteOnce'], storageClassName: 'fast' };
  const claim = object(
    'v1',
    'PersistentVolumeClaim',
    'shop/data',
    {
      spec: { ...size, resources: { requests: { storage: '1Gi' } }, volumeName: isBound ? VOLUME : undefined },
      status: { phase: isBound ? 'Bound' : 'Pending' },
    },
    { uid: CLAIM_UID, annotations: isBound ? { 'pv.kubernetes.io/bind-completed': 'yes' } : {} },
  );
  const spec = {
    ...size,
    capacity: { storage: '1Gi' },
    claimRef: { name: 'data', namespace: 'shop' },
    csi: { driver, volumeHandle: VOLUME },
  };
  return [
    claim,
    machine(),
    object('storage.k8s.io/v1', 'StorageClass', 'fast', { provisioner: driver, volumeBindingMode: 'Immediate' }),
    object('storage.k8s.io/v1', 'CSINode', 'n1', { spec: { drivers: isRegistered ? [{ name: driver }] : [] } }),
    ...(isBound ? [object('v1', 'PersistentVolume', VOLUME, { spec })] : []),
  ];
}

/** The pod waits for a volume of the driver, which has said `failure`, or nothing. */
export function awaitingVolume(driver, failure = undefined, event = {}) {
  const [claim, ...others] = storage(driver, false);
  const asked = warning(claim, 'ExternalProvisioning', 'waiting for a volume', { type: 'Normal', minutes: 30 });
  return [
    unscheduled(USES_CLAIM),
    claim,
    ...others,
    asked,
    ...(failure ? [warning(claim, 'ProvisioningFailed', failure, event)] : []),
  ];
}

export function mounting(driver, reason, message, isRegistered = true) {
  const pod = creating(USES_CLAIM);
  return [pod, ...storage(driver, true, isRegistered), warning(pod, reason, message.replace('VOLUME', `"${VOLUME}"`))];
}

export const starting = (reason, message, spec = {}, event = {}) => [
  creating(spec),
  machine(),
  warning(creating(), reason, message, event),
];
