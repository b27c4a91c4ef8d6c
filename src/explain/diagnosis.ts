// From everything found about a pod without a node to one verdict.
import { count, listOf, withCommas } from '../model/prose.js';
import type { Verdict } from '../model/report.js';
import { fits, type NodeVerdict } from '../predicates/verdicts.js';
import type { Case } from './case.js';
import { detectAll, isHold, type Finding } from './finding.js';
import { intentOf, type Intent } from './intended.js';
import { LARGE_CLUSTER } from './node-table.js';
import { isQueueGate, outsideFindings } from './outside/index.js';
import { reportedRanking, uncheckedFinding } from './partial/index.js';
import { placementContextOf, placementFindings } from './placement/index.js';
import { noNodesFinding } from './placement/wanted-node.js';
import { locateByRules, rank, type Ranking } from './ranking.js';
import { DEVICES_STAGE, HOLDS_STAGE, PREEMPTION_STAGE } from './registry.js';
import { isOpen, nodesOf } from './rejections.js';
import { disagreement } from './scheduler/cross-check.js';
import { lastAttempt, type SchedulingAttempt } from './scheduler/last-attempt.js';
import { storageFindings } from './storage/index.js';
import { stuckClaimHolder } from './terminating/index.js';
import { waitHelpsAll, waitHelpsAny, waitHelpsOf, type WaitHelps } from './wait-helps.js';
import { nameNodes } from './wording.js';

interface Diagnosis {
  verdict: Verdict;
  summary: string;
  waitHelps: WaitHelps;
  findings: readonly Finding[];
}

/** On a large cluster the table cannot show every pool, so the first cause says which nodes it is about. */
function sayWhichNodes(findings: readonly Finding[], { meant, traits }: Intent, total: number): readonly Finding[] {
  const [first, ...others] = findings;
  if (!first || total < LARGE_CLUSTER || traits.length === 0 || first.rules?.includes('NodeAffinity')) return findings;
  const share = `${withCommas(meant.length)} of ${count(total, 'node')}`;
  const which = `The pod is meant for ${share}: those that ${listOf(traits, traits.length)}.`;
  return [first.with({ evidence: () => [which, ...(first.evidence ?? [])] }), ...others];
}

/** `attached` is what was found about the pod's volumes and devices. */
function replayedRanking(situation: Case, intent: Intent, attached: readonly Finding[]): Ranking {
  const scope = placementContextOf(situation, intent.meant);
  if (scope.meant.length === 0) {
    const noNodes = noNodesFinding(scope);
    return { findings: [noNodes, ...attached], leading: [noNodes], waitHelps: false };
  }
  const located = attached.map((finding) => locateByRules(finding, intent.meant));
  const ranking = rank(placementFindings(scope), located, scope.meant[0]?.node);
  return { ...ranking, findings: sayWhichNodes(ranking.findings, intent, situation.verdicts.length) };
}

/** What the nodes say to a pod that has no volumes or devices, and that none of them takes. */
export interface RankedRejections {
  verdicts: readonly NodeVerdict[];
  intent: Intent;
  ranking: Ranking;
}

export function rankRejections(situation: Case): RankedRejections | undefined {
  const { snapshot, verdicts } = situation;
  if (!snapshot.knows('Node') || verdicts.some(isOpen)) return undefined;
  const intent = intentOf(situation);
  return { verdicts, intent, ranking: replayedRanking(situation, intent, []) };
}

/** Why no node takes the pod: by the replay, and where that is blind by the scheduler's word. */
function rejection(
  situation: Case,
  intent: Intent,
  attached: readonly Finding[],
  attempt?: SchedulingAttempt,
): Ranking | undefined {
  const { snapshot, verdicts } = situation;
  if (snapshot.knows('Node') && !verdicts.some(isOpen)) {
    return replayedRanking(situation, intent, attached);
  }
  // A broken claim says more than the scheduler does.
  const isExplained = attached.some((finding) => isHold(finding) && finding.waitHelps !== true);
  return !attempt || isExplained || verdicts.some(fits) ? undefined : reportedRanking(situation, attempt, attached);
}

