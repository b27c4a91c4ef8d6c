import type { Explanation } from '../explain/explanation.js';
import type { Advice, Finding, Situation } from '../explain/finding.js';
import { uniqueBy } from '../model/collections.js';
import type { Fix } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { replay } from '../predicates/index.js';
import { isOutdated } from '../simulate/revisions.js';
import { whyTemplateIsIgnored } from './delivery.js';
import { emptyDraft, extend, foresee, type Draft } from './draft.js';
import { COST } from './step.js';
import { holdsOn, standingOn } from './problems.js';
import { prove } from './proof.js';
import { rankOf, search, type Candidate } from './search.js';
import { adviceAsFix, asFix } from './spell/fix.js';
import type { Spelling } from './spell/shell.js';
import { subjectOf, type Subject } from './subject.js';
import { targetsAmong } from './targets.js';

export { findFocusFixes } from './focus.js';
export { fixNeeds } from './needs.js';
export type { Spelling };

const MOST_SHOWN = 3;

/** A StatefulSet never replaces a Pending pod, even when its template has been mended since. */
function firstDraft(subject: Subject): Draft {
  const draft = emptyDraft(subject);
  const { pod, workload } = subject;
  if (!workload || !isOutdated(pod, workload) || whyTemplateIsIgnored(workload, pod)) return draft;
  const title = `have ${pod.metadata.name} made anew from the current template`;
  const notes = [
    'The template has changed since the pod was made, and a StatefulSet does not replace a pod that never ran.',
  ];
  return extend(draft, { kind: 'replacePod', title, cost: 0, edit: { type: 'replacePod' }, notes });
}

function candidatesFor(situation: Situation, explanation: Explanation): Candidate[] {
  const { pod, verdicts } = situation;
  if (explanation.verdict !== 'blocked' || verdicts.length === 0) return [];
  const root = firstDraft(subjectOf(situation));
  if (explanation.findings[0]?.needsNoChange && root.steps.length === 0) return [];
  const outlook = foresee(root);
  if (!outlook) return [];
  const holds = holdsOn(outlook, explanation.findings);
  const standings = (outlook.pod === pod ? verdicts : replay(outlook.pod, outlook.snapshot)).map((verdict) =>
    standingOn(verdict, holds, outlook),
  );
  // With a node open, or promised to it, the pod waits for something that no edit brings sooner.
  const isOpen = standings.some(({ problems, unchecked }) => problems.length + unchecked.length === 0);
  const isPromised = pod.status?.nominatedNodeName !== undefined && explanation.waitHelps === true;
  if (root.steps.length === 0 && (isOpen || isPromised)) return [];
  const targets = targetsAmong(standings, explanation.intended);
  return search(root, targets, explanation, (draft, standing) => prove(draft, explanation.findings, standing));
}

const adviceIn = (findings: readonly Finding[]): Advice[] =>
  uniqueBy(
    findings.flatMap(({ advice = [] }) => advice),
    ({ title }) => title,
  );

export const adviceFixes = (findings: readonly Finding[], snapshot: Snapshot, spelling: Spelling): Fix[] =>
  adviceIn(findings)
    .slice(0, MOST_SHOWN)
    .map((advice) => adviceAsFix(advice, snapshot, spelling));

/** Fixes that keep the author's intent, then the findings' advice, then fixes that give something up. */
export function findFixes(situation: Situation, explanation: Explanation, spelling: Spelling): Fix[] {
  const candidates = candidatesFor(situation, explanation);
  if (candidates.length === 0) return adviceFixes(explanation.findings, situation.snapshot, spelling);
  const spelled = (isWanted: (rank: number) => boolean): Fix[] =>
    candidates.filter((candidate) => isWanted(rankOf(candidate))).map((candidate) => asFix(candidate, spelling));
  const [gentle, costly] = [spelled((rank) => rank < COST.drop), spelled((rank) => rank >= COST.drop)];
  const advice = adviceIn(explanation.findings).filter(
    ({ lastResort }) => !lastResort || !gentle.some(({ proven }) => proven),
  );
  const advised = (isLastResort: boolean): Fix[] =>
    advice
      .filter(({ lastResort = false }) => lastResort === isLastResort)
      .map((each) => adviceAsFix(each, situation.snapshot, spelling));
  // Advice never crowds out the only fix that was replayed.
  const urgent = advised(false).slice(0, MOST_SHOWN - 1);
  const ranked = [
    ...gentle,
    ...urgent,
    ...costly.slice(0, 1),
    ...advised(true).slice(0, urgent.length > 0 ? 0 : 1),
    ...costly.slice(1),
  ];
  return uniqueBy(ranked, ({ commands, title }) => commands[0] ?? title).slice(0, MOST_SHOWN);
}
