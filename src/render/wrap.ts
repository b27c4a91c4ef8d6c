import stringWidth from 'string-width';

export const widthOf = (text: string): number => (/^[ -~]*$/.test(text) ? text.length : stringWidth(text));

export const padded = (text: string, width: number): string => text + ' '.repeat(Math.max(0, width - widthOf(text)));

/** A word, or a command that prose quotes in backticks. */
const UNBREAKABLE = /(?:`[^`]{1,200}`|[^ ])+/g;

/** Breaks at spaces only. A word longer than the line overflows it, so that no name is ever cut. */
export function wrap(text: string, width: number): string[] {
  const lines: string[] = [];
  let line = '';
  for (const word of text.match(UNBREAKABLE) ?? []) {
    if (line && widthOf(line) + 1 + widthOf(word) > width) {
      lines.push(line);
      line = word;
    } else {
      line = line ? `${line} ${word}` : word;
    }
  }
  return [...lines, line];
}
