// Answers from the scheduler's own words, where the replay lacks what it needs.
import type { CountedReason } from '../../events/scheduler.js';
import { isControlPlaneKey, isReservedAgainst } from '../../knowledge/node-roles.js';
import { present, sortBy, unique } from '../../model/collections.js';
import { listing, type Proposal } from '../../model/edit.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import { conditionOf } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { RULE_NAMES, type RuleName } from '../../model/report.js';
import { succeeded } from '../../model/snapshot.js';
import { isPasted, isUnprinted } from '../../model/unprinted.js';
import type { NodeVerdict } from '../../predicates/blockers.js';
import { isOpen, isSelected, nodesOf, type Case } from '../case.js';
import { waitHelpsAny, waitHelpsOf } from '../explanation.js';
import type { Finding, FindingDetails } from '../finding.js';
import type { Ranking } from '../ranking.js';
import { lastAttempt, type SchedulingAttempt } from '../scheduler/last-attempt.js';
import { nameNodes, quote } from '../wording.js';
import { countedFinding, isVolumeRule, PARTIAL_CAUSES, quotedFinding } from './reasons.js';

/** The rules that could not be judged on nodes which no other rule rejects. */
function openRules({ snapshot, verdicts }: Case): readonly RuleName[] {
  if (!snapshot.knows('Node') || !verdicts.some(isOpen)) return RULE_NAMES;
  const open = new Set(verdicts.filter(isOpen).flatMap(({ unchecked }) => unchecked));
  return RULE_NAMES.filter((rule) => open.has(rule));
}

/** Unknown text comes from an extender or an added plugin, which run last. */
const positionOf = (rule: RuleName | undefined): number => (rule ? RULE_NAMES.indexOf(rule) : RULE_NAMES.length);

const passedSelector = (rule: RuleName | undefined): boolean => positionOf(rule) > positionOf('NodeAffinity');

/** The scheduler counts more nodes against the pod's selection than what is printed of it accounts for. */
export function showsUnprintedAffinity({ pod, verdicts }: Case, attempt?: SchedulingAttempt): boolean {
  if (!isUnprinted(pod, 'affinity') || attempt?.message.kind !== 'noFit') return false;
  const counted = attempt.message.reasons.find(({ rule }) => rule === 'NodeAffinity')?.count ?? 0;
  return counted > verdicts.filter((verdict) => !isSelected(verdict)).length;
}

const isControlPlaneTaint = ({ taint }: CountedReason): boolean => taint !== undefined && isControlPlaneKey(taint.key);

/** The scheduler tests cordons and taints first, so it does not say whether those nodes are the ones that the pod selects. */
function selectionInDoubt(podCase: Case, reasons: readonly CountedReason[], total: number): Finding[] {
  const { pod, snapshot, verdicts } = podCase;
  const unselected = reasons.find(({ rule }) => rule === 'NodeAffinity');
  if (!isUnprinted(pod, 'affinity') || !unselected || reasons.some(({ rule }) => passedSelector(rule))) return [];
  const mayBeMeant = (verdict: NodeVerdict): boolean =>
    isSelected(verdict) &&
    !isReservedAgainst(pod, verdict.node, snapshot) &&
    positionOf(verdict.blockers[0]?.rule) < positionOf('NodeAffinity');
  const others = reasons.filter((reason) => reason !== unselected && !isControlPlaneTaint(reason));
  if (others.length === 0 || (snapshot.knows('Node') && !verdicts.some(mayBeMeant))) return [];
  const say = (reason: CountedReason): string => countedFinding(podCase, reason, total, false).headline;
  const evidence =
    'The scheduler tests cordons and taints first. Either no node is right for the pod, or only one that is closed to it: the text cannot tell.';
  return [quotedFinding(podCase, `${say(unselected)}; ${listOf(others.map(say))}`, 'NodeAffinity').with({ evidence })];
}

/**
 * The scheduler stops at a node's first failing rule, so the latest rule speaks of the nodes that came nearest.
 * Nodes that fail the selector are the least likely to be meant.
 */
function countedFindings(podCase: Case, reasons: readonly CountedReason[], total: number): Finding[] {
  const selectorIsMet = reasons.some(({ rule }) => passedSelector(rule));
  return sortBy(
    reasons,
    (reason) => Number(isPasted(podCase.pod) && isControlPlaneTaint(reason)),
    ({ rule }) => (rule === 'NodeAffinity' ? 1 : -positionOf(rule)),
    ({ count }) => -count,
  ).map((reason) => countedFinding(podCase, reason, total, selectorIsMet));
}

function refusalsIn(podCase: Case, { message, text }: SchedulingAttempt): Finding[] {
  const open = openRules(podCase);
  const isUnchecked = (rule?: RuleName): boolean => (rule ? open.includes(rule) : !podCase.snapshot.knows('Node'));
  if (message.kind === 'noFit' && message.reasons.length > 0) {
    const reasons = message.reasons.filter(({ rule }) => isUnchecked(rule));
    const total = message.nodes ?? 0;
    return [...selectionInDoubt(podCase, message.reasons, total), ...countedFindings(podCase, reasons, total)];
  }
  const podWide = message.kind === 'noFit' ? message.podWide : undefined;
  const rule = message.kind === 'volumeWait' ? 'VolumeBinding' : podWide?.rule;
  return isUnchecked(rule) ? [quotedFinding(podCase, `the scheduler says ${quote(podWide?.text ?? text)}`, rule)] : [];
}

