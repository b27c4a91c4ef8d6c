import { describe, expect, test } from '@jest/globals';
import { project } from '../../src/cluster/objects/project.js';
import { unreadDifferences } from '../../src/model/history.js';
import { minutesAgo, node, object, ownedBy, pod } from '../support/builders.js';
import { answerFor } from '../support/fixes.js';
import { event } from '../support/said.js';
import { bound, mounting, pinnedTo, zonalNode, ZONE } from '../support/volumes.js';
import { deployed, refusedBy, replicaSet, revision, workload } from '../support/workloads.js';

const cpu = (amount, more = {}) => ({ requests: { cpu: amount }, ...more });
const madeAgo = (minutes) => (each) => ({
  ...each,
  metadata: { ...each.metadata, creationTimestamp: minutesAgo(minutes) },
});
const web = (spec, replicas = 2) => madeAgo(9000)(workload('Deployment', 'web', spec, { replicas }));
const cordoned = (name, minutes) =>
  node(name, {
    unschedulable: true,
    taints: [{ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule', timeAdded: minutesAgo(minutes) }],
  });
const changesIn = (objects, options?) => answerFor(objects.flat(), options).changes ?? [];
const messagesIn = (objects, options?) => changesIn(objects, options).map(({ message }) => message);
/** A rollout from `was` to `now`, stuck at its first pod. */
const rollout = (was, now) => [
  web(now),
  ...revision(web(was), 1, ['a', 'b']).map(madeAgo(9000)),
  ...revision(web(now), 2, [undefined]),
];

describe('a revision', () => {
  test('is blamed for taking away the priority by which its pods made room', () => {
    const high = object('PriorityClass', 'high', { value: 1000 });
    const filler = deployed(workload('Deployment', 'filler', cpu('4')), ['a']).map(madeAgo(9000));
    const earlier = revision(web(cpu('1', { priorityClassName: 'high' }), 1), 1, []).map(madeAgo(9000));
    const cluster = [node('a'), high, filler, web(cpu('1'), 1), earlier, revision(web(cpu('1'), 1), 2, [undefined])];
    expect(messagesIn(cluster)).toEqual([expect.stringContaining('removed the priorityClassName high')]);
  });

  test('is blamed for the one field that matters', () => {
    const now = cpu('5', { nodeSelector: { disk: 'ssd' } });
    const nodes = ['a', 'b'].map((name) => node(name, { labels: { disk: 'ssd' } }));
    expect(messagesIn([nodes, rollout(cpu('500m'), now)])).toEqual([
      'Revision 2 (14m ago) raised the cpu request from 500m to 5.',
    ]);
  });

  test('is not blamed where the old template would be stuck too', () => {
    expect(changesIn([cordoned('a', 20), cordoned('b', 20), rollout(cpu('500m'), cpu('600m'))])).toMatchObject([
      { code: 'NodesCordoned' },
    ]);
  });

  test('is not blamed once it has run well', () => {
    const [set, ...pods] = revision(web(cpu('3')), 2, ['a', undefined]);
    const history = [
      madeAgo(9000)(replicaSet(web(cpu('1')), 1, { replicas: 0 })),
      madeAgo(5000)({ ...set, metadata: { ...set.metadata, labels: { 'pod-template-hash': 'r2' } } }),
    ];
    expect(changesIn([node('a'), web(cpu('3')), history, pods])).toEqual([]);
  });
});

describe('a cordon', () => {
  const full = [node('a'), ...deployed(web(cpu('3')), ['a', undefined])];

  test('is not listed if undoing it would not help, however recent', () => {
    const small = { ...cordoned('b', 1), status: node('b', { allocatable: { cpu: '1' } }).status };
    expect(changesIn([full, small])).toEqual([]);
  });

  test('is not listed if the workload lived with it until it was scaled up', () => {
    const scaled = event(full[1], 'ScalingReplicaSet', 'Scaled up replica set web-r1 from 1 to 2', { minutes: 14 });
    expect(messagesIn([full, cordoned('b', 3000)])).toEqual(['Node b was cordoned 2d ago.']);
    expect(messagesIn([full, cordoned('b', 3000), scaled])).toEqual(['It was scaled from 1 to 2 replicas 14m ago.']);
  });

  test('is not proven to be all of it while a pod would still wait', () => {
    expect(
      changesIn([node('a'), deployed(web(cpu('3'), 3), ['a', undefined, undefined]), cordoned('b', 20)]),
    ).toMatchObject([{ proven: false }]);
  });
});

test("an autoscaler's scale-up is named, and no scale is offered that it would undo", () => {
  const objects = [node('a'), ...deployed(web(cpu('3')), ['a', undefined])];
  const scaled = event(objects[1], 'ScalingReplicaSet', 'Scaled up replica set web-r1 to 2 from 1', { minutes: 14 });
  const hpa = object('HorizontalPodAutoscaler', 'web', {
    spec: { scaleTargetRef: { kind: 'Deployment', name: 'web' } },
  });
  const offersScale = (...more) =>
    answerFor([...objects, scaled, ...more]).fixes.some(({ title }) => title.startsWith('scale'));
  expect(messagesIn([objects, scaled, hpa])).toEqual([
    'HorizontalPodAutoscaler web scaled it from 1 to 2 replicas 14m ago.',
  ]);
  expect([offersScale(), offersScale(hpa)]).toEqual([true, false]);
});

test("a rollout's last step is no scale-up", () => {
  const objects = [node('a'), ...deployed(web(cpu('3')), ['a', undefined])];
  const steps = ['Scaled up replica set web-r1 from 1 to 2', 'Scaled down replica set web-r0 from 1 to 0'];
  expect(
    changesIn([objects, steps.map((message) => event(objects[1], 'ScalingReplicaSet', message, { minutes: 14 }))]),
  ).toEqual([]);
});

test('a label that its running pods were placed by is put back', () => {
  const { changes, fixes } = answerFor([
    node('a'),
    ...deployed(web({ nodeSelector: { tier: 'online' } }), ['a', undefined]),
  ]);
  expect(changes).toMatchObject([{ code: 'NodesRelabelled', at: null, proven: true }]);
  expect(fixes[0].commands).toEqual(['kubectl label node a tier=online']);
});

test.each([
  [15, ['Node b left the cluster 15m ago.']],
  [50, []],
])('a node that was removed %i minutes ago is blamed for a pod of 14: %j', (minutes, messages) => {
  const removal = object('Event', 'default/b.1', {
    involvedObject: { kind: 'Node', name: 'b' },
    reason: 'RemovingNode',
    lastTimestamp: minutesAgo(minutes),
  });
  expect(messagesIn([node('a'), deployed(web(cpu('3')), ['a', undefined]), removal])).toEqual(messages);
});

test('what was there before the pod is no change to it', () => {
  expect(changesIn([cordoned('a', 60), pod('web')])).toEqual([]);
});

describe('of a revision that is read', () => {
  const read = (value, annotations = {}, defaults = { dnsPolicy: 'ClusterFirst' }) => {
    const set = replicaSet(
      web({ ...defaults, containers: [{ name: 'app', image: 'app:1', env: [{ name: 'TOKEN', value }] }] }),
      1,
    );
    return project({ ...set, metadata: { ...set.metadata, annotations } }, 'whole');
  };

  test('a changed value is known by its name alone', () => {
    expect(unreadDifferences(read('s3cret'), read('other'))).toEqual(['environment variable TOKEN of app']);
    expect(JSON.stringify(read('s3cret', { 'kubernetes.io/change-cause': 'set TOKEN=s3cret' }))).not.toContain(
      's3cret',
    );
  });

  test('what an older saved file has lost is unknown, not the same', () => {
    expect(unreadDifferences(read('a', {}, {}), read('a', {}, {}))).toBeUndefined();
  });
});

test('a label that got another value is followed, not dropped', () => {
  const spec = cpu('1', { nodeSelector: { accelerator: 't4' } });
  const { changes, fixes } = answerFor([
    node('a', { labels: { accelerator: 'nvidia-t4' } }),
    ...deployed(web(spec), ['a', undefined]),
  ]);
  expect(changes).toMatchObject([{ message: expect.stringContaining('from accelerator=t4 to accelerator=nvidia-t4') }]);
  expect(fixes[0]).toMatchObject({ title: 'change the nodeSelector to accelerator=nvidia-t4', proven: true });
});

test("the loss of a volume's whole zone is blamed, though a node of that name had left before", () => {
  const db = madeAgo(9000)(workload('StatefulSet', 'db', mounting('data')));
  const [, member] = deployed(db);
  const removal = (name, minutes) => ({
    ...event(node(name), 'RemovingNode', '', { minutes }),
    metadata: { name: `${name}-${minutes}`, namespace: 'default' },
  });
  const { changes, summary } = answerFor([
    member,
    db,
    ...zonalNode('a', 'east'),
    ...bound('data', pinnedTo(ZONE, 'west')),
    event(member, 'Scheduled', 'Successfully assigned shop/db-0 to b', { minutes: 50 }),
    ...[removal('b', 10000), removal('b', 15), removal('c', 15)],
  ]);
  expect(changes).toMatchObject([
    {
      proven: true,
      message: 'Node b left the cluster 15m ago, with 1 other, and no node has topology.kubernetes.io/zone=west now.',
    },
  ]);
  expect(summary).toBe('its volume is in west, where there is no node');
});

test('a Job that took the room gives way before nodes are added for its backlog', () => {
  const job = madeAgo(16)(workload('Job', 'backfill', cpu('2'), { parallelism: 6, completions: 99 }));
  const { changes, fixes, scaleUps } = answerFor([
    node('a'),
    ...deployed(web(cpu('2'), 1)),
    ...deployed(job, ['a', 'a']).map(madeAgo(16)),
  ]);
  expect(changes).toMatchObject([{ code: 'NeighbourArrived' }]);
  expect(fixes[0].title).toBe('lower the parallelism of Job shop/backfill to 1');
  expect(scaleUps).toMatchObject([{ position: 1 }]);
});

test.each([
  ['web-7c78b764bc-x2k9p', 'preempted 1 pod of web'],
  ['web-worker-7c78b764bc-x2k9p', 'took the room'],
])('a newcomer that preempted %s %s', (victim, outcome) => {
  const urgent = deployed(workload('Deployment', 'urgent', cpu('4')), ['a']).map(madeAgo(16));
  const related = { kind: 'Pod', namespace: 'shop', name: urgent.at(-1).metadata.name };
  const preemption = event(pod(victim), 'Preempted', '', { minutes: 16, related });
  expect(messagesIn([node('a'), deployed(web(cpu('2'), 1)), urgent, preemption])).toEqual([
    `Deployment shop/urgent arrived 16m ago, and ${outcome}.`,
  ]);
});

test.each([
  ['default-scheduler', true],
  ['packer', false],
])('under %s, the blame for a cordon is proven as far as its fix is: %s', (schedulerName, proven) => {
  const { changes, fixes } = answerFor([cordoned('a', 15), ...deployed(web({ schedulerName }, 1))]);
  expect([changes[0].proven, fixes.find(({ title }) => title === 'uncordon a').proven]).toEqual([proven, proven]);
});

describe('a rollback', () => {
  const nodes = ['a', 'b'].map((name) => node(name));
  const crashing = (each) =>
    each.kind === 'Pod'
      ? { ...each, status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'False' }] } }
      : each;
  const history = (present = web(cpu('5'))) => [
    present,
    ...revision(web(cpu('500m')), 1, ['a', 'b']).map(madeAgo(9000)),
    ...revision(web(cpu('500m')), 2, ['a'])
      .map(crashing)
      .map(madeAgo(20)),
    ...revision(web(cpu('5')), 3, [undefined]),
  ];

  test('goes past a revision that never got ready, to the one that serves', () => {
    const { fixes } = answerFor([...nodes, ...history()]);
    expect(fixes).toMatchObject([{ title: 'roll back to revision 1', proven: true }]);
    expect(fixes[0].notes[0]).toContain('No pod of revision 2 is ready');
  });

  test('by Helm is not the plain one where that would keep the fault', () => {
    const present = web(cpu('5'));
    const metadata = {
      ...present.metadata,
      labels: { 'app.kubernetes.io/managed-by': 'Helm' },
      annotations: { 'meta.helm.sh/release-name': 'web' },
    };
    expect(answerFor([...nodes, ...history({ ...present, metadata })]).fixes[0].commands).toEqual([
      'helm history web -n shop',
    ]);
  });

  test.each([
    ['NewReplicaSetAvailable', 0],
    ['ProgressDeadlineExceeded', 1],
  ])('of an old revision of an app that is down, after %s, is blamed %i times', (reason, times) => {
    const present = { ...web(cpu('3'), 1), status: { conditions: [{ type: 'Progressing', status: 'True', reason }] } };
    const [set, pending] = revision(present, 2, [undefined]);
    const old = madeAgo(9000)(replicaSet(web(cpu('1')), 1, { replicas: 0 }));
    const others = madeAgo(9500)(pod('other', cpu('2', { nodeName: 'a' })));
    expect(changesIn([node('a'), others, present, old, madeAgo(5000)(set), pending])).toHaveLength(times);
  });
});

