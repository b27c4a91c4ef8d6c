import { describe, expect, test } from '@jest/globals';
import { admit, admitClaim, unmergeLabelKeys } from '../../src/simulate/admission.js';
import { admissionRefusal } from '../../src/simulate/refusals.js';
import { object, pod, REQUIRED, snapshotOf } from '../support/builders.js';
import { claim, DEFAULT_CLASS, storageClass } from '../support/volumes.js';

const admitted = (spec, objects = [], options?) => admit(pod('web', spec), snapshotOf(objects, options)).spec;
const limitRange = (item) => object('LimitRange', 'house', { spec: { limits: [{ type: 'Container', ...item }] } });
const quota = (hard, used = {}, spec = {}) =>
  object('ResourceQuota', 'team', { spec: { hard, ...spec }, status: { used } });

describe('admit', () => {
  test.each([
    ['a limit becomes the request', { limits: { cpu: '2' } }, [], { cpu: '2' }],
    [
      "a limit comes before a LimitRange's default",
      { limits: { cpu: '2' } },
      [limitRange({ defaultRequest: { cpu: '1' } })],
      { cpu: '2' },
    ],
    ['a default limit is the default request', {}, [limitRange({ default: { memory: '1Gi' } })], { memory: '1Gi' }],
    ['a request stays', { requests: { cpu: '1' }, limits: { cpu: '2' } }, [], { cpu: '1' }],
  ])('%s', (_, spec, objects, requests) => {
    expect(admitted(spec, objects).containers[0].resources.requests).toEqual(requests);
  });

  test("a pod-level limit makes a request of the containers' sum, or else of itself", () => {
    const spec = admitted({ requests: { cpu: '500m' }, resources: { limits: { cpu: '2', memory: '1Gi' } } });
    expect(spec.resources.requests).toEqual({ cpu: '500m', memory: '1Gi' });
  });

  test.each([
    ['v1.36.3', '8'],
    ['v1.37.2', '100m'],
  ])("in %s, a pod-level limit beside a LimitRange's default makes a request of %s", (version, cpu) => {
    const range = object('LimitRange', 'small', {
      spec: { limits: [{ type: 'Container', defaultRequest: { cpu: '100m' } }] },
    });
    const { spec } = admit(pod('web', { resources: { limits: { cpu: '8' } } }), snapshotOf([range], { version }));
    expect(spec.resources.requests).toEqual({ cpu });
  });

  test("the host's network makes every port a host port", () => {
    expect(admitted({ hostNetwork: true, ports: [{ containerPort: 80 }] }).containers[0].ports[0].hostPort).toBe(80);
  });

  test('a RuntimeClass adds its selector, tolerations and overhead', () => {
    const scheduling = { nodeSelector: { vm: 'yes' }, tolerations: [{ key: 'vm' }] };
    const spec = admitted({ runtimeClassName: 'vm' }, [
      object('RuntimeClass', 'vm', { scheduling, overhead: { podFixed: { cpu: '1' } } }),
    ]);
    expect(spec).toMatchObject({
      nodeSelector: { vm: 'yes' },
      overhead: { cpu: '1' },
      tolerations: expect.arrayContaining([{ key: 'vm' }]),
    });
  });

  test('the default priority class applies', () => {
    expect(admitted({}, [object('PriorityClass', 'usual', { value: 7, globalDefault: true })]).priority).toBe(7);
  });

  test('matchLabelKeys are merged once, from the release that does so, and can be taken out again', () => {
    const term = { topologyKey: 'zone', labelSelector: { matchLabels: { app: 'web' } }, matchLabelKeys: ['track'] };
    const spec = { labels: { track: 'blue' }, affinity: { podAntiAffinity: { [REQUIRED]: [term] } } };
    const termOf = ({ affinity }) => affinity.podAntiAffinity[REQUIRED][0];
    const twice = admitted({ ...admitted(spec), labels: spec.labels });
    expect(termOf(twice).labelSelector.matchExpressions).toEqual([{ key: 'track', operator: 'In', values: ['blue'] }]);
    expect(termOf(unmergeLabelKeys(twice))).toEqual(term);
    expect(termOf(admitted(spec, [], { version: 'v1.30.3' }))).toEqual(term);
  });
});

test.each([
  [undefined, 'usual'],
  ['', ''],
])('a claim of class %p gets class %p', (storageClassName, given) => {
  const snapshot = snapshotOf([storageClass('usual', { annotations: DEFAULT_CLASS })]);
  expect(admitClaim(claim('data', { storageClassName }), snapshot).spec.storageClassName).toBe(given);
});

test.each([
  ['a missing PriorityClass', { priorityClassName: 'gold' }, [], /no PriorityClass gold/],
  [
    'a request above its limit',
    { requests: { cpu: '2' } },
    [limitRange({ default: { cpu: '1' } })],
    /more cpu than its limit of 1/,
  ],
  [
    "a LimitRange's minimum",
    { requests: { cpu: '10m' } },
    [limitRange({ min: { cpu: '100m' } })],
    /cpu request of at least 100m/,
  ],
  [
    "a LimitRange's ratio",
    { requests: { cpu: '1' }, limits: { cpu: '3' } },
    [limitRange({ maxLimitRequestRatio: { cpu: '2' } })],
    /2 times/,
  ],
  [
    'a spent quota',
    { requests: { cpu: '2' } },
    [quota({ 'requests.cpu': '4' }, { 'requests.cpu': '3' })],
    /allows 4 .* 3 is used .* needs 2/,
  ],
  [
    'a quota on what the pod leaves out',
    {},
    [quota({ 'limits.memory': '1Gi' })],
    /needs container app to set limits.memory/,
  ],
  ['nothing, for an exact fit', { requests: { cpu: '1' } }, [quota({ cpu: '4' }, { cpu: '3' })], /^$/],
  [
    "nothing, for another scope's quota",
    { requests: { cpu: '1' } },
    [quota({ pods: '0' }, {}, { scopes: ['BestEffort'] })],
    /^$/,
  ],
])('admission refuses %s', (_, spec, objects, reason) => {
  const snapshot = snapshotOf(objects);
  expect(admissionRefusal(admit(pod('web', spec), snapshot), snapshot) ?? '').toMatch(reason);
});
