// Allocations that fail although the devices are there: the requests conflict, or the scheduler meets an error.
import { sumOf, unique, type Sparse } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import type { DeviceConstraint, Pod } from '../../model/kube/index.js';
import { count, listOf } from '../../model/prose.js';
import { constraintsOf, type AllocationError } from '../../predicates/dynamic-resources/allocation.js';
import { MAX_DEVICES_PER_CLAIM, requestsOf } from '../../predicates/dynamic-resources/claims.js';
import { splitName, type PublishedDevice } from '../../predicates/dynamic-resources/inventory.js';
import { wantsAll } from '../../predicates/dynamic-resources/selectors.js';
import type { Rejection } from '../case.js';
import type { CauseDefinition, Finding } from '../finding.js';
import { describeAlternatives, quoteSelectors, valuesMentioned } from './attributes.js';
import { changeRequest, checkPool, describeDemand, describeDevice, describePool, requestCulprit } from './describe.js';
import { DEVICE_CAUSES } from './supply.js';

const describeConstraint = ({ matchAttribute, distinctAttribute = '' }: DeviceConstraint): string =>
  matchAttribute ? `the same ${matchAttribute}` : `a different ${distinctAttribute} each`;

/** What limits the devices that can be had at once, other than their number. */
function limitsOf(free: readonly PublishedDevice[]): Sparse<string> {
  const sets = unique(free.flatMap(({ device }) => device.consumesCounters ?? []).map(({ counterSet }) => counterSet));
  const shared = free.filter(({ device }) => device.allowMultipleAllocations).map(({ device }) => device.name);
  return [
    sets.length > 0 && `Partitions draw on the counters of ${listOf(sets)}, so not all can be had at once.`,
    shared.length > 0 && `Requests can share ${listOf(shared)}, but only as far as the capacity goes.`,
  ];
}

/** Each request could be met alone, but no node can meet them all at once. */
export function conflictFinding({ node, blocker: { demands, free } }: Rejection<'devicesConflict'>, pod: Pod): Finding {
  const constrained = demands.find((demand) => constraintsOf(demand).length > 0);
  const wanted = sumOf(demands.flatMap(requestsOf), ({ exactly }) => exactly?.count ?? 1);
  const supply = `${node.name} has ${count(free.length, 'free device')} that the requests accept`;
  const culprit = demands.map((demand) => requestCulprit(demand, pod)).join();
  if (!constrained || wanted > free.length)
    return DEVICE_CAUSES.TooFewDevices({
      culprit,
      headline: `no node has enough free devices for all the requests of its ${listOf(unique(demands.map(describeDemand)))} at once`,
      evidence: () => [`They want ${wanted} or more in all; ${supply}.`, ...limitsOf(free)],
      advice: { title: 'ask for fewer devices, free some, or add a node with more' },
    });
  const constraints = constraintsOf(constrained);
  const ids = constraints.map((one) => splitName(one.matchAttribute ?? one.distinctAttribute ?? '', '')[1]);
  const values = (): string => valuesMentioned(ids, free).join('; ') || 'no such attribute';
  return DEVICE_CAUSES.DeviceConstraintUnmet({
    culprit,
    headline: `its ${describeDemand(constrained)} wants devices with ${listOf(constraints.map(describeConstraint))}, and no node has such a set free`,
    evidence: () => [`${supply}, with ${values()}.`, ...limitsOf(free)],
    advice: changeRequest('if it is not needed, drop the constraint', constrained, pod),
  });
}

const ENDS_ATTEMPT = "That is an error, which ends the scheduler's attempt on all nodes, even those that would do.";

export const GUARD_SELECTOR: Proposal = {
  title: 'guard the selector, so that it reads only what every device has',
  notes: ['For example: has(device.attributes["DOMAIN"].NAME) && …'],
};

/** What the scheduler takes for an error. */
export function errorFinding({ demand, wish, fault }: AllocationError, pod: Pod): Finding {
  const its = `its ${describeDemand(demand)}`;
  const error = (cause: CauseDefinition, headline: string, advice?: Proposal): Finding =>
    cause({ culprit: requestCulprit(demand, pod), headline, evidence: ENDS_ATTEMPT, advice });
  switch (fault.kind) {
    case 'attributeAbsent': {
      const headline = `a selector for ${its} reads ${fault.absentAttribute}, which ${describeDevice(fault.device)} lacks`;
      const evidence = () => [...quoteSelectors(wish), describeAlternatives(fault.absentAttribute, [fault.device])];
      return error(DEVICE_CAUSES.DeviceSelectorFails, headline, GUARD_SELECTOR).adding({ evidence });
    }
    case 'poolFlawed': {
      const headline = `${its} wants ${wantsAll(wish) ? 'all' : 'some'} of a node's devices, and ${describePool(fault.device)}`;
      return error(DEVICE_CAUSES.DevicePoolUnusable, headline, checkPool(fault.device));
    }
    case 'constraintBroken': {
      const headline = `${its} wants all of a node's devices, with ${describeConstraint(fault.constraint)}, and ${describeDevice(fault.device)} breaks that`;
      const advice = changeRequest('ask for a count of devices, or drop the constraint', demand, pod);
      return error(DEVICE_CAUSES.DeviceConstraintUnmet, headline, advice);
    }
    case 'tooMany': {
      const headline = `${its} comes to ${fault.total} devices, and a claim can hold ${MAX_DEVICES_PER_CLAIM} at most`;
      return error(DEVICE_CAUSES.TooFewDevices, headline, changeRequest('ask for fewer devices', demand, pod));
    }
    case 'selectorUnknown':
      return error(DEVICE_CAUSES.DevicesUnchecked, `a selector for ${its} cannot be evaluated`);
  }
}
