import { describe, expect, test } from '@jest/globals';
import { detectAll } from '../../../src/explain/finding.js';
import { explain } from '../../../src/explain/index.js';
import { OUTSIDE_STAGE } from '../../../src/explain/registry.js';
import { statusOfGroups } from '../../support/autoscaler-status.js';
import { node, object, pod } from '../../support/builders.js';
import { answerFor } from '../../support/fixes.js';
import { said } from '../../support/said.js';
import { situationOf } from '../explained.js';

const POOL = { 'cloud.google.com/gke-nodepool': 'highmem' };
const loader = pod('loader', { requests: { cpu: '6' }, nodeSelector: POOL });
const full = [
  node('a', { labels: POOL, allocatable: { cpu: '8' } }),
  pod('hog', { nodeName: 'a', requests: { cpu: '7' } }),
];

const says = (reason, message, times) => said(loader, 'cluster-autoscaler', reason, message, times);
const triggered = (times) => says('TriggeredScaleUp', 'pod triggered scale-up: [{big 1->2 (max: 6)}]', times);
const refused = (reasons, times) => says('NotTriggerScaleUp', `pod didn't trigger scale-up: ${reasons}`, times);
const failed = (times) =>
  says(
    'FailedScaleUp',
    'Node scale up in zones b associated with this pod failed: GCE quota exceeded. Pod is at risk of not being scheduled.',
    times,
  );

const situation = (events, nodes = full) => situationOf(loader, [...nodes, ...events]);
const findingOf = (...events) => detectAll(OUTSIDE_STAGE, situation(events))[0];

test.each([
  ['a fresh scale-up', () => [triggered()], 'ScaleUpUnderWay', true],
  [
    'a scale-up after a refusal',
    () => [triggered(), refused('1 in backoff after failed scale-up', { minutes: 9 })],
    'ScaleUpUnderWay',
    true,
  ],
  [
    'a refusal after a scale-up',
    () => [triggered({ minutes: 9 }), refused('1 max node group size reached')],
    'ScaleUpAtLimit',
    false,
  ],
  ['a quota within the same second', () => [triggered(), failed()], 'ScaleUpFailed', false],
  ['a scale-up long overdue', () => [triggered({ minutes: 40 })], 'ScaleUpOverdue', false],
  ['a scale-up asked for again and again', () => [triggered({ minutes: 2, first: 50 })], 'ScaleUpOverdue', null],
  ['back-off', () => [refused('1 Insufficient cpu, 1 in backoff after failed scale-up')], 'ScaleUpFailed', null],
  ['an unhealthy group', () => [refused('1 not ready for scale-up')], 'ScaleUpFailed', null],
  ['a limit on CPUs', () => [refused('2 max cluster cpu, memory limit reached')], 'ScaleUpAtLimit', false],
  ['a limit on nodes', () => [refused('max total nodes in cluster reached')], 'ScaleUpAtLimit', false],
  ['a failed attempt', () => [refused('1 scale-up execution failed')], 'ScaleUpFailed', null],
  [
    'an expander',
    () => [refused('1 expansion options filtered out and no longer considered')],
    'ScaleUpAtLimit',
    false,
  ],
  ['an atomic group', () => [refused('1 atomic scale-up exceeds cluster node count limit')], 'ScaleUpAtLimit', false],
  [
    'all or nothing',
    () => [refused('1 not all pods would fit and scale-up is using all-or-nothing strategy')],
    'ScaleUpAtLimit',
    false,
  ],
  ['groups that are too small', () => [refused('2 Insufficient cpu')], 'ScaleUpRefused', false],
  ['no reason at all', () => [refused('')], 'ScaleUpRefused', false],
])('%s', (_, events, code, waitHelps) => {
  const { findings, ...explanation } = explain(situation(events()));
  expect(findings.map((finding) => finding.code)).toContain(code);
  expect(explanation).toMatchObject({ verdict: 'blocked', waitHelps });
});

test('a scale-up names its group and says since when', () => {
  expect(findingOf(triggered({ minutes: 3 })).headline).toBe('the Cluster Autoscaler asked big for a new node 3m ago');
});

