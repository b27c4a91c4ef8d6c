import { describe, expect, test } from '@jest/globals';
import { minutesAgo, node, object, pod, refused } from '../support/builders.js';
import { explained, taint } from './explained.js';

const young = { metadata: { creationTimestamp: minutesAgo(0) } };
const lease = (minutes) =>
  object('Lease', 'kube-system/kube-scheduler', { spec: { renewTime: minutesAgo(minutes), leaseDurationSeconds: 15 } });
const noRoom = refused('0/1 nodes are available: 1 Insufficient cpu.');

describe('a pod that fits', () => {
  test.each([
    ['is young', young, [], 'schedulable', []],
    ['has been ignored for long', {}, [], 'blocked', ['SchedulerAbsent']],
    ['has been ignored by a scheduler that is alive', {}, [lease(0)], 'unknown', ['SchedulerSilent']],
    ['is young, but whose scheduler has stopped', young, [lease(9)], 'blocked', ['SchedulerAbsent']],
    [
      'was refused after the Lease lapsed, so by a scheduler that needs none',
      { status: noRoom },
      [lease(9)],
      'unknown',
      ['SchedulerDisagrees'],
    ],
    [
      'is young, and whose scheduler works without its old Lease',
      young,
      [lease(60), pod('other', { nodeName: 'a' })],
      'schedulable',
      [],
    ],
    ['was refused', { status: noRoom }, [lease(0)], 'unknown', ['SchedulerDisagrees']],
    [
      'was refused by a scheduler that has since stopped',
      { status: noRoom },
      [lease(3)],
      'blocked',
      ['SchedulerAbsent'],
    ],
    [
      'mistypes its scheduler',
      { ...young, schedulerName: 'default-schedular' },
      [],
      'blocked',
      ['SchedulerNameMistyped'],
    ],
    [
      'names the program, not the profile',
      { ...young, schedulerName: 'kube-scheduler' },
      [],
      'blocked',
      ['SchedulerNameMistyped'],
    ],
    [
      'names a scheduler of which there is no sign',
      { ...young, schedulerName: 'packer' },
      [],
      'blocked',
      ['SchedulerAbsent'],
    ],
    [
      'is young and names a scheduler that has placed other pods',
      { ...young, schedulerName: 'packer' },
      [pod('other', { nodeName: 'a', schedulerName: 'packer' })],
      'schedulable',
      [],
    ],
    [
      'is being deleted',
      { metadata: { deletionTimestamp: minutesAgo(1), finalizers: ['a/b'] } },
      [],
      'blocked',
      ['PodBeingDeleted'],
    ],
  ])('and %s', (_, spec, objects, verdict, codes) => {
    expect(explained(pod('web', spec), [node('a'), ...objects])).toMatchObject({ verdict, codes });
  });

  test('and does not exist yet needs no word from a scheduler', () => {
    expect(explained(pod('web'), [node('a')], { hypothetical: true })).toMatchObject({
      verdict: 'schedulable',
      summary: 'it fits a',
      scheduler: undefined,
    });
  });

  test('does not have its scheduler called absent for want of pods that were not read', () => {
    const subject = pod('web', { ...young, schedulerName: 'packer' });
    expect(explained(subject, [node('a')], { unread: ['Pod'] }).verdict).toBe('unknown');
  });
});

describe('a gate', () => {
  const gated = (name, more) =>
    pod('web', {
      schedulingGates: [{ name }],
      status: refused('Scheduling is blocked due to non-empty scheduling gates', { reason: 'SchedulingGated' }),
      ...more,
    });

  test('is a cause and no blocker', () => {
    expect(explained(gated('example.com/hold'), [node('a')])).toMatchObject({
      verdict: 'blocked',
      codes: ['SchedulingGated'],
      waitHelps: false,
      nodes: [{ name: 'a', blockers: [] }],
    });
  });

  test('that a controller owns may yet be lifted', () => {
    const { summary, waitHelps } = explained(gated('example.com/hold', { labels: { 'example.com/queue': 'x' } }), [
      node('a'),
    ]);
    expect(summary).toContain('which the controller behind example.com has not lifted');
    expect(waitHelps).toBeNull();
  });

  test('comes before what the filters would say next', () => {
    expect(explained(gated('hold'), [node('a', { taints: [taint('team')] })]).codes).toEqual([
      'SchedulingGated',
      'UntoleratedTaint',
    ]);
  });
});
