// The search for devices that meet all of a pod's requests at once on one node, in the scheduler's order.
import { groupBy, memoize, unique } from '../../model/collections.js';
import type { DeviceConstraint, DeviceRequest, DeviceWish, ResourceClaim } from '../../model/kube/index.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import type { Behaviour } from '../../model/versions.js';
import { MAX_DEVICES_PER_CLAIM, requestsOf, wishesOf, type ClaimBlocker, type Demand } from './claims.js';
import { capacityDeficit, counterDeficit, holdingsOf, isHeldWhole, type DeviceUse, type Holdings } from './holdings.js';
import { entryOf, inventoryOf, type PublishedDevice } from './inventory.js';
import { matchDevices, wantsAll, type DeviceFault, type DeviceMatches } from './selectors.js';

const rule = 'DynamicResources';
const MAX_STEPS = 20_000;

/** A request, to be met by one of its options. One that has none is not searched for. */
interface DeviceSlot {
  demand: Demand;
  request: DeviceRequest;
  options: readonly DeviceMatches[];
}

export type Grant = DeviceUse & { slot: DeviceSlot };
type Grants = readonly Grant[];

interface Supply {
  /** All that the node can reach, in order. */
  devices: readonly PublishedDevice[];
  holdings: Holdings;
  behaviour: Behaviour;
}

export interface AllocationError {
  demand: Demand;
  wish: DeviceWish;
  fault: DeviceFault;
}

export type DeviceBlocker =
  | ClaimBlocker
  | { rule: typeof rule; reason: 'deviceClaimElsewhere'; claim: ResourceClaim }
  /** None of the request's options has enough. */
  | (DeviceSlot & { rule: typeof rule; reason: 'devicesLacking' })
  /** Each request could be met alone, but not all at once, or not within the claims' constraints. */
  | { rule: typeof rule; reason: 'devicesConflict'; demands: readonly Demand[]; free: readonly PublishedDevice[] }
  /** The scheduler meets it here or on another node, and ends its attempt. */
  | { rule: typeof rule; reason: 'deviceError'; error: AllocationError };

/** Why the allocation of a node's devices cannot be replayed. */
export type UncheckedReason =
  'unread' | 'taintRulesUnread' | 'amountsUnread' | 'selectorUnknown' | 'mayErr' | 'alphaField' | 'searchTooLong';

/** A node passes if it has neither a blocker nor `whyUnchecked`. */
export interface Assessment {
  blockers: readonly DeviceBlocker[];
  whyUnchecked?: UncheckedReason;
  /** The devices that would be allocated. */
  grants?: Grants;
  /** What the scheduler meets here, which ends its attempt on every node. Beside `whyUnchecked`, it only may. */
  error?: AllocationError;
}

export const unchecked = (whyUnchecked: UncheckedReason): Assessment => ({ blockers: [], whyUnchecked });

/** What ends a search. Undefined where it must go back and try another way. */
type Ending = { grants: Grants } | { error: AllocationError } | 'tooLong' | undefined;

export const constraintsOf = ({ spec }: Demand) => spec.devices?.constraints ?? [];

const constrainedValue = ({ matchAttribute, distinctAttribute = '' }: DeviceConstraint, of: PublishedDevice) =>
  JSON.stringify(entryOf(of.device.attributes, matchAttribute ?? distinctAttribute, of.driver) ?? null);

/** A constraint can refer to a request, or to one of its alternatives. */
const isNamedBy = (names: readonly string[], { slot: { request }, wish }: Grant): boolean =>
  names.includes(request.name) ||
  (request.firstAvailable ?? []).some((one) => one === wish && names.includes(`${request.name}/${one.name}`));

function brokenConstraint(grant: Grant, earlier: Grants, { distinctWithinRequest }: Behaviour) {
  return constraintsOf(grant.slot.demand).find((constraint) => {
    const { requests = [], matchAttribute } = constraint;
    const binds = (one: Grant): boolean =>
      one.slot.demand === grant.slot.demand && (requests.length === 0 || isNamedBy(requests, one));
    if (!binds(grant)) return false;
    const value = constrainedValue(constraint, grant.device);
    const agrees = (other: Grant): boolean => constrainedValue(constraint, other.device) === value;
    const peers = earlier.filter(binds);
    if (value === 'null') return true;
    if (matchAttribute) return !peers.every(agrees);
    return peers.some((peer, at) => (distinctWithinRequest || peers[at + 1]?.slot !== peer.slot) && agrees(peer));
  });
}

/** Administrative access may share a device with other claims, though not within its own. */
const isUnclaimed = ({ slot, wish, device }: Grant, earlier: Grants): boolean =>
  device.device.allowMultipleAllocations === true ||
  !earlier.some((other) => other.device === device && (!wish.adminAccess || other.slot.demand === slot.demand));

