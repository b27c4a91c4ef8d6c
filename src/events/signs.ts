import { MAX_READ } from './gist.js';

/** Kinds of message, each with the words that give it away. The first match wins. */
export type Signs<Kind> = readonly (readonly [Kind, RegExp])[];

/** Names in quotes are left out: they are the user's, and a class may be called `quota-free`. */
export function classify<Kind>(message: string, signs: Signs<Kind>): Kind | undefined {
  const words = message.slice(0, MAX_READ).replace(/(?<=\w )"[^"\s]*"/g, '""');
  return signs.find(([, pattern]) => pattern.test(words))?.[0];
}
