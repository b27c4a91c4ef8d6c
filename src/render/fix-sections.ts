import { sortBy } from '../model/collections.js';
import { count, listOf } from '../model/prose.js';
import type { ScaleUp } from '../model/recovery.js';
import type { Fix, PodReport } from '../model/report.js';
import { prose, type Block, type Section } from './document.js';

function proofOf({ proven, opens, notes = [] }: Fix): string {
  if (!proven) return notes.some((note) => note.startsWith('Not proven:')) ? 'not proven' : 'advice';
  if (opens.length === 0) return 'proven: no pod is left waiting';
  return `proven: opens ${opens.length <= 3 ? listOf(opens) : count(opens.length, 'node')}`;
}

const code = (language: 'sh' | 'yaml', lines: readonly (string | undefined)[], label?: string): Block[] => {
  const present = lines.flatMap((line) => line ?? []);
  return present.length > 0 ? [{ kind: 'code', language, label, lines: present }] : [];
};

function fixBlocks({ commands, places, notes = [], yaml, undo }: Fix): Block[] {
  const reach = places && `Places ${places.placed} of ${count(places.pending, 'Pending pod')}.`;
  const remarks = prose([reach, ...notes]);
  const source = code('yaml', [yaml], commands.length > 0 ? 'In the source:' : undefined);
  const [action, rest] = commands.length > 0 ? [code('sh', commands), source] : [source, []];
  const leadsIn = notes.at(-1)?.endsWith(':');
  return [...(leadsIn ? [...remarks, ...action] : [...action, ...remarks]), ...rest, ...code('sh', [undo], 'Undo:')];
}

const fixSection = (fix: Fix, label: string): Section => ({
  title: `${label}: ${fix.title}`,
  aside: proofOf(fix),
  tone: fix.proven ? 'good' : 'caution',
  blocks: fixBlocks(fix),
});

const scaleUpSection = ({ title, commands, notes, proven }: ScaleUp, label: string): Section => ({
  title: `${label}: ${title}`,
  aside: proven ? 'proven: places all its pods' : 'not proven',
  tone: proven ? 'good' : 'caution',
  blocks: [...code('sh', commands), ...prose(notes)],
});

/** Fixes and scale-ups as one ranked list. Each takes its label. */
export function waysOut({
  fixes,
  scaleUps = [],
}: Pick<PodReport, 'fixes' | 'scaleUps'>): { key: string; section: (label: string) => Section }[] {
  const keyOf = ({ commands, title }: Fix | ScaleUp): string => commands.join() || title;
  const ways = [
    ...fixes.map((fix, index) => ({ at: index, key: keyOf(fix), section: (label: string) => fixSection(fix, label) })),
    ...scaleUps.map((each) => ({
      at: each.position - 0.5,
      key: keyOf(each),
      section: (label: string) => scaleUpSection(each, label),
    })),
  ];
  return sortBy(ways, ({ at }) => at);
}

/** `purpose` follows the number, as in "Fix 2 for worker-a". */
export const fixSections = (answer: Pick<PodReport, 'fixes' | 'scaleUps'>, purpose = ''): Section[] =>
  waysOut(answer).map(({ section }, index, all) => section(`Fix${all.length > 1 ? ` ${index + 1}` : ''}${purpose}`));
