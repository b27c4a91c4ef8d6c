import { describe, expect, test } from '@jest/globals';
import { parseSelector } from '../../src/diagnose/query.js';
import { exitCodeOf } from '../../src/library/exit-codes.js';
import { minutesAgo, node, object, ownedBy, pod } from '../support/builders.js';
import { custom } from '../support/operators.js';
import { said } from '../support/said.js';
import { terminating, unreachable, unready } from '../support/terminating.js';
import { deployed, refusedBy, replicaSet, revision, workload } from '../support/workloads.js';
import { ask } from './ask.js';

/** A workload that its controller has seen. */
const live = (kind, name, status, fields = {}) =>
  workload(kind, name, {}, { metadata: { generation: 1 }, status: { observedGeneration: 1, ...status }, ...fields });

const counted = (replicas, readyReplicas = replicas) => ({ replicas, updatedReplicas: replicas, readyReplicas });
const refusal = (about) => said(about, 'controller', 'FailedCreate', 'Error creating: serviceaccount "app" not found');
const entriesOf = ({ pods }) => pods.map(({ kind = 'Pod', name, causes }) => `${kind} ${name} ${causes[0]?.code}`);

describe('a report without names', () => {
  test.each([
    ['shpo', 'Did you mean shop?'],
    ['billing', 'Check -n and --context.'],
  ])('fails for the namespace %s, which does not exist', async (namespace, nextStep) => {
    const failure = { message: `Namespace ${namespace} was not found.`, nextStep };
    await expect(ask([object('Namespace', 'shop')], [], { namespace })).rejects.toMatchObject(failure);
  });

  test.each([
    ['shpo', 'forbidden'],
    ['shpo', 'failed'],
    ['shop', 'read'],
    ['default', 'read'],
  ])('of the empty namespace %s, where namespaces are %s, is an all-clear', async (namespace, outcome) => {
    const outcomeOf = ({ kind }) => (kind === 'Namespace' ? outcome : 'read');
    const { notes, unread } = await ask([object('Namespace', 'shop')], [], { namespace, outcomeOf });
    expect([notes, unread]).toEqual([[`No pod is Pending in namespace ${namespace}.`], []]);
  });

  test.each(['StatefulSet', 'DaemonSet', 'ReplicaSet', 'ReplicationController', 'Job', 'CronJob'])(
    'has a refused %s',
    async (kind) => {
      const subject = live(kind, 'web', { desiredNumberScheduled: 2 });
      const report = await ask([subject, refusal(subject)], []);
      expect(entriesOf(report)).toEqual([`${kind} web ServiceAccountMissing`]);
      expect(exitCodeOf(report)).toBe(1);
    },
  );

  test('has a Deployment whose rollout is stalled, and whose old ReplicaSet is refused', async () => {
    const web = live('Deployment', 'web', { replicas: 1, updatedReplicas: 1 }, { replicas: 3 });
    const old = refusedBy('serviceaccount "app" not found', [replicaSet(web, 1, { replicas: 3 })]);
    const [set, surge] = revision(web, 2, ['a']);
    const report = await ask([node('a'), web, ...old, { ...set, spec: { ...set.spec, replicas: 1 } }, surge], []);
    expect(entriesOf(report)).toEqual(['Deployment web ServiceAccountMissing']);
  });

  test('has a refused Deployment once, in any namespace, if the selector matches its pods', async () => {
    const web = live('Deployment', 'web', {});
    const set = replicaSet(web, 1);
    const askWith = (text) =>
      ask([web, set, refusal(set)], [], { namespace: undefined, selector: parseSelector(text) });
    expect(entriesOf(await askWith('app=web'))).toEqual(['Deployment web ServiceAccountMissing']);
    expect(entriesOf(await askWith('app=api'))).toEqual([]);
  });

  test.each([
    ['scaled to zero', live('Deployment', 'web', {}, { replicas: 0 })],
    ['paused', live('Deployment', 'web', {}, { paused: true })],
    ['suspended', live('Job', 'web', {}, { suspend: true })],
    ['between two tries', live('Job', 'web', { failed: 1 })],
    ['complete', live('Job', 'web', { conditions: [{ type: 'Complete', status: 'True' }] })],
    ['between runs', live('CronJob', 'web', {})],
    ['meant for no node', live('DaemonSet', 'web', { desiredNumberScheduled: 0 })],
  ])('finds no fault with a workload that is %s', async (_, subject) => {
    const report = await ask([node('a'), subject], []);
    expect([report.pods, exitCodeOf(report)]).toEqual([[], 0]);
  });

  test('finds no fault with pods that have started and crash', async () => {
    const [web, set, member] = deployed(live('Deployment', 'web', counted(1, 0)), ['a']);
    expect((await ask([node('a'), web, set, unready(member)], [])).pods).toEqual([]);
  });

  test('reads nothing but the lists where every status is complete', async () => {
    const { asked } = await ask([node('a'), ...deployed(live('Deployment', 'web', counted(1)), ['a'])], []);
    expect(asked.filter(({ kind }) => ['Pod', 'Node', 'Event', 'ReplicaSet'].includes(kind))).toEqual([
      expect.objectContaining({ kind: 'Pod', fieldSelector: 'status.phase=Pending' }),
      expect.objectContaining({ kind: 'ReplicaSet', labelSelector: '!pod-template-hash' }),
      expect.objectContaining({ kind: 'Pod', labelSelector: expect.stringContaining('!controller-revision-hash') }),
    ]);
  });

  test('makes no more requests for more short workloads', async () => {
    const reads = async (length) => {
      const sets = Array.from({ length }, (_, i) =>
        live('DaemonSet', `team-${i}/agent`, { desiredNumberScheduled: 1 }),
      );
      return (await ask([...sets, ...sets.map(refusal)], [], { namespace: undefined })).asked.length;
    };
    expect(await reads(60)).toBe(await reads(30));
  });

  test.each([
    ['forbidden', 3],
    ['notInDump', 0],
  ])('says so if a list of workloads is %s', async (outcome, code) => {
    const report = await ask([], [], { outcomeOf: ({ kind }) => (kind === 'StatefulSet' ? outcome : 'read') });
    expect(report.notes.at(-1)).toMatch(/statefulsets, so any that lack pods are not reported/);
    expect(exitCodeOf(report)).toBe(code);
  });
});

