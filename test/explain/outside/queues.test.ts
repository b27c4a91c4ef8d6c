import { describe, expect, test } from '@jest/globals';
import { needsOfAll } from '../../../src/explain/finding.js';
import { explain } from '../../../src/explain/index.js';
import { explainMissingPods, missingPodsNeeds } from '../../../src/explain/missing-pods/index.js';
import { OUTSIDE_STAGE } from '../../../src/explain/registry.js';
import { minutesAgo, node, object, ownedBy, pod, refused, snapshotOf } from '../../support/builders.js';
import { callsOf, said } from '../../support/said.js';
import { workload } from '../../support/workloads.js';
import { situationOf } from '../explained.js';

const explained = (subject, objects = [], options = {}) =>
  explain(situationOf(subject, [node('roomy'), ...objects], options));

describe('Kueue', () => {
  const gated = (options) =>
    pod('sweep', {
      labels: { 'kueue.x-k8s.io/queue-name': 'night' },
      schedulingGates: [{ name: 'kueue.x-k8s.io/admission' }],
      ...options,
    });
  const queuedAs = (status, rest) => object('Workload', 'pod-sweep-1', { metadata: ownedBy(gated()), status, ...rest });
  const unreserved = (message) => ({ conditions: [{ type: 'QuotaReserved', status: 'False', message }] });
  const admitted = (age) => ({
    conditions: [{ type: 'Admitted', status: 'True', lastTransitionTime: minutesAgo(age) }],
  });
  const checking = {
    conditions: [{ type: 'QuotaReserved', status: 'True' }],
    admissionChecks: [{ name: 'capacity', state: 'Pending' }],
  };

  test.each([
    [
      'quota that others hold',
      queuedAs(unreserved('insufficient unused quota for cpu in flavor a, 1 more needed')),
      true,
      '1 more needed',
    ],
    [
      'one flavor that may free up',
      queuedAs(unreserved("flavor a doesn't match node affinity, insufficient unused quota for cpu in flavor b")),
      true,
      'flavor b',
    ],
    [
      'more than the queue has',
      queuedAs(unreserved('insufficient quota for cpu in flavor a, request > maximum capacity (8 > 4)')),
      false,
      '8 > 4',
    ],
    [
      'a missing queue with a telling name',
      queuedAs(unreserved("LocalQueue ml-requeue doesn't exist")),
      false,
      'exist',
    ],
    [
      'too little in a flavor with a telling name',
      queuedAs(unreserved('insufficient quota for cpu in flavor never-preempted, request > maximum capacity (8 > 4)')),
      false,
      '8 > 4',
    ],
    ['a missing queue', queuedAs(unreserved("LocalQueue night doesn't exist")), false, "doesn't exist"],
    [
      'an admission gate',
      queuedAs(unreserved('Admission is gated by: example.com/budget')),
      null,
      'lifts its admission gate',
    ],
    [
      "others' unready pods",
      queuedAs(unreserved('waiting for all admitted workloads to be in PodsReady condition')),
      null,
      'admits nothing until',
    ],
    [
      'a full topology',
      queuedAs(unreserved('topology "racks" allows to fit only 2 out of 4 pod(s)')),
      null,
      'no domain',
    ],
    [
      'a flavor without topology',
      queuedAs(unreserved('Flavor "a" does not support TopologyAwareScheduling')),
      false,
      'topology request',
    ],
    [
      'a back-off',
      queuedAs({
        conditions: [{ type: 'Evicted', status: 'True', reason: 'PodsReadyTimeout' }],
        requeueState: { count: 4, requeueAt: minutesAgo(-6) },
      }),
      null,
      'admitted 4 times, and its pods were not ready in time; the next try is in 6m',
    ],
    ['words never seen', queuedAs(unreserved('the moon is full')), null, 'the moon is full'],
    ['deactivated', queuedAs({}, { spec: { active: false } }), false, 'deactivated'],
    ['an admission check', queuedAs(checking), null, 'capacity is Pending'],
    ['just admitted', queuedAs(admitted(0)), true, 'just admitted'],
    ['admitted long ago', queuedAs(admitted(10)), null, 'though it has been admitted'],
    ["another pod's Workload", queuedAs({}, { metadata: ownedBy(pod('other')) }), null, 'no Workload'],
  ])('%s', (_, queued, waitHelps, words) => {
    const { findings, ...explanation } = explained(gated(), [queued]);
    expect(explanation).toMatchObject({
      verdict: 'blocked',
      waitHelps,
      summary: expect.stringContaining('queue night'),
    });
    expect(findings.map(({ code }) => code)).toEqual([waitHelps === false ? 'QueueCannotAdmit' : 'WaitingInQueue']);
    expect([findings[0].headline, ...findings[0].evidence].join(' ')).toContain(words);
    expect(callsOf(findings[0]).join()).not.toContain('patch');
  });

  test("a pod group's Workload is found by the group's name", () => {
    const member = gated({ labels: { 'kueue.x-k8s.io/pod-group-name': 'team' } });
    const queued = object('Workload', 'team', { spec: { queueName: 'day' } });
    expect(explained(member, [queued]).summary).toContain('queue day');
  });

  test('Workloads that could not be read are not called absent', () => {
    expect(explained(gated(), [], { unread: ['Workload'] }).summary).toBe('Kueue holds it in queue night');
  });

  test('Workloads are read only for a pod behind its gate', () => {
    expect(needsOfAll(OUTSIDE_STAGE, gated(), snapshotOf([]))).toEqual([{ kind: 'Workload', namespace: 'shop' }]);
    expect(needsOfAll(OUTSIDE_STAGE, pod('plain'), snapshotOf([]))).toEqual([]);
  });
});

