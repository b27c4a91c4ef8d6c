import type { DeviceConstraint, DeviceRequest, DeviceWish } from '../../model/kube/index.js';
import type { ResourceClaim, ResourceClaimSpec } from '../../model/kube/index.js';
import type { DeviceTaint, PublishedDevice } from './inventory.js';

/** Devices that are still to be allocated for a pod. */
export interface Demand {
  /** What asks for them. */
  source: 'ResourceClaim' | 'ResourceClaimTemplate' | 'extended resource';
  name: string;
  spec: ResourceClaimSpec;
  /** The claim that holds the devices once they are allocated. */
  claimName: string;
  /** The template that a claim was made from. */
  templateName?: string;
}

/** Why the allocation of a node's devices cannot be replayed. */
export type UncheckedReason =
  'unread' | 'taintRulesUnread' | 'amountsUnread' | 'selectorUnknown' | 'mayErr' | 'alphaField' | 'searchTooLong';

/** What the scheduler takes for an error, and not for a mere miss. An unknown selector may be one. */
export type DeviceFault =
  | { kind: 'attributeAbsent'; device: PublishedDevice; absentAttribute: string }
  | { kind: 'poolFlawed'; device: PublishedDevice }
  | { kind: 'constraintBroken'; device: PublishedDevice; constraint: DeviceConstraint }
  | { kind: 'tooMany'; total: number }
  | { kind: 'selectorUnknown' };

export interface AllocationError {
  demand: Demand;
  wish: DeviceWish;
  fault: DeviceFault;
}

/** How a node's devices fare against one way of meeting a request. Each list is part of the one before it. */
export interface DeviceMatches {
  wish: DeviceWish;
  inClass: readonly PublishedDevice[];
  selected: readonly PublishedDevice[];
  /** With the capacity that the wish asks for, when idle. */
  sized: readonly PublishedDevice[];
  /** In a pool from which the scheduler allocates. */
  usable: readonly PublishedDevice[];
  tolerated: readonly PublishedDevice[];
  free: readonly PublishedDevice[];
  wanted: number;
  /** Those that keep the usable devices from being tolerated. */
  taints: readonly DeviceTaint[];
  /** What the scheduler meets if its search comes to a device. */
  faults: ReadonlyMap<PublishedDevice, DeviceFault>;
}

export type Unusable = 'deleting' | 'notOwned' | 'full' | 'bindingAbandoned';

export type DeviceBlocker = { rule: 'DynamicResources' } & (
  | { reason: 'deviceClaimElsewhere'; claim: ResourceClaim }
  /** There is a matches for each of the request's alternatives, and none has enough. */
  | {
      reason: 'devicesLacking';
      demand: Demand;
      request: DeviceRequest;
      allMatches: readonly [DeviceMatches, ...DeviceMatches[]];
    }
  /** Each request could be met alone, but not all at once, or not within the claims' constraints. */
  | { reason: 'devicesConflict'; demands: readonly Demand[]; free: readonly PublishedDevice[] }
  /** The scheduler meets it here or on another node, and ends its attempt. */
  | { reason: 'deviceError'; error: AllocationError }
  // The rest reject the pod on every node.
  | { reason: 'deviceClaimMissing'; claimName: string }
  | { reason: 'deviceTemplateMissing'; templateName: string }
  | { reason: 'deviceClaimNotMade'; templateName: string }
  | { reason: 'deviceClaimUnusable'; claim: ResourceClaim; why: Unusable }
  | { reason: 'deviceClassMissing'; demand: Demand; className: string }
);
