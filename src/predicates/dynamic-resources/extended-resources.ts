import { sortBy } from '../../model/collections.js';
import type { DeviceClass, Pod } from '../../model/kube/index.js';
import { isExtendedResource } from '../../model/quantity.js';
import { podRequests } from '../../model/requests.js';
import type { Snapshot } from '../../model/snapshot.js';
import { behaviourOf } from '../../model/versions.js';
import type { Demand } from './blockers.js';
import { simulatedClaimName } from './claims.js';

const IMPLICIT_PREFIX = 'deviceclass.resource.kubernetes.io/';

/** The class that serves an extended resource on nodes that do not report it. Of several, the newest does. */
export function deviceClassFor(resource: string, snapshot: Snapshot): DeviceClass | undefined {
  if (!behaviourOf(snapshot.facts.serverVersion).extendedResourcesFromDevices) return undefined;
  if (resource.startsWith(IMPLICIT_PREFIX)) return snapshot.get('DeviceClass', resource.slice(IMPLICIT_PREFIX.length));
  return sortBy(
    snapshot.list('DeviceClass').filter(({ spec }) => spec?.extendedResourceName === resource),
    ({ metadata }) => -(Date.parse(metadata.creationTimestamp ?? '') || 0),
    ({ metadata }) => metadata.name,
  )[0];
}

/** The pod's requests that a DeviceClass could serve. */
export function extendedRequests(pod: Pod, snapshot: Snapshot): [resource: string, amount: bigint][] {
  const behaviour = behaviourOf(snapshot.facts.serverVersion);
  if (!behaviour.extendedResourcesFromDevices) return [];
  return [...podRequests(pod.spec, behaviour)].filter(
    ([resource, amount]) => isExtendedResource(resource) && amount > 0n,
  );
}

/** The claims that the scheduler would make up for those requests. */
export const extendedDemands = (pod: Pod, snapshot: Snapshot): Demand[] =>
  extendedRequests(pod, snapshot).flatMap(([name, amount]): Demand[] => {
    const deviceClassName = deviceClassFor(name, snapshot)?.metadata.name;
    if (deviceClassName === undefined) return [];
    const requests = [{ name, exactly: { deviceClassName, count: Number(amount) } }];
    return [
      { source: 'extended resource', name, claimName: simulatedClaimName(pod, name), spec: { devices: { requests } } },
    ];
  });

export const usesDevices = (pod: Pod, snapshot: Snapshot): boolean =>
  Boolean(pod.spec.resourceClaims?.length) ||
  (snapshot.list('DeviceClass').length > 0 && extendedDemands(pod, snapshot).length > 0);
