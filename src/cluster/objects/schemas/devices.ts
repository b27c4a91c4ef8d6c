import type * as Kube from '../../../model/kube/index.js';
import { taints } from './cluster.js';
import { body, conditions, nodeSelector } from './meta.js';
import { tolerations } from './pod.js';
import {
  flag,
  integer,
  list,
  partial,
  quantities,
  quantity,
  record,
  shape,
  text,
  texts,
  timestamp,
  verbatim,
  type OptionalFields,
} from './values.js';

const selectors = list(partial<Kube.DeviceSelector>({ cel: shape({ expression: verbatim }, {}) }));

const wishOptions: OptionalFields<Kube.DeviceWish> = {
  selectors,
  allocationMode: text,
  count: integer,
  adminAccess: flag,
  tolerations,
  capacity: partial({ requests: quantities }),
  derivedAttributes: list(partial({ name: text })),
};

const request = shape<Kube.DeviceRequest>(
  { name: text },
  {
    exactly: shape({ deviceClassName: text }, wishOptions),
    firstAvailable: list(shape({ name: text, deviceClassName: text }, wishOptions)),
  },
);

const claimSpec = partial<Kube.ResourceClaimSpec>({
  devices: partial({
    requests: list(request),
    constraints: list(partial({ requests: texts, matchAttribute: text, distinctAttribute: text })),
  }),
});

const nodeReach = { nodeName: text, nodeSelector, allNodes: flag };

const deviceName = { driver: text, pool: text, device: text };
const counters = record(shape<Kube.Counters[string]>({ value: quantity }, {}));

const capacity = shape<Kube.DeviceCapacity>(
  { value: quantity },
  {
    requestPolicy: partial({
      default: quantity,
      validValues: list(quantity),
      validRange: partial({ min: quantity, max: quantity, step: quantity }),
    }),
  },
);

const allocation = shape<Kube.DeviceAllocation>(deviceName, {
  request: text,
  adminAccess: flag,
  shareID: text,
  consumedCapacity: quantities,
  bindingConditions: texts,
  bindingFailureConditions: texts,
});

const device = shape<Kube.Device>(
  { name: text },
  {
    ...nodeReach,
    attributes: record(partial({ string: text, int: integer, bool: flag, version: text })),
    capacity: record(capacity),
    taints,
    consumesCounters: list(shape({ counterSet: text }, { counters, compatibilityGroups: texts })),
    allowMultipleAllocations: flag,
    bindsToNode: flag,
    nodeAllocatableResources: record(partial({})),
    bindingConditions: texts,
  },
);

export const DEVICE_SCHEMAS = {
  ResourceClaim: body<Kube.ResourceClaim>(
    {},
    {
      spec: claimSpec,
      status: partial({
        allocation: partial({
          nodeSelector,
          devices: partial({ results: list(allocation) }),
          allocationTimestamp: timestamp,
        }),
        devices: list(shape(deviceName, { conditions })),
        reservedFor: list(shape({ name: text }, { resource: text, uid: text })),
      }),
    },
  ),
  ResourceClaimTemplate: body<Kube.ResourceClaimTemplate>({}, { spec: partial({ spec: claimSpec }) }),
  DeviceClass: body<Kube.DeviceClass>({}, { spec: partial({ selectors, extendedResourceName: text }) }),
  DeviceTaintRule: body<Kube.DeviceTaintRule>(
    {
      spec: shape(
        { taint: shape({ key: text, effect: text }, { value: text, timeAdded: timestamp }) },
        { deviceSelector: partial(deviceName) },
      ),
    },
    {},
  ),
  ResourceSlice: body<Kube.ResourceSlice>(
    {
      spec: shape(
        { driver: text, pool: shape({ name: text }, { generation: integer, resourceSliceCount: integer }) },
        {
          ...nodeReach,
          perDeviceNodeSelection: flag,
          devices: list(device),
          sharedCounters: list(shape({ name: text }, { counters })),
          skipNodeOperations: texts,
        },
      ),
    },
    {},
  ),
};
