// The layout of `kubectl describe`: keys and values that nest by indentation, and tables.
import { timestampOf } from '../../model/kube/values.js';
import { MAX_NESTING } from '../objects/text-cursor.js';

/** One line, and those that are indented under it. */
export interface Printed {
  /** The whole line, trimmed. */
  text: string;
  /** Empty for a line that is no `key: value`. */
  key: string;
  value: string;
  children: Printed[];
}

const KEY = /^(\S[^:]{0,320}):(?:\s|$)/;
const NOTHING = /^<(none|unset|nil|unknown)>$/;
const COLUMN_GAP = /\s{2,}|\t/;
/** What follows a container's last words, which are printed as they are, at any indentation. */
const AFTER_MESSAGE = /^ {4,6}(Exit Code|Ready|Last State):/;

export const indentOf = (line: string): number => line.search(/\S/);

export function outlineOf(lines: readonly string[]): Printed {
  const root: Printed = { text: '', key: '', value: '', children: [] };
  const open: { indent: number; entry: Printed }[] = [];
  let isInMessage = false;
  for (const line of lines) {
    const indent = indentOf(line);
    isInMessage &&= !AFTER_MESSAGE.test(line);
    if (indent < 0 || isInMessage) continue;
    const text = line.trim();
    const [head = '', key = ''] = KEY.exec(text) ?? [];
    const value = text.slice(head.length).trim();
    const entry = { text, key, value: NOTHING.test(value) ? '' : value, children: [] };
    while ((open.at(-1)?.indent ?? -1) >= indent) open.pop();
    const parent = open.at(-1)?.entry ?? root;
    parent.children.push(entry);
    if (open.length < MAX_NESTING) open.push({ indent, entry });
    isInMessage = key === 'Message' && parent.key.endsWith('State');
  }
  return root;
}

export const at = (entry: Printed | undefined, ...path: string[]): Printed | undefined =>
  path.reduce((parent, key) => parent?.children.find((child) => child.key === key), entry);

/** Undefined where the key is absent or its value is empty. */
export const printed = (entry: Printed | undefined, ...path: string[]): string | undefined =>
  at(entry, ...path)?.value || undefined;

const linesUnder = ({ children }: Printed): string[] => children.flatMap((child) => [child.text, ...linesUnder(child)]);

/** A value that goes on over several lines. */
export const linesOf = (entry: Printed | undefined): string[] =>
  entry ? [entry.value, ...linesUnder(entry)].filter((line) => line !== '' && !NOTHING.test(line)) : [];

export function splitAt(text: string, separator: string): [string, string | undefined] {
  const position = text.indexOf(separator);
  return position < 0 ? [text, undefined] : [text.slice(0, position), text.slice(position + separator.length)];
}

/** Lines of `key=value` or `key: value`. */
export const pairsOf = (entry: Printed | undefined, separator: '=' | ':'): Record<string, string> =>
  Object.fromEntries(
    linesOf(entry)
      .map((line) => splitAt(line, separator))
      .flatMap(([key, value]) => (value === undefined ? [] : [[key, value.trim()]])),
  );

export const cellsOf = (line: string): string[] => line.trim().split(COLUMN_GAP);

/** A table's rows, without its header and the rule under that. */
export const rowsOf = (lines: readonly string[]): string[][] =>
  lines
    .slice(1)
    .filter((line) => !line.startsWith('--'))
    .map(cellsOf);

/** The number before a word, as in `1 desired`. */
export const countOf = (text: string | undefined, word: string): string | undefined =>
  new RegExp(String.raw`\b(\d{1,9}) ${word}`).exec(text ?? '')?.[1];

const SECONDS: Readonly<Record<string, number>> = { y: 31_536_000, d: 86_400, h: 3600, m: 60, s: 1 };

/** `3d2h` in milliseconds. `<unknown>` and `<invalid>` count as just now. */
export const ageIn = (text = ''): number =>
  [...text.slice(0, 16).matchAll(/(\d{1,3})([ydhms])/g)].reduce(
    (sum, [, amount, unit = '']) => sum + Number(amount) * (SECONDS[unit] ?? 0) * 1000,
    0,
  );

/** `Mon, 02 Mar 2026 10:00:00 +0000`. kubectl prints an unset time as the year 1. */
export function dateIn(text = ''): string | undefined {
  const time = /^\w{3}, \d\d \w{3} 2\d{3} [\d:]{8} [+-]\d{4}$/.test(text) && Date.parse(text);
  return time ? timestampOf(time) : undefined;
}
