// Follows a cause's debt to what the tied objects say, and puts the weightiest of it first.
import { condense, gistOf, oneLine } from '../../events/condense.js';
import { faultKindOf, FAULTS } from '../../knowledge/signatures/faults.js';
import { interpret } from '../../knowledge/signatures/match.js';
import { present, sortBy, uniqueBy, type Some } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { nameWorkloadOf } from '../../model/owners.js';
import { isPending } from '../../model/pods.js';
import { capitalised } from '../../model/prose.js';
import { eventsOf, type Snapshot } from '../../model/snapshot.js';
import type { Case } from '../case.js';
import { asSentence, type Finding } from '../finding.js';
import { quote } from '../wording.js';
import { customStatements, trailOf } from './custom-statements.js';
import { isSubjectPod, WEIGHT, type AnyObject, type Debt, type DebtCase, type Heard, type Statement } from './debt.js';
import { partiesTo, partyNeeds, type Party } from './parties.js';
import { logCall, logsOf, podStatements, tailOf } from './pod-statements.js';
import type { Role } from './ties.js';

const MOST_SHOWN = 4;
const MOST_LINES = 3;

const debtCaseOf = (debt: Debt, subject: AnyObject, snapshot: Snapshot): DebtCase => {
  const { name, uid } = subject.metadata;
  const names = debt.role === 'init container' ? [] : [...(debt.names ?? []), qualifiedName(subject), name, uid];
  return { debt: { ...debt, names: present(names) }, subject, snapshot };
};

/** What it takes to follow a debt, as far as `snapshot` shows. The logs are by pod, the most telling first. */
export function evidenceNeeds(debt: Debt, subject: AnyObject, snapshot: Snapshot) {
  const debtCase = debtCaseOf(debt, subject, snapshot);
  const [parties, { needs, reached }] = [partiesTo(debtCase), trailOf(debtCase)];
  // The events of a cluster-wide object lie in `default`.
  const events = [...reached.keys()].map((one) => eventsOf(one.metadata.name, namespaceOf(one)));
  // A candidate's log counts only if it names the stuck object.
  const speakers = parties.flatMap(({ isTied, pods }) => (isTied || debtCase.debt.names?.length ? pods : []));
  const logs = speakers.map((pod) => logsOf(pod, debt, isSubjectPod(pod, subject))).filter(({ length }) => length > 0);
  return { objects: [...partyNeeds(debtCase, parties), ...events], custom: needs, logs };
}

export type EvidenceNeeds = ReturnType<typeof evidenceNeeds>;

/** Words that a row of `FAULTS` knows weigh more. Vague ones weigh less, unless their component is down. */
function weigh({ weight, source }: Pick<Statement, 'weight' | 'source'>): number {
  const kind = faultKindOf(source.says);
  if (weight === WEIGHT.aside || !kind) return weight;
  if (kind === 'vague') return weight >= WEIGHT.down ? weight : weight / 5;
  return weight + (kind === 'broad' ? 0.2 : 1.2);
}

/** Weightiest first, without what only repeats the event. */
function statementsFor(parties: readonly Party[], debtCase: DebtCase, heard: Heard | undefined): Statement[] {
  const known = heard && gistOf(heard.source.says).replace(/^\.\.\. | \.\.\.$/g, '');
  const isEcho = ({ source, weight }: Statement) =>
    known && weight < WEIGHT.down && source.via === 'log' && oneLine(source.says).includes(known);
  const all = [...podStatements(parties, debtCase), ...customStatements(debtCase)].filter((one) => !isEcho(one));
  const byWeight = sortBy(all, (one) => -weigh(one));
  const ranked = uniqueBy(byWeight, ({ source, line }) => (line ? source.says : JSON.stringify(source)));
  const isSure = ranked.some((one) => weigh(one) > WEIGHT.heard);
  // Replicas that are down say the same, and a sure reason needs no guess beside it.
  const worthShowing = ranked.filter(
    (one, position) =>
      !(isSure && one.weight <= WEIGHT.lastError && position > 0) &&
      !(one.weight >= WEIGHT.down && ranked.slice(0, position).some(({ culprit }) => culprit === one.culprit)),
  );
  const surplus = worthShowing.filter(({ line }) => line).slice(MOST_LINES);
  return worthShowing.filter((one) => !surplus.includes(one)).slice(0, MOST_SHOWN);
}

