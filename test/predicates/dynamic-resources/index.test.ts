import { beforeAll, describe, expect, test } from '@jest/globals';
import { deviceNeeds } from '../../../src/predicates/dynamic-resources/index.js';
import { loadDeviceSelectors } from '../../../src/predicates/dynamic-resources/selectors.js';
import { replay } from '../../../src/predicates/index.js';
import { minutesAgo, node, object, ownedBy, pod, snapshotOf } from '../../support/builders.js';
import {
  claimSpec,
  deviceClaim,
  deviceClass,
  DRIVER,
  gpus,
  heldClaim,
  podClaiming,
  resourceSlice,
} from '../../support/devices.js';

beforeAll(loadDeviceSelectors);

const A100 = `device.attributes["${DRIVER}"].model == "a100"`;
const [a100, t4] = [{ model: 'a100' }, { model: 't4' }];
const sameNuma = (requests) => [{ matchAttribute: `${DRIVER}/numa`, requests }];
const changed = (devices, change) => devices.map((device) => ({ ...device, ...change }));

/** What nodes a and b come to: `fits`, `unchecked`, or the reasons. */
function outcomes(objects, subject = podClaiming(['wanted']), options) {
  const snapshot = snapshotOf(
    [node('a', { labels: { zone: 'east' } }), node('b'), deviceClass('gpu'), ...objects],
    options,
  );
  return replay(subject, snapshot).map(
    ({ blockers, unchecked }) =>
      blockers.map(({ reason }) => reason).join() || (unchecked.length ? 'unchecked' : 'fits'),
  );
}

const onA = (devices, requests, { constraints, others = [] } = {}) =>
  outcomes([resourceSlice('a', devices), deviceClaim('wanted', requests, { constraints }), ...others])[0];

