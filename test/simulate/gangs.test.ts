import { expect, test } from '@jest/globals';
import { tryOut } from '../../src/diagnose/what-if.js';
import { prove } from '../../src/simulate/prove.js';
import { node, object, pod, snapshotOf } from '../support/builders.js';
import { answerFor, fixesFor } from '../support/fixes.js';
import { deployed, workload } from '../support/workloads.js';

const member = { requests: { cpu: '3' }, schedulingGroup: { podGroupName: 'ring' } };
const group = (minCount, spec = {}) =>
  object('PodGroup', 'ring', { spec: { schedulingPolicy: { gang: { minCount } }, ...spec } });
const nodes = (count, options = {}) => ['a', 'b', 'c'].slice(0, count).map((name) => node(name, options));
const ring = (replicas) => workload('Deployment', 'ring', member, { replicas });
const tried = (manifests, objects, options = {}) =>
  tryOut(manifests, snapshotOf(objects, options), { spelling: { connectionArgs: [] } }).map(({ report }) => report);

test.each([
  ['room for all', [...nodes(3), group(3)], 'schedulable', 3, /fits/],
  ['room for fewer than minCount', [...nodes(2), group(3)], 'blocked', 0, /3 pods at once.*nodes for only 2/],
  ['room for minCount', [...nodes(2), group(2)], 'blocked', 2, /cpu/],
  ['too few replicas', [...nodes(3), group(4)], 'blocked', 0, /would have only 3/],
  ['no PodGroup', nodes(3), 'blocked', 0, /PodGroup ring does not exist/],
  ['a group that is no gang', [...nodes(1), group(3, { schedulingPolicy: {} })], 'blocked', 1, /cpu/],
  [
    'topology constraints',
    [...nodes(3), group(3, { schedulingConstraints: {} })],
    'unknown',
    0,
    /could not be checked/,
  ],
])('three replicas of a gang, with %s', (_, objects, verdict, fit, summary) => {
  expect(tried([ring(3)], objects)).toMatchObject([
    { verdict, placement: { fit }, summary: expect.stringMatching(summary) },
  ]);
});

test('a PodGroup that was not read leaves the answer open', () => {
  expect(tried([ring(1)], nodes(1), { unread: ['PodGroup'] })).toMatchObject([{ verdict: 'unknown' }]);
});

test('members from several manifests, and those that run already, count together', () => {
  const bare = ['one', 'two'].map((name) => pod(name, { ...member, metadata: { uid: undefined } }));
  const objects = [...nodes(3), group(3), pod('running', { ...member, nodeName: 'a' })];
  expect(tried(bare, objects).map(({ verdict }) => verdict)).toEqual(['schedulable', 'schedulable']);
  expect(tried(bare.slice(1), objects)).toMatchObject([{ verdict: 'blocked' }]);
});

test.each([
  [3, true],
  [2, false],
])('with %i tainted nodes for a gang of three, a toleration is proven: %s', (count, proven) => {
  const taints = [{ key: 'batch', effect: 'NoSchedule' }];
  const job = workload('Deployment', 'ring', member, { replicas: 3, strategy: { type: 'Recreate' } });
  const fixes = fixesFor([...nodes(count, { taints }), group(3), ...deployed(job, Array(3).fill(undefined))]);
  expect(fixes.filter((fix) => fix.proven).map(({ title }) => title)).toEqual(
    proven ? ['tolerate batch:NoSchedule'] : [],
  );
});

test('a member that fits alone is blocked by the others', () => {
  const { verdict, summary } = answerFor([...nodes(1), group(2), pod('one', member), pod('two', member)]);
  expect([verdict, summary]).toEqual(['blocked', expect.stringContaining('nodes for only 1')]);
});

test("a gang's members are spread and packed as other pods are", () => {
  const object = workload('Deployment', 'ring', { ...member, requests: { cpu: '1' } }, { replicas: 3 });
  const nodesUsed = (only) => {
    const { worst } = prove(snapshotOf([...nodes(3), group(3)]), [{ type: 'apply', object }], [object], { only });
    return worst.snapshot.nodes.filter(({ pods }) => pods.length > 0).length;
  };
  expect([nodesUsed('spread'), nodesUsed('pack')]).toEqual([3, 1]);
});
