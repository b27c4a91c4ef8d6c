// Where there are devices enough, and allocating them fails, ends in an error, or cannot be replayed.
import { groupBy, unique } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import { conditionOf } from '../../model/pods.js';
import { count, listOf } from '../../model/prose.js';
import type { AllocationError, UncheckedReason } from '../../predicates/dynamic-resources/blockers.js';
import { MAX_DEVICES_PER_CLAIM } from '../../predicates/dynamic-resources/claims.js';
import { assessDevices } from '../../predicates/dynamic-resources/index.js';
import type { PublishedDevice } from '../../predicates/dynamic-resources/inventory.js';
import { wantsAll } from '../../predicates/dynamic-resources/selectors.js';
import type { NodeVerdict } from '../../predicates/predicate.js';
import type { Case } from '../case.js';
import { defineCauses, type Finding, type Sparse } from '../finding.js';
import { nodesOf, type Rejection } from '../rejections.js';
import { nameNodes, says } from '../wording.js';
import {
  changeRequest,
  checkPool,
  describeAlternatives,
  describeConstraint,
  describeDemand,
  describeDevice,
  describePool,
  quoteSelectors,
  valuesMentioned,
} from './describe.js';
import { DEVICE_CAUSES } from './shortage.js';

export const ALLOCATION_CAUSES = defineCauses('capacity', {
  /**
   * Enough devices are free, but no set of them meets the claim's `matchAttribute` or `distinctAttribute`. The report
   * shows the values of the free ones. Free a suitable device, or drop the constraint. With `allocationMode: All`, a
   * breach on one node ends the scheduler's attempt on all.
   */
  DeviceConstraintUnmet: {},
  /**
   * No other rule rejects the pod on some node, and the allocation there cannot be replayed faithfully. The verdict
   * is `unknown` unless the scheduler has refused the pod. The reasons:
   *
   * - Claims, classes, slices or, from 1.37, DeviceTaintRules could not be read, or the release is older than 1.33.
   * - A selector uses one of Kubernetes' CEL libraries other than strings, optionals, `cel.bind`, quantities and
   *   versions.
   * - An alpha feature is in use: list or derived attributes, compatibility groups, node-allocatable resources, or
   *   skipped node operations.
   * - It is left to chance whether the scheduler meets an error, or the search takes over 20,000 steps on one node.
   */
  DevicesUnchecked: { unchecked: true },
});

/** What, other than their number limits the devices that can be had at once. */
function limitsOf(free: readonly PublishedDevice[]): Sparse<string> {
  const sets = unique(free.flatMap(({ device }) => device.consumesCounters ?? []).map(({ counterSet }) => counterSet));
  const shared = free.filter(({ device }) => device.allowMultipleAllocations).map(({ device }) => device.name);
  return [
    sets.length > 0 && `Partitions draw on the counters of ${listOf(sets)}, so not all can be had at once.`,
    shared.length > 0 && `Requests can share ${listOf(shared)}, but only as far as the capacity goes.`,
  ];
}

/** Each request could be met alone, but no node can meet them all at once. */
export function conflictFinding({ node, blocker }: Rejection<'devicesConflict'>, situation: Case): Finding {
  const { demands, free } = blocker;
  const constrained = demands.find(({ spec }) => spec.devices?.constraints?.length);
  const requests = demands.flatMap(({ spec }) => spec.devices?.requests ?? []);
  const wanted = requests.reduce((total, { exactly }) => total + (exactly?.count ?? 1), 0);
  const supply = `${node.name} has ${count(free.length, 'free device')} that the requests accept`;
  const culprit = `${demands[0]?.source ?? ''}/${demands[0]?.name ?? ''}`;
  if (!constrained || wanted > free.length)
    return DEVICE_CAUSES.TooFewDevices({
      culprit,
      headline: () =>
        `no node has enough free devices for all the requests of its ${listOf(unique(demands.map(describeDemand)))} at once`,
      evidence: () => [`They want ${wanted} or more in all; ${supply}.`, ...limitsOf(free)],
      advice: [{ title: 'ask for fewer devices, free some, or add a node with more' }],
    });
  const constraints = constrained.spec.devices?.constraints ?? [];
  const attributes = constraints
    .flatMap(({ matchAttribute, distinctAttribute }) => matchAttribute ?? distinctAttribute ?? [])
    .map((name) => name.slice(name.indexOf('/') + 1));
  return ALLOCATION_CAUSES.DeviceConstraintUnmet({
    culprit,
    headline: () =>
      `its ${describeDemand(constrained)} wants devices with ${listOf(constraints.map(describeConstraint))}, and no node has such a set free`,
    evidence: () => [
      `${supply}, with ${valuesMentioned(attributes, free).join('; ') || 'no such attribute'}.`,
      ...limitsOf(free),
    ],
    advice: [changeRequest('if it is not needed, drop the constraint', constrained, situation)],
  });
}