describe('allocation on one node', () => {
  const taken = { others: [heldClaim('held', 'a', ['gpu-0'])] };
  const numa = gpus({ numa: 0 }, { numa: 1 }, { numa: 1 });
  const taints = [{ key: 'broken', effect: 'NoSchedule' }];

  test.each([
    ['one of one', gpus(a100), [{}], {}, 'fits'],
    ['two of one', gpus(a100), [{ count: 2 }], {}, 'devicesLacking'],
    ['a selector that none meets', gpus(t4), [{ where: A100 }], {}, 'devicesLacking'],
    ['the only device is taken', gpus(a100), [{}], taken, 'devicesLacking'],
    ['admin access to a taken device', gpus(a100), [{ adminAccess: true }], taken, 'fits'],
    [
      'a device under admin access',
      gpus(a100),
      [{}],
      { others: [heldClaim('held', 'a', ['gpu-0'], { adminAccess: true })] },
      'fits',
    ],
    ['all of two', gpus(a100, t4), [{ allocationMode: 'All' }], {}, 'fits'],
    ['all of none', [], [{ allocationMode: 'All' }], {}, 'devicesLacking'],
    ['all, of which one is taken', gpus(a100, t4), [{ allocationMode: 'All' }], taken, 'devicesLacking'],
    ['all, and one more', gpus(a100, t4), [{ allocationMode: 'All' }, {}], {}, 'devicesConflict'],
    ['a first choice that must be taken back', gpus(a100, t4), [{}, { where: A100 }], {}, 'fits'],
    ['two requests for the one a100', gpus(a100, t4), [{ where: A100 }, { where: A100 }], {}, 'devicesConflict'],
    ['a later alternative', gpus(t4), [[{ where: A100 }, {}]], {}, 'fits'],
    ['no alternative', gpus(t4), [[{ where: A100 }, { count: 2 }]], {}, 'devicesLacking'],
    ['a pair on one NUMA node', numa, [{ count: 2 }], { constraints: sameNuma() }, 'fits'],
    ['three on one NUMA node', numa, [{ count: 3 }], { constraints: sameNuma() }, 'devicesConflict'],
    ['a constraint on one request only', numa, [{ count: 2 }, {}], { constraints: sameNuma(['request-0']) }, 'fits'],
    ['a constraint on an attribute that is absent', gpus(a100), [{}], { constraints: sameNuma() }, 'devicesConflict'],
    [
      'three on different NUMA nodes',
      numa,
      [{ count: 3 }],
      { constraints: [{ distinctAttribute: `${DRIVER}/numa` }] },
      'devicesConflict',
    ],
    ['more than a claim holds', gpus(...Array(40).fill(t4)), [{ count: 33 }], {}, 'deviceError'],
    ['a tainted device', changed(gpus(t4), { taints }), [{}], {}, 'devicesLacking'],
    ['a tolerated taint', changed(gpus(t4), { taints }), [{ tolerations: [{ operator: 'Exists' }] }], {}, 'fits'],
    ['a device named twice', [...gpus(t4), ...gpus(t4)], [{}], {}, 'devicesLacking'],
    ['an error before a device that would do', gpus({}, a100), [{ where: A100 }], {}, 'deviceError'],
    ['an error after a device that will do', gpus(a100, {}), [{ where: A100 }], {}, 'fits'],
    [
      'many devices that are alike',
      gpus(...Array(30).fill(t4), a100),
      [{ count: 15 }, { where: A100 }, { where: A100 }],
      {},
      'devicesConflict',
    ],
    ['an attribute that no device has', gpus({}), [{ where: A100 }], {}, 'devicesLacking'],
  ])('%s', (_, devices, requests, options, expected) => {
    expect(onA(devices, requests, options)).toBe(expected);
  });

  test.each([
    ['CEL that cannot be evaluated', gpus(t4), [{ where: 'isURL("a")' }]],
    ['counters without amounts', changed(gpus(t4), { consumesCounters: [{ counterSet: 'card' }] }), [{}]],
    ['an attribute that is a list', changed(gpus(t4), { attributes: { lanes: {} } }), [{}]],
  ])('%s is unchecked', (_, devices, requests) => {
    expect(onA(devices, requests)).toBe('unchecked');
  });

  test('two claims do not share a device', () => {
    const objects = [
      resourceSlice('a', gpus(t4)),
      resourceSlice('b', gpus(t4, t4)),
      deviceClaim('one'),
      deviceClaim('two'),
    ];
    expect(outcomes(objects, podClaiming(['one', 'two']))).toEqual(['devicesConflict', 'fits']);
  });
});

describe('which devices a node has', () => {
  const east = { nodeSelectorTerms: [{ matchExpressions: [{ key: 'zone', operator: 'In', values: ['east'] }] }] };

  test.each([
    ['all nodes', [resourceSlice('net', gpus(t4), { allNodes: true })], ['fits', 'fits']],
    ['a node selector', [resourceSlice('net', gpus(t4), { nodeSelector: east })], ['fits', 'devicesLacking']],
    [
      'a node for each device',
      [resourceSlice('net', changed(gpus(t4), { nodeName: 'b' }), { perDeviceNodeSelection: true })],
      ['devicesLacking', 'fits'],
    ],
    [
      'an outgrown generation',
      [resourceSlice('a', gpus(t4)), resourceSlice('new', [], { pool: 'a', nodeName: 'a', generation: 2 })],
      ['devicesLacking', 'devicesLacking'],
    ],
  ])('%s', (_, slices, expected) => {
    expect(outcomes([...slices, deviceClaim('wanted')])).toEqual(expected);
  });

  test('an error on one node holds the pod off all, unless an earlier rule rejects that node', () => {
    const objects = [
      resourceSlice('a', gpus({})),
      resourceSlice('b', gpus(a100)),
      deviceClaim('wanted', [{ where: A100 }]),
    ];
    expect(outcomes(objects)).toEqual(['devicesLacking', 'deviceError']);
    const onB = podClaiming(['wanted'], { nodeSelector: { 'kubernetes.io/hostname': 'b' } });
    expect(outcomes(objects, onB)[1]).toBe('fits');
  });
});

