// Edits that pass a replay of the scheduler, and would still hurt the app or not last.
import { describe, expect, test } from '@jest/globals';
import { minutesAgo, node, object, ownedBy, pod, REQUIRED } from '../support/builders.js';
import { answerFor, provenFor, titlesFor } from '../support/fixes.js';
import { terminating } from '../support/terminating.js';
import { bound, claim, csiNode, HOSTNAME, mounting, storageClass } from '../support/volumes.js';
import { deployed, workload } from '../support/workloads.js';

const cpu = (amount, more = {}) => ({ requests: { cpu: amount }, ...more });
const web = (spec, rest?) => deployed(workload('Deployment', 'web', spec, rest));
const filling = (nodeName) => pod(`filler-${nodeName}`, { nodeName, ...cpu('4') });

describe('scaling a StatefulSet down', () => {
  const apart = { [REQUIRED]: [{ labelSelector: { matchLabels: { app: 'db' } }, topologyKey: HOSTNAME }] };
  const isOffered = (rest, version?) => {
    const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: claim().spec }];
    const fields = { replicas: 2, volumeClaimTemplates, ...rest };
    const set = workload('StatefulSet', 'db', { affinity: { podAntiAffinity: apart } }, fields);
    const claims = [storageClass(), ...bound('data-db-0'), ...bound('data-db-1')];
    return /run one replica/.test(titlesFor([node('a'), ...claims, ...deployed(set, ['a', undefined])], { version }));
  };
  const whenScaled = (value) => ({ persistentVolumeClaimRetentionPolicy: { whenScaled: value } });
  const stored = { metadata: { generation: 1 } };

  test.each([
    ['keeps its claims', true, { ...stored, ...whenScaled('Retain') }],
    ['deletes its claims', false, whenScaled('Delete')],
    ['has no claims to delete', true, { ...whenScaled('Delete'), volumeClaimTemplates: [] }],
    ['was saved without its policy', false, stored],
  ])('one that %s: %s', (_, expected, rest) => expect(isOffered(rest)).toBe(expected));

  test('is safe where the API server has no such policy', () => expect(isOffered(stored, 'v1.25.3')).toBe(true));
});

describe('data in a hostPath', () => {
  const nodes = [node('a', { labels: { role: 'db' } }), node('b'), filling('a')];
  const inline = (path) => ({ volumes: [{ name: 'data', hostPath: { path } }] });
  const onHost = bound('data', { csi: undefined, hostPath: { path: '/srv/db' } });
  const answerWith = (volumes) =>
    answerFor([...nodes, storageClass(), ...onHost, ...web({ ...cpu('1'), nodeSelector: { role: 'db' }, ...volumes })]);

  test.each([
    ['a volume of the pod', inline('/srv/db')],
    ['a bound volume', mounting('data')],
  ])('in %s is not left behind without a word', (_, volumes) => {
    const { fixes, scaleUps } = answerWith(volumes);
    expect(fixes.flatMap(({ opens }) => opens)).not.toContain('b');
    expect(scaleUps[0].notes).toContain('On a new node, hostPath /srv/db starts empty.');
  });

  test('is not what a system path holds', () => {
    expect(answerWith(inline('/var/log')).fixes.flatMap(({ opens }) => opens)).toContain('b');
  });
});

test.each([
  ['kubernetes.io/os', 'linux', 'windows', false],
  ['kubernetes.io/arch', 'amd64', 'arm64', false],
  ['kubernetes.io/arch', 'amd64', 'amd64', true],
])('a pod meant for %s=%s may go to %s: %s', (key, ours, theirs, expected) => {
  const other = node('b', { labels: { [key]: theirs }, taints: [{ key: 'special', effect: 'NoSchedule' }] });
  const titles = titlesFor([node('a', { labels: { [key]: ours } }), filling('a'), other, ...web(cpu('1'))]);
  expect(titles.includes('tolerate special:NoSchedule')).toBe(expected);
});

