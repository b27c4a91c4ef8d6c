// The devices that drivers publish, and what claims take of them: a whole device, a share, and its pool's counters.
import { groupBy, memoize, own, sortBy } from '../../model/collections.js';
import type {
  Counters,
  Device,
  DeviceAllocation,
  DeviceCapacity,
  DeviceTaintRule,
  DeviceWish,
  Quantity,
  ResourceClaim,
  ResourceSlice,
  Taint,
} from '../../model/kube/index.js';
import { milli } from '../../model/quantity.js';
import { matchesNodeSelector } from '../../model/selectors.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';

/** The newest generation of a driver's pool. */
export interface DevicePool {
  name: string;
  slices: readonly ResourceSlice[];
  devices: readonly PublishedDevice[];
  counterSets: ReadonlyMap<string, Counters>;
  /** `incomplete` lacks slices. `invalid` names a device or a counter set twice, or a counter that it lacks. */
  flaw?: 'incomplete' | 'invalid';
}

export interface PublishedDevice {
  /** `driver/pool/device`. */
  id: string;
  driver: string;
  pool: DevicePool;
  slice: ResourceSlice;
  device: Device;
  /** The nodes that can use it. */
  reach: Pick<Device, 'nodeName' | 'nodeSelector' | 'allNodes'>;
}

export const deviceId = ({ driver, pool, device }: DeviceAllocation): string => `${driver}/${pool}/${device}`;

function flawOf({ slices, devices, counterSets }: DevicePool): DevicePool['flaw'] {
  if (slices.some(({ spec }) => spec.pool.resourceSliceCount !== slices.length)) return 'incomplete';
  const isValid =
    new Set(devices.map(({ id }) => id)).size === devices.length &&
    counterSets.size === slices.flatMap(({ spec }) => spec.sharedCounters ?? []).length &&
    devices
      .flatMap(({ device }) => device.consumesCounters ?? [])
      .every(({ counterSet, counters = {} }) => {
        const shared = counterSets.get(counterSet);
        return shared && Object.keys(counters).every((name) => own(shared, name));
      });
  return isValid ? undefined : 'invalid';
}

function poolOf(generations: readonly [ResourceSlice, ...ResourceSlice[]]): DevicePool {
  const [driver, name] = [generations[0].spec.driver, generations[0].spec.pool.name];
  const newest = Math.max(...generations.map(({ spec }) => spec.pool.generation ?? 0));
  const current = generations.filter(({ spec }) => (spec.pool.generation ?? 0) === newest);
  const slices = sortBy(current, ({ metadata }) => metadata.name);
  const shared = slices.flatMap(({ spec }) => spec.sharedCounters ?? []);
  const counterSets = new Map(shared.map((set) => [set.name, set.counters ?? {}]));
  const pool: DevicePool = { name, slices, devices: [], counterSets };
  pool.devices = slices.flatMap((slice) =>
    (slice.spec.devices ?? []).map((device) => {
      const reach = slice.spec.perDeviceNodeSelection ? device : slice.spec;
      return { id: deviceId({ driver, pool: name, device: device.name }), driver, pool, slice, device, reach };
    }),
  );
  pool.flaw = flawOf(pool);
  return pool;
}

const reaches = ({ allNodes, nodeSelector }: PublishedDevice['reach'], node: NodeInfo): boolean =>
  allNodes === true || (nodeSelector !== undefined && matchesNodeSelector(nodeSelector, node.labels, node.name));

/** All devices, and those that a node can use, in the order in which the scheduler tries them. */
export const inventoryOf = memoize((slices: readonly ResourceSlice[]) => {
  const pools = [...groupBy(slices, ({ spec }) => `${spec.driver}/${spec.pool.name}`).values()].map(poolOf);
  const ordered = sortBy(
    pools,
    ({ devices }) => Number(devices.some(({ device }) => device.bindingConditions)),
    ({ devices }) => devices[0]?.driver ?? '',
    ({ name }) => name,
  ).flatMap(({ devices }) => devices);
  const positions = new Map(ordered.map((device, position) => [device, position]));
  const byNode = groupBy(ordered, ({ reach }) => reach.nodeName ?? '');
  const networked = [...groupBy(byNode.get('') ?? [], ({ reach }) => reach)];
  const reachedFrom = (node: NodeInfo): readonly PublishedDevice[] => {
    const local = byNode.get(node.name) ?? [];
    const remote = networked.flatMap(([reach, devices]) => (reaches(reach, node) ? devices : []));
    return remote.length > 0 ? sortBy([...local, ...remote], (device) => positions.get(device) ?? 0) : local;
  };
  return { devices: ordered, reachedFrom };
});

/** Each with the rule that puts it on the device, if the driver does not. */
export function taintsOf({ driver, pool, device }: PublishedDevice, snapshot: Snapshot): (Taint & { rule?: string })[] {
  const selects = ({ spec: { deviceSelector: wanted } }: DeviceTaintRule): boolean =>
    wanted !== undefined &&
    (wanted.driver ?? driver) === driver &&
    (wanted.pool ?? pool.name) === pool.name &&
    (wanted.device ?? device.name) === device.name;
  const rules = snapshot.list('DeviceTaintRule').filter(selects);
  return [...(device.taints ?? []), ...rules.map(({ metadata, spec }) => ({ ...spec.taint, rule: metadata.name }))];
}

/** The domain and the identifier of an attribute or capacity. A name without a domain is the driver's. */
export function splitName(name: string, driver: string): [domain: string, id: string] {
  const slash = name.indexOf('/');
  return slash < 0 ? [driver, name] : [name.slice(0, slash), name.slice(slash + 1)];
}

/** A device's attribute or capacity, by its name with the domain. */
export function entryOf<T>(entries: Record<string, T> | undefined, name: string, driver: string): T | undefined {
  const [domain, id] = splitName(name, driver);
  return own(entries, name) ?? (domain === driver ? own(entries, id) : undefined);
}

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

const sum = (amounts: readonly bigint[]): bigint => amounts.reduce((total, amount) => total + amount, 0n);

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
