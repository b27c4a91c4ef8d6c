import type { Report } from '../model/report.js';

export const EXIT = { fine: 0, stuck: 1, usage: 2, cannotTell: 3, interrupted: 130 } as const;

export function exitCodeOf({ pods }: Report): number {
  if (pods.some(({ verdict }) => verdict === 'blocked' || verdict === 'starting')) return EXIT.stuck;
  return pods.some(({ verdict }) => verdict === 'unknown') ? EXIT.cannotTell : EXIT.fine;
}
