import { describe, expect, test } from '@jest/globals';
import { project } from '../../../src/cluster/objects/project.js';
import { ANNOTATION } from '../../../src/model/well-known.js';
import { node, object, ownedBy, pod, podSpec, REQUIRED } from '../../support/builders.js';
import { everyField } from '../protobuf/every-field.js';

const whole = (raw, hint?) => project(raw, 'whole', hint);
const asWritten = (value) => JSON.parse(JSON.stringify(value));

describe('a whole object', () => {
  test('loses whatever may hold a password', () => {
    const container = { name: 'app', image: 'app:1', command: ['x'], args: ['y'], env: [{ name: 'P', value: 'z' }] };
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': '{}' };
    const raw = pod('web', { containers: [container], annotations, metadata: { managedFields: [{}] } });
    expect(whole(raw)).toStrictEqual(
      asWritten(pod('web', { containers: [{ name: 'app', image: 'app:1' }], securitySettings: [] })),
    );
    const storageClass = object('StorageClass', 'fast', { provisioner: 'p', allowVolumeExpansion: false });
    expect(whole({ ...storageClass, parameters: { password: 'x' } })).toStrictEqual(storageClass);
  });

  test('keeps empty parents and every element, as patches address them', () => {
    const volumes = [
      { name: 'token', projected: { sources: [] } },
      { name: 'tmp', emptyDir: {} },
    ];
    const terms = [
      { topologyKey: 'zone', labelSelector: {} },
      { topologyKey: 'zone', labelSelector: null },
    ];
    const { spec } = whole(
      pod('web', { volumes, nodeSelector: null, affinity: { podAffinity: { [REQUIRED]: terms } } }),
    );
    expect(spec).toStrictEqual({
      containers: [{ name: 'app', image: 'app:1', resources: {} }],
      volumes: [{ name: 'token' }, { name: 'tmp', emptyDir: {} }],
      securitySettings: [{ field: 'volume type', value: 'projected' }],
      affinity: { podAffinity: { [REQUIRED]: [{ topologyKey: 'zone', labelSelector: {} }, { topologyKey: 'zone' }] } },
    });
  });

  test('gets the types of the model from scalars of any type', () => {
    const { metadata, spec, status } = whole(
      pod('web', {
        labels: { shard: 3, canary: true, role: null, prototype: 'a', constructor: 'b' },
        requests: { cpu: 0.5, memory: 1e9, 'example.com/gpu': null },
        priority: '-5',
        hostNetwork: 'yes',
        status: { startTime: '2026-03-02 09:00:00+00:00', conditions: [{ type: 'Ready', status: false }] },
      }),
    );
    expect(Object.entries(metadata.labels).join(' ')).toBe('shard,3 canary,true role, prototype,a constructor,b');
    expect(spec.containers[0].resources).toStrictEqual({ requests: { cpu: '0.5', memory: '1000000000' } });
    expect(spec).toMatchObject({ priority: -5, hostNetwork: true });
    expect(status).toMatchObject({ startTime: '2026-03-02T09:00:00Z', conditions: [{ status: 'False' }] });
  });

  test.each([
    [
      pod('web', { requests: { memory: '2GB' } }),
      'Pod shop/web: spec.containers[0].resources.requests.memory must be a quantity such as 500m or 2Gi, but is "2GB"',
    ],
    [pod('web', { affinity: [{ nodeAffinity: {} }] }), 'spec.affinity must be a mapping, but is a list'],
    [pod('web', { nodeSelector: ['pool=a'] }), 'spec.nodeSelector must be a mapping, but is a list'],
    [pod('web', { nodeSelector: { pool: ['a'] } }), 'spec.nodeSelector.pool must be text, but is a list'],
    [pod('web', { tolerations: { key: 'a' } }), 'spec.tolerations must be a list, but is a mapping'],
    [pod('web', { priority: 1.5 }), 'spec.priority must be a whole number, but is 1.5'],
    [pod('web', { containers: [] }), 'spec.containers must hold a container'],
    [pod('web', { status: { startTime: '02/03/2026' } }), 'status.startTime must be a time'],
    [node('a', { taints: [{ key: 'gpu' }] }), 'Node a: spec.taints[0].effect is missing'],
    [{ kind: 'Node', metadata: {} }, 'Node: metadata.name is missing'],
    [{ ...object('Deployment', 'web'), apiVersion: 'extensions/v1beta1' }, 'apiVersion must be apps/v1'],
  ])('is refused with the field at fault (%#)', (raw, message) => {
    expect(() => whole(raw)).toThrow(message);
  });

  test.each([
    ['v1', 'Secret'],
    ['batch.volcano.sh/v1alpha1', 'Job'],
    ['longhorn.io/v1beta2', 'Node'],
    ['scheduling.k8s.io/v1alpha1', 'Workload'],
    ['resource.k8s.io/v1beta1', 'ResourceClaim'],
    ['v1', 'constructor'],
  ])('of %s %s is not used', (apiVersion, kind) => {
    expect(whole({ apiVersion, kind, metadata: { name: 'x' } })).toBeUndefined();
  });

  test('of a typed list takes its kind from the hint', () => {
    expect(whole({ metadata: { name: 'a' } }, 'CSINode')).toStrictEqual({
      apiVersion: 'storage.k8s.io/v1',
      kind: 'CSINode',
      metadata: { name: 'a' },
    });
  });

  test('of events.k8s.io becomes a core event', () => {
    const about = { kind: 'Pod', name: 'web' };
    const [time, source] = ['2026-03-02T09:00:00Z', { component: 'scheduler' }];
    const raw = object('Event', 'e', {
      apiVersion: 'events.k8s.io/v1',
      regarding: about,
      note: 'no room',
      reportingController: 'default-scheduler',
      deprecatedSource: source,
      deprecatedCount: 3,
      deprecatedFirstTimestamp: null,
      deprecatedLastTimestamp: time,
    });
    const core = { involvedObject: about, message: 'no room', reportingComponent: 'default-scheduler', source };
    expect(whole(raw)).toStrictEqual(object('Event', 'e', { ...core, count: 3, lastTimestamp: time }));
  });
});

