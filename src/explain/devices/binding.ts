import { lastSeen } from '../../model/event-times.js';
import { namespaceOf } from '../../model/kinds.js';
import { describeDuration, listOf } from '../../model/prose.js';
import { BINDING_TIMEOUT, isAbandoned, type Binding } from '../../predicates/dynamic-resources/binding.js';
import type { Case } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';
import { ago, says } from '../wording.js';
import { describeReach } from './describe.js';

export const DEVICE_BINDING_CAUSES = defineCauses('capacity', {
  /**
   * The devices are allocated, and the scheduler waits up to 10 minutes for their driver to report the
   * `bindingConditions`. On a failure condition, or after that time, it allocates again. Look at the driver.
   */
  DeviceBindingPending: {},
});

function headlineOf({ claim, device, awaited, failure, isUnrecorded }: Binding): string {
  const which = `device ${device.device} on ${describeReach(claim) || 'the network'}`;
  return failure
    ? `its driver could not prepare ${which}, and reports ${failure.type}`
    : `it ${isUnrecorded ? 'may be waiting' : 'waits'} for the driver to report ${listOf(awaited)} for ${which}`;
}

function progressOf(binding: Binding): string {
  const limit = describeDuration(BINDING_TIMEOUT);
  if (isAbandoned(binding))
    return `The scheduler gives a device up when it fails, or after ${limit}, and then allocates again.`;
  const soFar = binding.waited === undefined ? '' : `; ${describeDuration(binding.waited)} have passed`;
  return `The scheduler holds the pod for a device's binding conditions for up to ${limit}${soFar}.`;
}

/** The pod has its devices, and is not bound until their driver has prepared them. */
export function bindingFinding(binding: Binding, { pod, snapshot }: Case): Finding {
  const { claim, device, failure } = binding;
  const earlier = snapshot.eventsAbout(pod).find(({ message = '' }) => /device binding (timeout|failed)/.test(message));
  return DEVICE_BINDING_CAUSES.DeviceBindingPending({
    headline: headlineOf(binding),
    culprit: `DeviceDriver/${device.driver}`,
    evidence: [
      ...(failure?.message ? [says('The driver', failure.message)] : []),
      ...(binding.isUnrecorded ? ['The claim, as it was read, does not say what the driver has reported.'] : []),
      progressOf(binding),
      ...(earlier ? [`An earlier attempt was given up ${ago(lastSeen(earlier), snapshot)}.`] : []),
    ],
    holdsPod: true,
    waitHelps: null,
    advice: [
      {
        title: `look at the driver ${device.driver}, which writes these conditions in the claim's status`,
        calls: [{ namespace: namespaceOf(claim), args: ['get', 'resourceclaim', claim.metadata.name, '-o', 'yaml'] }],
      },
    ],
  });
}
