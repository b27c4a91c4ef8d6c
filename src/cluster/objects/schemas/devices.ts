import type * as Kube from '../../../model/kube/index.js';
import { taints } from './cluster.js';
import { body, nodeSelector } from './meta.js';
import { tolerations } from './pod.js';
import { flag, integer, list, partial, quantities, quantity, record, shape, text, texts } from './values.js';
import type { OptionalFields } from './values.js';

const selectors = list(partial<Kube.DeviceSelector>({ cel: shape({ expression: text }, {}) }));

const wishOptions: OptionalFields<Kube.DeviceWish> = {
  selectors,
  allocationMode: text,
  count: integer,
  adminAccess: flag,
  tolerations,
  capacity: partial({ requests: quantities }),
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

const device = shape<Kube.Device>(
  { name: text },
  {
    ...nodeReach,
    attributes: record(partial({ string: text, int: integer, bool: flag, version: text })),
    capacity: record(shape({ value: quantity }, {})),
    taints,
    consumesCounters: list(shape({ counterSet: text }, {})),
    allowMultipleAllocations: flag,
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
          devices: partial({
            results: list(shape({ driver: text, pool: text, device: text }, { request: text, adminAccess: flag })),
          }),
        }),
        reservedFor: list(shape({ name: text }, { resource: text, uid: text })),
      }),
    },
  ),
  ResourceClaimTemplate: body<Kube.ResourceClaimTemplate>({}, { spec: partial({ spec: claimSpec }) }),
  DeviceClass: body<Kube.DeviceClass>({}, { spec: partial({ selectors, extendedResourceName: text }) }),
  ResourceSlice: body<Kube.ResourceSlice>(
    {
      spec: shape(
        { driver: text, pool: shape({ name: text }, { generation: integer, resourceSliceCount: integer }) },
        { ...nodeReach, perDeviceNodeSelection: flag, devices: list(device) },
      ),
    },
    {},
  ),
};
