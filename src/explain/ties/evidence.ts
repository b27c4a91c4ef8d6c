// Follows a cause's debt to what the tied objects say, and puts the weightiest of it first.
import { condense, gistOf, oneLine } from '../../events/condense.js';
import { FAULTS } from '../../knowledge/signatures/faults.js';
import { interpret } from '../../knowledge/signatures/match.js';
import { isNonEmpty, sortBy, uniqueBy } from '../../model/collections.js';
import type { CustomNeed } from '../../model/custom-resources.js';
import type { Proposal } from '../../model/edit.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { LogNeed } from '../../model/logs.js';
import { describeWorkload, workloadOf } from '../../model/owners.js';
import { isPending } from '../../model/pods.js';
import type { Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { Case } from '../case.js';
import { present, type Finding } from '../finding.js';
import { quote } from '../wording.js';
import { customStatements, trailEventNeeds, trailOf } from './custom-statements.js';
import { WEIGHT, type Debt, type Heard, type Statement } from './debt.js';
import { logCall, logsOf, podStatements } from './pod-statements.js';
import { isSubjectPod, partiesTo, partyNeeds, type Claimant, type Creditor, type Party } from './ties.js';

const MOST_SHOWN = 4;
const MOST_LINES = 3;

const claimantOf = (debt: Debt, subject: Creditor, snapshot: Snapshot): Claimant => {
  const { name, uid } = subject.metadata;
  const names = debt.role === 'init container' ? [] : [...(debt.names ?? []), qualifiedName(subject), name, uid];
  return { debt: { ...debt, names: present(names) }, subject, snapshot };
};

export interface EvidenceNeeds {
  objects: Need[];
  custom: CustomNeed[];
  /** For each pod, the most telling first. */
  logs: LogNeed[][];
}

/** What it takes to follow a debt, as far as `snapshot` shows. */
export function evidenceNeeds(debt: Debt, subject: Creditor, snapshot: Snapshot): EvidenceNeeds {
  const claimant = claimantOf(debt, subject, snapshot);
  const [parties, trail] = [partiesTo(claimant), trailOf(claimant)];
  // A candidate's log counts only if it names the stuck object.
  const speakers = parties.filter(({ isTied }) => isTied || claimant.debt.names?.length);
  return {
    objects: [...partyNeeds(claimant, parties), ...trailEventNeeds(trail)],
    custom: trail.needs,
    logs: speakers
      .flatMap(({ pods }) => pods.map((pod) => logsOf(pod, debt, isSubjectPod(pod, subject))))
      .filter(isNonEmpty)
      .map((logs) => [...logs]),
  };
}

/** A row that knows the words makes them weigh more, and an echo weighs less. A component that is down stays down. */
function weigh({ weight, source }: Pick<Statement, 'weight' | 'source'>): number {
  const { isKnown, kind } = interpret(FAULTS, source.says);
  if (weight === WEIGHT.aside || !isKnown) return weight;
  if (kind === 'vague') return weight >= WEIGHT.down ? weight : weight / 5;
  return weight + (kind === 'broad' ? 0.2 : 1.2);
}

/** Weightiest first, without what only repeats the event. */
function statementsFor(parties: readonly Party[], claimant: Claimant, heard: Heard | undefined): Statement[] {
  const known = heard && gistOf(heard.source.says);
  const isNews = ({ source, weight }: Statement): boolean =>
    !known ||
    weight >= WEIGHT.down ||
    source.via !== 'log' ||
    !oneLine(source.says).includes(known.replace(/^\.\.\. | \.\.\.$/g, ''));
  const all = [...podStatements(parties, claimant), ...customStatements(claimant)].filter(isNews);
  const ranked = uniqueBy(
    sortBy(all, (one) => -weigh(one)),
    ({ source, line }) => (line ? source.says : JSON.stringify(source)),
  );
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
  // While all may yet be well, it takes a sure fault to say otherwise.
  const isSure = weigh(first) > WEIGHT.heard && (debt?.role !== 'init container' || first.isLasting === true);
  if (waitHelps === true) return isSure ? first : undefined;
  return !heard || weigh(first) > weigh({ ...heard, weight: WEIGHT.heard }) ? first : undefined;
}

function nextStep({ component, source, calls, line }: Statement): Proposal {
  if (source.says === 'does not exist') return { title: `create ${component}, or name one that exists`, calls };
  const isQuoted = line !== undefined || source.kind !== 'Pod';
  return {
    title:
      isQuoted && !/^(has|is|does) /.test(source.says) ? `mend what ${component} reports` : `get ${component} running`,
    calls,
  };
}

/** The finding, led by what its event or the component behind it says. */
export function withEvidence(finding: Finding, subject: Creditor, snapshot: Snapshot): Finding {
  const { debt, heard } = finding;
  if (!debt && !heard) return finding;
  const claimant = debt && claimantOf(debt, subject, snapshot);
  const parties = claimant ? partiesTo(claimant) : [];
  const statements = (claimant ? statementsFor(parties, claimant, heard) : []).filter(
    ({ weight }) => weight > WEIGHT.aside || finding.waitHelps !== true,
  );
  const lead = leadOf(statements, finding);
  const tiedPods = parties
    .flatMap(({ isTied, pods }) => (isTied ? pods : []))
    .filter((pod) => !isSubjectPod(pod, subject));
  const [firstTied] = tiedPods;
  const component = lead?.component ?? (firstTied ? describeWorkload(workloadOf(firstTied, snapshot)) : heard?.who);
  const node =
    lead?.pod?.spec.nodeName ??
    debt?.nodes?.[0] ??
    snapshot.get('Pod', subject.metadata.name, namespaceOf(subject))?.spec.nodeName;
  const row = interpret(FAULTS, (lead ?? heard)?.source.says ?? '', { component, node });
  // A cause that has explained its event keeps its own remedy, unless the row is about just these words.
  const isRowUsed = row.isKnown && (lead !== undefined || !heard?.hasRemedy || row.kind === undefined);
  const [remedy] = isRowUsed ? row.details.advice : [];
  const isSure = lead ? lead.weight > WEIGHT.heard : heard !== undefined;
  const isPassing =
    row.details.waitHelps === null ||
    (lead?.pod && !lead.line && !lead.isLasting) ||
    (debt?.role === 'init container' && !isRowUsed);
  const isLasting =
    lead?.isLasting === true || heard?.persists === true || (isSure && !isPassing && (lead !== undefined || isRowUsed));
  const waitHelps = isLasting ? false : lead && finding.waitHelps ? null : finding.waitHelps;
  // A cause that has found the pod itself has said what state it is in.
  const isSaid = lead?.source.via === 'status' && debt?.pods?.some((pod) => pod === lead.pod);
  const words = isSaid
    ? undefined
    : (lead?.text ??
      (heard && !heard.isExplained ? `${heard.who} says: ${quote(gistOf(heard.source.says))}` : undefined));
  const awaited = statements.find(
    (one) =>
      (one === lead || one.weight === WEIGHT.aside) && one.pod && !isSubjectPod(one.pod, subject) && isPending(one.pod),
  );
  return finding.with({
    headline: () => (words ? `${finding.headline}; ${words}` : finding.headline),
    message: () => finding.message,
    evidence: () => [
      ...(finding.evidence ?? []),
      ...statements.filter((one) => one !== lead).map(({ text }) => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`),
    ],
    advice: () => {
      const own = finding.advice ?? [];
      const calls = lead?.calls ?? (firstTied && debt ? logsOf(firstTied, debt, false).slice(0, 1).map(logCall) : []);
      const step = remedy ? { ...remedy, calls: remedy.calls ?? calls } : lead && !isSaid && nextStep(lead);
      const guesses = statements
        .filter(({ weight, pod }) => weight === WEIGHT.aside && !(pod && isPending(pod)))
        .slice(0, 1);
      const checks = guesses.map((one) => ({ title: `see whether it waits for ${one.component}`, calls: one.calls }));
      if (!step)
        return [...own.map((one) => (calls.length > 0 && !one.edits && !isSaid ? { ...one, calls } : one)), ...checks];
      // What only says where to look has been done.
      const kept = own.filter(({ edits, lastResort }) => edits?.length ?? lastResort);
      return [
        { ...step, kinds: isLasting && (debt?.role === 'autoscaler' || finding.traits.nodeGroup) ? ['mendsRoot'] : [] },
        ...kept,
        ...checks,
      ];
    },
    waitHelps,
    culprit: lead && isSure && !isSubjectPod(lead.pod, subject) ? lead.culprit : finding.culprit,
    basis: lead || heard ? 'reported' : finding.basis,
    sources: [
      ...statements.filter((one) => one === lead),
      ...present([heard]),
      ...statements.filter((one) => one !== lead && one.weight > WEIGHT.aside),
    ].map(({ source }) => ({ ...source, says: condense(source.says) })),
    quotedLines: statements.flatMap(({ line }) => line ?? []),
    tiedPods,
    waitsFor: awaited?.pod && { pod: awaited.pod, isGuess: awaited.weight === WEIGHT.aside },
  });
}

/** A pod that does not exist is owed nothing yet. */
export const followTies = (findings: readonly Finding[], { pod, snapshot, hypothetical }: Case): Finding[] =>
  findings.map((finding) => (hypothetical ? finding : withEvidence(finding, pod, snapshot)));
