// What the scheduler takes for an error. One on any node ends its attempt on all of them.
import { conditionOf } from '../../model/pods.js';
import { MAX_DEVICES_PER_CLAIM } from '../../predicates/dynamic-resources/allocation.js';
import type { AllocationError } from '../../predicates/dynamic-resources/blockers.js';
import { wantsAll } from '../../predicates/dynamic-resources/device-matches.js';
import type { Advice, Finding, Situation } from '../finding.js';
import { says } from '../wording.js';
import { changeRequest, checkPool } from './advice.js';
import { describeAlternatives, expressionsOf } from './attributes.js';
import { describeConstraint, describeDemand, describeDevice, describePool } from './describe.js';
import { deviceFinding } from './device-finding.js';

declare module '../finding.js' {
  interface Causes {
    /**
     * The selector reads an attribute that a device lacks. In CEL that is an error, and it ends the scheduler's attempt
     * on all nodes. It is found by the replay, or in the scheduler's message. Correct the name or its domain, or guard
     * it with `has()`.
     */
    DeviceSelectorFails: 'capacity';
  }
}

const ENDS_ATTEMPT = "That is an error, which ends the scheduler's attempt on all nodes, even those that would do.";

const GUARD_SELECTOR: Advice = {
  title: 'guard the selector, so that it reads only what every device has',
  notes: ['For example: has(device.attributes["DOMAIN"].NAME) && …'],
};

function accountOf(
  { demand, wish, fault }: AllocationError,
  situation: Situation,
): Omit<Finding, 'message' | 'culprit'> {
  const its = `its ${describeDemand(demand)}`;
  switch (fault.kind) {
    case 'attributeAbsent':
      return {
        code: 'DeviceSelectorFails',
        headline: `a selector for ${its} reads ${fault.absentAttribute}, which ${describeDevice(fault.device)} lacks`,
        evidence: [
          ...expressionsOf(wish.selectors).map((text) => `Selector: ${text}`),
          describeAlternatives(fault.absentAttribute, [fault.device]),
        ],
        advice: [GUARD_SELECTOR],
      };
    case 'poolFlawed':
      return {
        code: 'DevicePoolUnusable',
        headline: `${its} wants ${wantsAll(wish) ? 'all' : 'some'} of a node's devices, and ${describePool(fault.device)}`,
        waitHelps: null,
        advice: [checkPool(fault.device)],
      };
    case 'constraintBroken':
      return {
        code: 'DeviceConstraintUnmet',
        headline: `${its} wants all of a node's devices, with ${describeConstraint(fault.constraint)}, and ${describeDevice(fault.device)} breaks that`,
        advice: [changeRequest('ask for a count of devices, or drop the constraint', demand, situation)],
      };
    case 'tooMany':
      return {
        code: 'TooFewDevices',
        headline: `${its} comes to ${fault.total} devices, and a claim can hold ${MAX_DEVICES_PER_CLAIM} at most`,
        advice: [changeRequest('ask for fewer devices', demand, situation)],
      };
    case 'selectorUnknown':
      return { code: 'DevicesUnchecked', headline: `a selector for ${its} cannot be evaluated` };
  }
}

export function errorFinding(error: AllocationError, situation: Situation): Finding {
  const { evidence = [], ...account } = accountOf(error, situation);
  const culprit = `${error.demand.source}/${error.demand.name}`;
  return deviceFinding({ ...account, evidence: [ENDS_ATTEMPT, ...evidence], culprit });
}

/** For a selector that the replay cannot evaluate, the scheduler's own error settles it. */
export function reportedError({ pod }: Situation): Finding | undefined {
  const said = conditionOf(pod, 'PodScheduled')?.message ?? '';
  const [error] = /(?:claim|class) \S+ selector #\d+(?: on device \S+)?: CEL .*/s.exec(said) ?? [];
  if (error === undefined) return undefined;
  return deviceFinding({
    code: 'DeviceSelectorFails',
    headline: "a device selector is an error for some device, which ends the scheduler's attempt on all nodes",
    culprit: `Pod/${pod.metadata.name}`,
    evidence: [says('The scheduler', error)],
    holdsPod: true,
    advice: [GUARD_SELECTOR],
  });
}