/** Undefined where the event on the stuck object says more than any tied object. */
function leadOf([first]: readonly Statement[], { heard, waitHelps, debt }: Finding): Statement | undefined {
  if (!first || first.weight === WEIGHT.aside) return undefined;
  // Where the cause says that waiting helps, it takes a sure fault to say otherwise.
  const isSure = weigh(first) > WEIGHT.heard && (debt?.role !== 'init container' || first.outlook === 'lasts');
  if (waitHelps === true) return isSure ? first : undefined;
  return !heard || weigh(first) > weigh({ ...heard, weight: WEIGHT.heard }) ? first : undefined;
}

/** What following one cause's ties finds. */
function testimonyOn(finding: Finding, subject: AnyObject, snapshot: Snapshot) {
  const { debt, heard, waitHelps } = finding;
  const debtCase = debt && debtCaseOf(debt, subject, snapshot);
  const parties = debtCase ? partiesTo(debtCase) : [];
  const least = debt?.isHunch ? WEIGHT.heard : waitHelps === true ? WEIGHT.lastError : WEIGHT.aside;
  const statements = (debtCase ? statementsFor(parties, debtCase, heard) : []).filter(({ weight }) => weight >= least);
  const lead = leadOf(statements, finding);
  const tiedPods = parties.flatMap(({ isTied, pods }) => pods.filter((pod) => isTied && !isSubjectPod(pod, subject)));
  const component = lead?.component ?? (tiedPods[0] ? nameWorkloadOf(tiedPods[0], snapshot) : heard?.who);
  const ownNode = snapshot.get('Pod', subject.metadata.name, namespaceOf(subject))?.spec.nodeName;
  const node = lead?.pod?.spec.nodeName ?? debt?.nodes?.[0] ?? ownNode;
  const { isKnown, kind, details } = interpret(FAULTS, (lead ?? heard)?.source.says ?? '', { component, node });
  // A cause that has a remedy for its event keeps it, unless the row is about just these words.
  const row = isKnown && (lead || !heard?.hasRemedy || kind === undefined) ? details : undefined;
  // An error that may be about something else does not show that waiting will not help.
  const isSure = !lead || weigh(lead) > WEIGHT.heard;
  const saysItLasts = row ? row.waitHelps !== null : lead?.outlook === 'lastsUnlessKnown';
  const isLasting = heard?.persists === true || lead?.outlook === 'lasts' || (isSure && saysItLasts);
  // A cause that has found the pod itself has said what state it is in.
  const isSaid = lead?.source.via === 'status' && debt?.pods?.some((pod) => pod === lead.pod);
  const wasRead = (pod: Pod) => debt && logsOf(pod, debt).some((log) => tailOf(log, snapshot)?.outcome === 'read');
  // A tied pod whose log was read, and adds nothing to the event.
  const silent = heard && !heard.hasRemedy && statements.length === 0 ? tiedPods.find(wasRead) : undefined;
  return { statements, lead, tiedPods, row, isLasting, isSaid, silent, ownNode };
}

type Testimony = ReturnType<typeof testimonyOn>;

function headlineOf({ heard, debt, headline }: Finding, { lead, isSaid }: Testimony): string {
  if (lead) return isSaid ? headline : `${debt?.onceTraced ?? headline}; ${lead.text}`;
  return heard && !heard.isExplained ? `${headline}; ${heard.who} says: ${quote(gistOf(heard.source.says))}` : headline;
}

/** Where one of these fails a pod without a node, adding nodes or changing the scheduler only goes round the fault. */
const SERVE_ALL_PODS: readonly Role[] = ['autoscaler', 'scheduler', 'network agent', 'node agent', 'cloud controller'];

