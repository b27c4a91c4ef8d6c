import { expect, test } from '@jest/globals';
import { findLosses, nameOfLoss, runningWorkloads } from '../../src/audit/losses.js';
import { forecast } from '../../src/drain/forecast.js';
import { ZONE } from '../../src/model/well-known.js';
import { podsToEvict } from '../../src/simulate/drain.js';
import { apart, running } from '../drain/support.js';
import { object, pod, snapshotOf } from '../support/builders.js';
import { auditOf, zoned } from './support.js';

const NAMES = Array.from({ length: 8 }, (_, index) => `${'ab'[index % 2]}${index}`);

test.each(['500m', '1500m', '1900m', '3'])('skipping replays loses no finding, with pods of %s CPU', (cpu) => {
  const snapshot = snapshotOf([
    ...zoned(NAMES),
    ...running('web', cpu, NAMES.slice(0, 7)),
    ...running('big', '2', NAMES.slice(7)),
    ...running('lonely', '100m', NAMES.slice(0, 2), apart('lonely')),
    ...running('pinned', '100m', [NAMES[2]], { nodeSelector: { 'kubernetes.io/hostname': NAMES[2] } }),
  ]);
  const { groups } = findLosses(runningWorkloads(snapshot.list('Pod'), snapshot), snapshot);
  const found = groups.filter(({ report }) => report.kind === 'node').flatMap(({ members }) => members.map(nameOfLoss));
  const replayed = NAMES.filter((node) => {
    const loss = { type: 'lose', node };
    return (
      forecast({ snapshot, nodes: [node], evicted: podsToEvict([node], snapshot), displaced: [], loss }).shortfalls
        .size > 0
    );
  });
  expect(replayed).toContain(NAMES[2]);
  expect(found.sort()).toEqual(replayed.sort());
});

test.each([
  ['a1', 'b1'],
  ['b1', 'a1'],
])('the room that a replica holds is none for its sibling: on %s and %s', async (...on) => {
  const cluster = [zoned(['a1'], { allocatable: { cpu: '1' } }), zoned(['b1']), running('web', '1', on)];
  expect((await auditOf(cluster)).of('node')).toMatchObject([{ names: ['b1'], stuck: ['shop/Deployment/web'] }]);
});

test('a Pending sibling that fits does not hide that replacements are refused', async () => {
  const web = running('web', '1', [NAMES[0], undefined], { serviceAccountName: 'gone' });
  const { of } = await auditOf([zoned(NAMES), web, object('ServiceAccount', 'other')]);
  expect(of('restart')).toMatchObject([{ stuck: ['shop/Deployment/web'] }]);
});

test('a Pending pod that would shut a restarted workload out of the only zone is counted', async () => {
  const oneZone = zoned(NAMES.filter((name) => name.startsWith('a')));
  const { of } = await auditOf([oneZone, running('web', '100m', ['a0']), pod('rival', apart('web', ZONE))]);
  expect(of('restart')).toMatchObject([{ names: ['shop/Deployment/web'] }]);
});

test('a Pending pod that would preempt once a restart frees room is counted', async () => {
  const high = { priorityClassName: 'high', priority: 1000 };
  const { of } = await auditOf([
    zoned(['a0']),
    zoned(NAMES.slice(1), { allocatable: { cpu: '2' } }),
    object('PriorityClass', 'high', { value: 1000 }),
    running('web', '2', ['a0'], high),
    running('low', '2', ['a0'], { nodeSelector: { 'kubernetes.io/hostname': 'a0' } }),
    running('big', '3', [undefined], high),
  ]);
  expect(of('restart').flatMap(({ names }) => names)).toContain('shop/Deployment/web');
});

/** Three replicas of a template that asks for 1 CPU, of which those `at` these places were resized in place. */
function shrunk(...at) {
  const web = JSON.parse(JSON.stringify(running('web', '1', NAMES.slice(0, 3))));
  const pods = web.filter(({ kind }) => kind === 'Pod');
  for (const { metadata, spec } of at.map((place) => pods[place])) {
    metadata.generation = 2;
    spec.containers[0].resources.requests.cpu = '100m';
  }
  const [hard, used] = [{ 'requests.cpu': '2500m' }, { 'requests.cpu': `${3000 - 900 * at.length}m` }];
  return [zoned(NAMES), web, object('ResourceQuota', 'team', { spec: { hard }, status: { hard, used } })];
}

test.each([[[0]], [[1]], [[2]], [[0, 1]], [[1, 2]]])(
  'replicas shrunk in place at %j come back at full size',
  async (at) => {
    expect((await auditOf(shrunk(...at))).of('restart')).toMatchObject([{ stuck: ['shop/Deployment/web'] }]);
  },
);

test('a workload whose pods were all resized in place is unchecked', async () => {
  expect(await auditOf(shrunk(0, 1, 2))).toMatchObject({ code: 3, text: expect.stringMatching(/unchecked/i) });
});
