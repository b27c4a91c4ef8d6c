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
