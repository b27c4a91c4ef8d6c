import { beforeAll, expect, test } from '@jest/globals';
import { MOST_GROUPS_WITH_FIXES } from '../../src/model/report.js';
import { node, pod } from '../support/builders.js';
import { ask } from './ask.js';
import { stuckDeployment, workload } from './fixtures.js';

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const GPU = { labels: { pool: 'gpu' }, taints: [{ key: 'gpu', effect: 'NoSchedule' }] };

const SPECS = [
  (n) => ({ requests: { cpu: `${2000 + 10 * n}m` } }),
  (n) => ({ requests: { cpu: `${10 + n}m` }, nodeSelector: { pool: 'gpu' } }),
  (n) => ({ requests: { cpu: `${9000 + n}m` } }),
  (n) => ({ requests: { cpu: `${3000 + 40 * n}m`, memory: '1Gi' } }),
];

const objects = [
  ...times(12, (n) => node(`n${n}`, { allocatable: { cpu: '4', memory: '8Gi', pods: '110' }, ...(n < 2 && GPU) })),
  ...times(10, (n) => pod(`holder-${n}`, { nodeName: `n${n + 2}`, requests: { cpu: `${2500 + 10 * n}m` } })),
  pod('batch', { nodeName: 'n2', requests: { cpu: '300m' }, owner: workload('Job', 'batch') }),
  // These range from pods that are just too large for the room, to pods that are larger than any node.
  ...times(24, (n) => stuckDeployment(`x${n}`, 1, { requests: { cpu: `${1510 + 120 * n}m`, memory: '2Gi' } })).flat(),
  ...times(32, (n) => stuckDeployment(`w${n}`, 1 + (n % 3), SPECS[n % SPECS.length](n))).flat(),
];

let summary, full, withoutNodes;
beforeAll(async () => {
  summary = await ask(objects, [], { shown: 'summary' });
  full = await ask(objects, []);
  withoutNodes = await ask(objects, [], { shown: 'allButNodes' });
});

test('a summary has the groups and the plan of the full report', () => {
  expect(summary.pods.filter(({ unsearched }) => unsearched).length).toBeGreaterThan(20);
  expect(summary.groups).toEqual(full.groups);
  expect(summary.plan).toEqual(full.plan);
  expect(summary.plan.steps.length).toBeGreaterThan(0);
});

test('a pod that shares the replay of a larger one gets its own cause', () => {
  const essence = ({ name, verdict, waitHelps, causes, impact }) => [name, verdict, waitHelps, causes[0]?.code, impact];
  expect(summary.pods.map(essence)).toEqual(full.pods.map(essence));
  expect(summary.pods.filter((entry, index) => entry.summary !== full.pods[index].summary).length).toBeGreaterThan(5);
});

test('each entry of the full report is what the pod gets when it is asked for by name', async () => {
  const essence = ({ verdict, summary, waitHelps, causes, changes, nodes, fixes }) => ({
    ...{ verdict, summary, waitHelps, causes, changes, nodes },
    proven: fixes.filter(({ proven }) => proven).slice(0, 1),
  });
  for (const entry of full.pods.filter(({ sameAs }) => !sameAs)) {
    const [alone] = (await ask(objects, [entry.name])).pods;
    expect(essence(entry)).toEqual(essence(alone));
  }
});

test('what a summary shows of a group is what the full report has', () => {
  const shownOf = ({ groups, pods }) =>
    groups
      .slice(0, MOST_GROUPS_WITH_FIXES)
      .map((group) => pods.find(({ namespace, name }) => `${namespace}/${name}` === group.pods[0]));
  expect(shownOf(summary)).toEqual(shownOf(full));
});

test('leaving out the lists of nodes changes nothing else', () => {
  const pods = full.pods.map((entry) => ({ ...entry, nodes: undefined, nodeGroups: undefined }));
  expect(withoutNodes).toEqual({ ...full, pods });
});
