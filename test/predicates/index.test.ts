import { beforeAll, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { KINDS } from '../../src/model/kinds.js';
import { fits } from '../../src/predicates/blockers.js';
import { loadDeviceSelectors } from '../../src/predicates/dynamic-resources/selectors.js';
import { prepareFilters, replay } from '../../src/predicates/index.js';
import { node, pod, REQUIRED, snapshotOf } from '../support/builders.js';
import { clusterScene } from '../support/cluster-arbitraries.js';
import { nominatedTo } from './outcomes.js';

const RUNS = { seed: 1, numRuns: 60, endOnFailure: true, unbiased: true };

const rulesOf = ({ blockers }) => [...new Set(blockers.map(({ rule }) => rule))];
const summaryOf = (verdicts) =>
  verdicts.map(({ node, blockers }) => [node.name, blockers.map(({ reason }) => reason).sort()]);

beforeAll(loadDeviceSelectors);

test("lists every rule that fails, in the scheduler's order", () => {
  const snapshot = snapshotOf([node('a', { unschedulable: true, taints: [{ key: 'spot', effect: 'NoSchedule' }] })]);
  const [verdict] = replay(pod('web', { requests: { cpu: '5' }, nodeSelector: { disk: 'ssd' } }), snapshot);
  expect(rulesOf(verdict)).toEqual(['NodeUnschedulable', 'TaintToleration', 'NodeAffinity', 'NodeResourcesFit']);
});

test.each([
  ['placed', { nodeName: 'a' }],
  ['nominated', nominatedTo('a')],
])('a pod that is %s does not count against itself', (_, standing) => {
  const term = { topologyKey: 'kubernetes.io/hostname', labelSelector: {} };
  const fields = {
    requests: { cpu: '4' },
    ports: [{ hostPort: 80 }],
    affinity: { podAntiAffinity: { [REQUIRED]: [term] } },
  };
  const snapshot = snapshotOf([node('a'), pod('web', { ...fields, ...standing })]);
  expect(replay(pod('web', fields), snapshot)).toEqual([{ node: snapshot.node('a'), blockers: [], unchecked: [] }]);
  expect(rulesOf(replay(pod('twin', fields), snapshot)[0])).toEqual([
    'NodePorts',
    'NodeResourcesFit',
    'InterPodAffinity',
  ]);
});

test('a plain pod needs nothing read but nodes and pods', () => {
  const unread = Object.keys(KINDS).filter((kind) => kind !== 'Node' && kind !== 'Pod');
  expect(replay(pod('web', { requests: { cpu: '1' } }), snapshotOf([node('a')], { unread })).map(fits)).toEqual([true]);
});

test('`accepts` is true exactly where `judge` finds that the pod fits', () => {
  fc.assert(
    fc.property(clusterScene(), fc.subarray(['CSINode', 'Namespace']), ({ objects, pods: [subject] }, unread) => {
      const snapshot = snapshotOf(objects, { unread });
      const { accepts } = prepareFilters(subject, snapshot);
      expect(snapshot.nodes.map(accepts)).toEqual(replay(subject, snapshot).map(fits));
    }),
    RUNS,
  );
});

test('what is cached for one snapshot or pod never shows in another', () => {
  fc.assert(
    fc.property(clusterScene({ pending: 4 }), fc.integer({ min: 0, max: 3 }), ({ objects, pods }, offset) => {
      const remove = objects.filter(({ kind }, index) => (kind !== 'Node' || offset === 0) && index % 4 === offset);
      const before = snapshotOf(objects);
      const atFirst = pods.map((subject) => summaryOf(replay(subject, before)));
      for (const subject of pods) {
        const afresh = snapshotOf(JSON.parse(JSON.stringify(objects.filter((each) => !remove.includes(each)))));
        expect(summaryOf(replay(subject, before.with({ remove })))).toEqual(summaryOf(replay(subject, afresh)));
      }
      expect(pods.map((subject) => summaryOf(replay(subject, before)))).toEqual(atFirst);
    }),
    RUNS,
  );
});