const ENDS_ATTEMPT = "That is an error, which ends the scheduler's attempt on all nodes, even those that would do.";

const GUARD_SELECTOR: Proposal = {
  title: 'guard the selector, so that it reads only what every device has',
  notes: ['For example: has(device.attributes["DOMAIN"].NAME) && …'],
};

/** What the scheduler takes for an error. */
export function errorFinding({ demand, wish, fault }: AllocationError, situation: Case): Finding {
  const its = `its ${describeDemand(demand)}`;
  const shared = { culprit: `${demand.source}/${demand.name}`, evidence: [ENDS_ATTEMPT] };
  switch (fault.kind) {
    case 'attributeAbsent':
      return DEVICE_CAUSES.DeviceSelectorFails({
        ...shared,
        headline: `a selector for ${its} reads ${fault.absentAttribute}, which ${describeDevice(fault.device)} lacks`,
        evidence: () => [
          ENDS_ATTEMPT,
          ...quoteSelectors(wish),
          describeAlternatives(fault.absentAttribute, [fault.device]),
        ],
        advice: [GUARD_SELECTOR],
      });
    case 'poolFlawed': {
      const headline = `${its} wants ${wantsAll(wish) ? 'all' : 'some'} of a node's devices, and ${describePool(fault.device)}`;
      return DEVICE_CAUSES.DevicePoolUnusable({
        ...shared,
        waitHelps: null,
        headline,
        advice: [checkPool(fault.device)],
      });
    }
    case 'constraintBroken':
      return ALLOCATION_CAUSES.DeviceConstraintUnmet({
        ...shared,
        headline: `${its} wants all of a node's devices, with ${describeConstraint(fault.constraint)}, and ${describeDevice(fault.device)} breaks that`,
        advice: [changeRequest('ask for a count of devices, or drop the constraint', demand, situation)],
      });
    case 'tooMany':
      return DEVICE_CAUSES.TooFewDevices({
        ...shared,
        headline: `${its} comes to ${fault.total} devices, and a claim can hold ${MAX_DEVICES_PER_CLAIM} at most`,
        advice: [changeRequest('ask for fewer devices', demand, situation)],
      });
    case 'selectorUnknown':
      return ALLOCATION_CAUSES.DevicesUnchecked({ ...shared, headline: `a selector for ${its} cannot be evaluated` });
  }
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

const WHY_UNCHECKED: Record<UncheckedReason, string> = {
  unread: 'the claims, DeviceClasses or ResourceSlices could not be read as resource.k8s.io/v1 or v1beta2',
  taintRulesUnread: 'devices are free, but the DeviceTaintRules could not be read',
  amountsUnread: 'the devices are shared, and it is not known how much each claim takes',
  selectorUnknown: 'a selector uses CEL that this plugin cannot evaluate',
  mayErr: "the request may be an error for some device, which ends the scheduler's attempt on all nodes",
  alphaField: 'a device or the request uses an alpha feature that is not replayed',
  searchTooLong: 'there are too many ways to combine the devices',
};

/** What to say of nodes that only their devices could rule out, when those cannot be judged. */
export function uncheckedDevicesFinding(undecided: readonly NodeVerdict[], { pod, snapshot }: Case): Finding {
  const assess = assessDevices(pod, snapshot, () => undefined);
  const byReason = () => groupBy(nodesOf(undecided), (node) => assess(node).whyUnchecked);
  return ALLOCATION_CAUSES.DevicesUnchecked({
    headline: 'the allocation of its devices cannot be replayed',
    culprit: `Pod/${pod.metadata.name}`,
    evidence: () =>
      [...byReason()].flatMap(([whyUnchecked, nodes]) =>
        whyUnchecked ? `On ${nameNodes(nodes)}, ${WHY_UNCHECKED[whyUnchecked]}.` : [],
      ),
    waitHelps: null,
  });
}
