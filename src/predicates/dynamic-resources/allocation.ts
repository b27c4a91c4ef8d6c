import type { DeviceRequest } from '../../model/kube/index.js';
import type { Demand, Tally } from './blockers.js';
import { entryOf, type PublishedDevice } from './inventory.js';

/** The most devices that one claim can hold. */
export const MAX_DEVICES_PER_CLAIM = 32;
const MAX_STEPS = 5000;

/** One way to meet a request. `names` are those by which a constraint can refer to it. */
export interface Option extends Tally {
  names: readonly string[];
}

/** A request, to be met by one of its options. */
export interface Slot {
  demand: Demand;
  request: DeviceRequest;
  options: readonly Option[];
}

export interface Grant {
  demand: Demand;
  option: Option;
  device: PublishedDevice;
}

/** Whether the claim's constraints still hold with one more device. */
function keepsConstraints({ demand, option, device }: Grant, earlier: readonly Grant[]): boolean {
  return (demand.spec.devices?.constraints ?? []).every(({ requests = [], matchAttribute, distinctAttribute }) => {
    const binds = ({ names }: Option): boolean =>
      requests.length === 0 || names.some((name) => requests.includes(name));
    if (!binds(option)) return true;
    const valueOf = (of: PublishedDevice) =>
      entryOf(of.device.attributes, matchAttribute ?? distinctAttribute ?? '', of.driver);
    const value = valueOf(device);
    const agrees = (other: Grant): boolean => JSON.stringify(valueOf(other.device)) === JSON.stringify(value);
    const peers = earlier.filter((grant) => grant.demand === demand && binds(grant.option));
    return value !== undefined && (matchAttribute ? peers.every(agrees) : !peers.some(agrees));
  });
}

/** Administrative access may share a device with other claims, though not within its own. */
const isUnclaimed = ({ demand, option, device }: Grant, earlier: readonly Grant[]): boolean =>
  !earlier.some((grant) => grant.device === device && (!option.wish.adminAccess || grant.demand === demand));

/** Spares the search the commonest hopeless case: more devices wanted in all than there are. */
function isOversubscribed(slots: readonly Slot[]): boolean {
  const exclusive = slots.filter(({ options }) => options.every(({ wish }) => !wish.adminAccess));
  const wanted = exclusive.reduce((sum, { options }) => sum + Math.min(...options.map((option) => option.wanted)), 0);
  return wanted > new Set(exclusive.flatMap(({ options }) => options.flatMap((option) => option.free))).size;
}

/** Devices that meet all requests at once, if there are any. Undefined if the search grows too long to finish. */
export function allocate(slots: readonly Slot[]): Grant[] | false | undefined {
  const grants: Grant[] = [];
  let steps = 0;

  const fill = (position: number): boolean => {
    const slot = slots[position];
    if (!slot) return true;
    const room = MAX_DEVICES_PER_CLAIM - grants.filter((grant) => grant.demand === slot.demand).length;
    const take = (option: Option, from: number, left: number): boolean => {
      if (left === 0) return fill(position + 1);
      const candidates = option.free.slice(from, Math.max(0, option.free.length - left + 1));
      return candidates.some((device, offset) => {
        const grant = { demand: slot.demand, option, device };
        if (++steps > MAX_STEPS || !isUnclaimed(grant, grants) || !keepsConstraints(grant, grants)) return false;
        grants.push(grant);
        if (take(option, from + offset + 1, left - 1)) return true;
        grants.pop();
        return false;
      });
    };
    return slot.options.some((option) => option.wanted <= room && take(option, 0, option.wanted));
  };

  if (isOversubscribed(slots)) return false;
  return fill(0) ? grants : steps > MAX_STEPS ? undefined : false;
}
