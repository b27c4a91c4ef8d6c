// What claims take of the devices: a whole device, a share, and its pool's counters.
import { groupBy, memoize, own } from '../../model/collections.js';
import type { DeviceAllocation, DeviceCapacity, DeviceWish, ResourceClaim } from '../../model/kube/index.js';
import { milli, sum, type Quantity } from '../../model/quantity.js';
import { deviceId, type DevicePool, type PublishedDevice } from './inventory.js';

export type Holding = DeviceAllocation & { id: string; claim: ResourceClaim };

/** By the device's id. */
export type Holdings = ReadonlyMap<string, readonly Holding[]>;

/** Administrative access holds nothing. */
const holdingsIn = memoize((claim: ResourceClaim): Holding[] =>
  (claim.status?.allocation?.devices?.results ?? [])
    .filter(({ adminAccess }) => !adminAccess)
    .map((result) => ({ ...result, id: deviceId(result), claim })),
);

export const holdingsOf = memoize((claims: readonly ResourceClaim[]): Holdings =>
  groupBy(claims.flatMap(holdingsIn), ({ id }) => id),
);

export const isHeldWhole = ({ id }: PublishedDevice, holdings: Holdings): boolean =>
  holdings.get(id)?.some(({ shareID }) => shareID === undefined) ?? false;

/** One way of using a device. */
export interface DeviceUse {
  device: PublishedDevice;
  wish: DeviceWish;
}

/** A capacity or a counter that does not suffice. The amounts are thousandths. */
export interface Deficit {
  name: string;
  /** Set for a counter. */
  counterSet?: string;
  total: bigint;
  used: bigint;
  /** Undefined if the device's policy grants no such amount. */
  wanted?: bigint;
}

/** What a request takes of one capacity, rounded up by the device's policy. Undefined if the policy forbids it. */
export function amountTaken({ value, requestPolicy = {} }: DeviceCapacity, asked?: Quantity): bigint | undefined {
  if (asked === undefined) return milli(requestPolicy.default ?? value);
  const { validRange, validValues } = requestPolicy;
  const amount = milli(asked);
  if (validValues?.length) return validValues.map(milli).find((valid) => valid >= amount);
  if (!validRange) return amount;
  const [least, step] = [milli(validRange.min), milli(validRange.step) || 1n];
  const rounded = amount <= least ? least : least + ((amount - least + step - 1n) / step) * step;
  return validRange.max !== undefined && rounded > milli(validRange.max) ? undefined : rounded;
}

/** Whether the device has room for the wish, beside its holders and the uses that are planned. */
export function capacityDeficit(
  { device: { id, device }, wish }: DeviceUse,
  holdings?: Holdings,
  planned: readonly DeviceUse[] = [],
): Deficit | undefined {
  if (!wish.capacity && !device.allowMultipleAllocations) return undefined;
  const askedOf = ({ capacity }: DeviceWish, name: string) => own(capacity?.requests, name);
  const absent = Object.keys(wish.capacity?.requests ?? {}).find((name) => !own(device.capacity, name));
  if (absent !== undefined) return { name: absent, total: 0n, used: 0n, wanted: milli(askedOf(wish, absent)) };
  const sharers = device.allowMultipleAllocations ? planned.filter((use) => use.device.id === id) : [];
  for (const [name, capacity] of Object.entries(device.capacity ?? {})) {
    const used = sum([
      ...(holdings?.get(id) ?? []).map(({ consumedCapacity }) => milli(own(consumedCapacity, name))),
      ...sharers.map((use) => amountTaken(capacity, askedOf(use.wish, name)) ?? 0n),
    ]);
    const [total, wanted] = [milli(capacity.value), amountTaken(capacity, askedOf(wish, name))];
    if (wanted === undefined || used + wanted > total) return { name, total, used, wanted };
  }
  return undefined;
}

const drawOf = ({ device }: PublishedDevice, set: string, name: string): bigint =>
  milli(own(device.consumesCounters?.find(({ counterSet }) => counterSet === set)?.counters, name)?.value);

/** Each counter of a pool, with what the devices that are held draw on it. */
const countersOf = memoize((holdings: Holdings) =>
  memoize(({ devices, counterSets }: DevicePool) => {
    const held = devices.filter(({ id }) => holdings.has(id));
    return [...counterSets].flatMap(([counterSet, counters]) =>
      Object.entries(counters).map(([name, { value }]) => {
        const used = sum(held.map((device) => drawOf(device, counterSet, name)));
        return { counterSet, name, total: milli(value), used };
      }),
    );
  }),
);

/** Whether the pool's counters allow one more device. One that is shared draws on them only once. */
export function counterDeficit(
  device: PublishedDevice,
  holdings: Holdings,
  planned: readonly DeviceUse[] = [],
): Deficit | undefined {
  if (!device.device.consumesCounters?.length) return undefined;
  const drawing: PublishedDevice[] = [];
  const drawsAlready = (one: PublishedDevice): boolean =>
    one.device.allowMultipleAllocations === true && (holdings.has(one.id) || drawing.includes(one));
  for (const use of planned) if (use.device.pool === device.pool && !drawsAlready(use.device)) drawing.push(use.device);
  if (drawsAlready(device)) return undefined;
  for (const counter of countersOf(holdings)(device.pool)) {
    const draw = (one: PublishedDevice): bigint => drawOf(one, counter.counterSet, counter.name);
    const used = counter.used + sum(drawing.map(draw));
    if (used + draw(device) > counter.total) return { ...counter, used, wanted: draw(device) };
  }
  return undefined;
}
