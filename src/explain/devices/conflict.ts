// Each request could be met alone, but no node can meet them all at once.
import { unique } from '../../model/collections.js';
import { count, listOf } from '../../model/prose.js';
import type { PublishedDevice } from '../../predicates/dynamic-resources/inventory.js';
import type { Case } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';
import type { Alike } from '../rejections.js';
import { changeRequest } from './advice.js';
import { valuesMentioned } from './attributes.js';
import { describeConstraint, describeDemand } from './describe.js';
import { DEVICE_CAUSES } from './shortage.js';

export const DEVICE_CONFLICT_CAUSES = defineCauses('capacity', {
  /**
   * Enough devices are free, but no set of them meets the claim's `matchAttribute` or `distinctAttribute`. The report
   * shows the values of the free ones. Free a suitable device, or drop the constraint. With `allocationMode: All`, a
   * breach on one node ends the scheduler's attempt on all.
   */
  DeviceConstraintUnmet: {},
});

/** What else than their number limits the devices that can be had at once. */
function limitsOf(free: readonly PublishedDevice[]): string[] {
  const sets = unique(free.flatMap(({ device }) => device.consumesCounters ?? []).map(({ counterSet }) => counterSet));
  const shared = free.filter(({ device }) => device.allowMultipleAllocations).map(({ device }) => device.name);
  return [
    ...(sets.length > 0 ? [`Partitions draw on the counters of ${listOf(sets)}, so not all can be had at once.`] : []),
    ...(shared.length > 0 ? [`Requests can share ${listOf(shared)}, but only as far as the capacity goes.`] : []),
  ];
}

export function conflictFinding(rejections: Alike<'devicesConflict'>, situation: Case): Finding {
  const [{ node, blocker }] = rejections;
  const { demands, free } = blocker;
  const constrained = demands.find(({ spec }) => spec.devices?.constraints?.length);
  const constraints = constrained?.spec.devices?.constraints ?? [];
  const names = listOf(unique(demands.map(describeDemand)));
  const wanted = demands
    .flatMap(({ spec }) => spec.devices?.requests ?? [])
    .reduce((sum, { exactly }) => sum + (exactly?.count ?? 1), 0);
  const supply = `${node.name} has ${count(free.length, 'free device')} that the requests accept`;
  const culprit = `${demands[0]?.source ?? ''}/${demands[0]?.name ?? ''}`;
  if (!constrained || wanted > free.length) {
    return DEVICE_CAUSES.TooFewDevices({
      headline: `no node has enough free devices for all the requests of its ${names} at once`,
      culprit,
      evidence: [`They want ${wanted} or more in all; ${supply}.`, ...limitsOf(free)],
      advice: [{ title: 'ask for fewer devices, free some, or add a node with more' }],
    });
  }
  const attributes = constraints.flatMap(
    ({ matchAttribute, distinctAttribute }) => matchAttribute ?? distinctAttribute ?? [],
  );
  const wishes = constraints.map(describeConstraint);
  const values = valuesMentioned(
    attributes.map((name) => name.slice(name.indexOf('/') + 1)),
    free,
  );
  return DEVICE_CONFLICT_CAUSES.DeviceConstraintUnmet({
    headline: `its ${describeDemand(constrained)} wants devices with ${listOf(wishes)}, and no node has such a set free`,
    culprit,
    evidence: [`${supply}, with ${values.length > 0 ? values.join('; ') : 'no such attribute'}.`, ...limitsOf(free)],
    advice: [changeRequest('if it is not needed, drop the constraint', constrained, situation)],
  });
}
