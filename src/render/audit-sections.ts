import { unique } from '../model/collections.js';
import { describeWorkload, idOf } from '../model/owners.js';
import { capitalised, count, listOf, withCommas } from '../model/prose.js';
import { nameOf, surprisesAmong } from '../model/report.js';
import type { AuditLoss, AuditRemedy, AuditReport, DesignReason, Report } from '../model/report.js';
import { describeId, fullStop, prose, type NodeRow, type Section } from './document.js';
import { TONES } from './drain-sections.js';
import { fixBlocks } from './fix-sections.js';
import { messageUnlessIn } from './pod-sections.js';

const MOST_SHOWN = 8;
const MOST_WORKLOADS = 3;

type Stranded = AuditLoss['stranded'];

const nameOfId = (id: string): string => id.replace(/\/[^/]*\//, '/');

function subjectOf({ kind, names }: AuditLoss, most: number): string {
  if (kind === 'restart') return `restart of ${names.map(nameOfId).join()}`;
  return most === 0 && names.length > 1
    ? `any of ${count(names.length, kind)}`
    : `${kind} ${listOf(names, most, 'or')}`;
}

/** The first rows: how many losses of a kind cost nothing. */
function survivalRow(kind: AuditLoss['kind'], { tried, losses }: AuditReport, isPartial: boolean): NodeRow {
  const ofKind = losses.filter((loss) => loss.kind === kind);
  const costly = ofKind.flatMap(({ names }) => names).length;
  const [all, noun] = [tried[kind], kind === 'restart' ? 'workload' : kind];
  const row = (rule: string, why: string): NodeRow => ({
    nodes: kind === 'restart' ? 'any restart' : `any one ${kind}`,
    reasons: [{ rule, why }],
  });
  if (all === 0) return row('not tried', kind === 'restart' ? 'no workload is running' : `no node names a ${kind}`);
  if (all === 1 && kind !== 'restart' && costly > 0)
    return row('by design', `there is only one ${kind}, and its pods go with it`);
  if (costly === 0 && isPartial) return row('unchecked', `${count(all, noun)} tried, some only in part`);
  if (costly === 0) return row('survives', `${count(all, noun)} tried`);
  const isCertain = ofKind.some(({ certain }) => certain);
  return row(isCertain ? 'costs pods' : 'may cost pods', `true of ${withCommas(costly)} of ${count(all, noun)} tried`);
}

function lossRow(loss: AuditLoss, stranded: Stranded, position: number): NodeRow {
  const sure = stranded.filter(({ certain }) => certain);
  const rule = sure.length === 0 ? 'at risk' : sure.some(({ placed }) => placed === 0) ? 'down' : 'degraded';
  const each = stranded.map(
    (one) => `${nameOf(one)} ${one.certain ? 'keeps' : 'may keep'} ${one.placed} of ${one.wanted}`,
  );
  return { nodes: `${position + 1}. ${subjectOf(loss, 0)}`, reasons: [{ rule, why: listOf(each, 2) }] };
}

function remedySection(remedy: AuditRemedy, loss: AuditLoss, stranded: Stranded): Section {
  const { title, proven, covers, clears } = remedy;
  const reach = [
    clears.length < stranded.length && `for ${listOf(clears.map(describeId))}`,
    covers.length < loss.names.length && `against the loss of ${listOf(covers, 3, 'or')}`,
  ].filter(Boolean);
  const scope = covers.length > 0 && reach.length > 0 && `${proven ? 'Proven' : 'Replayed'} ${reach.join(', ')}.`;
  const blocks = fixBlocks(remedy, scope);
  return { title: `Remedy: ${title}`, aside: proven ? 'proven' : 'advice', tone: proven ? 'good' : 'caution', blocks };
}

function lossSections(loss: AuditLoss, stranded: Stranded, position: number, wide: boolean): Section[] {
  const { remedies } = loss;
  if (!remedies) return [];
  const lines = stranded
    .slice(0, MOST_WORKLOADS)
    .flatMap(({ certain, placed, wanted, summary, causes, changes = [], ...name }) => [
      `${describeWorkload(name)} ${certain ? 'is' : 'may be'} left with ${placed} of ${count(wanted, 'pod')}: ${fullStop(summary)}`,
      ...changes.slice(0, wide ? Infinity : 1).map(({ message }) => message),
      ...(wide ? causes.flatMap((cause) => [...messageUnlessIn(cause, summary), ...(cause.evidence ?? [])]) : []),
    ]);
  const others = stranded.slice(MOST_WORKLOADS).map(describeWorkload);
  const left = stranded.filter((each) => !remedies.some(({ clears }) => clears.includes(idOf(each))));
  const subject = subjectOf(loss, wide ? Infinity : 3);
  return [
    {
      title: `${position + 1}. ${loss.kind === 'restart' ? capitalised(subject) : `Loss of ${subject}`}`,
      tone: loss.certain ? 'bad' : 'caution',
      blocks: prose([
        loss.certain && loss.stuck.length === 0 && 'Some pods would find no node. Whose, is chance.',
        ...lines,
        others.length > 0 && `Also short, or at risk: ${listOf(others, wide ? Infinity : 3)}.`,
        left.length > 0 &&
          remedies.every(({ proven }) => proven) &&
          `No proven remedy was found for ${listOf(left.map(describeWorkload))}.`,
      ]),
    },
    ...remedies.map((remedy) => remedySection(remedy, loss, stranded)),
  ];
}

const BY_DESIGN: Readonly<Record<Exclude<DesignReason, 'OnlyOne'>, string>> = {
  NoController: 'Never made again, having no controller',
  TiedToNode: 'Tied to a node, by its name or a local disk',
  NoRetries: 'Failed for good, having no retries left',
};

function asideSections({ losses, downtime }: AuditReport, most: number): Section[] {
  const line = (lead: string, items: readonly string[]) =>
    items.length > 0 && `${lead}: ${listOf(unique(items), most)}.`;
  const idsOf = (some: readonly { workload: string }[]): string[] => some.map(({ workload }) => describeId(workload));
  const together = downtime
    .filter(({ ready }) => ready > 1)
    .map(({ workload, kind, name, ready }) => `${describeId(workload)} (${ready} in ${kind} ${name})`);
  const single = idsOf(downtime.filter(({ ready }) => ready === 1));
  const down = [line('All replicas in one place', together), line('One ready replica', single)];
  const designed = losses.flatMap(({ byDesign }) => byDesign);
  const lost = Object.entries(BY_DESIGN).map(([why, lead]) =>
    line(lead, idsOf(designed.filter(({ reason }) => reason === why))),
  );
  const sections: Section[] = [
    { title: 'Down until its pods are replaced', tone: 'caution', blocks: prose(down) },
    { title: 'By design', blocks: prose(lost) },
  ];
  return sections.filter(({ blocks }) => blocks.length > 0);
}

/** What the cluster survives, then the surprises by harm, each with its remedies, and last what is by design. */
export function auditSections(audit: AuditReport, { context, unchecked = [] }: Report, wide: boolean): Section[] {
  const surprisesOf = surprisesAmong(audit.losses);
  const all = audit.losses.map((loss) => ({ loss, stranded: surprisesOf(loss) }));
  const surprises = all.filter(({ stranded }) => stranded.length > 0);
  const shown = wide ? surprises : surprises.slice(0, MOST_SHOWN);
  const hasEchoes = all.some(
    ({ loss, stranded }) => stranded.length + loss.byDesign.length < loss.stuck.length + loss.atRisk.length,
  );
  const [found, most] = [count(surprises.length, 'weak spot'), wide ? Infinity : 5];
  const state = {
    safe: audit.tried.restart > 0 ? 'every pod would come back' : 'there is nothing to lose',
    unsafe: surprises.length > 0 ? found : 'only what is lost by design',
    unknown: surprises.length > 0 ? `${found}, none certain` : 'nothing found, but not all could be checked',
  }[audit.verdict];
  const rows = [
    ...(['restart', 'node', 'zone'] as const).map((kind) => survivalRow(kind, audit, unchecked.length > 0)),
    ...shown.map(({ loss, stranded }, position) => lossRow(loss, stranded, position)),
  ];
  const audited = `${count(audit.tried.restart, 'running workload')}${context ? ` (context ${context})` : ''}`;
  const hidden = surprises.length - shown.length;
  const footnotes = [
    hidden > 0 && `${hidden} more are in -o wide. Name a workload to get its causes and remedies.`,
    hasEchoes && 'A workload that cannot restart is not listed again under the nodes and zones that it runs in.',
    unchecked.length > 0 && `Unchecked: ${listOf(unchecked.map(describeId), most)}.`,
  ];
  return [
    { blocks: prose([`Audit of ${audited}: ${state}.`], TONES[audit.verdict]) },
    { blocks: [{ kind: 'nodes', head: ['Loss', 'Outcome', 'Detail'], rows }] },
    { blocks: prose(footnotes, 'quiet') },
    ...shown.flatMap(({ loss, stranded }, position) => lossSections(loss, stranded, position, wide)),
    ...asideSections(audit, most),
  ];
}
