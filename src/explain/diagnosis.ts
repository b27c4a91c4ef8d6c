// From everything found about a pod without a node to one verdict.
import type { Verdict } from '../model/report.js';
import { fits } from '../predicates/verdicts.js';
import type { CauseCode } from './codes.js';
import { deviceFindings } from './devices/index.js';
import type { Finding, Situation } from './finding.js';
import { disagreement, holdFindings } from './holds/index.js';
import type { Intent } from './intended.js';
import { outsideFindings } from './outside/index.js';
import { reportedFindings, uncheckedFinding } from './partial/index.js';
import { noNodesFinding, placementFindings, scopeOf } from './placement/index.js';
import { locateByRules, rank, type Ranking } from './ranking.js';
import { lastAttempt, preemptionFindings, type Attempt } from './scheduler/index.js';
import { storageFindings } from './storage/index.js';
import { nameNodes } from './wording.js';

export interface Diagnosis {
  verdict: Verdict;
  summary: string;
  waitHelps: boolean | null;
  findings: readonly Finding[];
}

/** What an autoscaler says that settles nothing. Its other findings are the second half of the answer. */
const INCONCLUSIVE: readonly CauseCode[] = ['ScaleUpRefused', 'NodePoolMayLaunch'];

const summarize = (findings: readonly Finding[]): string => findings.map(({ headline }) => headline).join('; ');

const outlookOf = ({ waitHelps = false }: Finding): boolean | null => waitHelps;

const worst = (outlooks: readonly (boolean | null)[]): boolean | null =>
  outlooks.includes(false) ? false : outlooks.includes(null) ? null : true;

const best = (outlooks: readonly (boolean | null)[]): boolean | null =>
  outlooks.includes(true) ? true : outlooks.includes(null) ? null : false;

const inOrder = (findings: readonly Finding[], leading = 1): Ranking => ({
  findings,
  leading: findings.slice(0, leading),
  waitHelps: best(findings.map(outlookOf)),
});

/** Why no node takes the pod: by the replay, and where that is blind by the scheduler's word. */
function rejection(
  situation: Situation,
  { meant }: Intent,
  attached: readonly Finding[],
  attempt?: Attempt,
): Ranking | undefined {
  const { snapshot, verdicts } = situation;
  if (verdicts.some(fits)) return undefined;
  const scope = scopeOf(situation, meant);
  if (verdicts.length === 0 && snapshot.knows('Node')) return inOrder([noNodesFinding(scope), ...attached]);
  if (snapshot.knows('Node') && verdicts.every(({ blockers }) => blockers.length > 0)) {
    const located = attached.map((finding) => locateByRules(finding, meant));
    return rank(placementFindings(scope), located, scope.meant[0]?.node);
  }
  // The claims themselves say more than the scheduler does about them.
  if (attached.some(({ holdsPod }) => holdsPod)) return undefined;
  const reported = attempt ? reportedFindings(situation, attempt) : [];
  if (reported.length === 0) return undefined;
  return inOrder(
    [...reported, ...attached],
    reported[1]?.code === 'NodeSelectorUnmatched' ? 1 : Math.min(2, reported.length),
  );
}

function blocked(holds: readonly Finding[], rejected: Ranking | undefined, remarks: readonly Finding[]): Diagnosis {
  const { findings = [], leading = [] } = rejected ?? {};
  const decisive = remarks.filter(({ code }) => !INCONCLUSIVE.includes(code));
  const inconclusive = remarks.filter(({ code }) => INCONCLUSIVE.includes(code));
  const ranked = [...holds, ...findings.slice(0, 1), ...decisive, ...findings.slice(1), ...inconclusive];
  const told =
    holds.length > 0
      ? holds.slice(0, 1)
      : decisive.length > 0
        ? [...leading.slice(0, 1), ...decisive.slice(0, 1)]
        : leading;
  const ofNodes = rejected ? [best([rejected.waitHelps, ...remarks.map(outlookOf)])] : [];
  return {
    verdict: 'blocked',
    summary: summarize(told) || 'no node passes every filter',
    waitHelps: worst([...holds.map(outlookOf), ...ofNodes]),
    findings: ranked,
  };
}

function unknown(finding: Finding, others: readonly Finding[] = []): Diagnosis {
  return { verdict: 'unknown', summary: finding.headline, waitHelps: null, findings: [finding, ...others] };
}

function unblocked(situation: Situation, doubts: readonly Finding[], attempt?: Attempt): Diagnosis {
  const open = situation.verdicts.filter(fits).map(({ node }) => node);
  const silent = doubts.find(({ code }) => code === 'SchedulerSilent');
  const others = doubts.filter((finding) => finding !== silent);
  if (silent) return unknown(silent, others);
  if (open.length === 0) return unknown(others[0] ?? uncheckedFinding(situation), others.slice(1));
  if (attempt) return unknown(disagreement(situation), others);
  const summary = situation.hypothetical
    ? `it fits ${nameNodes(open)}`
    : `it fits ${nameNodes(open)} and nothing holds it, so it should have a node in a moment`;
  return { verdict: 'schedulable', summary, waitHelps: true, findings: others };
}

/** The note that the API server leaves on a gated pod is no attempt by a scheduler. */
function attemptOn({ pod, snapshot, hypothetical }: Situation): Attempt | undefined {
  const attempt = hypothetical ? undefined : lastAttempt(pod, snapshot);
  return attempt?.message.kind === 'gated' ? undefined : attempt;
}

export function diagnose(situation: Situation, intent: Intent, intended: ReadonlySet<string>): Diagnosis {
  const attempt = attemptOn(situation);
  const isHold = ({ holdsPod }: Finding): boolean => holdsPod === true;
  const attached = [...storageFindings(situation, intended), ...deviceFindings(situation, intended)];
  const outside = outsideFindings(situation);
  const preemption = preemptionFindings(situation);
  const own = holdFindings(situation, {
    wasTried: attempt !== undefined,
    outside,
    attached,
  });

  const rejected = rejection(situation, intent, attached, attempt);
  const unranked = [...outside, ...(rejected ? [] : attached)];
  const holds = [...[...own, ...unranked].filter(isHold), ...preemption];
  const remarks = unranked.filter((finding) => !isHold(finding));
  if (!rejected && holds.length === 0) return unblocked(situation, [...own, ...remarks], attempt);
  // What the filters object to is the preempted pods, and those are on their way out.
  const isPreempting = preemption.some(({ waitHelps }) => waitHelps === true);
  return blocked(holds, isPreempting ? undefined : rejected, remarks);
}
