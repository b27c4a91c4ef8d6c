import { expect, test } from '@jest/globals';
import { explain } from '../../../src/explain/index.js';
import { outsideFindings } from '../../../src/explain/outside/index.js';
import { node, pod } from '../../support/builders.js';
import { said } from '../../support/said.js';
import { situationOf } from '../explained.js';

const POOL = { 'cloud.google.com/gke-nodepool': 'highmem' };
const loader = pod('loader', { requests: { cpu: '6' }, nodeSelector: POOL });
const full = node('a', { labels: POOL });

const says = (reason, message, times) => said(loader, 'cluster-autoscaler', reason, message, times);
const triggered = (times) => says('TriggeredScaleUp', 'pod triggered scale-up: [{big 1->2 (max: 6)}]', times);
const refused = (reasons, times) => says('NotTriggerScaleUp', `pod didn't trigger scale-up: ${reasons}`, times);
const failed = (times) =>
  says(
    'FailedScaleUp',
    'Node scale up in zones b associated with this pod failed: GCE quota exceeded. Pod is at risk of not being scheduled.',
    times,
  );

const situation = (events, nodes = [full]) => situationOf(loader, [...nodes, ...events]);
const findingOf = (...events) => outsideFindings(situation(events))[0];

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
  ['a failure within the same second', () => [triggered(), failed()], 'ScaleUpFailed', null],
  ['a scale-up long overdue', () => [triggered({ minutes: 40 })], 'ScaleUpOverdue', false],
  ['a scale-up asked for again and again', () => [triggered({ minutes: 2, first: 50 })], 'ScaleUpOverdue', null],
  ['back-off', () => [refused('1 Insufficient cpu, 1 in backoff after failed scale-up')], 'ScaleUpFailed', null],
  ['an unhealthy group', () => [refused('1 not ready for scale-up')], 'ScaleUpFailed', null],
  ['a limit on CPUs', () => [refused('2 max cluster cpu, memory limit reached')], 'ScaleUpAtLimit', false],
  ['a limit on nodes', () => [refused('max total nodes in cluster reached')], 'ScaleUpAtLimit', false],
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

test("back-off comes with the cloud's error", () => {
  const { evidence } = findingOf(failed({ minutes: 5 }), refused('1 in backoff after failed scale-up'));
  expect(evidence.join()).toContain('GCE quota exceeded');
});

test('nothing is said once a node fits', () => {
  expect(outsideFindings(situation([triggered()], [node('b', { labels: POOL, allocatable: { cpu: '8' } })]))).toEqual(
    [],
  );
});
