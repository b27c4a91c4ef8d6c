import { countLines, type TextCursor } from './text-cursor.js';

/** A document; or, of a long list, the text before its items together with some of them. It parses alone. */
export interface Instalment {
  text: string;
  /** The stream's line for a line of `text`, which counts from 0. */
  lineAt(lineInText: number): number;
  isLast: boolean;
}

/** Cuts the document at a cursor into instalments, so that a list is never held whole. */
export class Instalments {
  private readonly firstLine: number;
  private head?: string;

  constructor(private readonly cursor: TextCursor) {
    this.firstLine = cursor.line;
  }

  get hasHead(): boolean {
    return this.head !== undefined;
  }

  /** Takes the text before a list's first item, which then starts every instalment. */
  takeHead(length: number): void {
    this.head = this.cursor.take(length);
  }

  /** Takes whole items; `closer` is what makes a document of them. */
  takeItems(length: number, closer: string): Instalment {
    const instalment = this.takeRest(length);
    return { ...instalment, text: instalment.text + closer, isLast: false };
  }

  takeRest(length: number): Instalment {
    const { head = '', firstLine } = this;
    const [headLines, bodyLine] = [countLines(head), this.cursor.line];
    return {
      text: head + this.cursor.take(length),
      lineAt: (line) => (line < headLines ? firstLine + line : bodyLine + line - headLines),
      isLast: true,
    };
  }
}
