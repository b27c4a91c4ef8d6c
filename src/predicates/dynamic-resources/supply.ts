import { unique } from '../../model/collections.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import { allocate, MAX_DEVICES_PER_CLAIM, type Grant, type Option, type Slot } from './allocation.js';
import type { Demand, DeviceBlocker, Doubt, Tally } from './blockers.js';
import { wishesOf } from './claims.js';
import { holdersOf, inventoryOf } from './inventory.js';
import { tallyOf, wantsAll } from './tally.js';

const rule = 'DynamicResources';

/** A node passes if it has neither a blocker nor a doubt. */
export interface Assessment {
  blockers: readonly DeviceBlocker[];
  doubt?: Doubt;
  /** The devices that would be allocated. */
  grants?: readonly Grant[];
  /** The scheduler may meet an error here, which ends its attempt on every node. */
  mayAbort?: boolean;
}

/** Nothing can be counted on of "all" while one device is in doubt, or where the scheduler is known to miscount it. */
function settled(tally: Tally, position: number): Tally {
  if (!wantsAll(tally.wish)) return tally;
  const doubt = tally.doubt ?? (position > 0 && tally.selected.length > 0 ? 'allAsFallback' : undefined);
  return doubt ? { ...tally, doubt, free: [] } : tally;
}

function slotsOf(demands: readonly Demand[], node: NodeInfo, snapshot: Snapshot): Slot[] {
  const devices = inventoryOf(snapshot.list('ResourceSlice'))(node);
  const holders = holdersOf(snapshot.list('ResourceClaim'));
  return demands.flatMap((demand) =>
    (demand.spec.devices?.requests ?? []).map((request) => ({
      demand,
      request,
      options: wishesOf(request).map(([wish, names], position) => ({
        ...settled(tallyOf(wish, devices, holders, snapshot), position),
        names,
      })),
    })),
  );
}

function lackIn({ demand, request, options }: Slot): DeviceBlocker[] {
  const [first, ...rest] = options;
  const isLacking = first && options.every(({ doubt, free, wanted }) => !doubt && free.length < wanted);
  return isLacking ? [{ rule, reason: 'devicesLacking', demand, request, tallies: [first, ...rest] }] : [];
}

const mayErr = (option: Option): boolean =>
  option.absentAttribute !== undefined ||
  option.doubt === 'selectorUnknown' ||
  (wantsAll(option.wish) && (option.doubt === 'unsettledPool' || option.wanted > MAX_DEVICES_PER_CLAIM));

/** Taking all devices in breach of a constraint is an error too, even if a later alternative would do. */
const mayBreach = ({ demand, options }: Slot, isMet: boolean): boolean =>
  Boolean(demand.spec.devices?.constraints?.length) &&
  options.some(({ wish }) => wantsAll(wish)) &&
  (!isMet || options.length > 1);

/** Whether the node's free devices can meet all the demands at once. */
export function assessSupply(demands: readonly Demand[], node: NodeInfo, snapshot: Snapshot): Assessment {
  if (demands.length === 0) return { blockers: [] };
  const slots = slotsOf(demands, node, snapshot);
  const isRead = snapshot.knows('ResourceSlice') && snapshot.knows('ResourceClaim');
  // A request with no way to meet it is written in the form of another API version.
  if (!isRead || slots.some(({ options }) => options.length === 0)) return { blockers: [], doubt: 'unread' };

  const options = slots.flatMap((slot) => slot.options);
  const lacking = slots.flatMap(lackIn);
  if (lacking.length > 0) return { blockers: lacking, mayAbort: options.some(mayErr) };

  const grants = allocate(slots);
  const mayAbort = options.some(mayErr) || slots.some((slot) => mayBreach(slot, Boolean(grants)));
  if (grants) return { blockers: [], grants, mayAbort };
  const doubt = options.find((option) => option.doubt)?.doubt ?? (grants === undefined ? 'searchTooLong' : undefined);
  if (doubt) return { blockers: [], doubt, mayAbort };
  const free = unique(options.flatMap((option) => option.free));
  return { blockers: [{ rule, reason: 'devicesConflict', demands, free }], mayAbort };
}
