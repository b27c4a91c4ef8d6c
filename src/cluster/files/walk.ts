// Finds the objects of an input, in whatever lists and documents they stand.
import { Failure } from '../../model/failure.js';
import { InvalidField, isMapping, textAt, valueAt, type FieldPath } from '../../model/kube/values.js';
import { jsonParts } from '../objects/json.js';
import { BrokenText, countLines, TextCursor, type TextPart } from '../objects/text-cursor.js';
import { textOf, type Input } from './inputs.js';
import { lineOf, lineOfJsonFault, recogniseMistake } from './mistakes.js';
import { parseYaml, yamlParts, type Dialect } from './yaml.js';

interface Parsed {
  value: unknown;
  source: TextPart;
}

/** Enough to see what comes next. */
const LOOKAHEAD = 4096;
/** Comments, directives, a ticket's code fences, and what kubectl says beside its output. */
const IDLE_LINE = /[ \t]*(?:#|\/\/)|%|```|Warning: |No resources found|Cluster info dumped to |==== END logs /;
const FILLER = new RegExp(String.raw`^(?:\s*\n|\uFEFF|(?:---|\.\.\.)(?=\s)|(?:${IDLE_LINE.source})[^\r\n]*[\r\n])`);
export const LOG_START = '==== START logs ';
const LOG_END = '==== END logs ';
/** A flow mapping such as `{kind: Pod}` is YAML. */
const JSON_START = /^\s*(?:\[\s*)?(?:\{\s*["}]|[[\]])/;
const FRACTION = /[.eE][+-]?\d+\s*[,}\]](?<=[:,[]\s*-?\d[\d.eE+-]+\s*.)/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** `kubectl cluster-info dump` prints containers' logs between its lists, and they may hold anything. */
async function skipLog(cursor: TextCursor): Promise<void> {
  const { line } = cursor;
  while (!cursor.text.includes(LOG_END)) {
    cursor.take(Math.max(0, cursor.text.length - LOG_END.length));
    if (!(await cursor.more())) throw new BrokenText(line, "the dump is cut short in this container's log");
  }
  cursor.take(cursor.text.indexOf(LOG_END));
}

/** False at the end of the text. */
async function skipToDocument(cursor: TextCursor): Promise<boolean> {
  for (;;) {
    if (cursor.text.length < LOOKAHEAD) await cursor.more(LOOKAHEAD);
    const filler = FILLER.exec(cursor.text)?.[0];
    if (filler) cursor.take(filler.length);
    else if (cursor.text.startsWith(LOG_START)) await skipLog(cursor);
    else return cursor.text !== '';
  }
}

function parseJson(source: TextPart, { keepsNumbers }: Dialect): unknown {
  const { text } = source;
  try {
    const value: unknown = JSON.parse(text);
    if (!keepsNumbers || !FRACTION.test(text)) return value;
    return JSON.parse(text.replace(STRING_OR_NUMBER, (token) => (token[0] === '"' ? token : `"${token}"`)));
  } catch (error) {
    const [line, lastLine] = [lineOfJsonFault(text), countLines(text.trimEnd())];
    // Only a document that never closed has taken the newline at the end of the input.
    if (line >= lastLine && text.endsWith('\n'))
      throw new BrokenText(source.lineAt(lastLine), 'the JSON ends before it is complete');
    // The excerpt is left out: it may be part of a password.
    const cause = (error as SyntaxError).message.replace(/( in JSON)? at position.*|, (\.{3})?".*/s, '');
    throw new BrokenText(source.lineAt(line), `not valid JSON: ${cause}`);
  }
}

/** The JSON and YAML documents of a text, in any mix. A long list comes in several parts. */
async function* documentsOf(cursor: TextCursor, dialect: Dialect): AsyncGenerator<Parsed> {
  while (await skipToDocument(cursor)) {
    const isJson = JSON_START.test(cursor.text);
    for await (const source of isJson ? jsonParts(cursor) : yamlParts(cursor, dialect))
      yield { source, value: (isJson ? parseJson : parseYaml)(source, dialect) };
  }
}

/** A value, and where in its text it stands. */
export interface Item<T = unknown> {
  value: T;
  source: TextPart;
  path: FieldPath;
}

export type RawObject = Record<string, unknown> & { kind: string };

/** `List` is whatever the visitor keeps for each list. */
interface Visitor<List> {
  startList(): List;
  endList?(list: List, head: unknown): void;
  /** A `Failure` that this throws is given the file and the line. */
  object(item: Item<RawObject>, list: List | undefined): void;
  /** Whether a value without a kind may be passed over. */
  maySkip?(value: unknown): boolean;
}

const TYPE_FIELD = /\b(kind|apiVersion|gitVersion)"?\s*:/;
const SNIFF_SIZE = 4096;

/** Undefined unless it is a list. */
function itemsOf(list: unknown): unknown[] | undefined {
  const kind = textAt(list, 'kind');
  if (kind && !kind.endsWith('List')) return undefined;
  const items = Array.isArray(list) ? list : (valueAt(list, 'items') ?? (kind && []));
  return Array.isArray(items) ? (items as unknown[]) : undefined;
}

interface OpenList<List> {
  list: List;
  /** Items that name no kind, in a list that names its own only after them. */
  waiting: Item[];
}

class Walk<List> {
  private open?: OpenList<List>;

  constructor(private readonly visitor: Visitor<List>) {}

  read({ value, source }: Parsed): void {
    const item = { value, source, path: [] };
    if (itemsOf(value)) this.readList(item, (this.open ??= this.startList()), source.isLast);
    else this.readObject(item, undefined);
    if (source.isLast) this.open = undefined;
  }

  private startList(): OpenList<List> {
    return { list: this.visitor.startList(), waiting: [] };
  }

  private readList({ value: head, source, path }: Item, { list, waiting }: OpenList<List>, isLast: boolean): void {
    const listKind = textAt(head, 'kind');
    const [kind, apiVersion] = [listKind.replace(/List$/, ''), textAt(head, 'apiVersion')];
    // kubectl writes a list's kind after its items, so YAML that was cut still parses, and only this shows it.
    if (isLast && apiVersion && !listKind)
      throw new BrokenText(source.lineAt(0), 'this list has no kind, so the file seems to be cut short');
    const at = Array.isArray(head) ? path : [...path, 'items'];
    const items = (itemsOf(head) ?? []).map((value, i): Item => ({ value, source, path: [...at, i] }));
    for (const item of isLast ? [...waiting, ...items] : items) {
      if (!isMapping(item.value) || item.value.kind) this.readItem(item, list);
      else if (kind) this.readObject({ ...item, value: { apiVersion, ...item.value, kind } }, list);
      else if (isLast || listKind) this.readItem(item, list);
      else waiting.push(item);
    }
    if (isLast) this.visitor.endList?.(list, head);
  }

  private readItem(item: Item, list: List): void {
    if (itemsOf(item.value)) this.readList(item, this.startList(), true);
    else this.readObject(item, list);
  }

  private readObject(item: Item, list: List | undefined): void {
    const { value, source, path } = item;
    if (!isMapping(value) || typeof value.kind !== 'string') {
      const isEmpty = value === null || (isMapping(value) && Object.keys(value).length === 0);
      if (isEmpty || this.visitor.maySkip?.(value)) return;
      const mistake = recogniseMistake(source);
      throw mistake ?? new BrokenText(lineOf(source, path), 'this is no Kubernetes object: it has no kind');
    }
    if (Array.isArray(value.items) && /list\W*$/i.test(value.kind.normalize('NFKC')))
      throw new BrokenText(
        lineOf(source, [...path, 'kind']),
        `the kind of a list must end in List, but is "${value.kind}"`,
      );
    try {
      this.visitor.object(item as Item<RawObject>, list);
    } catch (error) {
      if (!(error instanceof Failure) || error instanceof BrokenText) throw error;
      const field = error instanceof InvalidField ? error.path : [];
      throw new BrokenText(lineOf(source, [...path, ...field]), error.message, error.nextStep);
    }
  }
}

/** Shows the visitor every object of one input. Throws a `Failure` with the file, the line and the cause. */
export async function walk<List>(
  input: Input,
  dialect: Dialect,
  visitor: Visitor<List>,
  text = textOf(input),
): Promise<void> {
  const cursor = new TextCursor(text);
  const reader = new Walk(visitor);
  try {
    await cursor.more(SNIFF_SIZE);
    if (!input.isFound || TYPE_FIELD.test(cursor.text))
      for await (const document of documentsOf(cursor, dialect)) reader.read(document);
  } catch (error) {
    if (!(error instanceof BrokenText)) throw error;
    throw new Failure(`${input.name}, line ${error.line}: ${error.problem}`, error.nextStep, { cause: error });
  } finally {
    await text.return(undefined);
  }
}
