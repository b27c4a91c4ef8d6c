import { describe, expect, test } from '@jest/globals';
import { gate, none } from '../cluster-source/manifests/support.js';
import { json } from '../cluster-source/files/dumps.js';
import { node, object, pod, REQUIRED } from '../support/builders.js';
import { bound, claim, DEFAULT_CLASS, mounting, storageClass } from '../support/volumes.js';
import { deployed, workload } from '../support/workloads.js';

const KNOWN = [
  ...['Pod', 'ResourceQuota', 'PersistentVolume', 'PersistentVolumeClaim'].map((kind) => none(kind)),
  ...['StorageClass', 'CSINode', 'CSIDriver', 'CSIStorageCapacity', 'VolumeAttachment'].map((kind) =>
    none(kind, 'storage.k8s.io/v1'),
  ),
];

/** Nodes have 4 CPUs. */
async function apply(cluster, ...manifests) {
  const { code, report, error } = await gate(json(manifests), { cluster: [...KNOWN, ...cluster] });
  expect(error).toBeUndefined();
  return { code, ...report, verdicts: report.pods.map(({ verdict }) => verdict) };
}
const cpus = (cpu) => ({ limits: { cpu: String(cpu) } });
const hungry = (name, replicas, spec = {}, rest = {}) =>
  workload('Deployment', name, { ...cpus(1), ...spec }, { replicas, ...rest });
const quota = (hard, rest = {}) => object('ResourceQuota', 'team', { spec: { hard }, ...rest });
const URGENT = object('PriorityClass', 'urgent', { value: 1000 });
const urgent = (name, replicas) => hungry(name, replicas, { priorityClassName: 'urgent' });

describe('workloads of one release', () => {
  test('compete for the same room', async () => {
    const { code, pods, notes } = await apply([node('a')], hungry('api', 3), hungry('web', 3));
    expect(pods).toMatchObject([
      { kind: 'Deployment', name: 'api', verdict: 'schedulable', placement: { wanted: 3, fit: 3 } },
      { name: 'web', verdict: 'blocked', placement: { wanted: 3, fit: 1, nodes: [{ name: 'a', replicas: 1 }] } },
    ]);
    expect(pods[1].notes.join()).toMatch(/alone, but it competes with api/);
    expect([code, notes.join()]).toEqual([1, expect.stringMatching(/webhooks are not run/)]);
  });

  test('answer for their own ReplicaSets and pods, where those are in the input too', async () => {
    const [api, set, ...replicas] = deployed(hungry('api', 2), ['a', 'a']);
    const whole = { ...set, spec: { ...set.spec, selector: { matchLabels: { app: 'api' } } } };
    const { code, pods, notes } = await apply([node('a')], api, whole, ...replicas);
    expect([code, pods]).toMatchObject([0, [{ kind: 'Deployment', placement: { wanted: 2, fit: 2 } }]]);
    expect(notes.join()).toContain('their controllers are in the input too');
  });

  test('are told the fewest new nodes on which every replica would start, beside the others', async () => {
    const { pods } = await apply([node('a')], hungry('api', 3), hungry('web', 9));
    expect(pods[1].scaleUps).toMatchObject([{ proven: true, nodes: [{ like: 'a', count: 2 }] }]);
    const grown = [node('a'), node('b'), node('c')];
    expect((await apply(grown, hungry('api', 3), hungry('web', 9))).code).toBe(0);
  });

  test('are offered no new nodes where a quota would still stop some replicas', async () => {
    const { pods } = await apply([node('a'), quota({ pods: '6' })], hungry('web', 9));
    expect([pods[0].verdict, pods[0].scaleUps]).toEqual(['blocked', undefined]);
  });

  test('go by priority, not by the order written', async () => {
    const { verdicts } = await apply([node('a')], hungry('api', 3), urgent('web', 3), URGENT);
    expect(verdicts).toEqual(['blocked', 'schedulable']);
  });

  test('may depend on one that is written later', async () => {
    const term = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app: 'cache' } } };
    const web = hungry('web', 1, { affinity: { podAffinity: { [REQUIRED]: [term] } } });
    expect((await apply([node('a')], web, hungry('cache', 1))).code).toBe(0);
    expect((await apply([node('a')], web)).code).toBe(1);
  });

  test('may use the room that a later one gives up', async () => {
    const cluster = [node('a'), ...deployed(hungry('api', 3), ['a', 'a', 'a'])];
    expect((await apply(cluster, hungry('web', 3), hungry('api', 1))).code).toBe(0);
  });

  test('get no all-clear where it depends on the nodes that the scheduler picks', async () => {
    const { code, pods } = await apply(
      [node('a'), node('b')],
      hungry('small', 2, cpus(2)),
      hungry('large', 1, cpus(4)),
    );
    expect([code, pods[1].summary]).toEqual([3, expect.stringContaining('depends on which nodes')]);
  });

  test("have as many replicas as the release's autoscaler wants at least", async () => {
    const spec = {
      scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' },
      minReplicas: 5,
      maxReplicas: 9,
    };
    const autoscaler = {
      apiVersion: 'autoscaling/v2',
      kind: 'HorizontalPodAutoscaler',
      metadata: { name: 'web' },
      spec,
    };
    const { pods } = await apply([node('a')], hungry('web', undefined), autoscaler);
    expect(pods[0].placement).toMatchObject({ wanted: 5, fit: 4 });
  });
});

