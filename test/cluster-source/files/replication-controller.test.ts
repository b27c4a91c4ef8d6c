import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { project } from '../../../src/cluster/objects/project.js';
import { diagnose, exitCodeOf } from '../../../src/library/index.js';
import { node, pod } from '../../support/builders.js';
import { deployed, refusedBy, workload } from '../../support/workloads.js';

const folder = mkdtempSync(join(tmpdir(), 'controller-'));
afterAll(() => rmSync(folder, { recursive: true }));

function reportOn(items, options = {}) {
  const from = join(folder, 'dump.json');
  writeFileSync(from, JSON.stringify({ apiVersion: 'v1', items, kind: 'List' }));
  return diagnose({ from: [from], ...options });
}

const legacy = (spec = {}, fields = {}) => workload('ReplicationController', 'legacy', spec, fields);

test.each([{ app: 'legacy' }, {}, undefined, { matchLabels: { app: 'legacy' } }])(
  'the selector %j is read',
  (selector) => {
    expect(project(legacy({}, { selector }), 'whole').spec.selector).toEqual({ matchLabels: { app: 'legacy' } });
  },
);

test.each([[[]], [['rc/legacy']]])('one whose pods are refused is reported for %j, and is saved', async (targets) => {
  const [{ status }] = refusedBy('serviceaccount "app" not found', [workload('ReplicaSet', 'any')]);
  const save = join(folder, 'saved.json');
  const report = await reportOn([node('a'), pod('other', { nodeName: 'a' }), legacy({}, { status })], {
    targets,
    save,
  });
  expect(report.pods).toMatchObject([{ kind: 'ReplicationController', causes: [{ code: 'ServiceAccountMissing' }] }]);
  expect(exitCodeOf(report)).toBe(1);
  expect((await diagnose({ from: [save], targets })).pods).toEqual(report.pods);
});

test('its template is fixed, and its Pending pod deleted', async () => {
  const { pods } = await reportOn([node('a'), ...deployed(legacy({ requests: { cpu: '400' } }))]);
  expect(pods[0].fixes.find(({ proven }) => proven).commands).toEqual([
    expect.stringContaining('set resources replicationcontroller legacy'),
    expect.stringContaining('delete pod'),
  ]);
});

test('a dump that lists none is not said to lack them', async () => {
  const report = await reportOn([node('a'), pod('other', { nodeName: 'a' })]);
  expect(exitCodeOf(report)).toBe(0);
  expect(JSON.stringify(report)).not.toMatch(/replicationcontroller/i);
});
