import type { DeviceWish } from '../../model/kube/index.js';
import type { Snapshot } from '../../model/snapshot.js';
import { isHardTaint, isTolerated } from '../../model/taints.js';
import { behaviourOf } from '../../model/versions.js';
import type { DeviceFault, DeviceMatches } from './blockers.js';
import { taintsOf, type DeviceTaint, type PublishedDevice } from './inventory.js';
import { select } from './selectors.js';
import type { Selection } from './cel/compile.js';
import { capacityDeficit, counterDeficit, holdingsOf, isHeldWhole } from './usage.js';

export const wantsAll = (wish: DeviceWish): boolean => wish.allocationMode === 'All';

const barringTaints = (device: PublishedDevice, wish: DeviceWish, snapshot: Snapshot): DeviceTaint[] =>
  taintsOf(device, snapshot).filter((taint) => isHardTaint(taint) && !isTolerated(taint, wish.tolerations));

/** Sifts a node's devices for one wish. */
export function matchDevices(wish: DeviceWish, devices: readonly PublishedDevice[], snapshot: Snapshot): DeviceMatches {
  const { flawedPoolsSkipped, allIncludesFullDevices } = behaviourOf(snapshot.facts.serverVersion);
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