test('no edit to the template is proven while the API server refuses its pods', () => {
  const objects = [node('a', { labels: { disk: 'ssd' } }), ...deployed(web({ nodeSelector: { disk: 'sdd' } }, 1))];
  const provenIn = (all) =>
    answerFor(all).fixes.filter(({ proven, commands }) => proven && commands.join().includes('patch deployment'));
  expect(provenIn(objects)).not.toEqual([]);
  expect(provenIn(refusedBy('serviceaccount "web" not found', objects))).toEqual([]);
});

test('a paused rollout is blamed all the same, and is resumed to be rolled back', () => {
  const [deployment, ...rest] = rollout(cpu('500m'), cpu('5'));
  const paused = { ...deployment, spec: { ...deployment.spec, paused: true } };
  expect(answerFor([node('a'), node('b'), paused, ...rest]).fixes[0]).toMatchObject({
    proven: true,
    commands: [expect.stringContaining('{"paused":false}'), expect.stringContaining('--to-revision=1')],
  });
});

test("a neighbour's release is rolled back before a request that was right is cut", () => {
  const agent = (amount) => madeAgo(9000)(workload('Deployment', 'agent', cpu(amount), { replicas: 1 }));
  const grown = [madeAgo(9000)(replicaSet(agent('1'), 1, { replicas: 0 })), ...revision(agent('2'), 2, ['a'])];
  const { fixes } = answerFor([node('a'), ...deployed(web(cpu('3'), 1)), agent('2'), ...grown]);
  expect(fixes.map(({ title }) => title)).toContain('roll Deployment shop/agent back to revision 1');
  expect(fixes.filter(({ title }) => title.startsWith('request'))).toEqual([]);
});

