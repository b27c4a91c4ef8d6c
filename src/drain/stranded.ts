// Why a workload's pod has no node afterwards.
import { caseOf } from '../explain/case.js';
import { explain } from '../explain/index.js';
import { groupBy, memoize, sortBy } from '../model/collections.js';
import type { StrandedWorkload } from '../model/drain-report.js';
import type { Pod } from '../model/kube/index.js';
import { isSimulated } from '../model/simulated.js';
import type { Snapshot } from '../model/snapshot.js';
import { idOf, workloadId } from '../model/workload-names.js';
import { prepareFilters } from '../predicates/index.js';
import type { DrainShortfall, Forecast } from './forecast.js';
import { lacksNode, type Maintenance } from './maintenance.js';

type StrandedCause = Pick<StrandedWorkload, 'summary' | 'causes'>;

/** Each explanation is a pass over all nodes. Later workloads are only named. */
const MOST_EXPLAINED = 20;

const waitingByWorkload = memoize((snapshot: Snapshot) =>
  groupBy(snapshot.list('Pod').filter(lacksNode), (pod) => workloadId(pod, snapshot)),
);

/** The pods of the workload that end without a node, new ones first. */
export const strandedPods = ({ run, progress, pod }: DrainShortfall): Pod[] =>
  sortBy(waitingByWorkload(run.snapshot).get(idOf(progress.workload)) ?? (pod ? [pod] : []), (each) =>
    Number(!isSimulated(each)),
  );

const only = (summary: string): StrandedCause => ({ summary, causes: [] });

/** The drained nodes are left out: that they are cordoned is no news. */
function whyNoNode(pod: Pod, snapshot: Snapshot, maintenance: Maintenance): StrandedCause {
  const drained = new Set(maintenance.nodes);
  const filters = prepareFilters(pod, snapshot);
  const verdicts = snapshot.nodes.filter(({ name }) => !drained.has(name)).map((node) => filters.judge(node));
  if (verdicts.length === 0) return only('no other node is left');

  const { summary, findings } = explain(caseOf(pod, snapshot, snapshot, verdicts));
  return {
    summary,
    causes: findings.map(({ code, message, rules, evidence, bars }) => ({ code, message, rules, evidence, bars })),
  };
}

function whyShort(shortfall: DrainShortfall, maintenance: Maintenance): StrandedCause {
  const { run, progress } = shortfall;
  const [pod] = strandedPods(shortfall);
  if (pod) return whyNoNode(pod, run.snapshot, maintenance);
  if (progress.attempt?.refusal) return only(`the API server would refuse its new pod: ${progress.attempt.refusal}`);
  if (progress.workload.kind === 'StatefulSet' && !progress.unchecked)
    return only('it makes no new pod while an earlier member is not ready, or the old pod is not gone');
  return only('the pod that would take the place of the evicted one could not be foreseen');
}

/** Those that go down come first. */
export function describeStranded({ shortfalls }: Forecast, maintenance: Maintenance): StrandedWorkload[] {
  return sortBy(
    shortfalls.values(),
    ({ certain }) => Number(!certain),
    ({ progress }) => progress.placed / Math.max(1, progress.wanted),
    ({ progress }) => idOf(progress.workload),
  ).map((shortfall, position) => {
    const { workload, placed, wanted, waiting } = shortfall.progress;
    const why = position < MOST_EXPLAINED ? whyShort(shortfall, maintenance) : only('it was not looked into further');
    const isLucky = shortfall.pod !== undefined && waiting === 0;
    return { ...workload, certain: shortfall.certain, placed: placed - Number(isLucky), wanted, ...why };
  });
}
