// Very many stuck workloads are grouped before any fix is searched for, so that cost follows what is shown.
import { awaitsNode } from '../explain/case.js';
import type { RankedRejections } from '../explain/ranking.js';
import type { Inquiry } from '../fixes/index.js';
import { uniqueBy } from '../model/collections.js';
import type { Pod } from '../model/kube/index.js';
import { workloadId } from '../model/owners.js';
import { count } from '../model/prose.js';
import { MOST_GROUPS_WITH_FIXES } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { alikePods, answerInFull, answerPods, answerSet, type AlikePods } from './alike.js';
import { briefAnswer, searchLater, UNSEARCHED, withReport, type Answer, type Answers } from './answer.js';
import { answersByCause } from './groups.js';
import type { Scope } from './query.js';
import { IN_FULL_A_CAUSE, sharedRejections } from './size-ranges.js';

/** Up to this many workloads, each gets its full answer. */
const MOST_IN_FULL = 20;

export const areManyWorkloads = (pods: readonly Pod[], snapshot: Snapshot): boolean =>
  new Set(pods.filter(awaitsNode).map((pod) => workloadId(pod, snapshot))).size > MOST_IN_FULL;

/**
 * The first workloads of each cause that is shown, and the `awaited` pods, get their full answers. In a summary the
 * others get their cause alone, and elsewhere their fixes too. The plan asks for their fixes in the same way in both.
 */
export function answerByCause(
  pods: readonly Pod[],
  awaited: readonly Pod[],
  snapshot: Snapshot,
  scope: Scope,
): Answer[] {
  const { spelling, shown, progress } = scope;
  const sets = alikePods(pods, snapshot);
  const firsts = sets.map((set) => set.pods[0]);
  const shared = sharedRejections(firsts, snapshot, scope);
  const unsearched = (inquiry: Inquiry): Answer => withReport(briefAnswer(inquiry, spelling), UNSEARCHED);
  const answerBriefly = (set: AlikePods, rejections?: RankedRejections): Answers =>
    awaitsNode(set.pods[0]) && (shown === 'summary' || shown === 'updates')
      ? answerSet(set, unsearched, spelling, rejections)
      : answerInFull(set, scope, false);
  // What a search leaves in memory adds up, so the plan searches again for those that it wants.
  const lightly = ({ recovery, offered, ...answer }: Answer, pod: Pod): Answer => ({
    ...answer,
    offered: answer.findings[0]?.waitsFor && offered,
    recovery: recovery && { ...recovery, waysOut: searchLater(recovery.pod ?? pod, snapshot, spelling) },
  });
  const entries = sets.map((set, done) => {
    progress?.(`Explained ${done} of ${count(sets.length, 'kind')} of pod`);
    return { set, answers: answerBriefly(set, shared.get(set.pods[0])).map((answer) => lightly(answer, set.pods[0])) };
  });
  const entryOf = new Map(entries.map((entry) => [entry.answers[0], entry]));
  const answersSoFar = (): Answer[] => entries.flatMap(({ answers }) => answers);
  const groups = answersByCause(answersSoFar(), snapshot);
  // Without groups, every pod is shown.
  if (groups.flat().length < 2) return answerPods(pods, snapshot, scope);

  const isAwaited = (set: AlikePods): boolean => awaited.some((pod) => set.pods.includes(pod));
  for (const [position, group] of groups.entries()) {
    progress?.('Searching for fixes');
    const members = group.flatMap((answer) => entryOf.get(answer) ?? []);
    const workloads = uniqueBy(members, ({ answers }) => answers[0]?.recovery?.id);
    const first = position < MOST_GROUPS_WITH_FIXES ? workloads.slice(0, IN_FULL_A_CAUSE) : [];
    const inFull = members.filter((entry) => first.includes(entry) || isAwaited(entry.set));
    // The group's sentence is its head's own.
    const [head] = members;
    if (head && !inFull.includes(head) && shared.has(head.set.pods[0])) head.answers = answerBriefly(head.set);
    for (const entry of inFull) entry.answers = answerInFull(entry.set, scope, workloads.length <= IN_FULL_A_CAUSE);
    const like = inFull.length > 0 ? inFull.flatMap(({ answers }) => answers[0]?.recovery ?? []) : undefined;
    for (const { answers } of members.filter((member) => !inFull.includes(member)))
      for (const { recovery } of answers) if (recovery) recovery.late = { like };
  }
  return answersSoFar();
}
