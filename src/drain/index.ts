// What `kubectl drain` would do to a cluster, and what to do first.
import { commandsFor } from '../fixes/spell/commands.js';
import type { Spelling } from '../fixes/spell/shell.js';
import { unique } from '../model/collections.js';
import type { DrainReport } from '../model/drain-report.js';
import { namespaceOf } from '../model/kinds.js';
import { count, listOf } from '../model/prose.js';
import { describeWorkload, idOf, workloadId } from '../model/workload-names.js';
import { isSafe, troubledIn, type Forecast } from './forecast.js';
import { describeHang, hangsOf } from './hangs.js';
import { flagsFor, lossesOf } from './losses.js';
import { lacksNode, type Maintenance } from './maintenance.js';
import { prepare, stepsOf } from './steps.js';
import { describeStranded } from './stranded.js';

export { forecast, type Forecast } from './forecast.js';
export { maintenanceOf, mayBeDisplaced, type Maintenance } from './maintenance.js';

type Findings = Pick<DrainReport, 'finishes' | 'stranded' | 'evictions'>;

function summaryOf({ finishes, stranded, evictions }: Findings, isHarmful: boolean): string {
  if (finishes === true && stranded.length === 0)
    return evictions === 0
      ? 'would evict nothing'
      : `would finish, evict ${count(evictions, 'pod')} and leave none Pending`;
  const named = (certain: boolean): string => {
    const some = stranded.filter((each) => each.certain === certain);
    return some.length > 2 ? count(some.length, 'workload') : listOf(some.map(describeWorkload));
  };
  const [stuck, atRisk] = [named(true), named(false)];
  const isOneOf = isHarmful && finishes === true && !stuck;
  const parts = [
    finishes === null ? 'may hang' : finishes ? 'would finish' : 'would hang',
    stuck && `${finishes === null ? 'would ' : ''}strand ${stuck}`,
    atRisk && (isOneOf ? `strand at least one of ${atRisk}` : `may strand ${atRisk}`),
  ].filter(Boolean);
  return parts.length === 2 && finishes ? parts.join(', but ') : listOf(parts);
}

/** What the forecast cannot do without, and does not have. */
function blindSpot({ snapshot, evicted }: Maintenance): 'pods' | 'budgets' | undefined {
  if (!snapshot.knows('Pod')) return 'pods';
  return unique(evicted.map(namespaceOf)).every((namespace) => snapshot.knows('PodDisruptionBudget', namespace))
    ? undefined
    : 'budgets';
}

export function reportDrain(maintenance: Maintenance, before: Forecast, spelling: Spelling): DrainReport {
  const { snapshot, nodes, selector, evicted } = maintenance;
  const unread = blindSpot(maintenance);
  const stranded = describeStranded(before, maintenance);
  const flags = flagsFor(maintenance);
  const preparation = unread === 'pods' ? { growths: [], remedies: [], after: before } : prepare(maintenance, before);
  const steps = stepsOf(preparation, maintenance, spelling);
  // A selector might pick the new nodes too.
  const which = { nodes, selector: steps.some((step) => step.nodes) ? undefined : selector };
  const summary = summaryOf({ ...before, stranded, evictions: evicted.length }, before.isHarmful);
  const listed = (certain: boolean): string[] =>
    stranded
      .filter((each) => (each.certain && !unread) === certain)
      .map(idOf)
      .sort();
  const pending = snapshot
    .list('Pod')
    .filter(lacksNode)
    .map((pod) => workloadId(pod, snapshot));
  return {
    nodes: [...nodes],
    verdict: unread ? 'unknown' : isSafe(before) ? 'safe' : before.isHarmful ? 'unsafe' : 'unknown',
    summary: {
      pods: 'cannot be forecast, since the pods could not be read',
      budgets: `cannot be forecast for certain, since the PodDisruptionBudgets are not known. If there are none, it ${summary}`,
      none: summary,
    }[unread ?? 'none'],
    finishes: unread ? null : before.finishes,
    stuck: listed(true),
    atRisk: listed(false),
    alreadyPending: unique(pending)
      .filter((id) => !before.shortfalls.has(id))
      .sort(),
    evictions: evicted.length,
    hangs: hangsOf(before).map(describeHang),
    stranded,
    losses: lossesOf(before, maintenance),
    flags,
    command: commandsFor([{ type: 'drain', ...which, flags }], spelling).join(),
    steps,
    left: troubledIn(preparation.after),
  };
}