describe('what comes with them', () => {
  const local = storageClass('local', { annotations: DEFAULT_CLASS, provisioner: 'rancher.io/local-path' });
  const classless = (name) => claim(name, { storageClassName: undefined });
  const user = (name) => workload('Deployment', name, mounting(name));

  test('a claim and a default class count', async () => {
    expect((await apply([node('a')], user('db'), classless('db'), local)).verdicts).toEqual(['schedulable']);
    expect((await apply([node('a')], user('db'), classless('db'))).verdicts).toEqual(['blocked']);
  });

  test('claims share a quota', async () => {
    const claims = [classless('x'), classless('y'), quota({ 'requests.storage': '15Gi' })];
    expect((await apply([node('a'), local], user('x'), user('y'), ...claims)).verdicts).toEqual([
      'schedulable',
      'blocked',
    ]);
  });

  test('a PriorityClass that is nowhere blocks its pod', async () => {
    const { pods } = await apply([node('a'), object('PriorityClass', 'other', { value: 1 })], urgent('web', 1));
    expect(pods).toMatchObject([{ verdict: 'blocked', summary: expect.stringContaining('PriorityClass urgent') }]);
  });

  test.each([
    ['a new quota counts the pods that run', []],
    ['a changed quota keeps what is used', [quota({ 'limits.cpu': '9' }, { status: { used: { 'limits.cpu': '2' } } })]],
  ])('%s', async (_, live) => {
    const cluster = [node('a'), node('b'), ...deployed(hungry('api', 2), ['a', 'a']), ...live];
    const { pods } = await apply(cluster, quota({ 'limits.cpu': '3' }), hungry('web', 2));
    expect(pods).toMatchObject([
      { verdict: 'blocked', placement: { fit: 1 }, summary: expect.stringContaining('team') },
    ]);
  });
});