describe("the pod's claims", () => {
  const slice = resourceSlice('a', gpus(t4));
  const template = object('ResourceClaimTemplate', 'one-card', { spec: { spec: claimSpec([{}]) } });
  const resourceClaims = [{ name: 'gpu', resourceClaimTemplateName: 'one-card' }];
  const waiting = pod('trainer', { resourceClaims });
  const served = pod('trainer', {
    resourceClaims,
    status: { resourceClaimStatuses: [{ name: 'gpu', resourceClaimName: 'made' }] },
  });
  const simulated = (name) => pod(name, { resourceClaims, metadata: { uid: undefined } });
  const crowd = { reservedFor: Array.from({ length: 256 }, (_, index) => ({ name: `p${index}`, uid: `u${index}` })) };

  test.each([
    ['deviceObjectMissing', [], undefined],
    ['deviceObjectMissing', [deviceClaim('wanted', [[{}, { deviceClassName: 'tpu' }]])], undefined],
    [
      'deviceClaimUnusable',
      [deviceClaim('wanted', [{}], { metadata: { deletionTimestamp: minutesAgo(1) } })],
      undefined,
    ],
    ['deviceClaimUnusable', [deviceClaim('wanted', [{}], { status: crowd })], undefined],
    ['deviceClaimUnusable', [deviceClaim('made', [{}], { metadata: ownedBy(pod('other')) })], served],
    ['deviceObjectMissing', [], waiting],
    ['deviceClaimNotMade', [template], waiting],
  ])('%s rejects every node', (reason, objects, subject) => {
    expect(outcomes([slice, ...objects], subject)).toEqual([reason, reason]);
  });

  test('a generated claim is found through the status', () => {
    expect(outcomes([slice, deviceClaim('made', [{}], { metadata: ownedBy(served) })], served)[0]).toBe('fits');
  });

  test('an allocated claim pins the node', () => {
    expect(outcomes([heldClaim('wanted', 'b', ['gpu-0'])])).toEqual(['deviceClaimElsewhere', 'fits']);
  });

  test('a simulated pod is replayed from its template', () => {
    expect(outcomes([slice, template], simulated('second'))[0]).toBe('fits');
  });

  test.each(['ResourceClaim', 'ResourceSlice'])('nothing is concluded without %s', (kind) => {
    expect(outcomes([deviceClaim('wanted')], undefined, { unread: [kind] })).toEqual(['unchecked', 'unchecked']);
  });

  test('a class that could not be read is not called missing', () => {
    const objects = [deviceClaim('wanted', [{ deviceClassName: 'tpu' }])];
    expect(outcomes(objects, undefined, { unread: ['DeviceClass'] })).toEqual(['unchecked', 'unchecked']);
  });

  test('before resource.k8s.io/v1beta2 the rule is unchecked', () => {
    expect(outcomes([], undefined, { version: 'v1.32.2' })).toEqual(['unchecked', 'unchecked']);
  });
});

describe('extended resources', () => {
  const subject = pod('trainer', { requests: { 'example.com/gpu': '2' } });
  const serving = deviceClass('serving', 'true', { extendedResourceName: 'example.com/gpu' });
  const objects = [serving, resourceSlice('a', gpus(t4, t4)), resourceSlice('b', gpus(t4))];
  const kindsNeeded = (known, version) => deviceNeeds(subject, snapshotOf(known, { version })).map(({ kind }) => kind);

  test('a class serves them from 1.36', () => {
    expect(outcomes(objects, subject, { version: 'v1.36.0' })).toEqual(['fits', 'devicesLacking']);
    expect(outcomes(objects, subject, { version: 'v1.35.0' })).toEqual(['insufficient', 'insufficient']);
  });

  test('slices are read only once a class is known to serve one', () => {
    expect(kindsNeeded([], 'v1.35.0')).toEqual([]);
    expect(kindsNeeded([], 'v1.36.0')).toEqual(['DeviceClass']);
    expect(kindsNeeded([serving], 'v1.36.0')).toContain('ResourceSlice');
  });
});