/** Two devices that nothing holds and that are equal in this can stand in for each other. */
const likenessOf = (device: PublishedDevice, slots: readonly DeviceSlot[], behaviour: Behaviour): string =>
  JSON.stringify([
    device.device.consumesCounters && [device.driver, device.pool.name, device.device.consumesCounters],
    device.device.allowMultipleAllocations && device.device.capacity,
    slots.map(({ demand, options }) => [
      options.map(({ sized, free, faults }) => [sized.includes(device), free.includes(device), faults.has(device)]),
      constraintsOf(demand).map((constraint) =>
        constraint.matchAttribute || behaviour.distinctWithinRequest ? constrainedValue(constraint, device) : device.id,
      ),
    ]),
  ]);

/** Tries the devices for each request in turn, and goes back where that leads nowhere. */
function allocate(slots: readonly DeviceSlot[], { devices, holdings, behaviour }: Supply): Ending {
  const likenessAlone = memoize((device: PublishedDevice) => likenessOf(device, slots, behaviour));
  const likeness = (device: PublishedDevice, grants: Grants): string =>
    holdings.has(device.id) || grants.some((grant) => grant.device === device) ? device.id : likenessAlone(device);
  let steps = 0;

  function fill(position: number, grants: Grants): Ending {
    const slot = slots[position];
    if (!slot) return { grants };
    for (const option of slot.options) {
      const ending = take(slot, option, 0, 0, grants);
      if (ending) return ending;
    }
    return undefined;
  }

  /** Adds to the `taken` devices that the request has already, looking no further back than `from`. */
  function take(slot: DeviceSlot, option: DeviceMatches, taken: number, from: number, grants: Grants): Ending {
    if (++steps > MAX_STEPS) return 'tooLong';
    if (wantsAll(option.wish) && option.sized.length === 0) return undefined;
    if (taken >= option.wanted) return fill(slots.indexOf(slot) + 1, grants);
    const held = grants.filter((grant) => grant.slot.demand === slot.demand).length;
    if (held + option.wanted - taken > MAX_DEVICES_PER_CLAIM) return undefined;
    return (wantsAll(option.wish) ? takeNext : takeAny)(slot, option, taken, from, grants);
  }

  const takeNext: typeof take = (slot, option, taken, _, grants) => {
    const [device, { wish }] = [option.sized[taken], option];
    if (!device || !option.tolerated.includes(device) || counterDeficit(device, holdings, grants)) return undefined;
    const grant = { slot, wish, device };
    if (!isUnclaimed(grant, grants) || (!wish.adminAccess && isHeldWhole(device, holdings))) return undefined;
    const constraint = brokenConstraint(grant, grants, behaviour);
    if (constraint)
      return { error: { demand: slot.demand, wish, fault: { kind: 'constraintBroken', device, constraint } } };
    if (capacityDeficit(grant, holdings, grants)) return undefined;
    const [first = option] = slot.options;
    return take(slot, behaviour.allAsFallback ? option : first, taken + 1, 0, [...grants, grant]);
  };

  const takeAny: typeof take = (slot, option, taken, from, grants) => {
    const { wish, faults, free } = option;
    const failed = new Set<string>();
    for (const [at, device] of devices.entries()) {
      const grant = { slot, wish, device };
      const fault = faults.get(device);
      if (at < from || !(fault ?? free.includes(device)) || !isUnclaimed(grant, grants)) continue;
      if (fault) return { error: { demand: slot.demand, wish, fault } };
      if (failed.size > 0 && failed.has(likeness(device, grants))) continue;
      if (counterDeficit(device, holdings, grants) || capacityDeficit(grant, holdings, grants)) continue;
      if (brokenConstraint(grant, grants, behaviour)) continue;
      const ending = take(slot, option, taken + 1, at + 1, [...grants, grant]);
      if (ending) return ending;
      failed.add(likeness(device, grants));
    }
    return undefined;
  };

  return fill(0, []);
}

const isUnknown = ({ faults }: DeviceMatches): boolean =>
  [...faults.values()].some(({ kind }) => kind === 'selectorUnknown');

const lackIn = (slot: DeviceSlot): DeviceBlocker[] =>
  slot.options.every((option) => option.free.length < option.wanted && !isUnknown(option))
    ? [{ rule, reason: 'devicesLacking', ...slot }]
    : [];

/** Before it searches, the scheduler counts the devices of each `All` request and of each claim. Either can fail. */
function errorInCounting(slots: readonly DeviceSlot[]): AllocationError | undefined {
  for (const [demand, own] of groupBy(slots, (slot) => slot.demand)) {
    let total = 0;
    for (const { options } of own) {
      for (const { wish, faults } of options) {
        const [fault] = faults.values();
        if (fault && wantsAll(wish)) return { demand, wish, fault };
      }
      total += Math.min(...options.map(({ wish, sized, wanted }) => (wantsAll(wish) ? sized.length : wanted)));
      const wish = options[0]?.wish;
      if (wish && total > MAX_DEVICES_PER_CLAIM) return { demand, wish, fault: { kind: 'tooMany', total } };
    }
  }
  return undefined;
}