describe('over what runs', () => {
  const strategy = { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } };
  const full = [node('a'), ...deployed(hungry('web', 4, {}, { strategy }), ['a', 'a', 'a', 'a'])];

  test('an unchanged workload passes, though it could not roll', async () => {
    const { code, pods } = await apply(full, hungry('web', 4, {}, { strategy }));
    expect([code, pods[0].summary]).toEqual([0, expect.stringContaining('none would be replaced')]);
  });

  test('a selector cannot be changed', async () => {
    const next = hungry('web', 1);
    next.spec.selector.matchLabels = next.spec.template.metadata.labels = { app: 'shop' };
    const { code, pods } = await apply(full, next);
    expect([code, pods[0].summary]).toEqual([1, expect.stringContaining('selector of a live Deployment')]);
  });

  test.each([
    [{ canary: { maxSurge: 0, maxUnavailable: 1 } }, 'schedulable'],
    [{ blueGreen: { activeService: 'web' } }, 'blocked'],
  ])('a Rollout replaces its own pods: %j', async (strategy, verdict) => {
    const rollout = (spec) => ({
      ...hungry('web', 4, spec, { strategy }),
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Rollout',
    });
    const cluster = JSON.parse(JSON.stringify(full.filter(({ kind }) => kind !== 'Deployment')));
    Object.assign(cluster[1].metadata.ownerReferences[0], { apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' });
    expect((await apply(cluster, rollout(cpus(0.9)))).pods).toMatchObject([{ kind: 'Rollout', verdict }]);
  });
});

describe('others', () => {
  const batch = deployed(hungry('ml/batch', 4), ['a', 'a', 'a', 'a']);

  test('are named if they would be preempted', async () => {
    const { code, notes, displaces } = await apply([node('a'), ...batch], urgent('web', 1), URGENT);
    expect([code, displaces]).toEqual([1, ['ml/Deployment/batch']]);
    expect(notes[0]).toMatch(/would preempt ml\/batch-r1-\d.* which is left with 3 of 4 pods/);
  });

  test('are not displaced if they find other room', async () => {
    const web = hungry('web', 1, { priorityClassName: 'urgent', nodeSelector: { 'kubernetes.io/hostname': 'a' } });
    const { notes, displaces } = await apply([node('a'), node('b'), ...batch], web, URGENT);
    expect([displaces, notes[0]]).toEqual([[], expect.stringContaining('finds other room')]);
  });

  test('are named if they wait for the room that it takes', async () => {
    const { notes, displaces } = await apply(
      [node('a'), pod('ml/train', { requests: { cpu: '4' } })],
      hungry('web', 1),
    );
    expect([displaces, notes[0]]).toEqual([['ml/Pod/train'], expect.stringContaining('may crowd out Pod ml/train')]);
  });

  test.each([
    [2, ['ml/Deployment/train']],
    [1, []],
  ])('are named if a release of %i CPUs leaves room for only some of their waiting pods: %s', async (size, names) => {
    const train = workload('Deployment', 'ml/train', { requests: { cpu: '1500m' } }, { replicas: 2 });
    const { displaces } = await apply([node('a'), ...deployed(train, [undefined, undefined])], hungry('web', size));
    expect(displaces).toEqual(names);
  });
});

describe('what the server takes, and that does not start', () => {
  const enforcing = (level) => object('Namespace', 'shop', { labels: { 'pod-security.kubernetes.io/enforce': level } });
  const secured = (securityContext) =>
    hungry('web', 1, { containers: [{ name: 'app', image: 'app:1', securityContext }] });
  const RESTRICTED = {
    runAsNonRoot: true,
    allowPrivilegeEscalation: false,
    seccompProfile: { type: 'RuntimeDefault' },
    capabilities: { drop: ['ALL'] },
  };

  test.each([
    ['restricted', RESTRICTED, 0],
    ['restricted', { ...RESTRICTED, runAsUser: 0 }, 1],
    ['restricted', {}, 1],
    ['baseline', { capabilities: { add: ['CHOWN'] } }, 0],
    ['baseline', { capabilities: { add: ['NET_ADMIN'] } }, 1],
    ['baseline', { privileged: true }, 1],
    ['privileged', { privileged: true }, 0],
  ])('under Pod Security %s, %j exits %i', async (level, context, code) => {
    expect((await apply([node('a'), enforcing(level)], secured(context))).code).toBe(code);
  });

  test.each([
    [hungry('web', 1, { containers: [{ name: 'app', image: 'app:' }] }), 'is no image'],
    [hungry('web', 1, { limits: { memory: '512m' } }), 'thousandths of a byte'],
    [workload('StatefulSet', 'a'.repeat(58)), 'at most 52'],
  ])('manifest %# is refused', async (manifest, words) => {
    expect((await gate(json([manifest]))).error).toContain(words);
  });

  test("a Job cannot mount the volume of another workload's pod from another node", async () => {
    const cluster = [
      node('a'),
      node('b'),
      ...bound('data'),
      ...deployed(hungry('web', 1, { ...cpus(4), ...mounting('data') }), ['a']),
    ];
    const { pods } = await apply(cluster, workload('Job', 'backup', { ...cpus(1), ...mounting('data') }));
    expect(pods[0].causes[0].code).toBe('VolumeAttachedElsewhere');
  });
});

test.each([
  ['serviceName', { serviceName: 'other' }],
  [
    'volumeClaimTemplates',
    { volumeClaimTemplates: [{ metadata: { name: 'data', labels: { chart: '2' } }, spec: claim().spec }] },
  ],
])("a StatefulSet's %s cannot be changed", async (field, change) => {
  const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: claim().spec }];
  const set = (rest) => workload('StatefulSet', 'db', {}, { volumeClaimTemplates, ...rest });
  const { pods } = await apply([node('a'), set({})], set(change));
  expect(pods).toMatchObject([{ verdict: 'blocked', summary: expect.stringContaining(field) }]);
});
