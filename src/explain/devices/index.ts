import { groupBy, isDefined, sumOf, unique, uniqueBy, type Sparse } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import type { DeviceConstraint, Pod } from '../../model/kube/index.js';
import { conditionOf } from '../../model/pods.js';
import { count, listOf } from '../../model/prose.js';
import type { NodeInfo } from '../../model/snapshot.js';
import { constraintsOf } from '../../predicates/dynamic-resources/allocation.js';
import type { AllocationError, UncheckedReason } from '../../predicates/dynamic-resources/allocation.js';
import {
  deviceClaimsOf,
  MAX_DEVICES_PER_CLAIM,
  requestsOf,
  usesDevices,
} from '../../predicates/dynamic-resources/claims.js';
import { assessDevices } from '../../predicates/dynamic-resources/index.js';
import { splitName, type PublishedDevice } from '../../predicates/dynamic-resources/inventory.js';
import { wantsAll } from '../../predicates/dynamic-resources/selectors.js';
import { alikeRejections, isOpen, nodesOf, rejectionsOf, type Case, type Rejection } from '../case.js';
import type { CauseDefinition, Detector, Finding } from '../finding.js';
import type { PlacementContext } from '../placement/context.js';
import { nameNodes, says } from '../wording.js';
import { bindingFinding, claimElsewhere, claimFault } from './claims.js';
import {
  changeRequest,
  checkPool,
  describeAlternatives,
  describeDemand,
  describeDevice,
  describePool,
  quoteSelectors,
  requestCulprit,
  valuesMentioned,
} from './describe.js';
import { DEVICE_CAUSES, isRejectedForDevices, shortageFinding } from './supply.js';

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

const RULE = 'DynamicResources';

const WHY_UNCHECKED: Record<UncheckedReason, string> = {
  unread: 'the claims, DeviceClasses or ResourceSlices could not be read as resource.k8s.io/v1 or v1beta2',
  taintRulesUnread: 'devices are free, but the DeviceTaintRules could not be read',
  amountsUnread: 'the devices are shared, and it is not known how much each claim takes',
  selectorUnknown: 'a selector uses CEL that this plugin cannot evaluate',
  mayErr: "the request may be an error for some device, which ends the scheduler's attempt on all nodes",
  alphaField: 'a device or the request uses an alpha feature that is not replayed',
  searchTooLong: 'there are too many ways to combine the devices',
};

/** For nodes that only their devices could rule out, when those cannot be judged. */
function uncheckedFinding(undecided: readonly NodeInfo[], { pod, snapshot }: Case): Finding {
  const said = conditionOf(pod, 'PodScheduled')?.message ?? '';
  // For a selector that the replay cannot evaluate, the scheduler's own error settles it.
  const [error] = /(?:claim|class) \S+ selector #\d+(?: on device \S+)?: CEL .*/s.exec(said) ?? [];
  if (error) {
    const headline = "a device selector is an error for some device, which ends the scheduler's attempt on all nodes";
    const evidence = says('The scheduler', error);
    return DEVICE_CAUSES.DeviceSelectorFails({ headline, evidence, holdsPod: true, advice: GUARD_SELECTOR });
  }
  const assess = assessDevices(pod, snapshot, () => undefined);
  const evidence = () =>
    [...groupBy(undecided, (node) => assess(node).whyUnchecked)].map(
      ([why, nodes]) => why && `On ${nameNodes(nodes)}, ${WHY_UNCHECKED[why]}.`,
    );
  const headline = 'the allocation of its devices cannot be replayed';
  return DEVICE_CAUSES.DevicesUnchecked({ headline, evidence, waitHelps: null });
}

function supplyFindings(context: PlacementContext): Finding[] {
  const { pod, meant, verdicts } = context;
  // Where a node has the devices, what keeps the pod off that node is the cause, not that others have none.
  if (!meant.every(isRejectedForDevices)) return [];
  const [erring] = rejectionsOf(meant, 'deviceError');
  if (erring) return [errorFinding(erring.blocker.error, pod)];
  const [conflict] = rejectionsOf(meant, 'devicesConflict');
  if (conflict) return [conflictFinding(conflict, pod)];
  const intended = new Set(meant);
  const others = verdicts.filter((verdict) => !intended.has(verdict));
  const byRequest = alikeRejections(meant, 'devicesLacking', ({ demand, request }) => `${demand.name}/${request.name}`);
  const everywhere = byRequest.filter(({ length }) => length === meant.length);
  return (everywhere.length > 0 ? everywhere : byRequest).map((alike) => shortageFinding(alike, others, context));
}

function deviceFindings(context: PlacementContext): Finding[] {
  const { pod, snapshot, verdicts } = context;
  // Asked of the claims and not the verdicts, as they hold the pod even where no node can be seen.
  const { allocated, blockers } = deviceClaimsOf(pod, snapshot);
  const podWide = blockers.flatMap((blocker) => claimFault(blocker, context) ?? []);
  if (podWide.length > 0) return uniqueBy(podWide, ({ culprit }) => culprit).map((one) => one.with({ holdsPod: true }));

  const open = verdicts.filter(isOpen);
  const held = [...blockers.flatMap((blocker) => ('claim' in blocker ? [blocker.claim] : [])), ...allocated];
  const binding = held.map((claim) => bindingFinding(claim, context)).find(isDefined);
  // A pod that no node takes has not come as far as that.
  if (binding && (blockers.length > 0 || verdicts.length === 0 || open.length > 0)) return [binding];
  if (open.length > 0)
    return open.every(({ unchecked }) => unchecked.includes(RULE)) ? [uncheckedFinding(nodesOf(open), context)] : [];
  const pinned = unique(rejectionsOf(verdicts, 'deviceClaimElsewhere').map(({ blocker }) => blocker.claim));
  return [...pinned.map((claim) => claimElsewhere(claim, pod)), ...supplyFindings(context)];
}

export const deviceAllocation: Detector<PlacementContext> = (context) =>
  usesDevices(context.pod, context.snapshot) && deviceFindings(context).map((one) => one.with({ rules: [RULE] }));
