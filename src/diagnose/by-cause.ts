// Very many workloads that wait for nodes. They are grouped by cause first, so that cost follows what is shown.
import { awaitsNode } from '../explain/case.js';
import type { RankedRejections } from '../explain/ranking.js';
import { uniqueBy } from '../model/collections.js';
import type { Pod } from '../model/kube/index.js';
import { count } from '../model/prose.js';
import { MOST_GROUPS_WITH_FIXES } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { workloadId } from '../model/workload-names.js';
import { alikePods, answerInFull, answerPods, type AlikePods } from './alike.js';
import { briefAnswer, searchLater, UNSEARCHED, type Answer, type Inquiry } from './answer.js';
import { answersByCause } from './groups.js';
import type { Scope } from './query.js';
import { rejectionsByRange } from './request-ranges.js';

/** Up to this many workloads, each gets its full answer. */
const MOST_IN_FULL = 20;
/** Enough to tell whether one fix serves them all. */
const IN_FULL_A_CAUSE = 3;

export const areManyWorkloads = (pods: readonly Pod[], snapshot: Snapshot): boolean =>
  new Set(pods.filter(awaitsNode).map((pod) => workloadId(pod, snapshot))).size > MOST_IN_FULL;

/** The pods that need no replay of their own, because their own sentences are not shown. */
export const sharedRejections = (
  pods: readonly Pod[],
  snapshot: Snapshot,
  { shown }: Scope,
): ReadonlyMap<Pod, RankedRejections> =>
  shown === 'summary' ? rejectionsByRange(pods, IN_FULL_A_CAUSE, snapshot) : new Map();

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
  const shared = sharedRejections(
    sets.map(({ pods: [first] }) => first),
    snapshot,
    scope,
  );
  const answerBriefly = (set: AlikePods, rejections?: RankedRejections): [Answer, ...Answer[]] => {
    if (!awaitsNode(set.pods[0]) || shown === undefined || shown === 'allButNodes')
      return answerInFull(set, scope, false);
    const answerOne = (inquiry: Inquiry): Answer => {
      const answer = briefAnswer(inquiry, spelling);
      return { ...answer, report: { ...answer.report, ...UNSEARCHED } };
    };
    return set.answer(set.inquire(rejections), answerOne, spelling);
  };
  // What a search leaves in memory adds up, so the plan searches again for those that it wants.
  const lightly = ({ recovery, ...answer }: Answer, pod: Pod): Answer => ({
    ...answer,
    recovery: recovery && { ...recovery, waysOut: searchLater(recovery.pod ?? pod, snapshot, spelling) },
  });
  const entries = sets.map((set, done) => {
    progress?.(`Explained ${done} of ${count(sets.length, 'kind')} of pod`);
    return { set, answers: answerBriefly(set, shared.get(set.pods[0])).map((answer) => lightly(answer, set.pods[0])) };
  });
  const entryOf = new Map(entries.map((entry) => [entry.answers[0], entry]));
  const groups = answersByCause(
    entries.flatMap(({ answers }) => answers),
    snapshot,
  );
  // Without groups, every pod is shown.
  if (groups.flat().length < 2) return answerPods(pods, snapshot, scope);

  for (const [position, group] of groups.entries()) {
    progress?.('Searching for fixes');
    const members = group.flatMap((answer) => entryOf.get(answer) ?? []);
    const workloads = uniqueBy(members, ({ answers }) => answers[0]?.recovery?.id);
    const first = position < MOST_GROUPS_WITH_FIXES ? workloads.slice(0, IN_FULL_A_CAUSE) : [];
    const inFull = members.filter(
      (entry) => first.includes(entry) || awaited.some((pod) => entry.set.pods.includes(pod)),
    );
    // The group's sentence is its head's own.
    const [head] = members;
    if (head && !inFull.includes(head) && shared.has(head.set.pods[0])) head.answers = answerBriefly(head.set);
    for (const entry of inFull) entry.answers = answerInFull(entry.set, scope, workloads.length <= IN_FULL_A_CAUSE);
    const like = inFull.length > 0 ? inFull.flatMap(({ answers }) => answers[0]?.recovery ?? []) : undefined;
    for (const { answers } of members.filter((member) => !inFull.includes(member)))
      for (const { recovery } of answers) if (recovery) recovery.late = { like };
  }
  return entries.flatMap(({ answers }) => answers);
}
