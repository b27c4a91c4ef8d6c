import { groupBy, uniqueBy } from '../model/collections.js';
import { count, listOf } from '../model/prose.js';
import type { CauseGroup, PodReport, Report } from '../model/report.js';
import { fullStop, prose, type Section } from './document.js';
import { fixSection } from './fix-sections.js';
import { ageOf, nameOf, waitingAdvice } from './pod-sections.js';

const MOST_WORKLOADS = 5;
const MOST_FIXES = 2;

const describeWorkloads = ({ workloads }: CauseGroup, wide: boolean): string =>
  listOf(
    workloads.map((one) => `${one.kind} ${nameOf(one)}${one.pods > 1 ? ` (${count(one.pods, 'pod')})` : ''}`),
    wide ? Infinity : MOST_WORKLOADS,
  );

/** The best fix of each pod, without repeats: one for a cordon, one a workload for a missing toleration. */
function fixesOf(pods: readonly PodReport[]): Section[] {
  const best = pods.flatMap((pod) => (pod.sameAs || !pod.fixes[0] ? [] : [{ pod, fix: pod.fixes[0] }]));
  const distinct = uniqueBy(best, ({ fix }) => fix.commands.join() || fix.title);
  const sections = distinct
    .slice(0, MOST_FIXES)
    .map(({ pod, fix }) =>
      fixSection(fix, distinct.length > 1 ? `Fix for ${nameOf(pod.owner ? { ...pod, ...pod.owner } : pod)}` : 'Fix'),
    );
  const left = distinct.length - sections.length;
  if (left === 0) return sections;
  return [...sections, { blocks: prose([`${count(left, 'more fix', 'more fixes')} in -o wide.`], 'quiet') }];
}

function groupSections(group: CauseGroup, index: number, pods: PodReport[], report: Report, wide: boolean): Section[] {
  const [first] = pods;
  if (!first) return [];
  const age = ageOf(group.pendingSince, report);
  const title = `${index + 1}. ${count(pods.length, 'pod')}${age ? `, for ${age}` : ''}: ${fullStop(group.summary)}`;
  const target = first.kind ? `${first.kind.toLowerCase()}/${first.name}` : first.name;
  const blocks = [
    ...prose([describeWorkloads(group, wide), first.causes[0]?.message, waitingAdvice(first)]),
    ...prose([wide ? undefined : `For the full answer, name it: \`${target} -n ${first.namespace}\``], 'quiet'),
  ];
  return [{ title, tone: 'bad', blocks }, ...(wide ? [] : fixesOf(pods))];
}

/** One entry for each root cause. */
export function triageSections(groups: readonly CauseGroup[], report: Report, wide: boolean): Section[] {
  const byName = groupBy(report.pods, nameOf);
  const stuck = groups.reduce((sum, group) => sum + group.pods.length, 0);
  const context = report.context ? ` (context ${report.context})` : '';
  const opening = `${count(stuck, 'pod')} are Pending${context}, for ${count(groups.length, 'reason')}.`;
  return [
    { blocks: prose([opening], 'strong') },
    ...groups.flatMap((group, index) => {
      const pods = group.pods.flatMap((name) => byName.get(name)?.[0] ?? []);
      return groupSections(group, index, pods, report, wide);
    }),
  ];
}
