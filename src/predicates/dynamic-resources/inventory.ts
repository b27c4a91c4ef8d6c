import { groupBy, memoize, own } from '../../model/collections.js';
import type { Device, ResourceClaim, ResourceSlice } from '../../model/kube/index.js';
import { matchesNodeSelector } from '../../model/selectors.js';
import type { NodeInfo } from '../../model/snapshot.js';

export interface PublishedDevice {
  /** `driver/pool/device`. */
  id: string;
  driver: string;
  pool: string;
  device: Device;
  /** The nodes that can use it. */
  reach: Reach;
  /** Its pool lacks slices or names a device twice. Releases differ in what they make of that. */
  unsettledPool: boolean;
}

export type AttributeValue = NonNullable<Device['attributes']>[string];

type Reach = Pick<Device, 'nodeName' | 'nodeSelector' | 'allNodes'>;

const deviceId = (driver: string, pool: string, device: string): string => `${driver}/${pool}/${device}`;
const generationOf = (slice: ResourceSlice): number => slice.spec.pool.generation ?? 0;

/** The devices of a pool's newest generation, each with the nodes that can reach it. */
function devicesOfPool(slices: readonly ResourceSlice[]): PublishedDevice[] {
  const newest = Math.max(...slices.map(generationOf));
  const current = slices.filter((slice) => generationOf(slice) === newest);
  const names = current.flatMap(({ spec }) => (spec.devices ?? []).map((device) => device.name));
  const unsettledPool =
    new Set(names).size < names.length || current.some(({ spec }) => spec.pool.resourceSliceCount !== current.length);
  return current.flatMap(({ spec }) =>
    (spec.devices ?? []).map((device) => ({
      id: deviceId(spec.driver, spec.pool.name, device.name),
      driver: spec.driver,
      pool: spec.pool.name,
      device,
      unsettledPool,
      reach: spec.perDeviceNodeSelection ? device : spec,
    })),
  );
}

const reaches = ({ allNodes, nodeSelector }: Reach, node: NodeInfo): boolean =>
  allNodes === true || (nodeSelector !== undefined && matchesNodeSelector(nodeSelector, node.labels, node.name));

/** Looks up the devices that a node can use. */
export const inventoryOf = memoize((slices: readonly ResourceSlice[]) => {
  const pools = groupBy(slices, ({ spec }) => `${spec.driver}/${spec.pool.name}`);
  const byNode = groupBy([...pools.values()].flatMap(devicesOfPool), ({ reach }) => reach.nodeName ?? '');
  const networked = [...groupBy(byNode.get('') ?? [], ({ reach }) => reach)];
  return (node: NodeInfo): PublishedDevice[] => [
    ...(byNode.get(node.name) ?? []),
    ...networked.flatMap(([reach, devices]) => (reaches(reach, node) ? devices : [])),
  ];
});

/** The claim that holds each allocated device, by the device's id. Administrative access holds nothing. */
export const holdersOf = memoize((claims: readonly ResourceClaim[]): ReadonlyMap<string, ResourceClaim> => {
  const holders = new Map<string, ResourceClaim>();
  for (const claim of claims) {
    for (const { driver, pool, device, adminAccess } of claim.status?.allocation?.devices?.results ?? []) {
      if (!adminAccess) holders.set(deviceId(driver, pool, device), claim);
    }
  }
  return holders;
});

/** The domain and the identifier of an attribute or capacity. A name without a domain is the driver's. */
export function splitName(name: string, driver: string): [domain: string, id: string] {
  const slash = name.indexOf('/');
  return slash < 0 ? [driver, name] : [name.slice(0, slash), name.slice(slash + 1)];
}

/** A device's attribute or capacity, by its name with the domain. */
export function entryOf<T>(
  entries: Readonly<Record<string, T>> | undefined,
  name: string,
  driver: string,
): T | undefined {
  const [domain, id] = splitName(name, driver);
  return own(entries, name) ?? (domain === driver ? own(entries, id) : undefined);
}
