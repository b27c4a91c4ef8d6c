import { object, pod } from './builders.js';

export const DRIVER = 'gpu.example.com';

export const selectorsOf = (...expressions) => expressions.map((expression) => ({ cel: { expression } }));

export const deviceClass = (name, expression = `device.driver == "${DRIVER}"`, spec = {}) =>
  object('DeviceClass', name, { spec: { selectors: selectorsOf(expression), ...spec } });

/** The whole of a pool that is named after it, on the node of that name unless told otherwise. */
export const resourceSlice = (name, devices, { pool = name, generation = 1, slices = 1, ...rest } = {}) =>
  object('ResourceSlice', name, {
    spec: {
      driver: DRIVER,
      pool: { name: pool, generation, resourceSliceCount: slices },
      devices,
      ...(!rest.allNodes && !rest.nodeSelector && !rest.perDeviceNodeSelection && { nodeName: name }),
      ...rest,
    },
  });

const typed = (value) => ({ [{ string: 'string', number: 'int', boolean: 'bool' }[typeof value]]: value });

/** One device for each set of plain attribute values. */
export const gpus = (...attributeSets) =>
  attributeSets.map((attributes, index) => ({
    name: `gpu-${index}`,
    attributes: Object.fromEntries(Object.entries(attributes).map(([name, value]) => [name, typed(value)])),
  }));

/** The two slices of a card on node a that has 4 slots, with a device for each number of them. */
export const partitions = (...sizes) => [
  resourceSlice(
    'a',
    sizes.map((size, index) => ({
      name: `gpu-${index}`,
      consumesCounters: [{ counterSet: 'card', counters: { slots: { value: String(size) } } }],
    })),
    { slices: 2 },
  ),
  resourceSlice('a-counters', undefined, {
    pool: 'a',
    nodeName: 'a',
    slices: 2,
    sharedCounters: [{ name: 'card', counters: { slots: { value: '4' } } }],
  }),
];

export const shareable = (value, requestPolicy) => ({
  name: 'gpu-0',
  allowMultipleAllocations: true,
  capacity: { memory: { value, requestPolicy } },
});

export const taintRule = (deviceSelector) =>
  object('DeviceTaintRule', 'recall', { spec: { deviceSelector, taint: { key: 'recalled', effect: 'NoSchedule' } } });

/** A wish for devices of the class `gpu`. `where` is a selector. */
export const wish = ({ where, ...rest } = {}) => ({
  deviceClassName: 'gpu',
  ...(where && { selectors: selectorsOf(where) }),
  ...rest,
});

/** Each request is a wish, or a list of wishes of which the first available is taken. */
export const claimSpec = (requests, constraints) => ({
  devices: {
    requests: requests.map((request, index) => ({
      name: `request-${index}`,
      ...(Array.isArray(request)
        ? { firstAvailable: request.map((one, way) => ({ name: `way-${way}`, ...wish(one) })) }
        : { exactly: wish(request) }),
    })),
    ...(constraints && { constraints }),
  },
});

export const deviceClaim = (name, requests = [{}], { constraints, ...rest } = {}) =>
  object('ResourceClaim', name, { spec: claimSpec(requests, constraints), ...rest });

export const SHARE = '7c9e6679-7425-40de-944b-e07fc1f90ae7';

/** A claim that holds devices of a node's pool for a pod, or a `share` of their memory. */
export const heldClaim = (name, nodeName, devices, { user = 'holder', adminAccess, share, ...rest } = {}) =>
  deviceClaim(name, [{}], {
    status: {
      allocation: {
        devices: {
          results: devices.map((device) => ({
            driver: DRIVER,
            pool: nodeName,
            device,
            adminAccess,
            ...(share && { shareID: SHARE, consumedCapacity: { memory: share } }),
            ...rest,
          })),
        },
        nodeSelector: {
          nodeSelectorTerms: [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [nodeName] }] }],
        },
      },
      reservedFor: [{ resource: 'pods', name: user, uid: `uid-Pod-${user}` }],
    },
  });

export const podClaiming = (claimNames, options = {}, name = 'trainer') =>
  pod(name, { resourceClaims: claimNames.map((claim) => ({ name: claim, resourceClaimName: claim })), ...options });