test.each([
  ['has been corrected', '2', []],
  ['completed a run with less', '20', ['2']],
])('the Job of a CronJob that %s gets the value that is known', (_, present, completed) => {
  const cronJob = madeAgo(9000)(workload('CronJob', 'etl', cpu(present)));
  const run = (name, amount, status?) => workload('Job', name, cpu(amount), { metadata: ownedBy(cronJob), status });
  const earlier = completed.map((amount) =>
    run('etl-1', amount, { conditions: [{ type: 'Complete', status: 'True' }] }),
  );
  const { changes, fixes } = answerFor([node('a'), cronJob, ...earlier, ...deployed(run('etl-2', '20'))]);
  expect(changes).toMatchObject([{ message: expect.stringContaining('from 2 to 20') }]);
  expect(fixes).toMatchObject([{ title: 'request 2 cpu again', proven: true }]);
});

test("a CronJob's impact is that of the one run", () => {
  const cronJob = workload('CronJob', 'etl', cpu('3'));
  const run = (name, on) => deployed(workload('Job', name, cpu('3'), { metadata: ownedBy(cronJob) }), [on]);
  expect(answerFor([node('a'), cronJob, ...run('etl-1', 'a'), ...run('etl-2', undefined)]).impact).toMatchObject({
    ready: 0,
    wanted: 1,
  });
});

