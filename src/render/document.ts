import { isDefined } from '../model/collections.js';

/** What a report says, in order, before it is laid out as text or Markdown. All strings are plain and untrusted. */
export interface Section {
  title?: string;
  /** A few words beside the title. */
  aside?: string;
  tone?: Tone;
  blocks: readonly Block[];
}

export type Tone = 'bad' | 'good' | 'caution' | 'strong' | 'quiet';

export interface NodeRow {
  nodes: string;
  reasons: readonly { rule: string; why: string }[];
}

export type TableHead = readonly [string, string, string];

export const NODE_TABLE_HEAD: TableHead = ['Nodes', 'Rule', 'Why'];

export interface Gauge {
  label: string;
  /** Shares of the whole bar: what is taken, and what is wanted on top. */
  taken: number;
  wanted: number;
  caption: string;
}

export type Block =
  | { kind: 'prose'; text: string; tone?: Tone }
  /** Who, and in what state. A narrow screen breaks it between the two. */
  | { kind: 'headline'; subject: string; state: string }
  /** Never wrapped, so that it can be pasted. */
  | { kind: 'code'; language: 'sh' | 'yaml'; label?: string; lines: readonly string[] }
  /** With `head`, the table is of something else than nodes, rules and reasons. */
  | { kind: 'nodes'; rows: readonly NodeRow[]; head?: TableHead }
  | { kind: 'gauges'; gauges: readonly Gauge[] };

/** A block for each text that is there. */
export const prose = (texts: readonly (string | false | undefined)[] = [], tone?: Tone): Block[] =>
  texts.flatMap((text) => (text ? [{ kind: 'prose', text, tone }] : []));

/** A block of the lines that are there, if any is. */
export function code(language: 'sh' | 'yaml', lines: readonly (string | undefined)[], label?: string): Block[] {
  const present = lines.filter(isDefined);
  return present.length > 0 ? [{ kind: 'code', language, label, lines: present }] : [];
}

/** `shop/Deployment/web` as `Deployment shop/web`. */
export const describeId = (id: string): string => id.replace(/^([^/]*)\/([^/]*)\//, '$2 $1/');

export const fullStop = (text: string): string => (/[.?!]$/.test(text) ? text : `${text}.`);
