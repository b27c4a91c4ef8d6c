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
  | { kind: 'nodes'; rows: readonly NodeRow[] }
  | { kind: 'gauges'; gauges: readonly Gauge[] };

/** A block for each text that is there. */
export const prose = (texts: readonly (string | undefined)[] = [], tone?: Tone): Block[] =>
  texts.flatMap((text) => (text ? [{ kind: 'prose', text, tone }] : []));

export const fullStop = (text: string): string => (/[.?!]$/.test(text) ? text : `${text}.`);

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
