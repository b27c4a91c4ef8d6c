import type { DeviceRequest, DeviceWish, ResourceClaim, ResourceClaimSpec } from '../../model/kube/index.js';
import type { PublishedDevice } from './inventory.js';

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
export type Doubt =
  | 'unread'
  | 'selectorUnknown'
  | 'errorElsewhere'
  | 'unsettledPool'
  | 'sharedCounters'
  | 'sharedCapacity'
  | 'bindingConditions'
  | 'allAsFallback'
  | 'searchTooLong';

/** How a node's devices fare against one way of meeting a request. Each list is part of the one before it. */
export interface Tally {
  wish: DeviceWish;
  inClass: readonly PublishedDevice[];
  selected: readonly PublishedDevice[];
  tolerated: readonly PublishedDevice[];
  free: readonly PublishedDevice[];
  wanted: number;
  /** An attribute that a selector reads and a device lacks. */
  absentAttribute?: string;
  doubt?: Doubt;
}

export type DeviceBlocker = { rule: 'DynamicResources' } & (
  | { reason: 'deviceClaimElsewhere'; claim: ResourceClaim }
  /** There is a tally for each of the request's alternatives, and none has enough. */
  | { reason: 'devicesLacking'; demand: Demand; request: DeviceRequest; tallies: readonly [Tally, ...Tally[]] }
  /** Each request could be met alone, but not all at once, or not within the claims' constraints. */
  | { reason: 'devicesConflict'; demands: readonly Demand[]; free: readonly PublishedDevice[] }
  // The rest reject the pod on every node.
  | { reason: 'deviceClaimMissing'; claimName: string }
  | { reason: 'deviceTemplateMissing'; templateName: string }
  | { reason: 'deviceClaimNotMade'; templateName: string }
  | { reason: 'deviceClaimUnusable'; claim: ResourceClaim; why: 'deleting' | 'notOwned' | 'full' }
  | { reason: 'deviceClassMissing'; demand: Demand; className: string }
);