test("the pod's own group leads, whichever the event puts first", () => {
  const finding = findingOf(
    refused("1 node(s) didn't match Pod's node affinity/selector, 1 max node group size reached"),
  );
  expect(finding.headline).toBe('the Cluster Autoscaler adds no node, as node pool highmem is at its maximum size');
  expect(finding.evidence[0]).toMatch(/ago: "max node group size reached" for 1 group; "node/);
});

test('raising the maximum is advised only where no command does it', () => {
  const advised = (labels) => {
    const stuck = pod('loader', { requests: { cpu: '6' } });
    const nodes = [node('a', { labels, allocatable: { cpu: '8' } }), full[1]];
    const { fixes, scaleUps } = answerFor([stuck, ...nodes, refused('1 max node group size reached')]);
    return [scaleUps[0].commands.length, fixes.some(({ title }) => title.startsWith('raise the maximum size'))];
  };
  expect(advised(POOL)).toEqual([1, false]);
  expect(advised({})).toEqual([0, true]);
});

test("back-off comes with the cloud's error", () => {
  const { evidence } = findingOf(failed({ minutes: 5 }), refused('1 in backoff after failed scale-up'));
  expect(evidence.join()).toContain('GCE quota exceeded');
});

test('nothing is said once a node fits', () => {
  expect(
    detectAll(OUTSIDE_STAGE, situation([triggered()], [node('b', { labels: POOL, allocatable: { cpu: '8' } })])),
  ).toEqual([]);
});

describe('a reason that every pod is told', () => {
  const AT_MAX = '1 max node group size reached';
  const BACK_OFF = '1 in backoff after failed scale-up';
  const gpu = node('g', {
    labels: { 'cloud.google.com/gke-nodepool': 'gpu' },
    taints: [{ key: 'gpu', effect: 'NoSchedule' }],
  });
  const small = node('a', { labels: POOL });
  const agent = pod('agent', { nodeName: 'a', requests: { cpu: '3' }, owner: object('DaemonSet', 'agent') });
  const quota = { errorCode: 'QUOTA_EXCEEDED', errorMessage: 'no CPUs left' };
  const anywhere = pod('loader', { requests: { cpu: '6' } });
  const findingAmong = (objects, reasons, subject = loader, options = {}) =>
    detectAll(OUTSIDE_STAGE, situationOf(subject, [...objects, gpu, refused(reasons)], options))[0];

  test.each([
    ['nodes that are too small', [small], AT_MAX, loader],
    ['the same, in back-off', [small], BACK_OFF, loader],
    ['the same, for a pod that names no pool', [small], AT_MAX, anywhere],
    ['nodes that DaemonSets leave too small', [full[0], agent], AT_MAX, loader],
  ])('is not tied to a pool of %s', (_, objects, reason, subject) => {
    const { code, evidence } = findingAmong(objects, `1 Insufficient cpu, ${reason}`, subject);
    expect(code).toBe('ScaleUpRefused');
    expect(evidence.join()).toContain('Even an empty node of pool highmem has too little cpu');
  });

  test('may be about a group that has no node', () => {
    expect(findingAmong([small], BACK_OFF, anywhere).headline).toContain('a node group that may suit the pod');
  });

  test('is not tied to a pool whose nodes cannot be read', () => {
    expect(findingAmong([], AT_MAX, loader, { unread: ['Node'] }).headline).toContain('a node group that may suit');
  });

  test("is told apart from another group's by the status", () => {
    const status = statusOfGroups({ name: 'gke-c-gpu-1-grp', backOff: quota }, { name: 'gke-c-highmem-2-grp', max: 1 });
    const { headline, evidence } = findingAmong([...full, status], `${BACK_OFF}, ${AT_MAX}`, anywhere);
    expect(headline).toContain('node pool highmem is at its maximum size');
    expect(evidence).toContain('Node group gke-c-highmem-2-grp has 1 node, of at most 1.');
    expect(evidence.join()).not.toContain('QUOTA');
  });

  test("comes with the cloud's error from the status", () => {
    const { evidence, advice } = findingAmong([...full, statusOfGroups({ name: 'mig-7', backOff: quota })], BACK_OFF);
    expect(evidence).toContain('Growing node group mig-7 failed with "QUOTA_EXCEEDED: no CPUs left"');
    expect(advice[0].calls).toBeUndefined();
  });
});

test('a scale-up whose group has gone into back-off is not under way', () => {
  const finding = findingOf(triggered(), statusOfGroups({ name: 'big', backOff: { errorCode: 'STOCKOUT' } }));
  expect(finding).toMatchObject({ code: 'ScaleUpFailed', evidence: [expect.stringContaining('STOCKOUT')] });
});
