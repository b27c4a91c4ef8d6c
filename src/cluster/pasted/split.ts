// Tells apart what a pasted text holds: described objects, rows of tables, events, and YAML or JSON. The rest is prose.
import { stripVTControlCharacters } from 'node:util';
import { goesOn, parseEventRow, type EventRow } from './events.js';
import { cellsOf, indentOf, outlineOf, type Printed } from './outline.js';

/** What `kubectl describe` printed of one object. */
export interface Described {
  line: number;
  /** The command's, where the description has none, as an older kubectl's of a DaemonSet. */
  namespace?: string;
  outline: Printed;
  events: EventRow[];
}

/** A row of `kubectl get`, by its column's heading. */
export type ListedRow = Readonly<Record<string, string | undefined>>;

export interface Paste {
  described: Described[];
  rows: ListedRow[];
  /** Those that stand outside any described object. */
  events: EventRow[];
  /** The YAML and JSON, on their own lines, with a separator in place of every other. Empty if there is none. */
  documents: string;
}

const NAME = /^\s*Name:\s+\S+$/;
const AFTER_NAME = /^\s*(Namespace|Roles|Labels|Selector|IsDefaultClass):(\s|$)/;
/** People often leave out the top of a pod. */
const PART_OF_POD = /^\s*((Init )?Containers:$|Volumes:$|(QoS Class|Node-Selectors):\s)/;
const FENCE = /^\s*(```|~~~|\{(code|noformat)\b)/;
const COMMAND = /^(?:\S.{0,120}?[$%>#❯] ?|[$%>#❯] ?)?(?:sudo )?(?:kubectl|k|oc) /;
const NAMESPACE_FLAG = /\s(?:-n|--namespace)[= ]?([a-z\d][a-z\d-]*)/;
const HEADER = /^\s*(NAMESPACE\s+)?(NAME|LAST SEEN)\s+[A-Z][A-Z]/;
const DOCUMENT_START =
  /^\s*((- )?(apiVersion|kind|metadata|items):(\s|$)|(- )?\{\s*("|kind:|apiVersion:|$)|\[\s*(\{|$))/;
const IN_DOCUMENT = /^([a-z][\w./-]*:(\s|$)|-(\s|$)|---|[#"{}[\]])/;
const HAS_KIND = /\b(kind|gitVersion)"?\s*:/;

/** As the terminal showed them: without colours, a mail's quoting, or a web page's spaces and quotation marks. */
const plainLines = (text: string): string[] =>
  text.split(/\r{0,2}\n|\r/).map((line) =>
    stripVTControlCharacters(line)
      .replaceAll('\uFEFF', '')
      .replaceAll('\u00A0', ' ')
      .replace(/^(?: {0,3}>){1,20} ?/, '')
      .replace(/[‘’]/g, "'")
      // Beside straight ones they are part of a value.
      .replace(/[“”]/g, line.includes('"') ? '$&' : '"')
      .trimEnd(),
  );

const withoutTabs = (line: string): string => line.replace(/^\t+/, (tabs) => ' '.repeat(8 * tabs.length));

/** A cell may be empty, so cells are cut where their headings start, if the row still lines up with them. */
function rowUnder(header: string, line: string): ListedRow {
  const headings = [...header.matchAll(/\S+( \S+)*/g)];
  const isAligned = headings.every(({ index }) => index === 0 || (line[index - 1] ?? ' ') === ' ');
  const cells = isAligned
    ? headings.map(({ index }, i) => line.slice(index, headings[i + 1]?.index).trim())
    : cellsOf(line);
  return Object.fromEntries(headings.map(([heading], i) => [heading, cells[i] || undefined]));
}

/** Each method takes one sort of text at the current line, and says whether it did. */
class Splitter {
  readonly paste: Paste = { described: [], rows: [], events: [], documents: '' };
  private readonly documentLines: (string | undefined)[] = [];
  private position = 0;
  /** That of the last command, since tables leave it out. */
  private namespace?: string;

  constructor(private readonly lines: readonly string[]) {
    while (this.position < lines.length) {
      if (this.takeDescribed() || this.takeTable() || this.takeEvents() || this.takeDocument()) continue;
      if (COMMAND.test(this.line.trimStart())) this.namespace = NAMESPACE_FLAG.exec(this.line)?.[1];
      this.position++;
    }
    if (this.documentLines.length > 0)
      this.paste.documents = `${Array.from(this.documentLines, (line) => line ?? '---').join('\n')}\n`;
  }

  private get line(): string {
    return this.lines[this.position] ?? '';
  }

  /** The line after a `Name:` that starts an object. */
  private secondLine(): string | undefined {
    const next = this.lines[this.position + 1] || this.lines[this.position + 2];
    return NAME.test(this.line) && AFTER_NAME.test(next ?? '') ? next : undefined;
  }

  /** Whether something else starts here, no deeper than `indent`. */
  private isAtBreak(indent: number): boolean {
    const { line } = this;
    if (this.position >= this.lines.length) return true;
    if (line === '' || indentOf(withoutTabs(line)) > indent) return false;
    return this.secondLine() !== undefined || [FENCE, HEADER, COMMAND].some((start) => start.test(line.trimStart()));
  }

  private takeDescribed(): boolean {
    const second = this.secondLine();
    if (second === undefined && !PART_OF_POD.test(this.line)) return false;
    // A selection often starts after the first line's indentation.
    const indent = indentOf(withoutTabs(second ?? this.line));
    const [line, lines] = [this.position + 1, [this.line.trim()]];
    let events: EventRow[] = [];
    for (this.position++; !this.isAtBreak(indent); this.position++) {
      const text = withoutTabs(this.line);
      const depth = indentOf(text);
      if (depth <= indent && DOCUMENT_START.test(text) && !text.includes('{')) break;
      lines.push(text.slice(Math.min(indent, Math.max(depth, 0))));
      if (!lines.at(-1)?.startsWith('Events:')) continue;
      this.position++;
      events = this.eventsFromHere();
      break;
    }
    const outline = outlineOf(lines);
    this.paste.described.push({ line, namespace: outline.get('Namespace') ?? this.namespace, outline, events });
    return true;
  }

  private eventsFromHere(): EventRow[] {
    const events: EventRow[] = [];
    for (; !this.isAtBreak(Infinity); this.position++) {
      const [text, last] = [this.line.trim(), events.at(-1)];
      const event = parseEventRow(text);
      if (event) events.push({ ...event, namespace: event.namespace ?? this.namespace });
      else if (last && text && goesOn(last) && !DOCUMENT_START.test(text)) last.message += ` ${text}`;
      else if (last || !/^(Type\s+Reason|-{4}\s|$)/.test(text)) break;
    }
    return events;
  }

  private takeEvents(): boolean {
    const start = this.position;
    if (parseEventRow(this.line.trim())) for (const event of this.eventsFromHere()) this.paste.events.push(event);
    return this.position > start;
  }

  private takeTable(): boolean {
    const header = this.line;
    if (!HEADER.test(header) || header.length > 512 || header.includes('LAST SEEN')) return false;
    for (this.position++; this.line !== '' && !this.isAtBreak(Infinity); this.position++) {
      if (cellsOf(this.line).length < 3 || parseEventRow(this.line.trim())) break;
      this.paste.rows.push({ NAMESPACE: this.namespace, ...rowUnder(header, this.line) });
    }
    return true;
  }

  /** A stray line with more of the document right after it is a fault in the document, which its parser then names. */
  private isInDocument(indent: number): boolean {
    const belongs = (line = ''): boolean =>
      indentOf(line) > indent || (indentOf(line) === indent && IN_DOCUMENT.test(line.trimStart()));
    const next = this.lines[this.position + 1] ?? '';
    if (this.isAtBreak(indent)) return false;
    return this.line === '' || belongs(this.line) || (belongs(next) && !DOCUMENT_START.test(next));
  }

  private takeDocument(): boolean {
    if (!DOCUMENT_START.test(this.line)) return false;
    const [start, indent] = [this.position, indentOf(this.line)];
    do this.position++;
    while (this.isInDocument(indent));
    const lines = this.lines.slice(start, this.position);
    // An excerpt, such as a pod's `metadata`, is no object.
    if (lines.some((line) => HAS_KIND.test(line)))
      lines.forEach((line, i) => (this.documentLines[start + i] = line.slice(Math.min(indent, indentOf(line)))));
    return true;
  }
}

export const splitPaste = (text: string): Paste => new Splitter(plainLines(text)).paste;

export const holdsText = ({ described, rows, events }: Paste): boolean =>
  described.length + rows.length + events.length > 0;
