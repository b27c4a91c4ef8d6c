// Plain nodes and many claims, with all that a release can do with devices, and all that it takes for an error.
import fc from 'fast-check';
import { node, object } from './builders.js';
import { between, pick, shape, sometimes } from './chance.js';
import { deviceClass, DRIVER, podClaiming, resourceSlice, selectorsOf, SHARE, taintRule } from './devices.js';

const NODES = ['a', 'b', 'c', 'd'];
const PODS = 12;
const own = `device.attributes["${DRIVER}"]`;
const EXPRESSIONS = [
  `${own}.model == "a100"`,
  `${own}.numa == 0`,
  `${own}.?fast.orValue(false)`,
  `device.capacity["${DRIVER}"].memory.compareTo(quantity("40Gi")) >= 0`,
];
const POLICIES = [
  { default: '8Gi', validRange: { min: '4Gi', step: '4Gi', max: '16Gi' } },
  { default: '4Gi', validValues: ['4Gi', '12Gi'] },
];

const named = (prefix, items) => items.map((item, index) => ({ name: `${prefix}-${index}`, ...item }));
const since = (first, minor) => (percent, value) => sometimes(minor >= first ? percent : 0, value);

const device = (recently) =>
  shape({
    attributes: shape({
      model: pick({ string: 'a100' }, { string: 't4' }),
      numa: pick({ int: 0 }, { int: 1 }, { int: 2 }),
      fast: sometimes(85, pick({ bool: true }, { bool: false })),
    }),
    value: pick('16Gi', '40Gi'),
    sharing: recently(35, shape({ requestPolicy: sometimes(50, pick(...POLICIES)) })),
    slots: pick('1', '1', '2', '4'),
    taints: recently(10, [{ key: 'worn', effect: 'NoSchedule' }]),
    held: sometimes(20, pick('4Gi', '12Gi', '16Gi')),
  });

function poolObjects({ cards, isPartitioned, lacksSlice }, nodeName) {
  const devices = named('gpu', cards);
  const published = devices.map(({ name, attributes, value, sharing, slots, taints }) => ({
    name,
    attributes,
    taints,
    capacity: { memory: { value, ...sharing } },
    allowMultipleAllocations: sharing && true,
    consumesCounters: isPartitioned && [{ counterSet: 'card', counters: { slots: { value: slots } } }],
  }));
  const results = devices
    .filter(({ held }) => held)
    .map(({ name, sharing, held }) => ({
      ...{ request: 'held', driver: DRIVER, pool: nodeName, device: name },
      ...(sharing && { shareID: SHARE, consumedCapacity: { memory: held } }),
    }));
  const pool = { pool: nodeName, nodeName, slices: 1 + (isPartitioned ? 1 : 0) + (lacksSlice ? 1 : 0) };
  const sharedCounters = [{ name: 'card', counters: { slots: { value: '4' } } }];
  const holder = object('ResourceClaim', `held-${nodeName}`, {
    spec: { devices: { requests: [{ name: 'held', exactly: { deviceClassName: 'gpu' } }] } },
    status: { allocation: { devices: { results } } },
  });
  return [
    resourceSlice(nodeName, published, pool),
    ...(isPartitioned ? [resourceSlice(`${nodeName}-counters`, undefined, { ...pool, sharedCounters })] : []),
    ...(results.length > 0 ? [holder] : []),
  ];
}

function claimDevices(recently) {
  const wish = shape({
    selector: pick(undefined, undefined, pick(...EXPRESSIONS), sometimes(40, `${own}.fast`)),
    amount: pick({ count: 1 }, { count: 1 }, { count: 1 }, { count: 2 }, { count: 3 }, { allocationMode: 'All' }),
    tolerations: recently(25, [{ operator: 'Exists' }]),
    capacity: recently(50, shape({ requests: shape({ memory: pick('3Gi', '10Gi', '30Gi') }) })),
  }).map(({ selector, amount, ...rest }) => ({
    deviceClassName: 'gpu',
    selectors: selector && selectorsOf(selector),
    ...amount,
    ...rest,
  }));
  const alternatives = between(2, 2, wish).map((wishes) => named('way', wishes));
  const request = pick(shape({ exactly: wish }), shape({ exactly: wish }), shape({ firstAvailable: alternatives }));
  const constraint = fc
    .tuple(recently(50, 'distinctAttribute'), pick('numa', 'model', 'fast'), sometimes(25, ['request-0']))
    .map(([kind = 'matchAttribute', name, requests]) => [{ [kind]: `${DRIVER}/${name}`, requests }]);
  return shape({
    requests: between(1, 2, request).map((list) => named('request', list)),
    constraints: sometimes(35, constraint),
  });
}

/** `{ objects, pods }`, as for `clusterScene`. */
export function allocationScene({ minor }) {
  const recently = since(36, minor);
  const pool = shape({
    cards: between(1, 5, device(recently)),
    isPartitioned: recently(35, true),
    lacksSlice: sometimes(4, true),
  });
  return shape({
    pools: between(NODES.length, NODES.length, pool),
    rule: since(37, minor)(40, shape({ pool: sometimes(70, pick(...NODES)), device: sometimes(70, 'gpu-0') })),
    claims: between(PODS, PODS, pick(between(1, 1, claimDevices(recently)), between(1, 2, claimDevices(recently)))),
  })
    .map(({ pools, rule, claims }) => {
      const claimsOf = (pod) =>
        named(
          `wanted-${pod}`,
          claims[pod].map((devices) => ({ devices })),
        );
      return {
        objects: [
          ...NODES.map((name) => node(name)),
          deviceClass('gpu'),
          ...pools.flatMap((one, index) => poolObjects(one, NODES[index])),
          ...(rule ? [taintRule(rule)] : []),
          ...claims
            .flatMap((_, pod) => claimsOf(pod))
            .map(({ name, ...spec }) => object('ResourceClaim', name, { spec })),
        ],
        pods: claims.map((_, pod) =>
          podClaiming(
            claimsOf(pod).map(({ name }) => name),
            {},
            `pending-${pod}`,
          ),
        ),
      };
    })
    .map((context) => JSON.parse(JSON.stringify(context)));
}
