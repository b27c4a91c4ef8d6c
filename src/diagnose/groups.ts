import { groupBy, isDefined, sortBy } from '../model/collections.js';
import { nameOf, type CauseGroup, type PodReport } from '../model/report.js';
import type { Answer } from './answer.js';

const isFine = ({ verdict }: PodReport): boolean => verdict === 'running' || verdict === 'schedulable';

const causeOf = ({ report, findings: [first] }: Answer): string =>
  first ? `${first.code} ${first.culprit}` : `${report.verdict} ${report.summary}`;

const SEVERITY = { down: 0, degraded: 1, serving: 2 };

/** A pod or a Job that has not started was serving nobody. */
const severityOf = ({ report: { impact, owner, kind = owner?.kind } }: Answer): number =>
  impact && kind !== undefined && kind !== 'Job' && kind !== 'CronJob' ? SEVERITY[impact.state] : SEVERITY.degraded;

function workloadsOf(reports: readonly PodReport[]): CauseGroup['workloads'] {
  const owners = reports.map(({ kind = 'Pod', namespace, name, owner }) => ({ kind, namespace, name, ...owner }));
  const counted = [...groupBy(owners, (owner) => JSON.stringify(owner)).values()].map((same) => ({
    ...same[0],
    pods: same.length,
  }));
  return sortBy(counted, (workload) => -workload.pods);
}

function groupOf(answers: [Answer, ...Answer[]]): CauseGroup {
  const reports = answers.map(({ report }) => report);
  const { causes, summary, changes } = answers[0].report;
  const starts = reports.map((report) => report.pendingSince).filter(isDefined);
  return {
    code: causes[0]?.code ?? 'Unknown',
    summary,
    change: answers[0].event === undefined && workloadsOf(reports).length > 1 ? undefined : changes?.[0]?.message,
    pods: reports.map(nameOf),
    workloads: workloadsOf(reports),
    pendingSince: sortBy(starts, Date.parse)[0],
  };
}

/** Groups stuck pods by what happened or else by root cause: what is down first, then the largest. */
export function answersByCause(answers: readonly Answer[]): [Answer, ...Answer[]][] {
  const stuck = answers.filter(({ report }) => !isFine(report));
  // An entry with no change of its own, such as one that waits for another, goes with those of its cause that have one.
  const events = new Map(
    stuck.flatMap((answer) => (answer.event === undefined ? [] : [[causeOf(answer), answer.event] as const])),
  );
  const rootCauseOf = (answer: Answer): string =>
    answer.event ?? (answer.recovery?.pod ? undefined : events.get(causeOf(answer))) ?? causeOf(answer);
  // Workloads with the same mistake are each their own culprit, and would repeat one sentence.
  const byWording = groupBy(groupBy(stuck, rootCauseOf).values(), ([{ report, event }]) => event ?? report.summary);
  const groups = [...byWording.values()].map(([first, ...others]): [Answer, ...Answer[]] => [
    ...first,
    ...others.flat(),
  ]);
  return sortBy(
    groups,
    (group) => Math.min(...new Set(group.map(severityOf))),
    ({ length }) => -length,
  );
}

/** Undefined unless several are stuck. */
export function groupByCause(answers: readonly Answer[]): CauseGroup[] | undefined {
  const groups = answersByCause(answers);
  return groups.flat().length < 2 ? undefined : groups.map(groupOf);
}
