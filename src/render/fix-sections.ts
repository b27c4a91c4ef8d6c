import { count, listOf } from '../model/prose.js';
import type { Fix } from '../model/report.js';
import { prose, type Block, type Section } from './document.js';

function proofOf({ proven, opens, notes = [] }: Fix): string {
  if (!proven) return notes.some((note) => note.startsWith('Not proven:')) ? 'not proven' : 'advice';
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

export const fixSection = (fix: Fix, label: string): Section => ({
  title: `${label}: ${fix.title}`,
  aside: proofOf(fix),
  tone: fix.proven ? 'good' : 'caution',
  blocks: fixBlocks(fix),
});

/** `purpose` follows the number, as in "Fix 2 for worker-a". */
export const fixSections = (fixes: readonly Fix[], purpose = ''): Section[] =>
  fixes.map((fix, index) => fixSection(fix, `Fix${fixes.length > 1 ? ` ${index + 1}` : ''}${purpose}`));
