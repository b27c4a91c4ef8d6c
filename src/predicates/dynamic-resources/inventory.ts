import { groupBy, memoize, own, sortBy } from '../../model/collections.js';
import type { Counters, Device, DeviceAllocation, ResourceSlice, Taint } from '../../model/kube/index.js';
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
  const selects = (wanted?: Partial<DeviceAllocation>): boolean =>
    wanted !== undefined &&
    (wanted.driver ?? driver) === driver &&
    (wanted.pool ?? pool.name) === pool.name &&
    (wanted.device ?? device.name) === device.name;
  const rules = snapshot.list('DeviceTaintRule').filter(({ spec }) => selects(spec.deviceSelector));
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
