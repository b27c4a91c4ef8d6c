import { idOf } from '../model/owners.js';
import { isStuck, type Report } from '../model/report.js';

/** @internal */
export const EXIT = { fine: 0, stuck: 1, usage: 2, cannotTell: 3, interrupted: 130 } as const;

export interface ExitCodeOptions {
  /** Accepts what the report lists as `unchecked`, as `--allow-unchecked` does. A risk that was found still counts. */
  allowUnchecked?: boolean;
}

/** Whether all that is in doubt is what could not be judged. Without nodes or pods, nothing was judged at all. */
function hasOnlyGaps({ pods, drain, audit, unchecked = [], unread }: Report): boolean {
  if (unread.some(({ resource }) => resource === 'nodes' || resource === 'pods')) return false;
  if (audit) return audit.losses.length === 0;
  if (drain) return drain.hangs.length + drain.stranded.length === 0;
  return pods.every(
    ({ verdict, kind = 'Pod', ...name }) => verdict !== 'unknown' || unchecked.includes(idOf({ kind, ...name })),
  );
}

/** The command's exit code for this report: 0 if nothing is stuck or hurt, 1 if something is, and 3 if it cannot tell. */
export function exitCodeOf(report: Report, { allowUnchecked = false }: ExitCodeOptions = {}): 0 | 1 | 3 {
  const { pods, unchecked, drain, audit, displaces = [] } = report;
  if (pods.some(isStuck) || displaces.length > 0 || (drain ?? audit)?.verdict === 'unsafe') return EXIT.stuck;
  const isInDoubt = unchecked ?? [drain, audit, ...pods].some((one) => one?.verdict === 'unknown');
  return isInDoubt && !(allowUnchecked && hasOnlyGaps(report)) ? EXIT.cannotTell : EXIT.fine;
}
