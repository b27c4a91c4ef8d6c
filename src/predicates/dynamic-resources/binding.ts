// A device with binding conditions is allocated first, and the pod is bound once its driver reports them true.
import type { Condition, DeviceAllocation, Pod, ResourceClaim } from '../../model/kube/index.js';
import type { Snapshot } from '../../model/snapshot.js';
import { deviceId, inventoryOf } from './inventory.js';

/** The scheduler's default `bindingTimeout`. */
export const BINDING_TIMEOUT = 10 * 60_000;

export interface Binding {
  claim: ResourceClaim;
  device: DeviceAllocation;
  /** The conditions that are not yet true. */
  awaited: readonly string[];
  failure?: Condition;
  /** Milliseconds since the allocation, if it is dated. */
  waited?: number;
  /** What the driver has reported is not known, so `awaited` is all that the device asks for. */
  isUnrecorded?: true;
}

function bindingOf(device: DeviceAllocation, claim: ResourceClaim, now: number): Binding {
  const { allocation, devices = [] } = claim.status ?? {};
  const reported = devices.find(
    (status) => status.driver === device.driver && status.pool === device.pool && status.device === device.device,
  );
  const met = (reported?.conditions ?? []).filter(({ status }) => status === 'True');
  const since = allocation?.allocationTimestamp;
  return {
    claim,
    device,
    awaited: (device.bindingConditions ?? []).filter((type) => !met.some((condition) => condition.type === type)),
    failure: met.find(({ type }) => device.bindingFailureConditions?.includes(type)),
    waited: since === undefined ? undefined : now - Date.parse(since),
  };
}

/** The first of the claim's devices that is not ready for the pod to be bound. */
export const unreadyBinding = (claim: ResourceClaim, now: number): Binding | undefined =>
  (claim.status?.allocation?.devices?.results ?? [])
    .filter(({ bindingConditions }) => bindingConditions?.length)
    .map((device) => bindingOf(device, claim, now))
    .find(({ awaited, failure }) => awaited.length > 0 || failure);

/** An allocation repeats its device's conditions. A file saved by an early release has them on the device alone. */
export function unrecordedBinding(claim: ResourceClaim, pod: Pod, snapshot: Snapshot): Binding | undefined {
  if (!claim.status?.reservedFor?.some(({ uid }) => uid === pod.metadata.uid)) return undefined;
  const { devices } = inventoryOf(snapshot.list('ResourceSlice'));
  for (const device of claim.status.allocation?.devices?.results ?? []) {
    const id = deviceId(device.driver, device.pool, device.device);
    const awaited = devices.find((published) => published.id === id)?.device.bindingConditions;
    if (awaited?.length && !device.bindingConditions) return { claim, device, awaited, isUnrecorded: true };
  }
  return undefined;
}

/** The scheduler waits no longer: it gives the device up and starts again. */
export const isAbandoned = ({ failure, waited = 0 }: Binding): boolean =>
  failure !== undefined || waited > BINDING_TIMEOUT;
