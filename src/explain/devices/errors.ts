// What the scheduler takes for an error. One on any node ends its attempt on all of them.
import { conditionOf } from '../../model/pods.js';
import { MAX_DEVICES_PER_CLAIM } from '../../predicates/dynamic-resources/allocation.js';
import type { AllocationError } from '../../predicates/dynamic-resources/blockers.js';
import { wantsAll } from '../../predicates/dynamic-resources/device-matches.js';
import type { Case } from '../case.js';
import type { Advice, CauseDefinition, Finding, FindingDetails } from '../finding.js';
import { says } from '../wording.js';
import { changeRequest, checkPool } from './advice.js';
import { describeAlternatives, expressionsOf } from './attributes.js';
import { DEVICE_CONFLICT_CAUSES } from './conflict.js';
import { describeConstraint, describeDemand, describeDevice, describePool } from './describe.js';
import { DEVICE_CAUSES } from './shortage.js';
import { UNCHECKED_DEVICE_CAUSES } from './unchecked.js';

const ENDS_ATTEMPT = "That is an error, which ends the scheduler's attempt on all nodes, even those that would do.";

const GUARD_SELECTOR: Advice = {
  title: 'guard the selector, so that it reads only what every device has',
  notes: ['For example: has(device.attributes["DOMAIN"].NAME) && …'],
};

function accountOf(
  { demand, wish, fault }: AllocationError,
  situation: Case,
): Omit<FindingDetails, 'culprit'> & { cause: CauseDefinition } {
  const its = `its ${describeDemand(demand)}`;
  switch (fault.kind) {
    case 'attributeAbsent':
      return {
        cause: DEVICE_CAUSES.DeviceSelectorFails,
        headline: `a selector for ${its} reads ${fault.absentAttribute}, which ${describeDevice(fault.device)} lacks`,
        evidence: [
          ...expressionsOf(wish.selectors).map((text) => `Selector: ${text}`),
          describeAlternatives(fault.absentAttribute, [fault.device]),
        ],
        advice: [GUARD_SELECTOR],
      };
    case 'poolFlawed':
      return {
        cause: DEVICE_CAUSES.DevicePoolUnusable,
        headline: `${its} wants ${wantsAll(wish) ? 'all' : 'some'} of a node's devices, and ${describePool(fault.device)}`,
        waitHelps: null,
        advice: [checkPool(fault.device)],
      };
    case 'constraintBroken':
      return {
        cause: DEVICE_CONFLICT_CAUSES.DeviceConstraintUnmet,
        headline: `${its} wants all of a node's devices, with ${describeConstraint(fault.constraint)}, and ${describeDevice(fault.device)} breaks that`,
        advice: [changeRequest('ask for a count of devices, or drop the constraint', demand, situation)],
      };
    case 'tooMany':
      return {
        cause: DEVICE_CAUSES.TooFewDevices,
        headline: `${its} comes to ${fault.total} devices, and a claim can hold ${MAX_DEVICES_PER_CLAIM} at most`,
        advice: [changeRequest('ask for fewer devices', demand, situation)],
      };
    case 'selectorUnknown':
      return { cause: UNCHECKED_DEVICE_CAUSES.DevicesUnchecked, headline: `a selector for ${its} cannot be evaluated` };
  }
}

export function errorFinding(error: AllocationError, situation: Case): Finding {
  const { cause, evidence, ...account } = accountOf(error, situation);
  const culprit = `${error.demand.source}/${error.demand.name}`;
  return cause({ ...account, evidence: [ENDS_ATTEMPT], culprit }).adding({ evidence });
}

/** For a selector that the replay cannot evaluate, the scheduler's own error settles it. */
export function reportedError({ pod }: Case): Finding | undefined {
  const said = conditionOf(pod, 'PodScheduled')?.message ?? '';
  const [error] = /(?:claim|class) \S+ selector #\d+(?: on device \S+)?: CEL .*/s.exec(said) ?? [];
  if (error === undefined) return undefined;
  return DEVICE_CAUSES.DeviceSelectorFails({
    headline: "a device selector is an error for some device, which ends the scheduler's attempt on all nodes",
    culprit: `Pod/${pod.metadata.name}`,
    evidence: [says('The scheduler', error)],
    holdsPod: true,
    advice: [GUARD_SELECTOR],
  });
}