test.each([
  ['NewReplicaSetAvailable', 'RequestExceedsNodeSize', false],
  ['ReplicaSetUpdated', 'RequestMistyped', true],
])('256Gi in a Deployment whose rollout is at %s is %s', (reason, code, isMended) => {
  const status = { conditions: [{ type: 'Progressing', status: 'True', reason }] };
  const size = { memory: '256Gi' };
  const { causes, fixes } = answerFor([node('a'), ...web({ requests: size, limits: size }, { status })]);
  expect([causes[0].code, fixes.some(({ title }) => title.includes('256Mi'))]).toEqual([code, isMended]);
});

test.each([
  [{ accessModes: ['ReadWriteMany'] }, 'csi.hetzner.cloud', false],
  [{ accessModes: ['ReadWriteMany'] }, 'nfs.csi.k8s.io', true],
  [{ volumeMode: 'Block' }, 'nfs.csi.k8s.io', false],
  [{ volumeMode: 'Block' }, 'rancher.io/local-path', false],
  [{ volumeMode: 'Block' }, 'csi.hetzner.cloud', true],
  [{}, 'rancher.io/local-path', true],
])('a claim with %j is offered a class of %s: %s', (spec, provisioner, expected) => {
  const served = bound('logs', {
    storageClassName: 'other',
    annotations: { 'pv.kubernetes.io/provisioned-by': provisioner },
  });
  const cluster = [node('a'), ...served, csiNode('a', { name: provisioner }), storageClass('other', { provisioner })];
  const titles = titlesFor([
    ...cluster,
    claim('data', { storageClassName: 'gone', ...spec }),
    ...web(mounting('data')),
  ]);
  expect(titles.includes('make claim data anew in class other')).toBe(expected);
});

describe('a Job that gives way', () => {
  const limitOf = (rest, amount = '1') => {
    const job = workload('Job', 'ml/train', cpu('2'), { parallelism: 2, completions: 2, ...rest });
    const fixes = provenFor([node('a'), ...web(cpu(amount)), ...deployed(job, ['a', 'a'])]);
    return fixes.find(({ title }) => title.includes('Job ml/train'));
  };

  test('runs fewer pods', () => expect(limitOf({}).title).toBe('lower the parallelism of Job ml/train to 1'));

  test('stops whole if it is Indexed', () => {
    expect(limitOf({ completionMode: 'Indexed' }).title).toBe('suspend Job ml/train');
  });

  test('is not one that Kueue would resume', () => {
    expect(limitOf({ labels: { 'kueue.x-k8s.io/queue-name': 'batch' } })).toBeUndefined();
  });

  test('may hold up its CronJob, and the fix says so', () => {
    const metadata = ownedBy(workload('CronJob', 'ml/nightly'));
    expect(limitOf({ metadata }, '3').notes.join()).toContain('its CronJob starts no other run');
  });
});

describe('room that a terminating pod gives up', () => {
  const waitHelps = (...others) => answerFor([node('a'), ...web(cpu('3')), ...others]).waitHelps;
  const leaving = terminating(pod('old', { nodeName: 'a', ...cpu('3') }), 0);

  test('is waited for', () => expect(waitHelps(leaving)).toBe(true));

  test('may go to its successor', () => {
    const [set, member] = deployed(workload('StatefulSet', 'db', cpu('3')), ['a']);
    expect(waitHelps(set, terminating(member, 0))).toBeNull();
  });

  test('may go to another Pending pod', () => {
    const rival = pod('rival', { ...cpu('3'), metadata: { creationTimestamp: minutesAgo(60) } });
    expect(waitHelps(leaving, rival)).toBeNull();
  });
});

test('a new priority class takes the place of a priority that the template spells out', () => {
  const high = object('PriorityClass', 'high', { value: 1000 });
  const others = deployed(workload('StatefulSet', 'cache', cpu('4')), ['a']);
  const spare = node('b', { allocatable: { cpu: '8' } });
  const stuck = web({ ...cpu('1'), priority: 0, nodeSelector: { 'kubernetes.io/arch': 'arm64' } });
  const fix = provenFor([
    node('a', { labels: { 'kubernetes.io/arch': 'arm64' } }),
    spare,
    high,
    ...others,
    ...stuck,
  ]).find(({ title }) => title.includes('high'));
  expect(fix.commands.join()).toMatch(/"priority":null|"op":"remove","path":"\/spec\/template\/spec\/priority"/);
});
