import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';

export const widthOf = (text: string): number => (/^[ -~]*$/.test(text) ? text.length : stringWidth(text));

export const padded = (text: string, width: number): string => text + ' '.repeat(Math.max(0, width - widthOf(text)));

/** Stands for the spaces of a command in backticks. Unicode sets it aside for a program's own use. */
const HELD_SPACE = '\uFDD0';

/** Breaks at spaces only, and not within backticks. A word longer than the line overflows it, so that no name is cut. */
export function wrap(text: string, width: number): string[] {
  const held = text.replace(/`[^`]{1,200}`| +/g, (part) => (part[0] === ' ' ? ' ' : part.replaceAll(' ', HELD_SPACE)));
  return wrapAnsi(held, width).replaceAll(HELD_SPACE, ' ').split('\n');
}