function adviceOf({ advice: own = [], debt, traits }: Finding, testimony: Testimony): Some<Proposal> {
  const { statements, lead, tiedPods, row, isLasting, isSaid, silent, ownNode } = testimony;
  const logs = tiedPods[0] && debt ? logsOf(tiedPods[0], debt) : [];
  const calls = isSaid ? [] : (lead?.calls ?? logs.slice(0, 1).map(logCall));
  const guess = statements.find(({ weight, pod }) => weight === WEIGHT.aside && !(pod && isPending(pod)));
  const check = guess && { title: `see whether it waits for ${guess.component}`, calls: guess.calls };
  const step: Proposal | undefined = row?.advice[0] ?? (lead && !isSaid ? { title: lead.remedy } : undefined);
  if (!step && silent) {
    const title = `look further back in the log of pod ${qualifiedName(silent)}, or at what it depends on`;
    return { title, calls: calls.map(({ namespace, args }) => ({ namespace, args: args.slice(0, -1) })) };
  }
  if (!step) return [...own.map((one) => (calls.length > 0 && !one.edits ? { ...one, calls } : one)), check];
  // Advice that only says where to look is dropped, as the ties have been followed there.
  const kept = own.filter(({ edits = [], lastResort }) => edits.length > 0 || lastResort);
  const hasDetour = traits.nodeGroup !== undefined || (debt && SERVE_ALL_PODS.includes(debt.role) && !ownNode);
  // An autoscaler that adds no node and has just logged an error is looked at before the pod is cut to fit.
  const enough = debt?.role === 'autoscaler' ? WEIGHT.lastError : WEIGHT.down;
  const mendsRoot = hasDetour && (isLasting || (lead?.weight ?? 0) >= enough);
  return [{ ...step, calls: step.calls ?? calls, kinds: mendsRoot ? ['mendsRoot'] : [] }, ...kept, check];
}

/** The finding, led by what its event or the component behind it says. */
export function withEvidence(finding: Finding, subject: AnyObject, snapshot: Snapshot): Finding {
  const { debt, heard } = finding;
  if (!debt && !heard) return finding;
  const testimony = testimonyOn(finding, subject, snapshot);
  const { statements, lead, tiedPods } = testimony;
  const others = statements.filter((one) => one !== lead);
  const guesses = others.filter(({ weight }) => weight === WEIGHT.aside);
  const awaited = [lead, ...guesses].find((one) => one?.pod && isPending(one.pod) && !isSubjectPod(one.pod, subject));
  const isRoot = lead && lead.weight > WEIGHT.heard && !isSubjectPod(lead.pod, subject);
  const sources = present([lead, heard, ...others.filter((one) => !guesses.includes(one))]);
  return finding.with({
    headline: () => headlineOf(finding, testimony),
    message: () => (lead && debt?.onceTraced ? asSentence(debt.onceTraced) : finding.message),
    evidence: () => [
      ...(lead && debt?.onceTraced ? [] : (finding.evidence ?? [])),
      testimony.silent && `Pod ${qualifiedName(testimony.silent)} is ready, and the end of its log says no more.`,
      ...others.map(({ text }) => `${capitalised(text)}.`),
    ],
    advice: () => adviceOf(finding, testimony),
    waitHelps: testimony.isLasting ? false : lead && finding.waitHelps ? null : finding.waitHelps,
    ...(isRoot && { culprit: lead.culprit, root: lead.culprit }),
    basis: sources.length > 0 ? 'reported' : finding.basis,
    sources: sources.map(({ source }) => ({ ...source, says: condense(source.says) })),
    quotedLines: statements.flatMap(({ line }) => line ?? []),
    tiedPods,
    waitsFor: awaited?.pod && { pod: awaited.pod, isGuess: awaited !== lead },
  });
}

/** A pod that does not exist is owed nothing yet. */
export const followTies = (findings: readonly Finding[], { pod, snapshot, hypothetical }: Case): Finding[] =>
  findings.map((finding) => (hypothetical ? finding : withEvidence(finding, pod, snapshot)));