describe.each([
  ['named', (kind) => [`${kind}/web`]],
  ['in a scan', () => []],
])('a workload that is short without a Pending pod, %s', (_, namesFor) => {
  const answer = async (subject, ...objects) => {
    const { pods } = await ask([subject, ...objects], namesFor(subject.kind));
    const entries = pods.filter(({ verdict }) => verdict !== 'running');
    expect(entries).toMatchObject([{ kind: subject.kind, name: 'web', verdict: 'blocked' }]);
    return { ...entries[0], code: entries[0].causes[0].code };
  };
  const [set, member] = deployed(live('StatefulSet', 'web', { replicas: 1, readyReplicas: 1 }), ['a']);

  test('waits in vain for a member on an unreachable node', async () => {
    const { code, waitHelps, causes } = await answer(set, terminating(member), unreachable('a'));
    expect([code, waitHelps]).toEqual(['PodStuckTerminating', false]);
    expect(causes[0].evidence).toContain('The grace period of web-0 ended 10m ago.');
  });

  test('waits for a member that has ended and keeps its finalizer', async () => {
    const ended = { ...terminating(member, 10, { finalizers: ['example.com/backup'] }), status: { phase: 'Failed' } };
    expect((await answer(set, ended, node('a'))).summary).toContain('finalizer example.com/backup');
  });

  test('waits a moment for a member within its grace period', async () => {
    expect(await answer(set, terminating(member, -1), node('a'))).toMatchObject({
      code: 'AwaitingTermination',
      waitHelps: true,
    });
  });

  test('waits for an old pod under strategy Recreate', async () => {
    const web = live('Deployment', 'web', {}, { strategy: { type: 'Recreate' } });
    const [, old] = revision(web, 1, ['a']);
    const { code } = await answer(web, replicaSet(web, 1, { replicas: 0 }), terminating(old), unreachable('a'));
    expect(code).toBe('PodStuckTerminating');
  });

  test('has a pod on an unreachable node that is not evicted yet', async () => {
    expect((await answer(set, unready(member), unreachable('a'))).code).toBe('PodOnUnreachableNode');
  });

  test('waits for an earlier member to be ready', async () => {
    const [three, first] = deployed(live('StatefulSet', 'web', counted(1, 0), { replicas: 3 }), ['a']);
    expect((await answer(three, unready(first), node('a'))).summary).toBe(
      'it has 1 of 3 pods, and makes the next only once web-0 is ready',
    );
  });

  test('was scaled up unseen by its controller', async () => {
    const [, ...made] = deployed(live('Deployment', 'web', counted(1)), ['a']);
    const web = live('Deployment', 'web', counted(1), { replicas: 3, metadata: { generation: 2 } });
    expect((await answer(web, ...made, node('a'))).summary).toBe(
      'it has 1 of 3 pods, and its controller has not acted on its latest change',
    );
  });

  test('was never seen by its controller', async () => {
    const web = workload('Deployment', 'web', {}, { metadata: { generation: 1, creationTimestamp: minutesAgo(9) } });
    expect((await answer(web, node('a'))).code).toBe('PodsNotCreated');
  });
});

test('a named pod that is stuck terminating is not "running"', async () => {
  const report = await ask([terminating(pod('web', { nodeName: 'a' })), unreachable('a')], ['web']);
  expect([entriesOf(report), exitCodeOf(report)]).toEqual([['Pod web PodStuckTerminating'], 1]);
});

test("a CronJob's refused Job is reported once", async () => {
  const cron = live('CronJob', 'nightly', {});
  const job = live('Job', 'nightly-1', {}, { metadata: ownedBy(cron) });
  expect(entriesOf(await ask([cron, job, refusal(job)], []))).toEqual(['Job nightly-1 ServiceAccountMissing']);
});

test("a scan has an operator's own pod that is stuck terminating, and none that only crashes", async () => {
  const owner = custom('Cluster.postgresql.cnpg.io', 'orders');
  const pods = [
    terminating(pod('orders-1', { owner, nodeName: 'a' })),
    unready(pod('orders-2', { owner, nodeName: 'b' })),
  ];
  expect(entriesOf(await ask([unreachable('a'), node('b'), ...pods], []))).toEqual([
    'Pod orders-1 PodStuckTerminating',
  ]);
});
