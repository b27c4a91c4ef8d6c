// The search for devices that meet all of a pod's requests at once, in the scheduler's order.
import type { DeviceConstraint, DeviceRequest } from '../../model/kube/index.js';
import type { Behaviour } from '../../model/versions.js';
import type { AllocationError, Demand, DeviceMatches } from './blockers.js';
import { MAX_DEVICES_PER_CLAIM } from './claims.js';
import { entryOf, type PublishedDevice } from './inventory.js';
import { wantsAll } from './selectors.js';
import { capacityDeficit, counterDeficit, isHeldWhole, type DeviceUse, type Holdings } from './usage.js';

const MAX_STEPS = 20_000;

/** One way to meet a request. `names` are those by which a constraint can refer to it. */
export interface Option extends DeviceMatches {
  names: readonly string[];
}

/** A request, to be met by one of its options. */
export interface RequestOptions {
  demand: Demand;
  request: DeviceRequest;
  options: readonly Option[];
}

export interface Grant extends DeviceUse {
  slot: RequestOptions;
  option: Option;
}

export interface Supply {
  /** All that the node can reach, in order. */
  devices: readonly PublishedDevice[];
  holdings: Holdings;
  behaviour: Behaviour;
}

/** What ends a search. Undefined where it must go back and try another way. */
type Ending = { grants: readonly Grant[] } | { error: AllocationError } | 'tooLong' | undefined;

const constraintsOf = ({ demand }: RequestOptions): readonly DeviceConstraint[] =>
  demand.spec.devices?.constraints ?? [];

const constrainedValue = ({ matchAttribute, distinctAttribute = '' }: DeviceConstraint, of: PublishedDevice) =>
  JSON.stringify(entryOf(of.device.attributes, matchAttribute ?? distinctAttribute, of.driver) ?? null);

function brokenConstraint(grant: Grant, earlier: readonly Grant[], { distinctWithinRequest }: Behaviour) {
  return constraintsOf(grant.slot).find((constraint) => {
    const { requests = [], matchAttribute } = constraint;
    const binds = ({ slot, option }: Grant): boolean =>
      slot.demand === grant.slot.demand &&
      (requests.length === 0 || option.names.some((name) => requests.includes(name)));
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
const isUnclaimed = ({ slot, wish, device }: Grant, earlier: readonly Grant[]): boolean =>
  device.device.allowMultipleAllocations === true ||
  !earlier.some((other) => other.device === device && (!wish.adminAccess || other.slot.demand === slot.demand));

/** Two devices that nothing holds and that are equal in this can stand in for each other. */
const likenessOf = (device: PublishedDevice, slots: readonly RequestOptions[], behaviour: Behaviour): string =>
  JSON.stringify([
    device.device.consumesCounters && [device.driver, device.pool.name, device.device.consumesCounters],
    device.device.allowMultipleAllocations && device.device.capacity,
    slots.map((slot) => [
      slot.options.map(({ sized, free, faults }) => [
        sized.includes(device),
        free.includes(device),
        faults.has(device),
      ]),
      constraintsOf(slot).map((constraint) =>
        constraint.matchAttribute || behaviour.distinctWithinRequest ? constrainedValue(constraint, device) : device.id,
      ),
    ]),
  ]);

/** Tries the devices for each request in turn, and goes back where that leads nowhere. */
export function allocate(slots: readonly RequestOptions[], { devices, holdings, behaviour }: Supply): Ending {
  const likenesses = new Map<PublishedDevice, string>();
  let steps = 0;

  function likeness(device: PublishedDevice, grants: readonly Grant[]): string {
    if (holdings.has(device.id) || grants.some((grant) => grant.device === device)) return device.id;
    const known = likenesses.get(device) ?? likenessOf(device, slots, behaviour);
    likenesses.set(device, known);
    return known;
  }

  function fill(position: number, grants: readonly Grant[]): Ending {
    const slot = slots[position];
    if (!slot) return { grants };
    for (const option of slot.options) {
      const ending = take(slot, option, 0, 0, grants);
      if (ending) return ending;
    }
    return undefined;
  }

  /** Adds to the `taken` devices that the request has already, looking no further back than `from`. */
  function take(slot: RequestOptions, option: Option, taken: number, from: number, grants: readonly Grant[]): Ending {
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
    const grant = { slot, option, wish, device };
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
      const grant = { slot, option, wish, device };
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