function blocked(holds: readonly Finding[], rejected: Ranking | undefined, remarks: readonly Finding[]): Diagnosis {
  const { findings = [], leading = [] } = rejected ?? {};
  const decisive = remarks.filter(({ traits }) => !traits.inconclusive);
  const inconclusive = remarks.filter(({ traits }) => traits.inconclusive);
  const ofFilters = decisive.length > 0 ? [...leading.slice(0, 1), ...decisive.slice(0, 1)] : leading;
  const told = holds.length > 0 ? holds.slice(0, 1) : ofFilters;
  const ofNodes = rejected ? [waitHelpsAny([rejected.waitHelps, ...remarks.map(waitHelpsOf)])] : [];
  return {
    verdict: 'blocked',
    summary: told.map(({ headline }) => headline).join('; ') || 'no node passes every filter',
    waitHelps: waitHelpsAll([...holds.map(waitHelpsOf), ...ofNodes]),
    findings: [...holds, ...findings.slice(0, 1), ...decisive, ...findings.slice(1), ...inconclusive],
  };
}

function unknown(unchecked: Finding, findings: readonly Finding[]): Diagnosis {
  const others = findings.filter((finding) => finding !== unchecked);
  return { verdict: 'unknown', summary: unchecked.headline, waitHelps: null, findings: [unchecked, ...others] };
}

/** Nothing is known to hold or reject the pod. */
function unblocked(situation: Case, findings: readonly Finding[], attempt?: SchedulingAttempt): Diagnosis {
  const open = nodesOf(situation.verdicts.filter(fits));
  const unchecked = findings.find(({ traits }) => traits.unchecked);
  if (unchecked) return unknown(unchecked, findings);
  if (open.length === 0) return unknown(uncheckedFinding(situation), findings);
  if (attempt) return unknown(disagreement(situation), findings);
  const soon = situation.hypothetical ? '' : ' and nothing holds it, so it should have a node in a moment';
  return { verdict: 'schedulable', summary: `it fits ${nameNodes(open)}${soon}`, waitHelps: true, findings };
}

/** The note that the API server leaves on a gated pod is no attempt by a scheduler. */
function attemptOn({ pod, snapshot, hypothetical }: Case): SchedulingAttempt | undefined {
  const attempt = hypothetical ? undefined : lastAttempt(pod, snapshot);
  return attempt?.message.kind === 'gated' ? undefined : attempt;
}

/** `known` stands in for the ranking of the filters' rejections. */
export function diagnose(situation: Case, intent: Intent, intended: ReadonlySet<string>, known?: Ranking): Diagnosis {
  const attempt = attemptOn(situation);
  const attached = [...storageFindings(situation, intended), ...detectAll(DEVICES_STAGE, { ...situation, intended })];
  const outside = outsideFindings(situation);
  const preemption = detectAll(PREEMPTION_STAGE, situation);
  const own = detectAll(HOLDS_STAGE, {
    ...situation,
    wasTried: attempt !== undefined,
    isQueued: outside.some(isHold),
    isQueueGate,
    attached,
  });

  const rejected = (attached.length === 0 ? known : undefined) ?? rejection(situation, intent, attached, attempt);
  const unranked = [...outside, ...(rejected ? [] : attached)];
  const holds = [...[...own, ...unranked].filter(isHold), ...preemption];
  const remarks = unranked.filter((finding) => !isHold(finding));
  if (!rejected && holds.length === 0) return unblocked(situation, [...own, ...remarks], attempt);
  // What the filters object to is the preempted pods, and those are on their way out.
  const isPreempting = preemption.some(({ waitHelps }) => waitHelps === true);
  const isTold = [...holds, ...(rejected?.findings ?? [])].some(({ traits }) => traits.namesHolder);
  const holder = isTold ? [] : stuckClaimHolder(situation.pod, situation.snapshot);
  return blocked(holds, isPreempting ? undefined : rejected, [...holder, ...remarks]);
}
