import { count, listOf } from '../model/prose.js';
import type { Fix, Plan, PodReport, ScaleUp } from '../model/report.js';
import { code, describeId, fullStop, prose, type Block, type Section } from './document.js';

function proofOf(way: Fix | ScaleUp): string {
  if ('nodes' in way) return way.proven ? 'proven: places all its pods' : 'not proven';
  const { proven, opens, doubts } = way;
  if (!proven) return doubts ? 'not proven' : 'advice';
  if (opens.length === 0) return 'proven: no pod is left waiting';
  return `proven: opens ${opens.length <= 3 ? listOf(opens) : count(opens.length, 'node')}`;
}

/** `scope` says what the fix is good for, ahead of its own notes. */
export function fixBlocks(fix: Omit<Fix, 'opens' | 'displaces' | 'proven'>, scope?: string | false): Block[] {
  const { commands, places, notes = [], yaml, undo } = fix;
  const reach = places && `Places ${places.placed} of ${count(places.pending, 'Pending pod')}.`;
  const remarks = prose([reach, scope, ...notes]);
  const source = code('yaml', [yaml], commands.length > 0 ? 'In the source:' : undefined);
  const [action, rest] = commands.length > 0 ? [code('sh', commands), source] : [source, []];
  const leadsIn = notes.at(-1)?.endsWith(':');
  return [...(leadsIn ? [...remarks, ...action] : [...action, ...remarks]), ...rest, ...code('sh', [undo], 'Undo:')];
}

/** Fixes and scale-ups as one list again, in the order of the ranking. Each takes its label. */
export function rankedFixes({ fixes, scaleUps = [] }: Pick<PodReport, 'fixes' | 'scaleUps'>) {
  const ways: (Fix | ScaleUp)[] = [...fixes];
  for (const scaleUp of scaleUps) ways.splice(scaleUp.position, 0, scaleUp);
  return ways.map((way) => ({
    key: way.commands.join() || way.title,
    section: (label: string): Section => ({
      title: `${label}: ${way.title}`,
      aside: proofOf(way),
      tone: way.proven ? 'good' : 'caution',
      blocks: fixBlocks(way),
    }),
  }));
}

/** `purpose` follows the number, as in "Fix 2 for worker-a". */
export const fixSections = (answer: Pick<PodReport, 'fixes' | 'scaleUps' | 'noFix'>, purpose = ''): Section[] => [
  ...rankedFixes(answer).map(({ section }, index, all) =>
    section(`Fix${all.length > 1 ? ` ${index + 1}` : ''}${purpose}`),
  ),
  { blocks: prose([answer.noFix && `No fix: ${fullStop(answer.noFix)}`], 'caution') },
];

export function planSections({ steps, left }: Plan): Section[] {
  if (steps.length === 0) return [];
  const rest = left.length > 0 ? `It leaves ${listOf(left.map(describeId))}.` : 'It leaves nothing Pending.';
  return [
    { title: `Plan: ${count(steps.length, 'step')}, proven together`, tone: 'good', blocks: prose([rest]) },
    ...steps.map((step, index) => ({
      title: `Step ${index + 1}: ${step.title}`,
      blocks: fixBlocks(step, step.clears.length > 0 && `Clears ${listOf(step.clears.map(describeId))}.`),
    })),
  ];
}
