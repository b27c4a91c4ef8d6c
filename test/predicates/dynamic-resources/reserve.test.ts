import { beforeAll, expect, test } from '@jest/globals';
import { devicesOfCopy, releaseDevices, reserveDevices } from '../../../src/predicates/dynamic-resources/index.js';
import { loadDeviceSelectors } from '../../../src/predicates/dynamic-resources/selectors.js';
import { prepareFilters } from '../../../src/predicates/index.js';
import { node, object, ownedBy, pod, snapshotOf } from '../../support/builders.js';
import {
  claimSpec,
  deviceClaim,
  deviceClass,
  gpus,
  heldClaim,
  podClaiming,
  resourceSlice,
} from '../../support/devices.js';

beforeAll(loadDeviceSelectors);

const template = object('ResourceClaimTemplate', 'one-card', { spec: { spec: claimSpec([{}]) } });
const classes = [deviceClass('gpu', 'true', { extendedResourceName: 'example.com/gpu' })];
const cluster = (...objects) =>
  snapshotOf(
    [
      node('a'),
      node('b'),
      ...classes,
      template,
      resourceSlice('a', gpus({})),
      resourceSlice('b', gpus({})),
      ...objects,
    ],
    { version: 'v1.36.3' },
  );
const metadata = { uid: undefined };
const replica = (name) =>
  pod(name, { resourceClaims: [{ name: 'gpu', resourceClaimTemplateName: 'one-card' }], metadata });
const asking = (name) => pod(name, { requests: { 'example.com/gpu': '1' }, metadata });
const openTo = (subject, snapshot) =>
  snapshot.nodes.filter(prepareFilters(subject, snapshot).accepts).map(({ name }) => name);
const onA = (subject, snapshot) => reserveDevices(subject, snapshot.node('a'), snapshot);

test.each([
  ['from a template', replica],
  ['for an extended resource', asking],
])('a claim %s holds its device until its pod is gone', (_, make) => {
  const held = onA(make('first'), cluster());
  expect(openTo(make('second'), held)).toEqual(['b']);
  const freed = releaseDevices(make('first'), held);
  expect(freed.list('ResourceClaim')).toEqual([]);
  expect(openTo(make('first'), freed)).toEqual(['a', 'b']);
});

test('a shared claim ties its users to one node until the last has left', () => {
  const [one, two] = ['one', 'two'].map((name) => podClaiming(['shared'], {}, name));
  const both = onA(two, onA(one, cluster(deviceClaim('shared'))));
  expect(openTo(one, releaseDevices(one, both))).toEqual(['a']);
  expect(openTo(one, releaseDevices(two, releaseDevices(one, both)))).toEqual(['a', 'b']);
});

test('a pod without devices changes nothing', () => {
  const snapshot = cluster();
  expect(onA(pod('web'), snapshot)).toBe(snapshot);
  expect(releaseDevices(pod('web'), snapshot)).toBe(snapshot);
});

test.each([
  ['that the Node owns, all free', ownedBy(node('a')), ['b', 'c']],
  ['of a slice that someone else made', {}, ['b']],
])("what a node's copy has of the devices %s", (_, owner, open) => {
  const slice = resourceSlice('a', gpus({}));
  const snapshot = cluster(heldClaim('held', 'a', ['gpu-0'])).with({
    put: [{ ...slice, metadata: { ...slice.metadata, ...owner } }],
  });
  const grown = snapshot.with({ put: [node('c'), ...devicesOfCopy(snapshot.node('a'), 'c', snapshot)] });
  expect(openTo(replica('first'), grown)).toEqual(open);
});
