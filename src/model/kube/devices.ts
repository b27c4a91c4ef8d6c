import { conditions, metadata, name, nodeSelector, taint, taints, tolerations } from './meta.js';
import {
  flag,
  integer,
  list,
  mapping,
  mappings,
  quantities,
  quantity,
  record,
  required,
  text,
  texts,
  timestamp,
  verbatim,
} from './values.js';

const selectors = mappings({ cel: mapping({ expression: required(verbatim) }) });

const exactRequest = {
  deviceClassName: required(text),
  selectors,
  allocationMode: text,
  count: integer,
  adminAccess: flag,
  tolerations,
  capacity: mapping({ requests: quantities }),
  derivedAttributes: mappings({ name: text }),
};

const claimSpec = mapping({
  devices: mapping({
    requests: mappings({ name, exactly: mapping(exactRequest), firstAvailable: mappings({ name, ...exactRequest }) }),
    constraints: mappings({ requests: texts, matchAttribute: text, distinctAttribute: text }),
  }),
});

const nodeSelection = { nodeName: text, nodeSelector, allNodes: flag };
const deviceId = { driver: required(text), pool: required(text), device: required(text) };
const counters = record(mapping({ value: required(quantity) }));

const requestPolicy = mapping({
  default: quantity,
  validValues: list(quantity),
  validRange: mapping({ min: quantity, max: quantity, step: quantity }),
});

const results = mappings({
  ...deviceId,
  request: text,
  adminAccess: flag,
  /** Set if the claim has only a share of the device. */
  shareID: text,
  consumedCapacity: quantities,
  bindingConditions: texts,
  bindingFailureConditions: texts,
});

const devices = mappings({
  name,
  ...nodeSelection,
  attributes: record(mapping({ string: text, int: integer, bool: flag, version: text })),
  capacity: record(mapping({ value: required(quantity), requestPolicy })),
  taints,
  consumesCounters: mappings({ counterSet: required(text), counters, compatibilityGroups: texts }),
  allowMultipleAllocations: flag,
  bindsToNode: flag,
  /** Only its keys. */
  nodeAllocatableResources: record(mapping({})),
  bindingConditions: texts,
});

const sliceSpec = mapping({
  driver: required(text),
  pool: required(mapping({ name, generation: integer, resourceSliceCount: integer })),
  ...nodeSelection,
  perDeviceNodeSelection: flag,
  devices,
  sharedCounters: mappings({ name, counters }),
  skipNodeOperations: texts,
});

/** Absent matches no device, and `{}` all. */
const deviceSelector = mapping({ driver: text, pool: text, device: text });

export const DEVICE_SCHEMAS = {
  ResourceClaim: mapping({
    metadata,
    spec: claimSpec,
    status: mapping({
      allocation: mapping({ nodeSelector, devices: mapping({ results }), allocationTimestamp: timestamp }),
      devices: mappings({ ...deviceId, conditions }),
      reservedFor: mappings({ name, resource: text, uid: text }),
    }),
  }),
  ResourceClaimTemplate: mapping({ metadata, spec: mapping({ spec: claimSpec }) }),
  DeviceClass: mapping({ metadata, spec: mapping({ selectors, extendedResourceName: text }) }),
  DeviceTaintRule: mapping({ metadata, spec: required(mapping({ taint: required(taint), deviceSelector })) }),
  ResourceSlice: mapping({ metadata, spec: required(sliceSpec) }),
};
