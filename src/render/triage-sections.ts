import { uniqueBy } from '../model/collections.js';
import { count, listOf } from '../model/prose.js';
import { nameOf, type CauseGroup, type PodReport, type Report } from '../model/report.js';
import { fullStop, prose, type Section } from './document.js';
import { fixSection } from './fix-sections.js';
import { ageOf, newsOf, waitingAdvice } from './pod-sections.js';

const MOST_WORKLOADS = 3;
const MOST_FIXES = 2;
/** Later groups get their cause and workloads only. */
const MOST_GROUPS_WITH_FIXES = 8;

interface Entry {
  group: CauseGroup;
  pods: readonly PodReport[];
}

/** `3 pods and 1 workload`: a workload that lacks pods is an entry too. */
function countEntries(entries: readonly PodReport[]): string {
  const workloads = entries.filter(({ kind }) => kind).length;
  const pods = entries.length - workloads;
  return listOf([...(pods > 0 ? [count(pods, 'pod')] : []), ...(workloads > 0 ? [count(workloads, 'workload')] : [])]);
}

function describeWorkloads({ workloads }: CauseGroup, wide: boolean): string {
  const names = workloads.map((one) => `${one.kind} ${nameOf(one)}${one.pods > 1 ? ` (${one.pods})` : ''}`);
  return listOf(names, wide ? Infinity : MOST_WORKLOADS);
}

/** The best fix of each pod, without repeats: one in all for a cordon, one a workload for a missing toleration. */
function fixSectionsOf({ pods }: Entry): Section[] {
  const best = pods.flatMap((pod) => (pod.sameAs || !pod.fixes[0] ? [] : [{ pod, fix: pod.fixes[0] }]));
  const distinct = uniqueBy(best, ({ fix }) => fix.commands.join() || fix.title);
  const shown = distinct.slice(0, distinct.length > MOST_FIXES ? 1 : MOST_FIXES);
  const labelFor = (pod: PodReport): string =>
    distinct.length > 1 ? `Fix for ${nameOf({ ...pod, ...pod.owner })}` : 'Fix';
  const left = distinct.length - shown.length;
  return [
    ...shown.map(({ pod, fix }) => fixSection(fix, labelFor(pod))),
    { blocks: prose([left > 0 ? `${left} more workloads have fixes of their own.` : undefined], 'quiet') },
  ];
}

function causeSection({ group, pods }: Entry, rank: number, report: Report, wide: boolean): Section {
  const [first] = pods;
  const age = ageOf(group.pendingSince, report);
  const varies = pods.some((pod) => pod.summary !== group.summary);
  const facts = [
    describeWorkloads(group, wide),
    ...(first?.causes[0] ? newsOf(first.causes[0], group.summary) : []),
    varies && first ? `The details are those of ${nameOf(first)}.` : undefined,
    first && pods.every((pod) => pod.waitHelps === first.waitHelps) ? waitingAdvice(first) : undefined,
  ];
  const size = `${countEntries(pods)}${age ? `, for ${age}` : ''}`;
  return { title: `${rank}. ${size}: ${fullStop(group.summary)}`, tone: 'bad', blocks: prose(facts) };
}

/** One entry for each root cause. `wide` leaves the fixes to the full answers that follow. */
export function triageSections(groups: readonly CauseGroup[], report: Report, wide: boolean): Section[] {
  const byName = new Map(report.pods.map((pod) => [nameOf(pod), pod]));
  const entries = groups.map((group) => ({ group, pods: group.pods.flatMap((name) => byName.get(name) ?? []) }));
  const stuck = countEntries(entries.flatMap(({ pods }) => pods));
  const context = report.context ? ` (context ${report.context})` : '';
  const hint = 'For the full answer, name a pod or a workload; -o wide gives them all.';
  return [
    { blocks: prose([`${stuck} are stuck${context}, for ${count(groups.length, 'reason')}.`], 'strong') },
    ...entries.flatMap((entry, index) => [
      causeSection(entry, index + 1, report, wide),
      ...(wide || index >= MOST_GROUPS_WITH_FIXES ? [] : fixSectionsOf(entry)),
    ]),
    { blocks: prose([wide ? undefined : hint], 'quiet') },
  ];
}
