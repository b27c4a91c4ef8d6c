// Answers from the scheduler's own words, where the replay lacks what it needs.
import type { CountedReason } from '../../events/scheduler-reasons.js';
import { sortBy, unique } from '../../model/collections.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import { claimNamesOf } from '../../model/pods.js';
import { count, listOf } from '../../model/prose.js';
import { RULE_NAMES, type RuleName } from '../../model/report.js';
import type { Advice, Finding, Situation } from '../finding.js';
import { workloadOf } from '../placement/scope.js';
import type { Attempt } from '../scheduler/index.js';
import { nameNodes, quote, stated } from '../wording.js';
import { describeClaims, tell } from './reasons.js';

/** The rules that could not be judged on nodes which no other rule rejects. */
export function openRules({ snapshot, verdicts }: Situation): readonly RuleName[] {
  if (!snapshot.knows('Node')) return RULE_NAMES;
  const open = new Set(verdicts.flatMap(({ blockers, unchecked }) => (blockers.length === 0 ? unchecked : [])));
  return RULE_NAMES.filter((rule) => open.has(rule));
}

function askAdministrator({ pod, snapshot }: Situation): Advice {
  const volumes = claimNamesOf(pod).flatMap(
    (name) => snapshot.get('PersistentVolumeClaim', name, namespaceOf(pod))?.spec.volumeName ?? [],
  );
  const unread = snapshot.knows('PersistentVolume') ? [] : volumes;
  return {
    title: 'ask someone who can read the whole cluster',
    notes: [
      `Run by them, why-pending names the nodes and proves a fix for ${qualifiedName(pod)}. Without it, these show what is missing here.`,
    ],
    calls: [
      { args: ['describe', 'nodes'] },
      ...(unread.length > 0 ? [{ args: ['describe', 'persistentvolume', ...unread] }] : []),
    ],
    lastResort: true,
  };
}

/** Unknown text comes from an extender or an added plugin, which run last. */
const positionOf = ({ rule }: CountedReason): number => (rule ? RULE_NAMES.indexOf(rule) : RULE_NAMES.length);

/** The scheduler stops at a node's first failing rule, so the latest rule speaks of the nodes that came nearest. */
function countedFindings(situation: Situation, reasons: readonly CountedReason[], total: number): Finding[] {
  const furthest = Math.max(...reasons.map(positionOf));
  return sortBy(
    reasons,
    (reason) => -positionOf(reason),
    (reason) => -reason.count,
  ).map((reason) => {
    const all = total === 1 ? 'the only node' : `all ${count(total, 'node')}`;
    const nodes = reason.count === total ? all : `${reason.count} of ${count(total, 'node')}`;
    const verb = (one: string, many: string): string => (reason.count === 1 ? one : many);
    const told = tell({ reason, nodes, verb, othersPassed: positionOf(reason) < furthest }, situation);
    return stated({ ...told, culprit: workloadOf(situation), rules: reason.rule && [reason.rule] });
  });
}

function quoted(situation: Situation, text: string, isAboutVolumes: boolean): Finding {
  return stated({
    code: isAboutVolumes ? 'VolumeRejected' : 'SchedulerRejected',
    headline: `the scheduler says: ${quote(text)}`,
    culprit: workloadOf(situation),
    evidence: isAboutVolumes ? describeClaims(situation) : [],
    waitHelps: null,
  });
}

function refusalsIn(situation: Situation, { message, text }: Attempt): Finding[] {
  const open = openRules(situation);
  const isBlind = !situation.snapshot.knows('Node');
  const isOpen = (rule: RuleName | undefined): boolean => isBlind || (rule !== undefined && open.includes(rule));
  if (message.kind === 'volumeWait') return isOpen('VolumeBinding') ? [quoted(situation, text, true)] : [];
  if (message.kind !== 'noFit') return isBlind ? [quoted(situation, text, false)] : [];
  const { podWide, reasons, nodes = 0 } = message;
  if (podWide) return isOpen(podWide.rule) ? [quoted(situation, podWide.text, /Volume/.test(podWide.rule ?? ''))] : [];
  if (reasons.length === 0) return isBlind ? [quoted(situation, text, false)] : [];
  return countedFindings(
    situation,
    reasons.filter(({ rule }) => isOpen(rule)),
    nodes,
  );
}

/** The scheduler's reasons that the replay could not check for itself, nearest misses first. */
export function reportedFindings(situation: Situation, attempt: Attempt): Finding[] {
  const [first, ...others] = refusalsIn(situation, attempt);
  if (!first) return [];
  const lacksAccess = situation.snapshot.facts.reads.some(({ outcome }) => outcome === 'forbidden');
  return [{ ...first, advice: lacksAccess ? [askAdministrator(situation)] : [] }, ...others];
}

export function uncheckedFinding(situation: Situation): Finding {
  const open = situation.verdicts.filter(({ blockers }) => blockers.length === 0).map(({ node }) => node);
  const rules = unique(openRules(situation));
  return stated({
    code: 'RulesUnchecked',
    headline:
      open.length > 0 && situation.snapshot.knows('Node')
        ? `it may fit ${nameNodes(open)}, but ${listOf(rules, 4)} could not be checked`
        : 'the nodes could not be read, and the scheduler has given no reason to go by',
    culprit: 'Cluster',
    evidence: ["Reading what is missing would tell, as would the scheduler's next attempt."],
    waitHelps: null,
  });
}
