import { Instalments, type Instalment } from './instalments.js';
import { BrokenText, countLines, MAX_NESTING, type TextCursor } from './text-cursor.js';

const [SPACE, QUOTE, BACKSLASH, COMMA, OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET] = Buffer.from(' "\\,{}[]');
/** Small enough that a parsed instalment dies young. */
const INSTALMENT_SIZE = 96 * 1024;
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
export async function* jsonInstalments(cursor: TextCursor): AsyncGenerator<Instalment> {
  const instalments = new Instalments(cursor);
  const outline = new Outline();
  while (!outline.findsEnd(cursor)) {
    if (outline.lastComma >= 0 && cursor.text.length >= INSTALMENT_SIZE) {
      const headLength = instalments.hasHead ? 0 : outline.itemsStart;
      if (headLength > 0) instalments.takeHead(headLength);
      yield instalments.takeItems(outline.lastComma - headLength, outline.closer);
      cursor.take(1);
      outline.skipItems(outline.lastComma + 1);
    }
    // The parser will say what is wrong with a document that never ends.
    if (!(await cursor.grow())) break;
  }
  yield instalments.takeRest(outline.end < 0 ? cursor.text.length : outline.end);
}