describe("a DaemonSet's CSI driver", () => {
  const socket = '/var/lib/kubelet/plugins/disk.example.com/csi.sock';
  const registrar = (fields) => ({ containers: [{ name: 'registrar', ...fields }] });
  const hostPath = (path) => podSpec({ volumes: [{ name: 'dir', hostPath: { path } }] });

  test.each([
    [registrar({ args: [`--kubelet-registration-path=${socket}`] }), 'disk.example.com'],
    [registrar({ command: ['registrar', '--kubelet-registration-path', socket] }), 'disk.example.com'],
    [
      registrar({ args: ['--kubelet-registration-path=$(SOCK)'], env: [{ name: 'SOCK', value: socket }] }),
      'disk.example.com',
    ],
    [registrar({ args: ['--kubelet-registration-path=C:\\var\\lib\\kubelet\\plugins\\smb.io\\csi.sock'] }), 'smb.io'],
    [hostPath('/var/lib/kubelet/plugins/disk.example.com/'), 'disk.example.com'],
    [hostPath('/var/lib/kubelet/plugins_registry/'), undefined],
    [hostPath('/var/lib/kubelet/plugins/kubernetes.io/csi'), undefined],
    [hostPath('/var/lib/kubelet/device-plugins/x'), undefined],
  ])('is noted, and survives a second reading (%#)', (spec, driver) => {
    const once = whole(object('DaemonSet', 'csi', { spec: { template: { spec } } }));
    expect(once.metadata.annotations?.[ANNOTATION.registersDriver]).toBe(driver);
    expect(whole(once)).toStrictEqual(once);
  });
});

describe('a slim pod', () => {
  const named = (name) => everyField(34).find(({ metadata }) => metadata.name === name);

  test('shows that a scheduler other than the default one is at work', () => {
    const placedBy = (schedulerName) =>
      project({ ...named('running'), spec: { ...named('running').spec, schedulerName } }, 'slim').spec.schedulerName;
    expect([placedBy('bin-packer'), placedBy('default-scheduler')]).toEqual(['bin-packer', undefined]);
  });

  test('keeps what it holds and what it repels', () => {
    const raw = named('running');
    const { metadata, spec, status } = project(raw, 'slim');
    expect(metadata.ownerReferences.map(({ kind }) => kind)).toEqual(['ReplicaSet']);
    expect(spec.containers).toStrictEqual([
      {
        name: 'app',
        resources: { requests: raw.spec.containers[0].resources.requests },
        ports: [raw.spec.containers[0].ports[0]],
      },
      { name: 'retrying', restartPolicy: 'Never' },
    ]);
    expect(spec.affinity).toEqual({ podAntiAffinity: { [REQUIRED]: raw.spec.affinity.podAntiAffinity[REQUIRED] } });
    expect(spec.volumes.map(({ name }) => name).join(' ')).toBe(
      'persistentvolumeclaim ephemeral awselasticblockstore gcepersistentdisk azuredisk cinder portworxvolume iscsi rbd csi',
    );
    expect(status).toStrictEqual({
      phase: 'Running',
      conditions: [
        { type: 'Ready', status: 'False', reason: 'ContainersNotReady' },
        { type: 'PodResizePending', status: 'True', reason: 'Infeasible' },
        { type: 'DisruptionTarget', status: 'True', reason: 'PreemptionByScheduler' },
      ],
      containerStatuses: [
        { name: 'app', resources: { requests: { cpu: '500m' } }, allocatedResources: { cpu: '750m' } },
        { name: 'retrying', state: { waiting: { reason: 'CrashLoopBackOff' } } },
      ],
    });
  });

  test.each(['pending', 'starting'])('is not made of a %s one', (name) => {
    expect(project(named(name), 'slim')).toStrictEqual(whole(named(name)));
  });

  test('shares with its replicas, and only what is equal', () => {
    const replica = (name, cpu, labels) =>
      project(
        pod(name, { nodeName: name, labels, requests: { cpu }, metadata: ownedBy(object('ReplicaSet', 'web')) }),
        'slim',
      );
    const [a, other, b] = [
      replica('a', '1', { app: 'web' }),
      replica('x', '2', { app: 'web', x: 'y' }),
      replica('b', '1', { app: 'web' }),
    ];
    expect(b.spec.containers).toBe(a.spec.containers);
    expect(b.metadata.labels).toBe(a.metadata.labels);
    expect(b.metadata.ownerReferences).toBe(a.metadata.ownerReferences);
    expect(other.spec.containers[0].resources.requests).toEqual({ cpu: '2' });
    expect(other.metadata.labels).toEqual({ app: 'web', x: 'y' });
  });
});

test.each(['whole', 'slim'])('a %s object is read back as it is', (detail) => {
  for (const once of everyField(34).map((raw) => project(raw, detail))) {
    expect(project(asWritten(once), detail)).toStrictEqual(once);
    expect(whole(asWritten(once))).toStrictEqual(once);
  }
});
