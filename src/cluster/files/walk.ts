import { isMapping, textAt, valueAt, type Path } from '../../model/collections.js';
import { Failure } from '../../model/failure.js';
import { groupOf } from '../../model/kinds.js';
import type { Kind, KubeObject } from '../../model/kube/index.js';
import { InvalidField } from '../../model/kube/values.js';
import { jsonParts } from '../objects/json.js';
import { isUsedType } from '../objects/project.js';
import { BrokenText, countLines, TextCursor, type TextChunks, type TextPart } from '../objects/text-cursor.js';
import { textOf, type Input } from './inputs.js';
import { lineOf, lineOfJsonFault, recogniseMistake } from './mistakes.js';
import { parseYaml, yamlParts, type Dialect } from './yaml.js';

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

function parseJson(source: TextPart, { isDump }: Dialect): unknown {
  const { text } = source;
  try {
    const value: unknown = JSON.parse(text);
    if (!isDump || !FRACTION.test(text)) return value;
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

/** A value, and where in its text it stands. */
export interface Item<T = unknown> {
  value: T;
  source: TextPart;
  path: Path;
}

export type RawObject = Record<string, unknown> & { kind: string };

export const apiGroupOf = (object: RawObject): string => groupOf(textAt(object, 'apiVersion'));

/** Objects that were written out together: a list's items, or a file's documents that are in no list. */
export interface Batch {
  objects: KubeObject[];
  isList: boolean;
  /** Set for a typed list, such as a PodList, which tells its kind even when it is empty. */
  kind?: Kind;
  /** The list is one page of a longer one. */
  isPage?: boolean;
}

interface Visitor {
  /** A `Failure` that this throws is given the file and the line. */
  read(item: Item<RawObject>, batch: Batch): void;
  /** Whether a value without a kind may be passed over. */
  maySkip?(value: unknown): boolean;
}

function readObject(item: Item, batch: Batch, visitor: Visitor): void {
  const { value, source, path } = item;
  try {
    if (!isMapping(value) || typeof value.kind !== 'string') {
      const isEmpty = value === null || (isMapping(value) && Object.keys(value).length === 0);
      if (isEmpty || visitor.maySkip?.(value)) return;
      throw recogniseMistake(source) ?? new Failure('this is no Kubernetes object: it has no kind');
    }
    if (Array.isArray(value.items) && /list\W*$/i.test(value.kind.normalize('NFKC'))) {
      const problem = `the kind of a list must end in List, but is "${value.kind}"`;
      throw new BrokenText(lineOf(source, [...path, 'kind']), problem);
    }
    visitor.read(item as Item<RawObject>, batch);
  } catch (error) {
    if (!(error instanceof Failure) || error instanceof BrokenText) throw error;
    const field = error instanceof InvalidField ? error.path : [];
    throw new BrokenText(lineOf(source, [...path, ...field]), error.message, error.nextStep);
  }
}

/** Undefined unless it is a list. */
function itemsOf({ value: list, source, path }: Item): Item[] | undefined {
  const kind = textAt(list, 'kind');
  if (kind && !kind.endsWith('List')) return undefined;
  const [items, at] = Array.isArray(list) ? [list, path] : [valueAt(list, 'items') ?? (kind && []), [...path, 'items']];
  return Array.isArray(items) ? items.map((value: unknown, i) => ({ value, source, path: [...at, i] })) : undefined;
}

/** Returns a function that takes a document, or each part of a long list in turn, and adds to `batches`. */
function documentReader(outer: Batch, batches: Batch[], visitor: Visitor): (document: Item, isLast: boolean) => void {
  let batch: Batch = { objects: [], isList: true };
  /** Items that name no kind, in a list that names its own only after them. */
  const waiting: Item[] = [];
  return (document, isLast) => {
    const items = itemsOf(document);
    if (!items) {
      readObject(document, outer, visitor);
      return;
    }
    const [listKind, apiVersion] = [textAt(document.value, 'kind'), textAt(document.value, 'apiVersion')];
    const kind = listKind.replace(/List$/, '');
    // kubectl writes a list's kind after its items, so YAML that was cut still parses, and only this shows it.
    if (isLast && apiVersion && !listKind)
      throw new BrokenText(document.source.lineAt(0), 'this list has no kind, so the file seems to be cut short');
    const readItem = documentReader(batch, batches, visitor);
    for (const item of isLast ? [...waiting.splice(0), ...items] : items) {
      if (!isMapping(item.value) || item.value.kind) readItem(item, true);
      else if (kind) readObject({ ...item, value: { apiVersion, ...item.value, kind } }, batch, visitor);
      else if (isLast || listKind) readItem(item, true);
      else waiting.push(item);
    }
    if (!isLast) return;
    const isPage = textAt(document.value, 'metadata', 'continue') !== '';
    batches.push({ ...batch, isPage, kind: isUsedType(kind, apiVersion || 'v1') ? kind : undefined });
    batch = { objects: [], isList: true };
  };
}

const TYPE_FIELD = /\b(kind|apiVersion|gitVersion)"?\s*:/;

/**
 * Shows the visitor every object of one input, whose documents may be JSON and YAML in any mix.
 * Throws a `Failure` with the file, the line and the cause.
 */
export async function walk(input: Input, dialect: Dialect, visitor: Visitor, text: TextChunks = textOf(input)) {
  const cursor = new TextCursor(text);
  const batches: [Batch] = [{ objects: [], isList: false }];
  const read = documentReader(batches[0], batches, visitor);
  try {
    await cursor.more(LOOKAHEAD);
    if (input.isFound && !TYPE_FIELD.test(cursor.text)) return batches;
    while (await skipToDocument(cursor)) {
      const isJson = JSON_START.test(cursor.text);
      for await (const source of isJson ? jsonParts(cursor) : yamlParts(cursor, dialect))
        read({ value: (isJson ? parseJson : parseYaml)(source, dialect), source, path: [] }, source.isLast);
    }
    return batches;
  } catch (error) {
    if (!(error instanceof BrokenText)) throw error;
    throw new Failure(`${input.name}, line ${error.line}: ${error.problem}`, error.nextStep, { cause: error });
  } finally {
    await text.return?.();
  }
}
