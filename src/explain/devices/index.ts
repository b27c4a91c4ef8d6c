import { unique, uniqueBy } from '../../model/collections.js';
import type { NodeInfo } from '../../model/snapshot.js';
import { unreadyBinding, unrecordedBinding } from '../../predicates/dynamic-resources/binding.js';
import { claimsOf, usesDevices } from '../../predicates/dynamic-resources/claims.js';
import type { NodeVerdict } from '../../predicates/predicate.js';
import type { Case } from '../case.js';
import type { Detector, Finding } from '../finding.js';
import { alikeRejections, blockersOf, isOpen, nodesOf, rejectionsOf, type Alike } from '../rejections.js';
import {
  ALLOCATION_CAUSES,
  conflictFinding,
  errorFinding,
  reportedError,
  uncheckedDevicesFinding,
} from './allocation.js';
import { bindingFinding, claimElsewhere, claimFault, DEVICE_CLAIM_CAUSES } from './claims.js';
import { nearestMatches, nearness } from './describe.js';
import { DEVICE_CAUSES, shortageFinding } from './shortage.js';

export interface DeviceContext extends Case {
  /** The nodes that the pod was meant for. */
  meant: readonly NodeVerdict[];
}

const RULE = 'DynamicResources';

const isRejected = ({ blockers }: NodeVerdict): boolean => blockers.some(({ rule }) => rule === RULE);

/** The nodes, among those that the pod was not meant for, where a request gets further than on these. */
function betterNodes(rejections: Alike<'devicesLacking'>, others: readonly NodeVerdict[]): NodeInfo[] {
  const { request } = rejections[0].blocker;
  const best = Math.max(...unique(rejections.map(({ blocker }) => nearness(nearestMatches(blocker.allMatches)))));
  const isBetter = (verdict: NodeVerdict): boolean => {
    const lacking = blockersOf(verdict, 'devicesLacking').find((blocker) => blocker.request.name === request.name);
    return lacking
      ? nearness(nearestMatches(lacking.allMatches)) > best
      : !isRejected(verdict) && !verdict.unchecked.includes(RULE);
  };
  return nodesOf(others.filter(isBetter));
}

function supplyFindings(situation: DeviceContext): Finding[] {
  const { meant } = situation;
  // Where a node has the devices, what keeps the pod off that node is the cause, not that others have none.
  if (!meant.every(isRejected)) return [];
  const [erring] = rejectionsOf(meant, 'deviceError');
  if (erring) return [errorFinding(erring.blocker.error, situation)];
  const [conflict] = rejectionsOf(meant, 'devicesConflict');
  if (conflict) return [conflictFinding(conflict, situation)];
  const intended = new Set(meant);
  const others = situation.verdicts.filter((verdict) => !intended.has(verdict));
  const byRequest = alikeRejections(meant, 'devicesLacking', ({ demand, request }) => `${demand.name}/${request.name}`);
  const everywhere = byRequest.filter(({ length }) => length === meant.length);
  return (everywhere.length > 0 ? everywhere : byRequest).map((rejections) =>
    shortageFinding(rejections, betterNodes(rejections, others), situation),
  );
}

function deviceFindings(situation: DeviceContext): Finding[] {
  const { pod, snapshot, verdicts } = situation;
  if (!usesDevices(pod, snapshot)) return [];
  // Asked of the claims and not the verdicts, as they hold the pod even where no node can be seen.
  const { allocated, blockers } = claimsOf(pod, snapshot);
  const podWide = blockers.flatMap((blocker) => claimFault(blocker, situation) ?? []);
  if (podWide.length > 0) return uniqueBy(podWide, ({ culprit }) => culprit).map((one) => one.with({ holdsPod: true }));
  const held = [...blockers.flatMap((blocker) => ('claim' in blocker ? [blocker.claim] : [])), ...allocated];
  const [binding] = held.flatMap(
    (claim) => unreadyBinding(claim, snapshot.now) ?? unrecordedBinding(claim, pod, snapshot) ?? [],
  );
  // A pod that no node takes has not come as far as that.
  if (binding && (blockers.length > 0 || verdicts.length === 0 || verdicts.some(isOpen)))
    return [bindingFinding(binding, situation)];
  const open = verdicts.filter(isOpen);
  if (open.length > 0) {
    return open.every(({ unchecked }) => unchecked.includes(RULE))
      ? [reportedError(situation) ?? uncheckedDevicesFinding(open, situation)]
      : [];
  }
  const pinned = uniqueBy(rejectionsOf(verdicts, 'deviceClaimElsewhere'), ({ blocker }) => blocker.claim);
  return [...pinned.map(({ blocker }) => claimElsewhere(blocker, situation)), ...supplyFindings(situation)];
}

export const deviceAllocation: Detector<DeviceContext> = {
  causes: { ...DEVICE_CLAIM_CAUSES, ...DEVICE_CAUSES, ...ALLOCATION_CAUSES },
  detect: (context) => deviceFindings(context).map((finding) => finding.with({ rules: [RULE] })),
};
