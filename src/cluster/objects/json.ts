// Reads JSON as it streams, some items of a list at a time.
import { Readable } from 'node:stream';
import { Failure } from '../../model/failure.js';
import type { Kind, KubeObject } from '../../model/kinds.js';
import { isMapping, textAt, valueAt } from '../../model/kube/values.js';
import { project, type Detail } from './project.js';
import { BrokenText, countLines, MAX_NESTING, PartCutter, TextCursor, type TextPart } from './text-cursor.js';

const [SPACE, QUOTE, BACKSLASH, COMMA, OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET] = Buffer.from(' "\\,{}[]');
/** Small, so that what is parsed of it is freed by the cheap collections of young objects. */
const PART_SIZE = 96 * 1024;
const ITEMS_KEY = /"items"\s*:\s*$/;

/** The index of the quote that ends a string, or -1. */
function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(end - 1 - backslashes) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return -1;
}

/**
 * Follows a document's nesting to find where it and its items end. Its grammar is left to `JSON.parse`, which makes
 * this faster than the streaming parsers: docs/performance.md has the figures.
 */
class Outline {
  /** Offsets into the cursor's text, or -1. */
  itemsStart = -1;
  lastComma = -1;
  end = -1;
  /** What closes the list after an item. */
  closer = '';
  private at = 0;
  private depth = 0;
  private itemsDepth = -1;

  /** Goes on through the text that has arrived since it was last called. */
  findsEnd({ text, line }: TextCursor): boolean {
    let { at, depth } = this;
    for (; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code === SPACE) continue;
      if (code === QUOTE) {
        const end = endOfString(text, at);
        if (end < 0) break;
        at = end;
      } else if (code === COMMA) {
        if (depth === this.itemsDepth) this.lastComma = at;
      } else if (code === OPEN_BRACE || code === OPEN_BRACKET) {
        if (++depth > MAX_NESTING)
          throw new BrokenText(line + countLines(text, at), `nesting is over the limit of ${MAX_NESTING} levels`);
        if (depth <= 2 && code === OPEN_BRACKET) this.noteList(text, at, depth);
      } else if (code === CLOSE_BRACE || code === CLOSE_BRACKET) {
        if (depth === this.itemsDepth) this.itemsDepth = -1;
        if (--depth > 0) continue;
        this.end = at + 1;
        break;
      }
    }
    [this.at, this.depth] = [at, depth];
    return this.end >= 0;
  }

  /** Accounts for text taken from the cursor, up to and including the last comma. */
  skipItems(taken: number): void {
    this.at -= taken;
    this.lastComma = -1;
  }

  private noteList(text: string, at: number, depth: number): void {
    if (this.closer || (depth === 2 && !ITEMS_KEY.test(text.slice(Math.max(0, at - 64), at)))) return;
    [this.itemsStart, this.itemsDepth, this.closer] = [at + 1, depth, depth === 1 ? ']' : ']}'];
  }
}

/** The JSON object or array at the cursor. */
export async function* jsonParts(cursor: TextCursor): AsyncGenerator<TextPart> {
  const parts = new PartCutter(cursor);
  const outline = new Outline();
  while (!outline.findsEnd(cursor)) {
    if (outline.lastComma >= 0 && cursor.text.length >= PART_SIZE) {
      const headLength = parts.hasHead ? 0 : outline.itemsStart;
      if (headLength > 0) parts.takeHead(headLength);
      yield parts.takeItems(outline.lastComma - headLength, outline.closer);
      cursor.take(1);
      outline.skipItems(outline.lastComma + 1);
    }
    // The parser will say what is wrong with a document that never ends.
    if (!(await cursor.grow())) break;
  }
  yield parts.takeRest(outline.end < 0 ? cursor.text.length : outline.end);
}

export interface ListMeta {
  resourceVersion?: string;
  /** Set when the list is one page of several. */
  continue?: string;
}

function listMetaOf(list: unknown): ListMeta {
  const fields = ['resourceVersion', 'continue'].map((field) => [field, textAt(list, 'metadata', field)] as const);
  return Object.fromEntries(fields.filter(([, value]) => value));
}

/** Decodes an API server's JSON list as it streams. Throws unless the list is whole. */
export async function decodeJsonList(
  kind: Kind,
  chunks: AsyncIterable<Buffer>,
  detail: Detail,
  onObject: (object: KubeObject) => void,
): Promise<ListMeta> {
  const text = Readable.from(chunks, { objectMode: false, encoding: 'utf8' })[Symbol.asyncIterator]();
  const cursor = new TextCursor(text);
  const notAList = (): Failure => new Failure(`the answer is not a JSON ${kind}List`);
  try {
    let list: unknown;
    await cursor.more(1024);
    if (!cursor.text.trimStart().startsWith('{')) throw notAList();
    for await (const part of jsonParts(cursor)) {
      list = JSON.parse(part.text);
      const items = valueAt(list, 'items');
      if (items !== null && !(Array.isArray(items) && items.every(isMapping))) throw notAList();
      for (const item of items ?? []) {
        const object = project({ apiVersion: valueAt(list, 'apiVersion'), ...item }, detail, kind);
        if (object?.kind !== kind) throw notAList();
        onObject(object);
      }
    }
    // Read to the end, where a stream reports a bad checksum, and frees its connection for the next request.
    while (await cursor.more());
    if (cursor.text.trim()) throw notAList();
    return listMetaOf(list);
  } catch (error) {
    throw error instanceof SyntaxError ? notAList() : error;
  } finally {
    await text.return?.();
  }
}
