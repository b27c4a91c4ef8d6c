import { memoize } from '../../model/collections.js';
import type { DeviceSelector, DeviceWish, ResourceSlice } from '../../model/kube/index.js';
import type { Snapshot } from '../../model/snapshot.js';
import { isHardTaint, isTolerated } from '../../model/taints.js';
import type { Demand, DeviceFault, DeviceMatches } from './blockers.js';
import type { Program, Selection } from './cel/compile.js';
import { MAX_DEVICES_PER_CLAIM, wishesOf } from './claims.js';
import { inventoryOf, taintsOf, type DeviceTaint, type PublishedDevice } from './inventory.js';
import { capacityDeficit, counterDeficit, holdingsOf, isHeldWhole } from './usage.js';

/** A program that uses the library may run for months. */
const MAX_CACHED = 1000;

let compile: ((expression: string) => Program) | undefined;
const programs = new Map<string, Program>();

/** Loads the CEL library, which is large. Until then every selector is unknown. */
export async function loadDeviceSelectors(): Promise<void> {
  compile ??= (await import('./cel/compile.js')).compile;
}

function programOf(expression: string): Program | undefined {
  if (compile && !programs.has(expression)) {
    if (programs.size >= MAX_CACHED) programs.clear();
    programs.set(expression, compile(expression));
  }
  return programs.get(expression);
}

/** Whether a device meets all the selectors. As in the scheduler, the first that does not pass decides. */
export function select(selectors: readonly DeviceSelector[] | undefined, device: PublishedDevice): Selection {
  for (const { cel } of selectors ?? []) {
    const selection = (cel && programOf(cel.expression)?.(device)) ?? 'unknown';
    if (selection !== true) return selection;
  }
  return true;
}

export const wantsAll = (wish: DeviceWish): boolean => wish.allocationMode === 'All';

const barringTaints = (device: PublishedDevice, wish: DeviceWish, snapshot: Snapshot): DeviceTaint[] =>
  taintsOf(device, snapshot).filter((taint) => isHardTaint(taint) && !isTolerated(taint, wish.tolerations));

/** Sifts a node's devices for one wish. */
export function matchDevices(wish: DeviceWish, devices: readonly PublishedDevice[], snapshot: Snapshot): DeviceMatches {
  const { flawedPoolsSkipped, allIncludesFullDevices } = snapshot.behaviour;
  const holdings = holdingsOf(snapshot.list('ResourceClaim'));
  const isTaken = (device: PublishedDevice): boolean => !wish.adminAccess && isHeldWhole(device, holdings);
  const hasRoom = (device: PublishedDevice): boolean => !capacityDeficit({ device, wish }, holdings);
  const isUsable = ({ pool: { flaw } }: PublishedDevice): boolean =>
    !flaw || (flaw === 'incomplete' && !flawedPoolsSkipped && !wantsAll(wish));

  const faults = new Map<PublishedDevice, DeviceFault>();
  for (const device of devices.filter((one) => !isUsable(one) && (wantsAll(wish) || !flawedPoolsSkipped)))
    faults.set(device, { kind: 'poolFlawed', device });
  const passes = (device: PublishedDevice, selection: Selection): boolean => {
    if (typeof selection === 'boolean') return selection;
    // For a count, the scheduler never evaluates a device that it cannot have.
    if (isUsable(device) && (wantsAll(wish) || !isTaken(device)))
      faults.set(
        device,
        selection === 'unknown' ? { kind: 'selectorUnknown' } : { kind: 'attributeAbsent', device, ...selection },
      );
    return false;
  };

  const classSelectors = snapshot.get('DeviceClass', wish.deviceClassName)?.spec?.selectors;
  const inClass = devices.filter((device) => passes(device, select(classSelectors, device)));
  const selected = inClass.filter((device) => passes(device, select(wish.selectors, device)));
  const large = selected.filter((device) => !capacityDeficit({ device, wish }));
  const sized = wantsAll(wish) && !allIncludesFullDevices && large.some(hasRoom) ? large.filter(hasRoom) : large;
  const usable = sized.filter(isUsable);
  const tolerated = usable.filter((device) => barringTaints(device, wish, snapshot).length === 0);
  const free = tolerated.filter((device) => !isTaken(device) && hasRoom(device) && !counterDeficit(device, holdings));
  const wanted = wantsAll(wish) ? Math.max(1, sized.length) : (wish.count ?? 1);
  const taints = usable.flatMap((device) => barringTaints(device, wish, snapshot));
  return { wish, inClass, selected, sized, usable, tolerated, free, wanted, taints, faults };
}

const faultSearch = memoize((slices: readonly ResourceSlice[]) => {
  const { devices } = inventoryOf(slices);
  const known = new Map<string, boolean>();
  return (selectors: readonly DeviceSelector[]): boolean => {
    const key = JSON.stringify(selectors);
    const found =
      known.get(key) ??
      devices.some((device) => device.pool.flaw !== undefined || typeof select(selectors, device) !== 'boolean');
    known.set(key, found);
    return found;
  };
});

/** False if no node can make an error of the demands, which spares every replica a look at all of them. */
export function mayErr(demands: readonly Demand[], snapshot: Snapshot): boolean {
  const hasFault = faultSearch(snapshot.list('ResourceSlice'));
  const wishes = demands
    .flatMap(({ spec }) => spec.devices?.requests ?? [])
    .flatMap(wishesOf)
    .map(([wish]) => wish);
  return (
    wishes.reduce((total, { count = 1 }) => total + count, 0) > MAX_DEVICES_PER_CLAIM ||
    wishes.some((wish) => {
      const ofClass = snapshot.get('DeviceClass', wish.deviceClassName)?.spec?.selectors ?? [];
      return wantsAll(wish) || hasFault([...ofClass, ...(wish.selectors ?? [])]);
    })
  );
}
