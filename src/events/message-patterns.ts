import { MAX_READ } from './condense.js';

/** Kinds of message, each with the words that give it away. The first match wins. */
export type MessagePatterns<Kind> = readonly (readonly [Kind, RegExp])[];

/** Names in quotes are left out: they are the user's, and a class may be called `quota-free`. */
export function classify<Kind>(message: string, patterns: MessagePatterns<Kind>): Kind | undefined {
  const words = message.slice(0, MAX_READ).replace(/(?<=\w )"[^"\s]*"/g, '""');
  return patterns.find(([, pattern]) => pattern.test(words))?.[0];
}
