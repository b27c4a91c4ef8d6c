import { memoize } from '../../model/collections.js';
import type { DeviceSelector, ResourceSlice } from '../../model/kube/index.js';
import type { Snapshot } from '../../model/snapshot.js';
import { MAX_DEVICES_PER_CLAIM } from './allocation.js';
import type { Demand } from './blockers.js';
import { wishesOf } from './claims.js';
import { inventoryOf } from './inventory.js';
import { select } from './selectors.js';
import { wantsAll } from './device-matches.js';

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
