import type { Report } from '../model/report.js';

export const EXIT = { fine: 0, stuck: 1, usage: 2, cannotTell: 3, interrupted: 130 } as const;

export function exitCodeOf({ pods, unchecked, drain }: Report): number {
  if (drain) return { safe: EXIT.fine, unsafe: EXIT.stuck, unknown: EXIT.cannotTell }[drain.verdict];
  if (pods.some(({ verdict }) => verdict === 'blocked' || verdict === 'starting')) return EXIT.stuck;
  return unchecked || pods.some(({ verdict }) => verdict === 'unknown') ? EXIT.cannotTell : EXIT.fine;
}
