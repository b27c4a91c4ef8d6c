// The layout of `kubectl describe`: keys and values that nest by indentation, and tables.
import type { Labels } from '../../model/kube/index.js';
import { timestampOf } from '../../model/kube/values.js';
import { MAX_NESTING } from '../objects/text-cursor.js';

const KEY = /^(\S[^:]{0,320}):(?:\s|$)/;
const NOTHING = /^<(none|unset|nil|unknown)>$/;
const COLUMN_GAP = /\s{2,}|\t/;
/** What follows a container's last words, which are printed as they are, at any indentation. */
const AFTER_MESSAGE = /^ {4,6}(Exit Code|Ready|Last State):/;

/** One line, and those that are indented under it. */
export class Printed {
  readonly children: Printed[] = [];

  /** `text` is the whole line, trimmed. `key` is empty for a line that is no `key: value`. */
  constructor(
    readonly text = '',
    readonly key = '',
    readonly value = '',
  ) {}

  has(key: string): boolean {
    return this.at(key).key !== '';
  }

  /** A section that is absent reads as an empty one. */
  at(key: string): Printed {
    return this.children.find((child) => child.key === key) ?? new Printed();
  }

  /** Undefined where the key is absent or its value is empty. */
  get(key: string): string | undefined {
    return this.at(key).value || undefined;
  }

  /** The value of each of these keys, under the name of its field. */
  fields(keys: Labels): object {
    return Object.fromEntries(Object.entries(keys).map(([field, key]) => [field, this.get(key)]));
  }

  /** A value that goes on over several lines. */
  get lines(): string[] {
    const under = ({ children }: Printed): string[] => children.flatMap((child) => [child.text, ...under(child)]);
    return [this.value, ...under(this)].filter((line) => line !== '' && !NOTHING.test(line));
  }

  /** The lines of `key=value` or `key: value` in a section. */
  pairs(key: string, separator: '=' | ':'): Record<string, string> {
    const pairs = this.at(key).lines.map((line) => splitAt(line, separator));
    return Object.fromEntries(pairs.flatMap(([name, value]) => (value === undefined ? [] : [[name, value.trim()]])));
  }

  /** The things that a section lists by name, such as containers. */
  named(key: string): Printed[] {
    return this.at(key).children.filter((child) => child.key);
  }
}

export const indentOf = (line: string): number => line.search(/\S/);

export function outlineOf(lines: readonly string[]): Printed {
  const root = new Printed();
  const open: { indent: number; entry: Printed }[] = [];
  let isInMessage = false;
  for (const line of lines) {
    const indent = indentOf(line);
    isInMessage &&= !AFTER_MESSAGE.test(line);
    if (indent < 0 || isInMessage) continue;
    const text = line.trim();
    const [head = '', key = ''] = KEY.exec(text) ?? [];
    const value = text.slice(head.length).trim();
    const entry = new Printed(text, key, NOTHING.test(value) ? '' : value);
    while ((open.at(-1)?.indent ?? -1) >= indent) open.pop();
    const parent = open.at(-1)?.entry ?? root;
    parent.children.push(entry);
    if (open.length < MAX_NESTING) open.push({ indent, entry });
    isInMessage = key === 'Message' && parent.key.endsWith('State');
  }
  return root;
}

export function splitAt(text: string, separator: string): [string, string | undefined] {
  const position = text.indexOf(separator);
  return position < 0 ? [text, undefined] : [text.slice(0, position), text.slice(position + separator.length)];
}

export const cellsOf = (line: string): string[] => line.trim().split(COLUMN_GAP);

/** A table's rows, without its header and the rule under that. */
export const rowsOf = ([, ...lines]: readonly string[]): string[][] =>
  lines.filter((line) => !line.startsWith('--')).map(cellsOf);

const SECONDS: Readonly<Record<string, number>> = { y: 31_536_000, d: 86_400, h: 3600, m: 60, s: 1 };

/** `3d2h` in milliseconds. `<unknown>` and `<invalid>` count as just now. */
export function ageIn(text = ''): number {
  const parts = [...text.slice(0, 16).matchAll(/(\d{1,3})([ydhms])/g)];
  return parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (SECONDS[unit] ?? 0) * 1000, 0);
}

/** `Mon, 02 Mar 2026 10:00:00 +0000`. kubectl prints an unset time as the year 1. */
export function dateIn(text = ''): string | undefined {
  const time = /^\w{3}, \d\d \w{3} 2\d{3} [\d:]{8} [+-]\d{4}$/.test(text) && Date.parse(text);
  return time ? timestampOf(time) : undefined;
}
