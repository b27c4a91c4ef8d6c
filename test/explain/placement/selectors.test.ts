import { expect, test } from '@jest/globals';
import { node, object, pod } from '../../support/builders.js';
import { workload } from '../../support/workloads.js';
import { explained, nodeAffinity, oneOf } from '../explained.js';

const labelled = (name, labels) => node(name, { labels });
const pinnedTo = (name) => ({ matchFields: [oneOf('metadata.name', name)] });

test('a value that no node has is shown beside those that nodes do have', () => {
  const { codes, summary, evidence } = explained(pod('web', { nodeSelector: { disk: 'nvme', os: 'linux' } }), [
    labelled('a', { os: 'linux', disk: 'hdd' }),
    labelled('b', { os: 'linux', disk: 'ssd' }),
    labelled('c', { os: 'linux', disk: 'ssd' }),
  ]);
  expect(codes).toEqual(['NodeSelectorUnmatched']);
  expect(summary).toBe('its nodeSelector wants disk=nvme, which no node has');
  expect(evidence).toBe('That label is ssd on 2 nodes and hdd on a.');
});

test('labels that exist only on different nodes are not called absent', () => {
  const { summary, evidence } = explained(pod('web', { nodeSelector: { disk: 'ssd', team: 'ml' } }), [
    labelled('a', { disk: 'ssd' }),
    labelled('b', { team: 'ml' }),
  ]);
  expect(summary).toBe('no one node meets all that it selects: disk=ssd, team=ml');
  expect(evidence).toBe('team=ml is met only by b.\ndisk=ssd is met only by a.');
});

test.each([
  [{ fast: 'True' }, { fast: 'true' }, 'NodeSelectorMistyped', /case-sensitive/],
  [{ pool: 'btach' }, { pool: 'batch' }, 'NodeSelectorMistyped', /"btach" looks like a mistyping of "batch"/],
  [{ disktpye: 'ssd' }, { disktype: 'ssd' }, 'NodeSelectorMistyped', /"disktpye" looks like/],
  [{ edge: 'true' }, { edge: '' }, 'NodeSelectorMistyped', /"true" is not ""/],
  [{ 'kubernetes.io/os': 'linux' }, { 'beta.kubernetes.io/os': 'linux' }, 'NodeLabelRenamed', /^beta.* is the retired/],
  [{ 'beta.kubernetes.io/os': 'linux' }, { 'kubernetes.io/os': 'linux' }, 'NodeLabelRenamed', /^beta.* is the retired/],
])('%j against %j is a typo', (nodeSelector, labels, code, why) => {
  const { codes, evidence, intended } = explained(pod('web', { nodeSelector }), [
    labelled('meant', labels),
    node('other'),
  ]);
  expect(codes).toEqual([code]);
  expect(evidence).toMatch(why);
  expect([...intended]).toEqual(['meant']);
});

test('what else would block the node behind a typo is told too', () => {
  const subject = pod('web', { nodeSelector: { pool: 'Batch' }, requests: { cpu: '6' } });
  expect(explained(subject, [labelled('a', { pool: 'batch' })]).codes).toEqual([
    'NodeSelectorMistyped',
    'RequestExceedsNodeSize',
  ]);
});

test('ANDed expressions that exclude each other are meant for the nodes of either', () => {
  const affinity = nodeAffinity({ matchExpressions: [oneOf('pool', 'blue'), oneOf('pool', 'green')] });
  const nodes = ['blue', 'green', 'red'].map((pool) => labelled(pool, { pool }));
  const { codes, summary, intended } = explained(pod('web', { affinity }), nodes);
  expect(codes).toEqual(['NodeSelectorContradictory']);
  expect(summary).toBe('its node affinity wants pool to be blue and green at once');
  expect([...intended]).toEqual(['blue', 'green']);
});

test('an empty term matches no node', () => {
  expect(explained(pod('web', { affinity: nodeAffinity({}) }), [node('a')]).summary).toMatch(/only empty terms/);
});

test('a row gives every ORed term', () => {
  const affinity = nodeAffinity(
    { matchExpressions: [{ key: 'gen', operator: 'Gt', values: ['4'] }] },
    { matchExpressions: [{ key: 'spot', operator: 'Exists' }] },
  );
  const { nodeGroups } = explained(pod('web', { affinity }), [
    labelled('a', { gen: '2' }),
    labelled('b', { gen: '3' }),
  ]);
  expect(nodeGroups.map(({ blockers }) => blockers[0].message)).toEqual([
    'has gen=2 or 3 and no label spot; the pod wants gen>4, or spot',
  ]);
});

test('a selector is traced to the RuntimeClass that added it', () => {
  const nodeSelector = { sandbox: 'true' };
  const { evidence } = explained(pod('web', { nodeSelector, runtimeClassName: 'vm' }), [
    node('a'),
    object('RuntimeClass', 'vm', { scheduling: { nodeSelector } }),
  ]);
  expect(evidence).toContain('RuntimeClass vm adds sandbox');
});

test("a DaemonSet's pod is about its own node alone, and needs no new one", () => {
  const owner = workload('DaemonSet', 'agent');
  const subject = pod('agent-1', { owner, affinity: nodeAffinity(pinnedTo('b')), requests: { cpu: '8' } });
  const { codes, nodeGroups, advice } = explained(subject, [owner, node('a'), node('b'), node('c')]);
  expect(codes).toEqual(['RequestExceedsNodeSize']);
  expect(nodeGroups[1]).toMatchObject({
    nodes: ['a', 'c'],
    intended: false,
    blockers: [{ message: 'is not b, to which the pod is pinned' }],
  });
  expect(advice).toBe('');
});

test('a pin to a node that is gone', () => {
  expect(explained(pod('web', { affinity: nodeAffinity(pinnedTo('gone')) }), [node('a')])).toMatchObject({
    codes: ['PinnedNodeMissing'],
    summary: 'it is pinned to gone, which is not in the cluster',
  });
});

test('an old release fails the attempt over any term that names a missing node', () => {
  const subject = pod('web', { affinity: nodeAffinity(pinnedTo('gone'), pinnedTo('a')) });
  expect(explained(subject, [node('a')], { version: 'v1.29.4' }).summary).toBe(
    'its node affinity names gone, which is not in the cluster',
  );
});
