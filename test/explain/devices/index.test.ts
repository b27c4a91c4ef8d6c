import { beforeAll, expect, test } from '@jest/globals';
import { explain } from '../../../src/explain/index.js';
import { loadDeviceSelectors } from '../../../src/predicates/dynamic-resources/selectors.js';
import { minutesAgo, node, object, pod } from '../../support/builders.js';
import {
  deviceClaim,
  deviceClass,
  DRIVER,
  gpus,
  heldClaim,
  partitions,
  podClaiming,
  resourceSlice,
  shareable,
  taintRule,
} from '../../support/devices.js';
import { said } from '../../support/said.js';
import { situationOf } from '../explained.js';

beforeAll(loadDeviceSelectors);

const where = (test) => ({ where: `device.attributes["${DRIVER}"].${test}` });
const cards = resourceSlice('accel', gpus({ model: 'NVIDIA A100', numa: 0 }, { model: 'Tesla T4', numa: 1 }));
const wanting = (...requests) => deviceClaim('wanted', requests);
const NODES = [node('a'), node('accel'), node('plain')];
const shared = resourceSlice('accel', [shareable('40Gi')]);
const memory = (amount) => ({ capacity: { requests: { memory: amount } } });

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
  ['DevicesTainted', [cards, taintRule({ pool: 'accel' }), wanting({})], 'by DeviceTaintRule recall'],
  [
    'DevicesTaken',
    [...partitions(4, 2), wanting({}), heldClaim('ml/held', 'a', ['gpu-0'])],
    'needs 2, and all 4 is held by ml/holder',
  ],
  [
    'DevicesTaken',
    [shared, wanting(memory('20Gi')), heldClaim('ml/held', 'accel', ['gpu-0'], { share: '30Gi' })],
    'wants 20Gi, and 30Gi of 40Gi is held by ml/holder',
  ],
  ['DevicesTooSmall', [shared, wanting(memory('80Gi'))], 'gpu-0 on accel, has 40Gi of memory'],
  ['DevicesTooSmall', [cards, wanting(memory('1Gi'))], 'No such device has a capacity named memory'],
  ['TooFewDevices', [...partitions(4, 2), wanting({ count: 2 })], 'counters of card'],
  [
    'DevicePoolUnusable',
    [resourceSlice('accel', gpus({}), { slices: 2 }), wanting({ allocationMode: 'All' })],
    'has 1 ResourceSlice where it announces 2',
  ],
  [
    'DeviceConstraintUnmet',
    [cards, resourceSlice('plain', gpus({ numa: 0 })), deviceClaim('wanted', [{ allocationMode: 'All' }], sameNuma)],
    'gpu-1 on accel breaks that',
  ],
  [
    'DeviceSelectorFails',
    [cards, resourceSlice('plain', gpus({})), wanting(where('numa == 0'))],
    'reads numa, which gpu-0 on plain lacks',
  ],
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

test.each([
  ['exceeded quota: gpus, requested: count/claims=1, used: count/claims=2, limited: count/claims=2', 1],
  ['admission webhook "quota-labels.example.com" denied the request: no team label', 0],
])('advice on a quota is given only where a quota refuses the claim: %s', (refusal, expected) => {
  const subject = pod('trainer', { resourceClaims: [{ name: 'gpu', resourceClaimTemplateName: 'card' }] });
  const event = said(subject, 'resource_claim', 'FailedResourceClaimCreation', refusal);
  const [{ advice = [] }] = explained([object('ResourceClaimTemplate', 'card'), event], subject).findings;
  expect(advice.filter(({ title }) => title.includes('quota'))).toHaveLength(expected);
});

// Triage tells pods of one cause and culprit as one, in the words of the first.
test.each([
  ['ResourceClaim/shop/wanted', [cards, wanting(where('model == "A100"'))]],
  ['ResourceClaim/shop/wanted', [cards, wanting({ count: 4 })]],
  ['ResourceClaim/shop/wanted', [shared, wanting(memory('80Gi'))]],
  ['ResourceClaim/shop/wanted', [cards, deviceClaim('wanted', [{ count: 2 }], sameNuma)]],
  ['DeviceClass/gpu', [cards, wanting({}), heldClaim('ml/held', 'accel', ['gpu-0', 'gpu-1'])]],
])(
  'a fault of the request lies with its claim, and one of the devices with their class: %s, %#',
  (culprit, objects) => {
    expect(explained(objects).findings.map((finding) => finding.culprit)).toEqual([culprit]);
  },
);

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
    'running "DynamicResources" filter plugin: claim shop/wanted: selector #0 on device gpu.example.com/accel/gpu-0: CEL runtime error: no such key: model';
  const status = { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'SchedulerError', message }] };
  const objects = [cards, wanting(where('model.find("T4") != ""'))];
  const { verdict, findings } = explained(objects, podClaiming(['wanted'], { status }));
  expect([verdict, findings[0].code]).toEqual(['blocked', 'DeviceSelectorFails']);
});

test.each([
  ['trainer', 'DeviceBindingPending', /may be waiting .* attached for device gpu-0 .*does not say/],
  ['holder', 'SchedulerAbsent', /has said nothing/],
])('binding conditions that were saved only on the device, which is reserved for %s', (user, code, words) => {
  const slice = resourceSlice('accel', [{ name: 'gpu-0', bindingConditions: ['attached'] }]);
  const subject = podClaiming(['wanted'], { metadata: { creationTimestamp: minutesAgo(4) } });
  const { findings } = explained([slice, heldClaim('wanted', 'accel', ['gpu-0'], { user })], subject);
  expect(findings.map((finding) => finding.code)).toEqual([code]);
  expect(wordsOf(findings[0])).toMatch(words);
});

test.each([
  [4, [], 'DeviceBindingPending', /report attached for device gpu-0 on node accel.* 10m; 4m have passed/],
  [11, [], 'DeviceBindingPending', /gives a device up/],
  [1, [{ type: 'failed', status: 'True', message: 'no slot' }], 'DeviceBindingPending', /could not prepare.*no slot/],
  [0, [{ type: 'attached', status: 'True' }], undefined, /^$/],
])('a device allocated %i minutes ago, with the conditions %j', (minutes, conditions, code, words) => {
  const claim = heldClaim('wanted', 'accel', ['gpu-0'], {
    user: 'trainer',
    bindingConditions: ['attached'],
    bindingFailureConditions: ['failed'],
  });
  claim.status.allocation.allocationTimestamp = minutesAgo(minutes);
  claim.status.devices = [{ driver: DRIVER, pool: 'accel', device: 'gpu-0', conditions }];
  const subject = podClaiming(['wanted'], { metadata: { creationTimestamp: minutesAgo(minutes) } });
  const { findings } = explained([cards, claim], subject);
  expect(findings.map((finding) => finding.code)).toEqual(code ? [code] : []);
  expect(findings.map(wordsOf).join()).toMatch(words);
});

test('the table names each claim that is missing', () => {
  const [{ blockers }] = explained([], podClaiming(['one', 'two'])).nodeTable().nodeGroups;
  expect(blockers.map(({ message }) => message)).toEqual(
    ['one', 'two'].map((name) => `ResourceClaim ${name} does not exist`),
  );
});
