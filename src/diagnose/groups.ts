import { groupBy, isDefined, sortBy } from '../model/collections.js';
import { nameOf, type CauseGroup, type PodReport } from '../model/report.js';
import type { Answer } from './answer.js';

const isFine = ({ verdict }: PodReport): boolean => verdict === 'running' || verdict === 'schedulable';

const rootCauseOf = ({ report, findings: [first] }: Answer): string =>
  first ? `${first.code} ${first.culprit}` : `${report.verdict} ${report.summary}`;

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
  const { causes, summary } = answers[0].report;
  const starts = reports.map((report) => report.pendingSince).filter(isDefined);
  return {
    code: causes[0]?.code ?? 'Unknown',
    summary,
    pods: reports.map(nameOf),
    workloads: workloadsOf(reports),
    pendingSince: sortBy(starts, Date.parse)[0],
  };
}

/** Groups stuck pods by root cause, largest first. Undefined unless several are stuck. */
export function groupByCause(answers: readonly Answer[]): CauseGroup[] | undefined {
  const stuck = answers.filter(({ report }) => !isFine(report));
  if (stuck.length < 2) return undefined;
  // Workloads with the same mistake are each their own culprit, and would repeat one sentence.
  const byWording = groupBy(groupBy(stuck, rootCauseOf).values(), ([{ report }]) => report.summary);
  const groups = [...byWording.values()].map(([first, ...others]) => groupOf([...first, ...others.flat()]));
  return sortBy(groups, (group) => -group.pods.length);
}
