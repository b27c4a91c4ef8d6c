import { expect, test } from '@jest/globals';
import { pod } from '../../support/builders.js';
import { event } from '../../support/said.js';
import { claim, DRIVER, mounting, storageClass, TENANT, zonalNode } from '../../support/volumes.js';
import { codesFor, only } from '../volume-findings.js';

const app = pod('app', mounting('data'));
const data = claim('data', { selected: 'a', annotations: { 'volume.kubernetes.io/storage-provisioner': DRIVER } });
const cluster = [app, ...zonalNode('a', 'east-1'), storageClass()];
const failed = (message, rest) =>
  event(data, 'ProvisioningFailed', `rpc error: code = Internal desc = ${message}`, rest);
const asked = (first) => event(data, 'ExternalProvisioning', 'Waiting for a volume', { minutes: 0, first });

test.each([
  ['AccessDenied: no', 'ProvisioningDenied', 'role or credentials', undefined],
  ["Quota 'SSD_TOTAL_GB' exceeded", 'ProvisioningQuotaExceeded', 'raise the quota', undefined],
  ['invalid parameter key tpye', 'ProvisioningRequestInvalid', 'class fast', undefined],
  ['not enough free space in pool', 'ProvisioningFailed', 'add capacity', null],
  ['context deadline exceeded', 'ProvisioningFailed', 'slow', null],
  ['the moon is full', 'ProvisioningFailed', 'read the log', null],
])('"%s", under routine events, is %s', (said, code, words, waitHelps) => {
  const finding = only(code, [...cluster, data, failed(said, { minutes: 4, count: 9 }), asked(10)]);
  expect(finding.message).toBe(
    `Claim data (10Gi, class fast) has the event ProvisioningFailed (9 times, last 4m ago): ${said}`,
  );
  expect(finding.text).toContain(words);
  expect([finding.waitHelps, finding.holdsPod]).toEqual([waitHelps, true]);
});

test("a tenant gets the provisioner's words too", () => {
  expect(codesFor([app, data, failed('AccessDenied')], TENANT)).toEqual(['ProvisioningDenied']);
  expect(
    codesFor([app, data, failed('topology map[] from selected node "a" is not in requisite: []')], TENANT),
  ).toEqual(['TopologyKeyNotReported']);
});

test('a claim given back to the scheduler keeps a recent failure, but not an old one', () => {
  expect(codesFor([...cluster, claim(), failed('quota exceeded', { minutes: 2 })])).toEqual([
    'ProvisioningQuotaExceeded',
  ]);
  expect(codesFor([...cluster, claim(), failed('quota exceeded', { minutes: 40 })])).toEqual([]);
});

test('a driver that is registered without topology keys is taken at its word', () => {
  const [node, csiNode] = zonalNode('a', 'east-1');
  const keyless = { ...csiNode, spec: { drivers: [{ name: DRIVER }] } };
  expect(codesFor([app, node, keyless, storageClass(), data, failed('no topology key found on CSINode a')])).toEqual([
    'CSIDriverNotOnNode',
  ]);
});

test.each([
  ['just asked for', [asked(1)], 'ProvisioningInProgress', true],
  ['answered, and within 10 minutes', [asked(8), event(data, 'Provisioning')], 'ProvisioningInProgress', true],
  [
    'made after a failure',
    [failed('AccessDenied', { minutes: 2 }), event(data, 'ProvisioningSucceeded')],
    'ProvisioningInProgress',
    true,
  ],
  ['never answered', [asked(3)], 'ProvisioningStalled', undefined],
  ['answered long ago', [asked(12), event(data, 'Provisioning')], 'ProvisioningStalled', null],
  ['old, with no events left', [], 'ProvisioningStalled', null],
])('a volume that is %s', (_, events, code, waitHelps) => {
  const finding = only(code, [...cluster, data, events]);
  expect([finding.waitHelps, finding.holdsPod]).toEqual([waitHelps, true]);
});

test('a claim that is filled from a snapshot says so', () => {
  const restored = claim('data', { selected: 'a', dataSource: { kind: 'VolumeSnapshot', name: 'monday' } });
  expect(only('ProvisioningStalled', [...cluster, restored]).text).toContain('VolumeSnapshot monday');
});
