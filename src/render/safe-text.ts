/** Controls, and the invisible characters that reorder or hide text. */
const UNSAFE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

const escaped = (character: string): string =>
  character.replace(/[^\n]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** Far quicker to rule out than `UNSAFE`. */
const BEYOND_PLAIN_ASCII = /[^\n -~]/;

/** Spells out every unsafe character but the line feed, as JSON and double-quoted YAML would. */
export const escapeUnsafe = (text: string): string =>
  BEYOND_PLAIN_ASCII.test(text) ? text.replace(UNSAFE, escaped) : text;

/** One line that a terminal can only print. */
export const safeLine = (text: string): string => escapeUnsafe(text.replace(/[\t\n\r]+/g, ' '));
