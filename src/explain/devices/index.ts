// Which cause keeps a pod from its devices.
import { groupBy, isDefined, unique, uniqueBy } from '../../model/collections.js';
import { conditionOf } from '../../model/pods.js';
import type { NodeInfo } from '../../model/snapshot.js';
import type { UncheckedReason } from '../../predicates/dynamic-resources/allocation.js';
import { deviceClaimsOf, usesDevices } from '../../predicates/dynamic-resources/claims.js';
import { assessDevices } from '../../predicates/dynamic-resources/index.js';
import { alikeRejections, isOpen, nodesOf, rejectionsOf, type Case } from '../case.js';
import type { Detector, Finding } from '../finding.js';
import type { PlacementContext } from '../placement/context.js';
import { nameNodes, says } from '../wording.js';
import { bindingFinding, claimElsewhere, claimFault } from './claims.js';
import { conflictFinding, errorFinding, GUARD_SELECTOR } from './conflicts.js';
import { DEVICE_CAUSES, isRejectedForDevices, shortageFinding } from './supply.js';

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
