import type { Condition, NodeSelector, ObjectOfKind, Quantity, Timestamp } from './meta.js';
import type { Taint } from './cluster.js';
import type { Toleration } from './pod.js';

export interface DeviceSelector {
  cel?: { expression: string };
}

export interface DeviceWish {
  deviceClassName: string;
  selectors?: readonly DeviceSelector[];
  allocationMode?: string;
  count?: number;
  adminAccess?: boolean;
  tolerations?: readonly Toleration[];
  capacity?: { requests?: Readonly<Record<string, Quantity>> };
  derivedAttributes?: readonly { name?: string }[];
}

export interface DeviceRequest {
  name: string;
  exactly?: DeviceWish;
  firstAvailable?: readonly (DeviceWish & { name: string })[];
}

export interface DeviceConstraint {
  requests?: readonly string[];
  matchAttribute?: string;
  distinctAttribute?: string;
}

export interface ResourceClaimSpec {
  devices?: {
    requests?: readonly DeviceRequest[];
    constraints?: readonly DeviceConstraint[];
  };
}

interface DeviceName {
  driver: string;
  pool: string;
  device: string;
}

export interface DeviceAllocation extends DeviceName {
  request?: string;
  adminAccess?: boolean;
  /** Set if the claim has only a share of the device. */
  shareID?: string;
  consumedCapacity?: Readonly<Record<string, Quantity>>;
  bindingConditions?: readonly string[];
  bindingFailureConditions?: readonly string[];
}

export interface ResourceClaim extends ObjectOfKind<'ResourceClaim'> {
  spec?: ResourceClaimSpec;
  status?: {
    allocation?: {
      nodeSelector?: NodeSelector;
      devices?: { results?: readonly DeviceAllocation[] };
      allocationTimestamp?: Timestamp;
    };
    devices?: readonly (DeviceName & { conditions?: readonly Condition[] })[];
    reservedFor?: readonly { resource?: string; name: string; uid?: string }[];
  };
}

export interface ResourceClaimTemplate extends ObjectOfKind<'ResourceClaimTemplate'> {
  spec?: { spec?: ResourceClaimSpec };
}

export interface DeviceClass extends ObjectOfKind<'DeviceClass'> {
  spec?: { selectors?: readonly DeviceSelector[]; extendedResourceName?: string };
}

interface NodeReach {
  nodeName?: string;
  nodeSelector?: NodeSelector;
  allNodes?: boolean;
}

export type Counters = Readonly<Record<string, { value: Quantity }>>;

export interface DeviceCapacity {
  value: Quantity;
  requestPolicy?: {
    default?: Quantity;
    validValues?: readonly Quantity[];
    validRange?: { min?: Quantity; max?: Quantity; step?: Quantity };
  };
}

export interface Device extends NodeReach {
  name: string;
  attributes?: Readonly<Record<string, { string?: string; int?: number; bool?: boolean; version?: string }>>;
  capacity?: Readonly<Record<string, DeviceCapacity>>;
  taints?: readonly Taint[];
  consumesCounters?: readonly { counterSet: string; counters?: Counters; compatibilityGroups?: readonly string[] }[];
  allowMultipleAllocations?: boolean;
  bindsToNode?: boolean;
  /** Only its keys. */
  nodeAllocatableResources?: Readonly<Record<string, object>>;
  bindingConditions?: readonly string[];
}

export interface ResourceSlice extends ObjectOfKind<'ResourceSlice'> {
  spec: NodeReach & {
    driver: string;
    pool: { name: string; generation?: number; resourceSliceCount?: number };
    perDeviceNodeSelection?: boolean;
    devices?: readonly Device[];
    sharedCounters?: readonly { name: string; counters?: Counters }[];
    skipNodeOperations?: readonly string[];
  };
}

export interface DeviceTaintRule extends ObjectOfKind<'DeviceTaintRule'> {
  /** An absent selector matches no device, and an empty one all. */
  spec: { deviceSelector?: Partial<DeviceName>; taint: Taint };
}
