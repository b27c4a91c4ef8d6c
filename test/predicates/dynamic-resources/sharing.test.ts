// What 1.35 and later added: counters, shared capacity, taint rules, and the faults that they mended.
import { beforeAll, expect, test } from '@jest/globals';
import { reserveDevices } from '../../../src/predicates/dynamic-resources/index.js';
import { loadDeviceSelectors } from '../../../src/predicates/dynamic-resources/selectors.js';
import { replay } from '../../../src/predicates/index.js';
import { node, snapshotOf } from '../../support/builders.js';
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

beforeAll(loadDeviceSelectors);

const cluster = (objects, options = {}) =>
  snapshotOf([node('a'), deviceClass('gpu'), ...objects.flat()], { version: 'v1.37.2', ...options });

function outcomeIn(snapshot, claim = 'wanted') {
  const [{ blockers, unchecked }] = replay(podClaiming([claim]), snapshot);
  return blockers[0]?.reason ?? (unchecked.length ? 'unchecked' : 'fits');
}

const outcome = (objects, requests, options = {}) =>
  outcomeIn(cluster([...objects, deviceClaim('wanted', requests, { constraints: options.constraints })], options));

const memory = (amount, rest = {}) => ({ capacity: { requests: { memory: amount } }, ...rest });
const held = (device, options) => heldClaim('held', 'a', [device], options);
const card = (policy) => resourceSlice('a', [shareable('40Gi', policy)]);
const one = resourceSlice('a', gpus({}));
const ALL = { allocationMode: 'All' };

test.each([
  ['two halves', [partitions(4, 2, 2)], [{ count: 2 }], 'fits'],
  ['a whole and two halves', [partitions(4, 2, 2)], [{ count: 3 }], 'devicesConflict'],
  ['a half, when the whole is held', [partitions(4, 2, 2), held('gpu-0')], [{}], 'devicesLacking'],
  ['a half, when the other is held', [partitions(4, 2, 2), held('gpu-1')], [{}], 'fits'],
  ['the rest of a shared device', [card(), held('gpu-0', { share: '30Gi' })], [memory('10Gi')], 'fits'],
  ['more than the rest', [card(), held('gpu-0', { share: '30Gi' })], [memory('11Gi')], 'devicesLacking'],
  ['no amount, which means all of it', [card(), held('gpu-0', { share: '1Gi' })], [{}], 'devicesLacking'],
  ["no amount, which means the policy's", [card({ default: '1Gi' }), held('gpu-0', { share: '1Gi' })], [{}], 'fits'],
  ['two requests on one device', [card()], [memory('20Gi'), memory('20Gi')], 'fits'],
  ['one request twice on one device', [card()], [memory('1Gi', { count: 2 })], 'devicesLacking'],
  [
    'amounts that are rounded up to a step',
    [card({ validRange: { min: '8Gi', step: '8Gi' } })],
    [memory('17Gi'), memory('17Gi')],
    'devicesConflict',
  ],
  ['an amount above every valid one', [card({ validValues: ['4Gi', '8Gi'] })], [memory('9Gi')], 'devicesLacking'],
  ['a capacity that the device lacks', [one], [memory('1')], 'devicesLacking'],
  ['a rule for the pool', [one, taintRule({ pool: 'a' })], [{}], 'devicesLacking'],
  ['a rule for every device', [one, taintRule({})], [{}], 'devicesLacking'],
  ['a rule for another device', [one, taintRule({ pool: 'a', device: 'gpu-1' })], [{}], 'fits'],
  ['a rule without a selector', [one, taintRule(undefined)], [{}], 'fits'],
  ['a rule that is tolerated', [one, taintRule({})], [{ tolerations: [{ operator: 'Exists' }] }], 'fits'],
  ['a share whose size an old file lacks', [card(), held('gpu-0')], [memory('1Gi')], 'unchecked'],
])('%s', (_, objects, requests, expected) => {
  expect(outcome(objects, requests)).toBe(expected);
});

test('taint rules that were not read leave a free device unchecked, from 1.37', () => {
  const unread = ['DeviceTaintRule'];
  expect(outcome([one], [{}], { unread })).toBe('unchecked');
  expect(outcome([one], [{ count: 2 }], { unread })).toBe('devicesLacking');
  expect(outcome([one], [{}], { unread, version: 'v1.36.3' })).toBe('fits');
});

const twoCards = resourceSlice('a', [shareable('40Gi'), { ...shareable('40Gi'), name: 'gpu-1' }]);
const numa = resourceSlice('a', gpus({ numa: 0 }, { numa: 1 }, { numa: 0 }));

test.each([
  ['a pool that lacks a slice', 35, [resourceSlice('a', gpus({}), { slices: 2 })], [{}]],
  ['all as a fallback, of which one is taken', 36, [numa, held('gpu-1')], [[{ where: 'false' }, ALL]]],
  ['all, of which one is full', 37, [twoCards, held('gpu-0', { share: '40Gi' })], [memory('1Gi', ALL)]],
  ['three that differ, of which two do not', 37, [numa], [{ count: 3 }], [{ distinctAttribute: `${DRIVER}/numa` }]],
])('%s fits only before 1.%i', (_, minor, objects, requests, constraints = undefined) => {
  expect(outcome(objects, requests, { constraints, version: `v1.${minor - 1}.3` })).toBe('fits');
  expect(outcome(objects, requests, { constraints, version: `v1.${minor}.3` })).toMatch(/^devices/);
});

test('a share that a replay reserves counts against the next pod', () => {
  const claims = [
    ['first', '25Gi'],
    ['large', '16Gi'],
    ['small', '15Gi'],
  ].map(([name, size]) => deviceClaim(name, [memory(size)]));
  const before = cluster([card(), claims]);
  const after = reserveDevices(podClaiming(['first'], {}, 'first'), before.node('a'), before);
  expect([outcomeIn(after, 'large'), outcomeIn(after, 'small')]).toEqual(['devicesLacking', 'fits']);
});
