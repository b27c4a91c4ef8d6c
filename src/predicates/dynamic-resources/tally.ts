import type { DeviceWish, ResourceClaim } from '../../model/kube/index.js';
import type { Snapshot } from '../../model/snapshot.js';
import { isHardTaint, isTolerated } from '../../model/taints.js';
import type { Doubt, Tally } from './blockers.js';
import type { PublishedDevice } from './inventory.js';
import { select, type Selection } from './selectors.js';

export const wantsAll = (wish: DeviceWish): boolean => wish.allocationMode === 'All';

function doubtAbout({ device, unsettledPool }: PublishedDevice, wish: DeviceWish): Doubt | undefined {
  if (unsettledPool) return 'unsettledPool';
  if (device.consumesCounters?.length) return 'sharedCounters';
  if (device.allowMultipleAllocations || wish.capacity) return 'sharedCapacity';
  return device.bindingConditions?.length ? 'bindingConditions' : undefined;
}

/** Sifts a node's devices for one wish. A device in doubt is left out of `free`. */
export function tallyOf(
  wish: DeviceWish,
  devices: readonly PublishedDevice[],
  holders: ReadonlyMap<string, ResourceClaim>,
  snapshot: Snapshot,
): Tally {
  let doubt: Doubt | undefined;
  let absentAttribute: string | undefined;
  const isTaken = ({ id, device }: PublishedDevice): boolean =>
    !wish.adminAccess && !device.allowMultipleAllocations && holders.has(id);
  const passes = (device: PublishedDevice, selection: Selection): boolean => {
    // For a count, the scheduler never evaluates a device that is taken.
    if (typeof selection === 'boolean' || (isTaken(device) && !wantsAll(wish))) return selection === true;
    if (selection === 'unknown') doubt = 'selectorUnknown';
    else absentAttribute ??= selection.absentAttribute;
    return false;
  };
  const isCertain = (device: PublishedDevice): boolean => {
    const own = doubtAbout(device, wish);
    doubt ??= own;
    return own === undefined;
  };

  const classSelectors = snapshot.get('DeviceClass', wish.deviceClassName)?.spec?.selectors;
  const inClass = devices.filter((device) => passes(device, select(classSelectors, device)));
  const selected = inClass.filter((device) => passes(device, select(wish.selectors, device)));
  const tolerated = selected.filter(
    ({ device }) => !device.taints?.some((taint) => isHardTaint(taint) && !isTolerated(taint, wish.tolerations)),
  );
  const free = tolerated.filter((device) => !isTaken(device) && isCertain(device));
  if (wantsAll(wish) && devices.some((device) => device.unsettledPool)) doubt ??= 'unsettledPool';
  const wanted = wantsAll(wish) ? Math.max(1, selected.length) : (wish.count ?? 1);
  return { wish, inClass, selected, tolerated, free, wanted, absentAttribute, doubt };
}
