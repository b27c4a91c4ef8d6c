import { groupBy, unique } from '../../model/collections.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import { allocate, type Grant, type Option, type RequestOptions, type Supply } from './allocation.js';
import type { AllocationError, Demand, DeviceBlocker, UncheckedReason } from './blockers.js';
import { MAX_DEVICES_PER_CLAIM, wishesOf } from './claims.js';
import { inventoryOf, type PublishedDevice } from './inventory.js';
import { matchDevices, wantsAll } from './selectors.js';
import { holdingsOf, isHeldWhole } from './usage.js';

const rule = 'DynamicResources';

/** A node passes if it has neither a blocker nor `whyUnchecked`. */
export interface Assessment {
  blockers: readonly DeviceBlocker[];
  whyUnchecked?: UncheckedReason;
  /** The devices that would be allocated. */
  grants?: readonly Grant[];
  /** What the scheduler meets here, which ends its attempt on every node. Beside `whyUnchecked`, it only may. */
  error?: AllocationError;
}

const slotsOf = (demands: readonly Demand[], { devices }: Supply, snapshot: Snapshot): RequestOptions[] =>
  demands.flatMap((demand) =>
    (demand.spec.devices?.requests ?? []).map((request) => ({
      demand,
      request,
      options: wishesOf(request).map(([wish, names]) => ({ ...matchDevices(wish, devices, snapshot), names })),
    })),
  );

const isUnknown = ({ faults }: Option): boolean => [...faults.values()].some(({ kind }) => kind === 'selectorUnknown');

function lackIn({ demand, request, options }: RequestOptions): DeviceBlocker[] {
  const [first, ...rest] = options;
  const isLacking = first && options.every((option) => option.free.length < option.wanted && !isUnknown(option));
  return isLacking ? [{ rule, reason: 'devicesLacking', demand, request, allMatches: [first, ...rest] }] : [];
}

/** Before it searches, the scheduler counts what "all" is, and what each claim comes to. */
function errorInCounting(slots: readonly RequestOptions[]): AllocationError | undefined {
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

/** An attribute that is a list has no value here. */
const hasAlphaField = ({ device, slice }: PublishedDevice): boolean =>
  Boolean(device.nodeAllocatableResources ?? slice.spec.skipNodeOperations?.length) ||
  (device.consumesCounters ?? []).some(({ compatibilityGroups }) => compatibilityGroups?.length) ||
  Object.values(device.attributes ?? {}).some((value) => Object.keys(value).length === 0);

/** A file saved by an early release has counters and shares without their amounts. */
const lacksAmounts = (published: PublishedDevice, { holdings }: Supply): boolean =>
  (published.device.consumesCounters ?? []).some(({ counters }) => !counters) ||
  (published.device.allowMultipleAllocations === true && isHeldWhole(published, holdings));

/** Where the scheduler's order of devices is left to chance, so is whether it meets a fault before it has enough. */
function chanceError(slots: readonly RequestOptions[], supply: Supply): AllocationError | undefined {
  if (supply.behaviour.devicesTriedInOrder || unique(supply.devices.map(({ slice }) => slice)).length < 2)
    return undefined;
  const [error] = slots.flatMap(({ demand, options }) =>
    options.flatMap(({ wish, faults }) => [...faults.values()].map((fault) => ({ demand, wish, fault }))),
  );
  const sound = ({ options, ...slot }: RequestOptions): RequestOptions => ({
    ...slot,
    options: options.map((one) => ({ ...one, faults: new Map() })),
  });
  return error && allocate(slots.map(sound), supply) ? error : undefined;
}

function search(slots: readonly RequestOptions[], supply: Supply, demands: readonly Demand[]): Assessment {
  const options = slots.flatMap((slot) => slot.options);
  if (options.some(({ selected }) => selected.some((device) => lacksAmounts(device, supply))))
    return { blockers: [], whyUnchecked: 'amountsUnread' };
  const lacking = slots.flatMap(lackIn);
  // Only the search tells whether an error comes first, or what becomes of "all".
  if (
    lacking.length > 0 &&
    options.every(({ wish, faults, wanted }) => faults.size === 0 && !wantsAll(wish) && wanted <= MAX_DEVICES_PER_CLAIM)
  )
    return { blockers: lacking };
  if (options.some(({ wish, selected }) => Boolean(wish.derivedAttributes?.length) || selected.some(hasAlphaField)))
    return { blockers: [], whyUnchecked: 'alphaField' };

  const counted = errorInCounting(slots);
  const chance = counted ? undefined : chanceError(slots, supply);
  if (chance && chance.fault.kind !== 'selectorUnknown') return { blockers: [], whyUnchecked: 'mayErr', error: chance };
  const known = counted ?? chance;
  const ending = known ? { error: known } : allocate(slots, supply);
  if (ending === 'tooLong')
    return lacking.length > 0 ? { blockers: lacking } : { blockers: [], whyUnchecked: 'searchTooLong' };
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
  if (!snapshot.knows('ResourceSlice') || !snapshot.knows('ResourceClaim'))
    return { blockers: [], whyUnchecked: 'unread' };
  const supply = {
    devices: inventoryOf(snapshot.list('ResourceSlice')).reachedFrom(node),
    holdings: holdingsOf(snapshot.list('ResourceClaim')),
    behaviour: snapshot.behaviour,
  };
  const slots = slotsOf(demands, supply, snapshot);
  // A request with no way to meet it is written in the form of another API version.
  if (slots.some(({ options }) => options.length === 0)) return { blockers: [], whyUnchecked: 'unread' };
  const assessment = search(slots, supply, demands);
  const mayBeTainted = supply.behaviour.deviceTaintRules && !snapshot.knows('DeviceTaintRule');
  return assessment.grants && mayBeTainted ? { blockers: [], whyUnchecked: 'taintRulesUnread' } : assessment;
}
