import { Failure } from '../../model/failure.js';

export const MIB = 1024 * 1024;
/** The API server stores no object of more than a few megabytes. */
export const MAX_PIECE_SIZE = 64 * MIB;
export const MAX_NESTING = 100;
export const TOO_DEEP = `nesting is over the limit of ${MAX_NESTING} levels`;

/** Text that cannot be read, at a line counted from 1. */
export class BrokenText extends Failure {
  constructor(
    readonly line: number,
    readonly problem: string,
    nextStep?: string,
  ) {
    super(`line ${line}: ${problem}`, nextStep);
  }
}

export function countLines(text: string, end = text.length): number {
  let lines = 0;
  for (let at = text.indexOf('\n'); at >= 0 && at < end; at = text.indexOf('\n', at + 1)) lines++;
  return lines;
}

export type TextChunks = AsyncIterator<string> | Iterator<string>;

/** A window on a stream of text: what has arrived and has not been taken yet. */
export class TextCursor {
  text = '';
  /** The line on which `text` starts. */
  line = 1;

  constructor(private readonly chunks: TextChunks) {}

  /** Widens the window by at least `size` characters, or what is left. False if the stream had ended. */
  async more(size = 1): Promise<boolean> {
    const before = this.text.length;
    if (before > MAX_PIECE_SIZE)
      throw new BrokenText(this.line, `one object is over the limit of ${MAX_PIECE_SIZE / MIB} MiB`);
    while (this.text.length < before + size) {
      const next = await this.chunks.next();
      if (next.done) break;
      this.text += next.value;
    }
    return this.text.length > before;
  }

  /** Doubles the window, so that searching it again and again takes linear time. */
  grow(): Promise<boolean> {
    return this.more(Math.max(1, Math.min(this.text.length, MAX_PIECE_SIZE + 1 - this.text.length)));
  }

  take(length: number): string {
    const taken = this.text.slice(0, length);
    this.text = this.text.slice(length);
    this.line += countLines(taken);
    return taken;
  }
}

/** A whole document, or some items of a long list with the text that opens the list. It parses alone. */
export interface TextPart {
  text: string;
  /** The stream's line for a line of `text`, which counts from 0. */
  lineAt(lineInText: number): number;
  isLast: boolean;
}

/** Cuts the document at a cursor into parts, so that a list is never held whole. */
export function partCutter(cursor: TextCursor) {
  const firstLine = cursor.line;
  let head: string | undefined;
  /** `headLength` is that of the text before a list's first item, which starts every part. `closer` ends all but the last. */
  return (length: number, items?: { headLength: number; closer: string }): TextPart => {
    const taken = head === undefined ? (head = cursor.take(items?.headLength ?? 0)).length : 0;
    const [headLines, bodyLine] = [countLines(head), cursor.line];
    return {
      text: head + cursor.take(length - taken) + (items?.closer ?? ''),
      lineAt: (line) => (line < headLines ? firstLine + line : bodyLine + line - headLines),
      isLast: !items,
    };
  };
}

/** The stream's line for an offset into the text. */
export const lineAtOffset = (part: TextPart, offset: number): number => part.lineAt(countLines(part.text, offset));
