// Very many workloads that wait for nodes. They are grouped by cause first, so that cost follows what is shown.
import { awaitsNode } from '../explain/case.js';
import type { RankedRejections } from '../explain/ranking.js';
import type { PlanOption } from '../fixes/index.js';
import { uniqueBy } from '../model/collections.js';
import type { Pod } from '../model/kube/index.js';
import { count } from '../model/prose.js';
import { MOST_GROUPS_WITH_FIXES } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { workloadId } from '../model/workload-names.js';
import { alikePods, answerPods, type AlikePods } from './alike.js';
import type { Answer } from './answer.js';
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

const optionsOf = ([{ recovery }]: readonly [Answer, ...Answer[]]): readonly PlanOption[] => recovery?.options ?? [];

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
  const options = { spelling, isOneOfMany: true };
  const sets = alikePods(pods, snapshot);
  const shared = sharedRejections(
    sets.map(({ pods: [first] }) => first),
    snapshot,
    scope,
  );
  const depth = shown === 'summary' || shown === 'updates' ? 'cause' : 'fixes';
  const entries = sets.map((set, done) => {
    progress?.(`Explained ${done} of ${count(sets.length, 'kind')} of pod`);
    const rejections = shared.get(set.pods[0]);
    return { set, answers: set.answer({ ...options, depth, rejections, listsNodes: shown === undefined }) };
  });
  const entryOf = new Map(entries.map((entry) => [entry.answers[0], entry]));
  const isAwaited = (set: AlikePods): boolean => awaited.some((pod) => set.pods.includes(pod));

  const groups = answersByCause(entries.flatMap(({ answers }) => answers));
  // Without groups, every pod is shown.
  if (groups.flat().length < 2) return answerPods(pods, snapshot, scope);

  for (const [position, group] of groups.entries()) {
    const members = group.flatMap((answer) => entryOf.get(answer) ?? []).filter(({ set }) => !set.adviceOnly);
    const workloads = uniqueBy(members, ({ answers }) => answers[0].recovery?.id);
    const first = new Set(position < MOST_GROUPS_WITH_FIXES ? workloads.slice(0, IN_FULL_A_CAUSE) : []);
    const inFull = members.filter((entry) => first.has(entry) || isAwaited(entry.set));
    progress?.('Searching for fixes');
    const head = entryOf.get(group[0]);
    if (head && shared.has(head.set.pods[0])) head.answers = head.set.answer({ ...options, depth });
    // The others of a large group would fill one workload's new nodes, so only the plan counts them.
    const fullDepth = workloads.length > IN_FULL_A_CAUSE ? 'fixes' : 'full';
    for (const entry of inFull) entry.answers = entry.set.answer({ ...options, depth: fullDepth });
    const like = inFull.length > 0 ? inFull.flatMap(({ answers }) => optionsOf(answers)) : undefined;
    for (const entry of members.filter((member) => !inFull.includes(member))) {
      const { set, answers } = entry;
      const { recovery, report } = answers[0];
      let found = report.unsearched ? undefined : optionsOf(answers);
      const search = (): readonly PlanOption[] => {
        progress?.('Searching for fixes');
        return (found ??= optionsOf(set.answer({ ...options, depth: 'fixes', listsNodes: false })));
      };
      if (recovery) Object.assign(recovery, { options: [], deferred: { like, search } });
    }
  }
  return entries.flatMap(({ answers }) => answers);
}
