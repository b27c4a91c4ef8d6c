import { namespaceOf } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import type { Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { behaviourOf } from '../../model/versions.js';
import { conclude, type Predicate } from '../predicate.js';
import { assessDevices } from './assess.js';
import { extendedRequests, usesDevices } from './extended-resources.js';

export { deviceClassFor, usesDevices } from './extended-resources.js';
export { devicesOfCopy, releaseDevices, reserveDevices } from './reserve.js';
export { loadDeviceSelectors } from './selectors.js';

/** What the rule reads. Whether a class serves an extended resource shows only once the classes are read. */
export function deviceNeeds(pod: Pod, snapshot: Snapshot): Need[] {
  if (!usesDevices(pod, snapshot)) return extendedRequests(pod, snapshot).length > 0 ? [{ kind: 'DeviceClass' }] : [];
  const namespace = namespaceOf(pod);
  return [
    { kind: 'DeviceClass' },
    { kind: 'ResourceSlice' },
    ...(behaviourOf(snapshot.facts.serverVersion).deviceTaintRules ? [{ kind: 'DeviceTaintRule' } as const] : []),
    // Any namespace's claims hold devices; the pod's own may be readable when the others are not.
    { kind: 'ResourceClaim' },
    { kind: 'ResourceClaim', namespace },
    { kind: 'ResourceClaimTemplate', namespace },
  ];
}

export const dynamicResources: Predicate<'DynamicResources'> = ({ pod, snapshot, passesBefore }) => {
  if (!usesDevices(pod, snapshot)) return undefined;
  const assess = assessDevices(pod, snapshot, (node) => passesBefore('DynamicResources', node));
  return (node) => {
    const { blockers, whyUnchecked } = assess(node);
    return conclude(blockers, whyUnchecked === undefined);
  };
};
