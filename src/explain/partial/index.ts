// Answers from the scheduler's own words, where the replay lacks what it needs.
import type { CountedReason } from '../../events/scheduler.js';
import { sortBy, unique } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import { qualifiedName } from '../../model/kinds.js';
import { listOf } from '../../model/prose.js';
import { succeeded } from '../../model/reads.js';
import { RULE_NAMES, type RuleName } from '../../model/report.js';
import type { Case } from '../case.js';
import { waitHelpsAny, waitHelpsOf } from '../explanation.js';
import type { Finding } from '../finding.js';
import type { Ranking } from '../ranking.js';
import { isOpen, nodesOf } from '../rejections.js';
import type { SchedulingAttempt } from '../scheduler/last-attempt.js';
import { nameNodes, quote } from '../wording.js';
import { countedFinding, isVolumeRule, PARTIAL_CAUSES, quotedFinding } from './reasons.js';

/** The rules that could not be judged on nodes which no other rule rejects. */
function openRules({ snapshot, verdicts }: Case): readonly RuleName[] {
  if (!snapshot.knows('Node')) return RULE_NAMES;
  const open = new Set(verdicts.filter(isOpen).flatMap(({ unchecked }) => unchecked));
  return RULE_NAMES.filter((rule) => open.has(rule));
}

/** Unknown text comes from an extender or an added plugin, which run last. */
const positionOf = (rule: RuleName | undefined): number => (rule ? RULE_NAMES.indexOf(rule) : RULE_NAMES.length);

const passedSelector = (rule: RuleName | undefined): boolean => positionOf(rule) > positionOf('NodeAffinity');

/**
 * The scheduler stops at a node's first failing rule, so the latest rule speaks of the nodes that came nearest.
 * Nodes that fail the selector are the least likely to be meant.
 */
function countedFindings(situation: Case, reasons: readonly CountedReason[], total: number): Finding[] {
  const selectorIsMet = reasons.some(({ rule }) => passedSelector(rule));
  return sortBy(
    reasons,
    ({ rule }) => (rule === 'NodeAffinity' ? 1 : -positionOf(rule)),
    ({ count }) => -count,
  ).map((reason) => countedFinding(situation, reason, total, selectorIsMet));
}

function refusalsIn(situation: Case, { message, text }: SchedulingAttempt): Finding[] {
  const open = openRules(situation);
  const isUnchecked = (rule?: RuleName): boolean => (rule ? open.includes(rule) : !situation.snapshot.knows('Node'));
  if (message.kind === 'noFit' && message.reasons.length > 0) {
    const reasons = message.reasons.filter(({ rule }) => isUnchecked(rule));
    return countedFindings(situation, reasons, message.nodes ?? 0);
  }
  const podWide = message.kind === 'noFit' ? message.podWide : undefined;
  const rule = message.kind === 'volumeWait' ? 'VolumeBinding' : podWide?.rule;
  return isUnchecked(rule)
    ? [quotedFinding(situation, `the scheduler says ${quote(podWide?.text ?? text)}`, rule)]
    : [];
}

function askAdministrator({ pod, snapshot }: Case): Proposal[] {
  const isDenied = snapshot.facts.reads.some(
    ({ kind, outcome }) => outcome === 'forbidden' && (kind === 'Node' || kind === 'Pod'),
  );
  const note = `Ask for that output, or better for why-pending's on ${qualifiedName(pod)}: with their access it names the nodes.`;
  const calls = [{ args: ['describe', 'nodes'] }];
  return isDenied ? [{ title: 'ask someone who can read the nodes', notes: [note], calls, lastResort: true }] : [];
}

/**
 * The scheduler's reasons that the replay could not check for itself; undefined if it gave none such.
 * `known` is what was found about volumes and devices: a volume's fault replaces the scheduler's words about volumes.
 */
export function reportedRanking(
  situation: Case,
  attempt: SchedulingAttempt,
  known: readonly Finding[],
): Ranking | undefined {
  const faults = known.filter(({ rules, waitHelps }) => rules?.some(isVolumeRule) && waitHelps !== true);
  const reported = refusalsIn(situation, attempt).flatMap((finding) =>
    finding.rules?.some(isVolumeRule) && faults.length > 0 ? faults : finding,
  );
  const [first, ...others] = unique(reported);
  if (!first) return undefined;
  const isOtherPool = ({ traits }: Finding): boolean =>
    traits.trueOfOtherPools === true && passedSelector(first.rules?.[0]);
  return {
    findings: [
      first.with({ advice: () => first.advice ?? askAdministrator(situation) }),
      ...others,
      ...known.filter((finding) => !reported.includes(finding)),
    ],
    leading: [first, ...others.filter((finding) => !isOtherPool(finding))].slice(0, 2),
    waitHelps: waitHelpsAny(reported.map(waitHelpsOf)),
  };
}

function whatIsMissing({ pod, snapshot, hypothetical }: Case): string {
  const attempt = hypothetical ? '' : ", as would the scheduler's next attempt";
  if (pod.spec.unknownFields)
    return `Correct it if it is mistyped. Otherwise a newer why-pending would tell${attempt}.`;
  return snapshot.facts.reads.every(succeeded)
    ? `It is not known what the scheduler of ${snapshot.facts.serverVersion ?? 'this release'} makes of it.`
    : `Reading what is missing would tell${attempt}.`;
}

export function uncheckedFinding(situation: Case): Finding {
  const open = nodesOf(situation.verdicts.filter(isOpen));
  const fields = situation.pod.spec.unknownFields?.map((path) => `spec.${path}`);
  const why = fields
    ? `it sets ${listOf(fields)}, which this plugin does not know`
    : `${listOf(openRules(situation), 4)} could not be checked`;
  return PARTIAL_CAUSES.RulesUnchecked({
    headline: situation.snapshot.knows('Node')
      ? `it may fit ${nameNodes(open)}, but ${why}`
      : 'the nodes could not be read, and the scheduler has given no reason to go by',
    culprit: 'Cluster',
    evidence: [whatIsMissing(situation)],
    waitHelps: null,
  });
}
