import type { NodeSelector, ObjectOfKind, Quantity } from './meta.js';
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
}

export interface DeviceRequest {
  name: string;
  exactly?: DeviceWish;
  firstAvailable?: readonly (DeviceWish & { name: string })[];
}

export interface ResourceClaimSpec {
  devices?: {
    requests?: readonly DeviceRequest[];
    constraints?: readonly { requests?: readonly string[]; matchAttribute?: string; distinctAttribute?: string }[];
  };
}

export interface ResourceClaim extends ObjectOfKind<'ResourceClaim'> {
  spec?: ResourceClaimSpec;
  status?: {
    allocation?: {
      nodeSelector?: NodeSelector;
      devices?: {
        results?: readonly { request?: string; driver: string; pool: string; device: string; adminAccess?: boolean }[];
      };
    };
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

export interface Device extends NodeReach {
  name: string;
  attributes?: Readonly<Record<string, { string?: string; int?: number; bool?: boolean; version?: string }>>;
  capacity?: Readonly<Record<string, { value: Quantity }>>;
  taints?: readonly Taint[];
  consumesCounters?: readonly { counterSet: string }[];
  allowMultipleAllocations?: boolean;
  bindingConditions?: readonly string[];
}

export interface ResourceSlice extends ObjectOfKind<'ResourceSlice'> {
  spec: NodeReach & {
    driver: string;
    pool: { name: string; generation?: number; resourceSliceCount?: number };
    perDeviceNodeSelection?: boolean;
    devices?: readonly Device[];
  };
}
