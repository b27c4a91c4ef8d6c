import { beforeAll, expect, test } from '@jest/globals';
import { explain } from '../../../src/explain/index.js';
import { loadDeviceSelectors } from '../../../src/predicates/dynamic-resources/index.js';
import { minutesAgo, node, object, pod } from '../../support/builders.js';
import {
  deviceClaim,
  deviceClass,
  DRIVER,
  gpus,
  heldClaim,
  podClaiming,
  resourceSlice,
} from '../../support/devices.js';
import { said } from '../../support/said.js';
import { situationOf } from '../explained.js';

beforeAll(loadDeviceSelectors);

const where = (test) => ({ where: `device.attributes["${DRIVER}"].${test}` });
const cards = resourceSlice('accel', gpus({ model: 'NVIDIA A100', numa: 0 }, { model: 'Tesla T4', numa: 1 }));
const wanting = (...requests) => deviceClaim('wanted', requests);
const NODES = [node('accel'), node('plain')];

const explained = (objects, subject = podClaiming(['wanted']), nodes = NODES, options = {}) =>
  explain(situationOf(subject, [...nodes, deviceClass('gpu'), ...objects], options));

const wordsOf = ({ headline, evidence = [] }) => [headline, ...evidence].join(' ');

const taints = [{ key: 'ecc-errors', effect: 'NoSchedule' }];
const sameNuma = { constraints: [{ matchAttribute: `${DRIVER}/numa` }] };

test.each([
  ['DeviceClaimMissing', [deviceClaim('wantde')], 'The namespace has wantde'],
  ['DeviceClaimMissing', [object('ResourceClaimTemplate', 'wanted')], 'resourceClaimTemplateName'],
  ['DeviceClaimMissing', [deviceClaim('other/wanted')], 'in namespace other'],
  [
    'DeviceClaimUnusable',
    [deviceClaim('wanted', [{}], { metadata: { deletionTimestamp: minutesAgo(1) } })],
    'being deleted',
  ],
  ['DeviceClassMissing', [wanting({ deviceClassName: 'tpu' })], 'DeviceClass tpu, which does not exist'],
  ['NoDevicesPublished', [wanting({})], 'no DRA driver is publishing'],
  [
    'NoDevicesPublished',
    [wanting({}), resourceSlice('accel', gpus({}), { driver: 'net.example.com' })],
    'come from net.example.com',
  ],
  ['DeviceSelectorUnmatched', [cards, wanting(where('model == "A100"'))], 'model "NVIDIA A100" or "Tesla T4"'],
  ['DeviceSelectorUnmatched', [cards, wanting([where('numa == 7'), where('numa == 8')])], 'None of the 2 alternatives'],
  ['DeviceSelectorFails', [cards, wanting(where('modle == "A100"'))], 'have model "NVIDIA A100"'],
  [
    'DeviceSelectorFails',
    [cards, wanting({ where: 'device.attributes["gpu"].model == "x"' })],
    `under the domain ${DRIVER}`,
  ],
  ['TooFewDevices', [cards, wanting({ count: 4 })], 'the most is 2, on accel'],
  ['TooFewDevices', [cards, wanting({ count: 2 }, {})], 'want 3 or more in all'],
  ['DevicesTainted', [resourceSlice('accel', [{ name: 'gpu-0', taints }]), wanting({})], 'ecc-errors:NoSchedule'],
  ['DevicesTaken', [cards, wanting({}), heldClaim('ml/held', 'accel', ['gpu-0', 'gpu-1'])], 'held by ml/holder'],
  [
    'DevicesTaken',
    [cards, wanting({ count: 2 }), heldClaim('ml/held', 'accel', ['gpu-0'])],
    'most free on one node is 1',
  ],
  ['DeviceConstraintUnmet', [cards, deviceClaim('wanted', [{ count: 2 }], sameNuma)], 'numa 0 or 1'],
])('%s: %#', (code, objects, words) => {
  const { verdict, findings } = explained(objects);
  expect([verdict, ...findings.map((finding) => finding.code)]).toEqual(['blocked', code]);
  expect(wordsOf(findings[0])).toContain(words);
});

test("a claim that a quota keeps from being made is told in the controller's words", () => {
  const subject = pod('trainer', { resourceClaims: [{ name: 'gpu', resourceClaimTemplateName: 'card' }] });
  const event = said(subject, 'resource_claim', 'FailedResourceClaimCreation', 'exceeded quota: gpus');
  const { findings, waitHelps } = explained([object('ResourceClaimTemplate', 'card'), event], subject);
  expect([wordsOf(findings[0]), waitHelps]).toEqual([expect.stringContaining('exceeded quota: gpus'), false]);
});

test('a missing claim is found without any right to see nodes', () => {
  const { verdict, findings } = explained([], undefined, [], { unread: ['Node'] });
  expect([verdict, findings[0].code]).toEqual(['blocked', 'DeviceClaimMissing']);
});

test('a shared claim that pins a full node names the node and the other user', () => {
  const { findings } = explained(
    [heldClaim('wanted', 'accel', ['gpu-0'])],
    podClaiming(['wanted'], { requests: { cpu: '6' } }),
    [node('accel'), node('plain', { allocatable: { cpu: '8' } })],
  );
  const pinned = findings.find(({ code }) => code === 'DeviceClaimAllocatedElsewhere');
  expect(wordsOf(pinned)).toMatch(/ties the pod to node accel.*shop\/holder/);
});

test('nodes without devices are not the cause when the node that has them is tainted', () => {
  const { findings } = explained([cards, wanting({})], undefined, [node('accel', { taints }), node('plain')]);
  expect(findings.flatMap(({ rules }) => rules)).toEqual(['TaintToleration']);
});

test('a selector that rules out the nodes with devices is told as that', () => {
  const subject = podClaiming(['wanted'], { nodeSelector: { 'kubernetes.io/hostname': 'plain' } });
  const { findings } = explained([cards, wanting({})], subject);
  expect(findings.map(wordsOf).join()).toContain('Other rules keep it off accel');
});

test('what cannot be evaluated is unknown, with the reason', () => {
  const fresh = podClaiming(['wanted'], { metadata: { creationTimestamp: minutesAgo(0) } });
  const { verdict, findings } = explained([cards, wanting({ where: 'isURL("a")' })], fresh);
  expect([verdict, findings[0].code]).toEqual(['unknown', 'DevicesUnchecked']);
  expect(findings[0].evidence).toEqual(['On accel, a selector uses CEL that this plugin cannot evaluate.']);
});

test("the scheduler's own CEL error settles it", () => {
  const message =
    'running "DynamicResources" filter plugin: claim shop/wanted: selector #0: CEL runtime error: no such key: model';
  const status = { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'SchedulerError', message }] };
  const objects = [cards, resourceSlice('plain', gpus({})), wanting(where('model == "Tesla T4"'))];
  const { verdict, findings } = explained(objects, podClaiming(['wanted'], { status }));
  expect([verdict, findings[0].code]).toEqual(['blocked', 'DeviceSelectorFails']);
});
