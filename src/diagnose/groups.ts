import { culpritOf } from '../explain/finding.js';
import { groupBy, isDefined, sortBy } from '../model/collections.js';
import { timeOf } from '../model/history.js';
import { idOf } from '../model/owners.js';
import { conditionOf } from '../model/pods.js';
import { isFine, nameOf, workloadOfEntry, type CauseGroup } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import type { Answer, Answers } from './answer.js';

const causeOf = ({ report, findings: [first] }: Answer): string =>
  first ? `${first.code} ${first.culprit}` : `${report.verdict} ${report.summary}`;

const SEVERITY = { down: 0, degraded: 1, serving: 2 };

/** A pod or a Job that has not started was serving nobody. */
const severityOf = ({ report: { impact, owner, kind = owner?.kind } }: Answer): number =>
  impact && kind !== undefined && kind !== 'Job' && kind !== 'CronJob' ? SEVERITY[impact.state] : SEVERITY.degraded;

function groupOf(answers: Answers): CauseGroup {
  const reports = answers.map(({ report }) => report);
  const [{ report, event }] = answers;
  const byWorkload = groupBy(reports.map(workloadOfEntry), idOf);
  const workloads = [...byWorkload.values()].map((same) => ({ ...same[0], pods: same.length }));
  return {
    code: report.causes[0]?.code ?? 'Unknown',
    summary: report.summary,
    change: event === undefined && workloads.length > 1 ? undefined : report.changes?.[0]?.message,
    pods: reports.map(nameOf),
    workloads: sortBy(workloads, ({ pods }) => -pods),
    pendingSince: sortBy(reports.map(({ pendingSince }) => pendingSince).filter(isDefined), Date.parse)[0],
  };
}

/** Nodes that stop reporting within this long of each other fail together. */
const SAME_OUTAGE = 2 * 60_000;

/** For each node that is down, as a culprit: the first that went down with it. */
function outagesIn({ nodes }: Snapshot): Map<string, string> {
  const down = nodes.flatMap(({ node }) => {
    const ready = conditionOf(node, 'Ready');
    if (!ready || ready.status === 'True') return [];
    return { culprit: culpritOf(node), at: timeOf(ready.lastTransitionTime) ?? 0 };
  });
  const outages = new Map<string, string>();
  let first: (typeof down)[number] | undefined;
  for (const each of sortBy(down, ({ at }) => at)) {
    if (!first || each.at - first.at > SAME_OUTAGE) first = each;
    outages.set(each.culprit, first.culprit);
  }
  return outages;
}

/** Groups stuck pods by what happened or else by root cause: what is down first, then the largest. */
export function answersByCause(answers: readonly Answer[], snapshot: Snapshot): Answers[] {
  const stuck = answers.filter(({ report }) => !isFine(report));
  const outages = outagesIn(snapshot);
  const eventOf = ({ report, findings, event }: Answer): string | undefined => {
    const [blamed] = report.changes?.[0]?.objects ?? [];
    return outages.get(blamed ? `${blamed.kind}/${blamed.name}` : (findings[0]?.culprit ?? '')) ?? event;
  };
  // An entry with no change of its own, such as one that waits for another, goes with those of its cause that have one.
  const events = new Map(stuck.filter(eventOf).map((answer) => [causeOf(answer), eventOf(answer)]));
  const rootCauseOf = (answer: Answer): string =>
    eventOf(answer) ?? (answer.recovery?.pod ? undefined : events.get(causeOf(answer))) ?? causeOf(answer);
  // Workloads with the same mistake are each their own culprit. Groups that would print the same sentence are shown as one.
  const byWording = groupBy(groupBy(stuck, rootCauseOf).values(), ([first]) => eventOf(first) ?? first.report.summary);
  const groups = [...byWording.values()].map(([first, ...others]): Answers => [...first, ...others.flat()]);
  return sortBy(
    groups,
    (group) => Math.min(...new Set(group.map(severityOf))),
    ({ length }) => -length,
  );
}

/** Undefined unless several are stuck. */
export function groupByCause(answers: readonly Answer[], snapshot: Snapshot): CauseGroup[] | undefined {
  const groups = answersByCause(answers, snapshot);
  return groups.flat().length < 2 ? undefined : groups.map(groupOf);
}