describe('a Job without pods', () => {
  const job = (rest) => workload('Job', 'etl', {}, rest);
  const explainedJob = (subject, objects, options) =>
    explainMissingPods(subject, snapshotOf([subject, ...objects], options));
  const managedBy = 'kueue.x-k8s.io/multikueue';

  test("that has no queue's label is still Kueue's, by its event", () => {
    const suspended = job({ suspend: true });
    const options = { unread: ['Workload'] };
    expect(missingPodsNeeds(suspended, snapshotOf([], options)).map(({ kind }) => kind)).toEqual(['Workload', 'Event']);
    const event = said(suspended, 'batch/job-kueue-controller', 'CreatedWorkload', 'Created Workload: shop/job-etl-1');
    expect(explainedJob(suspended, [event], options).summary).toBe('Kueue holds it');
  });

  test.each([
    [{ managedBy }, { clusterName: 'east' }, 'unknown', 'sent it to cluster east'],
    [{ managedBy, status: { ready: 1 } }, { clusterName: 'east' }, 'running', 'sent it to cluster east'],
    [
      { suspend: true },
      { admissionChecks: [{ name: 'a', message: 'The workload got reservation on "west"' }] },
      'unknown',
      'cluster west',
    ],
    [{ managedBy, suspend: true }, {}, 'blocked', 'Kueue holds it'],
    [{ managedBy: 'example.com/runner' }, {}, 'unknown', 'managed by example.com/runner'],
  ])('%j with the Workload %j is %s', (fields, status, verdict, words) => {
    const queued = object('Workload', 'job-etl-1', { metadata: ownedBy(job()), status });
    expect(explainedJob(job(fields), [queued])).toMatchObject({ verdict, summary: expect.stringContaining(words) });
  });

  test.each([
    [{ status: { active: 1 } }, 'unknown'],
    [{ status: { active: 1 }, backoffLimit: 6 }, undefined],
    [{}, undefined],
  ])('%j with no pod, as an early release saves it or not, is %s', (fields, verdict) => {
    expect(explainedJob(job(fields), [])?.verdict).toBe(verdict);
  });
});

describe('other schedulers', () => {
  test('Volcano is quoted, though a node fits by the default rules', () => {
    const annotations = { 'scheduling.k8s.io/group-name': 'mpi', 'scheduling.volcano.sh/queue-name': 'research' };
    const status = refused('pod group is not ready, 4 Pending, 4 minAvailable');
    const { verdict, summary, findings } = explained(pod('worker', { schedulerName: 'volcano', annotations, status }));
    expect([verdict, summary]).toEqual([
      'blocked',
      'its scheduler is Volcano, which has not placed it (queue research, group mpi)',
    ]);
    expect(findings[0].evidence).toEqual([
      expect.stringContaining('4 minAvailable'),
      expect.stringContaining("default scheduler's rules"),
    ]);
  });

  test('YuniKorn is quoted from its events', () => {
    const driver = pod('driver', { schedulerName: 'yunikorn', labels: { queue: 'root.spark' } });
    const event = said(driver, 'yunikorn', 'Informational', "Request 'r' does not fit in queue 'root.spark'");
    const [finding] = explained(driver, [event]).findings;
    expect(finding).toMatchObject({ code: 'HeldByBatchScheduler', culprit: 'YuniKorn/root.spark' });
    expect(finding.evidence[0]).toContain('does not fit in queue');
  });

  test('KAI is quoted, with its queue and group', () => {
    const names = { labels: { 'kai.scheduler/queue': 'ml' }, annotations: { 'pod-group-name': 'pg-1' } };
    const status = refused("Queue 'ml' does not exist");
    const { summary, findings } = explained(pod('train', { schedulerName: 'kai-scheduler', ...names, status }));
    expect(summary).toBe('its scheduler is KAI, which has not placed it (queue ml, group pg-1)');
    expect(findings[0].evidence[0]).toContain('does not exist');
  });

  test.each([
    ['volcano.sh/queue', 'HeldByBatchScheduler'],
    ['scheduling.volcano.sh/queue', 'HeldByBatchScheduler'],
    ['notvolcano.sh/queue', 'SchedulingGated'],
  ])('the gate %s is theirs only under their own domain', (name, code) => {
    expect(explained(pod('worker', { schedulingGates: [{ name }] })).findings[0].code).toBe(code);
  });

  test('one of which there is no sign is called absent', () => {
    expect(explained(pod('worker', { schedulerName: 'volcano' })).findings[0].code).toBe('SchedulerAbsent');
  });
});

describe('a native gang', () => {
  test.each([
    ['1.35, not yet tried', { workloadRef: { name: 'train' } }, 'Workload train'],
    [
      '1.36, refused',
      { schedulingGroup: { podGroupName: 'train' }, status: refused('pod group is unschedulable') },
      'PodGroup train',
    ],
  ])('%s', (_, spec, group) => {
    const { verdict, findings } = explained(pod('worker', spec));
    expect(verdict).toBe('blocked');
    expect(findings).toMatchObject([{ code: 'WaitingForGang', headline: expect.stringContaining(group) }]);
  });
});
