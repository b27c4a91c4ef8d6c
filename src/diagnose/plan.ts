import { planFor, sizingOf, type StuckWorkload } from '../fixes/index.js';
import { groupBy } from '../model/collections.js';
import type { Plan } from '../model/recovery.js';
import { idOf } from '../model/workload-names.js';
import type { Scope } from './query.js';
import type { Survey } from './survey.js';

/** Only for a report without names, of something that is stuck. */
export function planOf({ answers, snapshot }: Survey, { targets, spelling, progress }: Scope): Plan | undefined {
  const stuck = answers.filter(({ report }) => ['blocked', 'starting', 'unknown'].includes(report.verdict));
  if (targets.length > 0 || stuck.length === 0 || stuck.some(({ report }) => report.placement)) return undefined;
  const byWorkload = groupBy(
    stuck,
    ({ recovery, report: { namespace, name, kind = 'Pod', owner } }) =>
      recovery?.id ?? idOf({ namespace, kind, name, ...owner }),
  );
  const workloads = [...byWorkload].map(([id, all]): StuckWorkload => {
    const parts = all.map(({ recovery }) => recovery);
    return {
      id,
      pod: parts.every((part) => part?.pod) ? parts[0]?.pod : undefined,
      options: [...new Set(parts.flatMap((part) => part?.options ?? []))],
      deferred: parts.find((part) => part?.deferred)?.deferred,
      sizing: sizingOf(all.flatMap(({ findings }) => findings)),
      wantsNodes: parts.some((part) => part?.wantsNodes),
    };
  });
  return planFor(workloads, snapshot, spelling, () => progress?.('Replaying a plan'));
}