/** What usually lifts each rule, for a text that shows too little to search for a fix. */
const USUAL_WAYS_OUT: Partial<Record<RuleName, string>> = {
  NodeUnschedulable: 'uncordon a node, if its maintenance is over',
  TaintToleration: 'tolerate the taint if the pod is meant for those nodes, or else mend or add a node',
  NodeAffinity: "compare the pod's nodeSelector and node affinity with the nodes' labels, and correct one of them",
  NodePorts: 'drop or change the hostPort, or stop the pod that holds it',
  NodeResourcesFit: 'ask for less, make room on a node, or add one',
  VolumeBinding: "describe the pod's claims: their events say what they wait for",
  PodTopologySpread: 'add a node in the emptiest domain, or relax the constraint to ScheduleAnyway',
  InterPodAffinity:
    "check the pod's affinity and anti-affinity terms: correct them, make them preferred, or add a node",
};

function askAdministrator({ pod, snapshot }: Case): Proposal[] {
  const isDenied = snapshot.facts.reads.some(
    ({ kind, outcome }) => outcome === 'forbidden' && (kind === 'Node' || kind === 'Pod'),
  );
  const note = `Ask them for that output. Better still, ask them to run why-pending on ${qualifiedName(pod)}: with their access it names the nodes.`;
  const calls = [{ args: ['describe', 'nodes'] }];
  return isDenied ? [{ title: 'ask someone who can read the nodes', notes: [note], calls, lastResort: true }] : [];
}

/**
 * The scheduler's reasons that the replay could not check for itself; undefined if it gave none such.
 * `known` is what was found about volumes and devices: a volume's fault replaces the scheduler's words about volumes.
 */
export function reportedRanking(podCase: Case, attempt: SchedulingAttempt, known: Finding[]): Ranking | undefined {
  const faults = known.filter(({ rules, waitHelps }) => rules?.some(isVolumeRule) && waitHelps !== true);
  const reported = refusalsIn(podCase, attempt).flatMap((finding) =>
    finding.rules?.some(isVolumeRule) && faults.length > 0 ? faults : finding,
  );
  const [first, ...others] = unique(reported);
  if (!first) return undefined;
  const usual = isPasted(podCase.pod) && first.rules?.[0] && USUAL_WAYS_OUT[first.rules[0]];
  const isOtherPool = ({ traits }: Finding): boolean =>
    traits.trueOfOtherPools === true && passedSelector(first.rules?.[0]);
  const advice = () => first.advice ?? (usual ? { title: usual, lastResort: true } : askAdministrator(podCase));
  const told = [first.with({ advice }), ...others].map((finding) =>
    finding.with({ basis: finding.basis ?? 'reported' }),
  );
  const second = others.find((finding) => !isOtherPool(finding) && !first.headline.includes(finding.headline));
  return {
    findings: [...told, ...known.filter((finding) => !reported.includes(finding))],
    leading: present([first, second]),
    waitHelps: waitHelpsAny(reported.map(waitHelpsOf)),
  };
}

function whatIsMissing({ pod, snapshot, hypothetical }: Case): string {
  const attempt = hypothetical ? '' : ", as would the scheduler's next attempt";
  if (pod.spec.unknownFields)
    return `Correct it if it is mistyped. Otherwise a newer why-pending would tell${attempt}.`;
  return snapshot.facts.reads.every(succeeded)
    ? `It is not known what the scheduler of ${snapshot.facts.serverVersion ?? 'this release'} makes of it.`
    : `That depends on objects that could not be read. Reading them would tell${attempt}.`;
}

/** For a text that has no word from a scheduler. A gate sets the pod's condition, and sends no event. */
function untried({ pod, snapshot }: Case): FindingDetails {
  const calls = listing('pod', namespaceOf(pod), pod.metadata.name, '-o', 'yaml');
  if (!snapshot.knowsEventsAbout(pod) || conditionOf(pod, 'PodScheduled'))
    return {
      headline: 'the text does not say why',
      evidence: 'It may have a scheduling gate, which is not printed, or its events may be missing from the text.',
      advice: { title: 'read its PodScheduled condition', calls },
    };
  return {
    headline: 'no scheduler has looked at it',
    evidence:
      'Unless the pod is only seconds old, its scheduler is not running, or its schedulerName, which is not printed, is wrong.',
    advice: { title: 'check its schedulerName, and that this scheduler runs', calls },
  };
}

export function uncheckedFinding(podCase: Case): Finding {
  const { pod, snapshot, verdicts } = podCase;
  const fields = pod.spec.unknownFields?.map((path) => `spec.${path}`);
  const why = fields
    ? `it sets ${listOf(fields)}, which this plugin does not know`
    : `${listOf(openRules(podCase), 4)} could not be checked`;
  const headline = snapshot.knows('Node')
    ? `it may fit ${nameNodes(nodesOf(verdicts.filter(isOpen)))}, but ${why}`
    : 'the nodes could not be read, and the scheduler has given no reason to go by';
  const finding = PARTIAL_CAUSES.RulesUnchecked({ culprit: 'Cluster', headline, evidence: whatIsMissing(podCase) });
  return isPasted(pod) && !lastAttempt(pod, snapshot) ? finding.with(untried(podCase)) : finding;
}
