// Who has what a request wants: whole devices, shares of one, or the counters that partitions have in common.
import { unique } from '../../model/collections.js';
import { describeAmount } from '../../model/quantity.js';
import { listOf } from '../../model/prose.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { DeviceMatches } from '../../predicates/dynamic-resources/blockers.js';
import { capacityDeficit, counterDeficit, holdingsOf, isHeldWhole } from '../../predicates/dynamic-resources/usage.js';
import type { Deficit, DeviceUse, Holding, Holdings } from '../../predicates/dynamic-resources/usage.js';
import { describeDevice, usersOf } from './describe.js';

const MOST_LINES = 3;

/** Thousandths of a capacity or a counter, whose unit only its size betrays. */
export function describeShare(thousandths: bigint): string {
  const isBytes = thousandths % 1000n === 0n && thousandths >= 1_000_000_000n;
  return isBytes ? describeAmount('memory', thousandths / 1000n) : describeAmount('cpu', thousandths);
}

const nameHolders = (held: readonly Holding[]): string =>
  listOf(unique(held.flatMap(({ claim }) => usersOf(claim))).sort(), 5);

function describeDeficit({ total, used, wanted = 0n }: Deficit, held: readonly Holding[]): string {
  const whole = describeShare(total);
  const taken = used === total ? `all ${whole}` : `${describeShare(used)} of ${whole}`;
  return `${describeShare(wanted)}, and ${held.length > 0 ? `${taken} is held by ${nameHolders(held)}` : `there is only ${whole}`}`;
}

function describePart(use: DeviceUse, holdings: Holdings): string[] {
  const { device } = use;
  const share = capacityDeficit(use, holdings);
  if (share)
    return [
      `Of the ${share.name} of ${describeDevice(device)} it wants ${describeDeficit(share, holdings.get(device.id) ?? [])}.`,
    ];
  const counter = counterDeficit(device, holdings);
  if (!counter) return [];
  const held = device.pool.devices
    .filter((other) => other.device.consumesCounters?.some(({ counterSet }) => counterSet === counter.counterSet))
    .flatMap(({ id }) => holdings.get(id) ?? []);
  return [
    `Of the ${counter.name} that the partitions of ${counter.counterSet ?? ''} share, ${describeDevice(device)} needs ${describeDeficit(counter, held)}.`,
  ];
}

/** One line for the devices that are held whole, and one for each of the first few of which too little is left. */
export function describeHolders(
  allMatches: readonly DeviceMatches[],
  snapshot: Snapshot,
): { whole: string[]; parts: string[] } {
  const holdings = holdingsOf(snapshot.list('ResourceClaim'));
  const uses = allMatches.flatMap(({ wish, tolerated }) => tolerated.map((device) => ({ wish, device })));
  const held = uses.flatMap(({ device }) => (isHeldWhole(device, holdings) ? (holdings.get(device.id) ?? []) : []));
  const parts = uses.flatMap((use) => (isHeldWhole(use.device, holdings) ? [] : describePart(use, holdings)));
  return {
    whole: held.length > 0 ? [`${parts.length > 0 ? 'Whole' : 'The'} devices are held by ${nameHolders(held)}.`] : [],
    parts: unique(parts).slice(0, MOST_LINES),
  };
}
