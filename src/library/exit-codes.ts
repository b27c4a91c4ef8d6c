import type { Report } from '../model/report.js';

/** @internal */
export const EXIT = { fine: 0, stuck: 1, usage: 2, cannotTell: 3, interrupted: 130 } as const;

/** The command's exit code for this report: 0 if nothing is stuck, 1 if something is, and 3 if it cannot tell. */
export function exitCodeOf({ pods, unchecked, drain }: Report): 0 | 1 | 3 {
  if (drain) return { safe: EXIT.fine, unsafe: EXIT.stuck, unknown: EXIT.cannotTell }[drain.verdict];
  if (pods.some(({ verdict }) => verdict === 'blocked' || verdict === 'starting')) return EXIT.stuck;
  return unchecked || pods.some(({ verdict }) => verdict === 'unknown') ? EXIT.cannotTell : EXIT.fine;
}
