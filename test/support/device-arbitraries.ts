// Random devices and claims that the API server accepts and that the replay can judge on every node.
import fc from 'fast-check';
import { object } from './builders.js';
import { DRIVER, deviceClass, resourceSlice, selectorsOf } from './devices.js';

const attribute = (name) => `device.attributes["${DRIVER}"].${name}`;
const memory = `device.capacity["${DRIVER}"].memory`;

const EXPRESSIONS = [
  `${attribute('model')} == "a100"`,
  `${attribute('model')} in ["t4", "h100"]`,
  `${attribute('model')}.matches("(?i)^[AH]1")`,
  `${attribute('numa')} == 0`,
  `has(${attribute('fast')}) && ${attribute('fast')}`,
  `${attribute('firmware')}.isGreaterThan(semver("1.9.0"))`,
  `${memory}.compareTo(quantity("40Gi")) >= 0`,
  `cel.bind(a, device.attributes["${DRIVER}"], a.numa == 1 || a.model == "t4")`,
];

const maybe = (arbitrary, oneIn) => fc.oneof({ weight: oneIn - 1, arbitrary: fc.constant(undefined) }, arbitrary);

const device = fc.record({
  attributes: fc.record(
    {
      model: fc.constantFrom({ string: 'a100' }, { string: 't4' }, { string: 'h100' }),
      numa: fc.constantFrom({ int: 0 }, { int: 1 }),
      firmware: fc.constantFrom({ version: '1.9.0' }, { version: '1.10.0' }),
      fast: fc.constantFrom({ bool: true }, { bool: false }),
    },
    { requiredKeys: ['model', 'numa', 'firmware'], noNullPrototype: true },
  ),
  capacity: fc.constantFrom({ memory: { value: '16Gi' } }, { memory: { value: '40Gi' } }),
});

const named = (prefix, items) => items.map((item, index) => ({ name: `${prefix}-${index}`, ...item }));

/** A pool's current devices, with how many of them are taken, and perhaps a generation that it has outgrown. */
const pool = fc.record({
  devices: fc.array(device, { maxLength: 5 }),
  taken: fc.constantFrom(0, 0, 1, 2),
  outdated: maybe(fc.array(device, { minLength: 1, maxLength: 3 }), 4),
});

const wish = (amounts) =>
  fc
    .tuple(fc.constantFrom('any', 'any', 'any', 'large'), maybe(fc.constantFrom(...EXPRESSIONS), 2), amounts)
    .map(([deviceClassName, expression, amount]) => ({
      deviceClassName,
      ...(expression && { selectors: selectorsOf(expression) }),
      ...amount,
    }));

const counts = fc.constantFrom({ count: 1 }, { count: 1 }, { count: 1 }, { count: 2 }, { count: 3 });

/** A fallback is always a count: the scheduler miscounts `All` there, so the replay leaves it unchecked. */
const request = (amounts) =>
  fc.oneof(
    { weight: 3, arbitrary: wish(amounts).map((exactly) => ({ exactly })) },
    fc.tuple(wish(amounts), wish(counts)).map((wishes) => ({ firstAvailable: named('way', wishes) })),
  );

const requests = (amounts) =>
  fc.array(request(amounts), { minLength: 1, maxLength: 2 }).map((list) => named('request', list));

/** `All` and a constraint never meet: the scheduler takes a clash between them for an error. */
const claimDevices = fc.oneof(
  {
    weight: 2,
    arbitrary: fc.record({ requests: requests(fc.oneof(counts, counts, fc.constant({ allocationMode: 'All' }))) }),
  },
  fc.record({
    requests: requests(counts),
    constraints: fc
      .tuple(fc.constantFrom('numa', 'model', 'fast'), fc.constantFrom([], ['request-0']))
      .map(([name, of]) => [{ matchAttribute: `${DRIVER}/${name}`, requests: of }]),
  }),
);

function allocatedClaim(name, poolName, devices, nodeName) {
  const matchFields = [{ key: 'metadata.name', operator: 'In', values: [nodeName] }];
  const results = devices.map((one) => ({ request: 'held', driver: DRIVER, pool: poolName, device: one.name }));
  return object('ResourceClaim', name, {
    spec: { devices: { requests: [{ name: 'held', exactly: { deviceClassName: 'any', count: devices.length } }] } },
    status: {
      allocation: { devices: { results }, ...(nodeName && { nodeSelector: { nodeSelectorTerms: [{ matchFields }] } }) },
      // Someone else's, so that neither the scheduler nor the controller releases it.
      reservedFor: [{ apiGroup: 'example.com', resource: 'holders', name: 'holder', uid: 'holder' }],
    },
  });
}

function poolObjects({ devices, taken, outdated }, nodeName, namespace) {
  const name = nodeName ?? 'network';
  const reach = nodeName ? { nodeName } : { allNodes: true };
  const current = named('gpu', devices);
  const held = current.slice(0, taken);
  return [
    resourceSlice(name, current, { ...reach, generation: 2 }),
    ...(outdated ? [resourceSlice(`${name}-old`, named('old', outdated), { ...reach, pool: name })] : []),
    ...(held.length > 0 ? [allocatedClaim(`${namespace}/held-${name}`, name, held, nodeName)] : []),
  ];
}

/** `objects` to create in order, and the `resourceClaims` of a pod that uses them. */
export const deviceScene = (nodeNames, namespace) =>
  fc
    .record({
      pools: fc.tuple(...nodeNames.map(() => pool)),
      network: maybe(pool, 5),
      claims: fc.array(claimDevices, { minLength: 1, maxLength: 2 }),
      lacksClass: maybe(fc.constant(true), 12),
      sharesClaim: maybe(fc.constant(true), 6),
    })
    .map(({ pools, network, claims, lacksClass, sharesClaim }) => {
      const supply = [
        deviceClass('any'),
        ...(lacksClass ? [] : [deviceClass('large', `${memory}.isGreaterThan(quantity("20Gi"))`)]),
        ...pools.flatMap((one, index) => poolObjects(one, nodeNames[index], namespace)),
        ...(network ? poolObjects(network, undefined, namespace) : []),
      ];
      const own = claims.map((devices, index) =>
        object('ResourceClaim', `${namespace}/wanted-${index}`, { spec: { devices } }),
      );
      const shared = sharesClaim ? supply.filter(({ kind }) => kind === 'ResourceClaim').slice(0, 1) : [];
      return {
        objects: [...supply, ...own],
        resourceClaims: named(
          'claim',
          [...own, ...shared].map(({ metadata }) => ({ resourceClaimName: metadata.name })),
        ),
      };
    });
