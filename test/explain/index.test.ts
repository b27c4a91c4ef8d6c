import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { minutesAgo, node, object, pod, refused } from '../support/builders.js';
import { explained, taint } from './explained.js';

test.each([
  ['Running', 'it is running on a'],
  ['Succeeded', 'it has ended in phase Succeeded on a'],
])('a pod in phase %s is not Pending', (phase, summary) => {
  expect(explained(pod('web', { nodeName: 'a', status: { phase } }), [node('a')])).toMatchObject({
    verdict: 'running',
    summary,
    codes: [],
  });
});

test('a Pending pod that has a node is starting', () => {
  const { verdict, nodes } = explained(pod('web', { nodeName: 'a', status: { phase: 'Pending', conditions: [] } }), [
    node('a'),
  ]);
  expect([verdict, nodes]).toEqual(['starting', undefined]);
});

test('a cluster without nodes', () => {
  expect(explained(pod('web'), [])).toMatchObject({ verdict: 'blocked', codes: ['NoNodes'], nodes: [] });
});

test('a node that lacks a declared feature', () => {
  const subject = pod('web', { hostNetwork: true, hostUsers: false });
  expect(explained(subject, [node('a')], { version: 'v1.36.0' }).codes).toEqual(['NodeFeatureMissing']);
});

test('nodes that are too small do not outvote the one that is only cordoned', () => {
  const big = node('big', { unschedulable: true, allocatable: { cpu: '16' } });
  const { summary } = explained(pod('web', { requests: { cpu: '8' } }), [node('a'), node('b'), big]);
  expect(summary).toBe('the only node meant for it (big) is cordoned');
});

test('the one trouble of a node leads those that come in pairs', () => {
  const ports = [{ hostPort: 80 }];
  const busy = ['a', 'b'].flatMap((name) => [
    node(name),
    pod(`on-${name}`, { nodeName: name, ports, requests: { cpu: '4' } }),
  ]);
  const { codes } = explained(pod('web', { ports, requests: { cpu: '1' } }), [
    ...busy,
    node('c', { unschedulable: true }),
  ]);
  expect(codes).toEqual(['NodeCordoned', 'HostPortTaken']);
});

test('a pod that has preempted is told to wait, and not that the node is full', () => {
  const subject = pod('web', { priority: 9, requests: { cpu: '3' }, status: { nominatedNodeName: 'a' } });
  const victim = pod('old', { nodeName: 'a', requests: { cpu: '3' }, metadata: { deletionTimestamp: minutesAgo(-1) } });
  expect(explained(subject, [node('a'), victim])).toMatchObject({
    verdict: 'blocked',
    codes: ['AwaitingPreemption'],
    waitHelps: true,
  });
});

test("an autoscaler's word completes the summary and decides whether to wait", () => {
  const subject = pod('web', {
    requests: { cpu: '3' },
    status: refused('0/1 nodes are available: 1 Insufficient cpu.'),
  });
  const event = object('Event', 'up', {
    involvedObject: { kind: 'Pod', namespace: 'shop', name: 'web' },
    reason: 'TriggeredScaleUp',
    message: 'pod triggered scale-up: [{workers 1->2 (max: 5)}]',
    source: { component: 'cluster-autoscaler' },
    lastTimestamp: minutesAgo(1),
  });
  const { codes, summary, waitHelps } = explained(subject, [
    node('a'),
    pod('other', { nodeName: 'a', requests: { cpu: '3' } }),
    event,
  ]);
  expect(codes).toEqual(['InsufficientResources', 'ScaleUpUnderWay']);
  expect(summary).toMatch(/^it requests 3 cpu, and a has only 1 cpu free; .*workers/);
  expect(waitHelps).toBe(true);
});

describe('200 nodes in five pools', () => {
  const POOLS = ['batch', 'db', 'edge', 'gpu', 'system'];
  const cluster = Array.from({ length: 200 }, (_, index) => {
    const [name, pool] = [`n${index}`, POOLS[index % 5]];
    return [
      node(name, { labels: { pool }, taints: [taint('pool', pool)], unschedulable: index < 5 }),
      pod(`on-${name}`, { nodeName: name, requests: { cpu: `${3700 + index}m` } }),
    ];
  }).flat();
  const subject = pod('web', {
    nodeSelector: { pool: 'batch' },
    tolerations: [taint('pool', 'batch')],
    requests: { cpu: '1' },
  });
  const { codes, summary, evidence, nodeGroups, funnel } = explained(subject, cluster);

  test("do not bury the cause under other pools' taints", () => {
    expect(codes).toEqual(['InsufficientResources']);
    expect(summary).toBe('it requests 1 cpu, and no node meant for it has more than 300m free');
    expect(evidence).toContain('The pod is meant for 40 of 200 nodes: those that meet pool=batch.');
  });

  test('make a row for each way of failing, nearest first, and one for each other pool', () => {
    expect(nodeGroups.map(({ nodes, intended, blockers }) => [nodes.length, intended, blockers.length])).toEqual([
      [39, true, 1],
      [1, true, 2],
      ...Array(4).fill([40, false, 2]),
    ]);
    expect(nodeGroups[0].nodes[0]).toBe('n5');
    expect(nodeGroups[0].blockers[0].message).toBe('has 105m to 295m cpu free; the pod requests 1');
  });

  test('narrow in a funnel', () => {
    expect(funnel).toEqual([
      { rule: 'NodeAffinity', left: 40 },
      { rule: 'NodeUnschedulable', left: 39 },
      { rule: 'NodeResourcesFit', left: 0 },
    ]);
  });
});

test('on any cluster, rows are true of their nodes and a blocked pod has a cause', () => {
  const pool = fc.constantFrom('blue', 'Blue', 'green');
  const taints = fc.subarray([taint('team', 'a'), taint('gpu'), taint('node.kubernetes.io/not-ready')]);
  const cpu = fc.constantFrom('0', '1', '3', '5');
  const machines = fc.array(fc.record({ pool, taints, cpu, unschedulable: fc.boolean() }), {
    minLength: 1,
    maxLength: 14,
  });
  const wishes = fc.record({
    nodeSelector: fc.record({ pool }, { requiredKeys: [] }),
    tolerations: taints,
    requests: fc.record({ cpu }),
  });
  fc.assert(
    fc.property(machines, wishes, (specs, spec) => {
      const cluster = specs.flatMap(({ pool, cpu, ...rest }, index) => [
        node(`n${index}`, { labels: { pool }, ...rest }),
        pod(`p${index}`, { nodeName: `n${index}`, requests: { cpu } }),
      ]);
      const { verdict, findings, nodes, nodeGroups } = explained(pod('web', spec), cluster, { hypothetical: true });
      const isOpen = nodes.some(({ blockers }) => blockers.length === 0);
      expect([verdict, findings.length > 0]).toEqual(isOpen ? ['schedulable', false] : ['blocked', true]);
      expect(nodeGroups.flatMap((group) => group.nodes).sort()).toEqual(nodes.map(({ name }) => name));
      const rulesOf = ({ blockers }) => blockers.map(({ rule }) => rule);
      for (const report of nodes) {
        const row = nodeGroups.find((group) => group.nodes.includes(report.name));
        expect(rulesOf(report)).toEqual(expect.arrayContaining(rulesOf(row)));
        expect(row.blockers.length > 0).toBe(report.blockers.length > 0);
      }
    }),
    { seed: 4, numRuns: 150 },
  );
});
