import { present } from '../model/collections.js';
import { count, listOf } from '../model/prose.js';
import { nameOf, type DrainReport, type Report, type StrandedWorkload } from '../model/report.js';
import { code, describeId, fullStop, prose, type Section } from './document.js';
import { fixBlocks } from './fix-sections.js';
import { messageUnlessIn } from './pod-sections.js';

const MOST_LISTED = 5;
export const TONES = { safe: 'good', unsafe: 'bad', unknown: 'caution' } as const;

function firstOf<T>(items: readonly T[], noun: string, wide: boolean, show: (item: T) => Section): Section[] {
  const shown = wide || items.length <= MOST_LISTED + 1 ? items : items.slice(0, MOST_LISTED);
  const rest = items.length - shown.length;
  return [...shown.map(show), { blocks: prose([rest > 0 && `${count(rest, noun)} are in -o wide.`], 'quiet') }];
}

function strandedSection(workload: StrandedWorkload, wide: boolean): Section {
  const { kind, certain, placed, wanted, summary, causes } = workload;
  const left = placed === 0 ? 'no pod on a node' : `${placed} of ${count(wanted, 'pod')} on nodes`;
  const details = (wide ? causes : causes.slice(0, 1)).flatMap((cause) => [
    ...messageUnlessIn(cause, summary),
    ...(wide ? (cause.evidence ?? []) : []),
  ]);
  return {
    title: `${kind} ${nameOf(workload)} ${certain ? 'is' : 'may be'} left with ${left}`,
    tone: certain ? 'bad' : 'caution',
    blocks: prose([`Afterwards, ${fullStop(summary)}`, ...details]),
  };
}

function closingSection({ verdict, steps, left, proven, command, stuck, atRisk, hangs }: DrainReport): Section {
  if (steps.length === 0 && stuck.length + atRisk.length + hangs.length === 0)
    return { title: verdict === 'safe' ? 'To drain' : 'To drain anyway', blocks: code('sh', [command]) };
  const unsolved = `No step was found that clears the way for ${listOf(left.map(describeId), MOST_LISTED)}.`;
  if (steps.length === 0) return { title: 'To drain anyway', blocks: [...code('sh', [command]), ...prose([unsolved])] };
  return {
    title: `Step ${steps.length + 1}: drain`,
    aside: proven ? 'proven: it then finishes and strands nothing' : 'not proven safe',
    tone: proven ? 'good' : 'caution',
    blocks: [...code('sh', [command]), ...prose([left.length > 0 ? unsolved : undefined])],
  };
}

/** The most harmful first, then what to do. */
export function drainSections(drain: DrainReport, { context, unchecked }: Report, wide: boolean): Section[] {
  const { nodes, verdict, summary, hangs, stranded, losses, alreadyPending, steps } = drain;
  const names = listOf(nodes, wide ? Infinity : 3);
  const about = [nodes.length > 1 && names, context && `context ${context}`].filter(Boolean).join('; ');
  const subject = `${nodes.length > 1 ? count(nodes.length, 'node') : names}${about && ` (${about})`}`;
  const costs = prose(losses.map(({ message }) => message));
  const tone = verdict === 'safe' && losses.length > 0 ? 'caution' : TONES[verdict];
  const pending = `Pending already, and not because of this drain: ${listOf(alreadyPending.map(describeId))}.`;
  return [
    { blocks: prose([`Draining ${subject} ${summary}.`], tone) },
    ...firstOf(hangs, 'more hang', wide, ({ certain, message }) => ({
      title: certain ? 'It hangs' : 'It may hang',
      tone: certain ? 'bad' : 'caution',
      blocks: prose([message]),
    })),
    ...firstOf(stranded, 'more workload', wide, (workload) => strandedSection(workload, wide)),
    ...present<Section>(losses.length > 0 && { title: 'What it costs', tone: 'caution', blocks: costs }),
    ...steps.map((step, position) => ({ title: `Step ${position + 1}: ${step.title}`, blocks: fixBlocks(step) })),
    ...(unchecked?.includes('pods') ? [] : [closingSection(drain)]),
    { blocks: prose([alreadyPending.length > 0 ? pending : undefined], 'quiet') },
  ];
}