test.each([
  ['are named, though nothing else ties the pod to them', 9000, [/^Nodes x and y left .* no node has pool=blue now/]],
  ['are not blamed for the selector of a newer template', 14, []],
])('the nodes of a deleted pool %s', (_, templateAge, messages) => {
  const [deployment, set, waiting] = deployed(web({ nodeSelector: { pool: 'blue' } }, 1));
  const removals = ['x', 'y'].map((name) =>
    event(node(name), 'RemovingNode', '', { minutes: 15, metadata: { namespace: 'default' } }),
  );
  const objects = [node('a', { labels: { pool: 'green' } }), deployment, madeAgo(templateAge)(set), waiting, removals];
  expect(messagesIn(objects)).toEqual(messages.map((message) => expect.stringMatching(message)));
});

describe('the selector of a deleted pool', () => {
  const GROUP = 'eks.amazonaws.com/nodegroup';
  const removal = event(node('x'), 'RemovingNode', '', { minutes: 15, metadata: { namespace: 'default' } });
  const member = (name, pool, age, more = {}) => madeAgo(age)(node(name, { labels: { [GROUP]: pool }, ...more }));
  function firstFix(objects, nodeSelector = { [GROUP]: 'blue' }) {
    const [deployment, set, waiting] = deployed(web({ nodeSelector }, 1));
    return answerFor([...objects, deployment, madeAgo(9000)(set), waiting]).fixes[0];
  }

  test('is pointed at the pool that was made since, with or without events, and with the toleration that it needs', () => {
    const taints = [{ key: 'team', value: 'web', effect: 'NoSchedule' }];
    const nodes = [member('a', 'system', 9999), member('b', 'green', 60, { taints })];
    const title = `tolerate team=web:NoSchedule and move it to pool green: select ${GROUP}=green`;
    expect([firstFix(nodes), firstFix([...nodes, removal])]).toMatchObject([{ title }, { title, proven: true }]);
  });

  test('is pointed at an older pool only if its own nodes were seen to leave', () => {
    expect(firstFix([member('a', 'green', 9999), removal]).title).toMatch(/^move it to pool green/);
    expect(firstFix([member('a', 'green', 9999)]).title).not.toMatch(/^move/);
  });

  test('is left to its autoscaler if the pool only has no node just now', () => {
    expect(firstFix([member('a', 'green', 60), object('NodePool', 'blue')]).title).not.toMatch(/^move/);
  });

  test('is not confused with a label that names no pool', () => {
    const newer = madeAgo(60)(node('a', { labels: { disk: 'spinning' } }));
    expect(firstFix([newer, removal], { disk: 'ssd' }).title).not.toMatch(/^move/);
  });
});