/** Features that are not replayed. One is an attribute that is a list, which is read as having no value. */
const hasAlphaField = ({ device, slice }: PublishedDevice): boolean =>
  Boolean(device.nodeAllocatableResources ?? slice.spec.skipNodeOperations?.length) ||
  (device.consumesCounters ?? []).some(({ compatibilityGroups }) => compatibilityGroups?.length) ||
  Object.values(device.attributes ?? {}).some((value) => Object.keys(value).length === 0);

/** A file saved by an early release has counters and shares without their amounts. */
const lacksAmounts = (published: PublishedDevice, { holdings }: Supply): boolean =>
  (published.device.consumesCounters ?? []).some(({ counters }) => !counters) ||
  (published.device.allowMultipleAllocations === true && isHeldWhole(published, holdings));

/** Some releases try devices in no set order, so a search that could succeed may meet a faulty device first. */
function chanceError(slots: readonly DeviceSlot[], supply: Supply): AllocationError | undefined {
  if (supply.behaviour.devicesTriedInOrder || unique(supply.devices.map(({ slice }) => slice)).length < 2)
    return undefined;
  const [error] = slots.flatMap(({ demand, options }) =>
    options.flatMap(({ wish, faults }) => [...faults.values()].map((fault) => ({ demand, wish, fault }))),
  );
  const sound = (slot: DeviceSlot): DeviceSlot => ({
    ...slot,
    options: slot.options.map((one) => ({ ...one, faults: new Map() })),
  });
  return error && allocate(slots.map(sound), supply) ? error : undefined;
}

function search(slots: readonly DeviceSlot[], supply: Supply, demands: readonly Demand[]): Assessment {
  const options = slots.flatMap((slot) => slot.options);
  if (options.some(({ selected }) => selected.some((one) => lacksAmounts(one, supply))))
    return unchecked('amountsUnread');
  const lacking = slots.flatMap(lackIn);
  // Only the search tells whether an error comes first, or what becomes of "all".
  const isPlain = ({ wish, faults, wanted }: DeviceMatches): boolean =>
    faults.size === 0 && !wantsAll(wish) && wanted <= MAX_DEVICES_PER_CLAIM;
  if (lacking.length > 0 && options.every(isPlain)) return { blockers: lacking };
  if (options.some(({ wish, selected }) => Boolean(wish.derivedAttributes?.length) || selected.some(hasAlphaField)))
    return unchecked('alphaField');

  const counted = errorInCounting(slots);
  const chance = counted ? undefined : chanceError(slots, supply);
  if (chance && chance.fault.kind !== 'selectorUnknown') return { ...unchecked('mayErr'), error: chance };
  const known = counted ?? chance;
  const ending = known ? { error: known } : allocate(slots, supply);
  if (ending === 'tooLong') return lacking.length > 0 ? { blockers: lacking } : unchecked('searchTooLong');
  if (ending && 'grants' in ending) return { blockers: [], grants: ending.grants };
  const error = ending?.error;
  if (error?.fault.kind === 'selectorUnknown') return { blockers: lacking, whyUnchecked: 'selectorUnknown', error };
  if (lacking.length > 0) return { blockers: lacking, error };
  if (error) return { blockers: [{ rule, reason: 'deviceError', error }], error };
  const free = unique(options.flatMap((option) => option.free));
  return { blockers: [{ rule, reason: 'devicesConflict', demands, free }] };
}

/** Whether the node's free devices can meet all the demands at once. */
export function assessSupply(demands: readonly Demand[], node: NodeInfo, snapshot: Snapshot): Assessment {
  if (demands.length === 0) return { blockers: [] };
  if (!snapshot.knows('ResourceSlice') || !snapshot.knows('ResourceClaim')) return unchecked('unread');
  const devices = inventoryOf(snapshot.list('ResourceSlice')).reachedFrom(node);
  const optionsOf = (request: DeviceRequest) => wishesOf(request).map((wish) => matchDevices(wish, devices, snapshot));
  const slots = demands.flatMap((demand) =>
    requestsOf(demand).map((request) => ({ demand, request, options: optionsOf(request) })),
  );
  // A request with no way to meet it is written in the form of another API version.
  if (slots.some(({ options }) => options.length === 0)) return unchecked('unread');
  const [holdings, { behaviour }] = [holdingsOf(snapshot.list('ResourceClaim')), snapshot];
  const assessment = search(slots, { devices, holdings, behaviour }, demands);
  const mayBeTainted = behaviour.deviceTaintRules && !snapshot.knows('DeviceTaintRule');
  return assessment.grants && mayBeTainted ? unchecked('taintRulesUnread') : assessment;
}
