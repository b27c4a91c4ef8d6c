import { memoize, memoizeByValue, sumOf } from '../../model/collections.js';
import type { DeviceConstraint, DeviceSelector, DeviceWish, ResourceSlice } from '../../model/kube/index.js';
import type { Snapshot } from '../../model/snapshot.js';
import { isHardTaint, isTolerated } from '../../model/taints.js';
import type { Program, Selection } from './cel/compile.js';
import { MAX_DEVICES_PER_CLAIM, requestsOf, wishesOf, type Demand } from './claims.js';
import { capacityDeficit, counterDeficit, holdingsOf, isHeldWhole } from './holdings.js';
import { inventoryOf, taintsOf, type PublishedDevice } from './inventory.js';

/** A program that uses the library may run for months. */
const MAX_CACHED = 1000;

let programOf: ((expression: string) => Program) | undefined;

/** Loads the CEL library, which is large. Until then every selector is unknown. */
export async function loadDeviceSelectors(): Promise<void> {
  programOf ??= memoizeByValue((await import('./cel/compile.js')).compile, String, MAX_CACHED);
}

/** Whether a device meets all the selectors. As in the scheduler, the first that does not pass decides. */
export function select(selectors: readonly DeviceSelector[] | undefined, device: PublishedDevice): Selection {
  for (const { cel } of selectors ?? []) {
    const selection = (cel && programOf?.(cel.expression)(device)) ?? 'unknown';
    if (selection !== true) return selection;
  }
  return true;
}

export const wantsAll = (wish: DeviceWish): boolean => wish.allocationMode === 'All';

/** What the scheduler takes for an error, and not for a mere miss. An unknown selector may be one. */
export type DeviceFault =
  | { kind: 'attributeAbsent'; device: PublishedDevice; absentAttribute: string }
  | { kind: 'poolFlawed'; device: PublishedDevice }
  | { kind: 'constraintBroken'; device: PublishedDevice; constraint: DeviceConstraint }
  | { kind: 'tooMany'; total: number }
  | { kind: 'selectorUnknown' };

export type DeviceMatches = ReturnType<typeof matchDevices>;

/**
 * Sifts a node's devices for one wish. Each list is part of the one before it. `faults` are what the scheduler meets if
 * its search comes to a device.
 */
export function matchDevices(wish: DeviceWish, devices: readonly PublishedDevice[], snapshot: Snapshot) {
  const { flawedPoolsSkipped, allIncludesFullDevices } = snapshot.behaviour;
  const holdings = holdingsOf(snapshot.list('ResourceClaim'));
  const isTaken = (device: PublishedDevice): boolean => !wish.adminAccess && isHeldWhole(device, holdings);
  const hasRoom = (device: PublishedDevice): boolean => !capacityDeficit({ device, wish }, holdings);
  const isUsable = ({ pool: { flaw } }: PublishedDevice): boolean =>
    !flaw || (flaw === 'incomplete' && !flawedPoolsSkipped && !wantsAll(wish));
  const barringTaints = (device: PublishedDevice) =>
    taintsOf(device, snapshot).filter((taint) => isHardTaint(taint) && !isTolerated(taint, wish.tolerations));

  const faults = new Map<PublishedDevice, DeviceFault>();
  for (const device of devices.filter((one) => !isUsable(one) && (wantsAll(wish) || !flawedPoolsSkipped)))
    faults.set(device, { kind: 'poolFlawed', device });
  const passes = (device: PublishedDevice, selection: Selection): boolean => {
    if (typeof selection === 'boolean') return selection;
    const fault: DeviceFault =
      selection === 'unknown' ? { kind: 'selectorUnknown' } : { kind: 'attributeAbsent', device, ...selection };
    // For a count, the scheduler never evaluates a device that it cannot have.
    if (isUsable(device) && (wantsAll(wish) || !isTaken(device))) faults.set(device, fault);
    return false;
  };

  const classSelectors = classSelectorsOf(wish, snapshot);
  const inClass = devices.filter((device) => passes(device, select(classSelectors, device)));
  const selected = inClass.filter((device) => passes(device, select(wish.selectors, device)));
  const large = selected.filter((device) => !capacityDeficit({ device, wish }));
  const sized = wantsAll(wish) && !allIncludesFullDevices && large.some(hasRoom) ? large.filter(hasRoom) : large;
  const usable = sized.filter(isUsable);
  const tolerated = usable.filter((device) => barringTaints(device).length === 0);
  const free = tolerated.filter((device) => !isTaken(device) && hasRoom(device) && !counterDeficit(device, holdings));
  const wanted = wantsAll(wish) ? Math.max(1, sized.length) : (wish.count ?? 1);
  const taints = usable.flatMap(barringTaints);
  return { wish, inClass, selected, sized, usable, tolerated, free, wanted, taints, faults };
}

export const classSelectorsOf = ({ deviceClassName }: DeviceWish, snapshot: Snapshot): readonly DeviceSelector[] =>
  snapshot.get('DeviceClass', deviceClassName)?.spec?.selectors ?? [];

const faultSearch = memoize((slices: readonly ResourceSlice[]) => {
  const { devices } = inventoryOf(slices);
  return memoizeByValue(
    (selectors: readonly DeviceSelector[]) =>
      devices.some((one) => one.pool.flaw ?? typeof select(selectors, one) !== 'boolean'),
    (selectors) => JSON.stringify(selectors),
  );
});

/** False if no node can make an error of the demands, which spares every replica a look at all of them. */
export function mayErr(demands: readonly Demand[], snapshot: Snapshot): boolean {
  const hasFault = faultSearch(snapshot.list('ResourceSlice'));
  const wishes = demands.flatMap(requestsOf).flatMap(wishesOf);
  return (
    sumOf(wishes, ({ count = 1 }) => count) > MAX_DEVICES_PER_CLAIM ||
    wishes.some((wish) => wantsAll(wish) || hasFault([...classSelectorsOf(wish, snapshot), ...(wish.selectors ?? [])]))
  );
}
