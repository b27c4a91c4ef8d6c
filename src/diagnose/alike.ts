import { caseOf, type Case } from '../explain/case.js';
import { qualifiedName } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { ownersOf } from '../model/owners.js';
import type { Fix } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { answerSituation, identityOf, type Answer, type AnswerOptions } from './answer.js';
import { ownNamesOf } from './members.js';
import {
  alikeSets,
  areDistinctMembers,
  MOST_PODS_WITH_OWN_FIXES,
  MOST_SEARCHES_A_WORKLOAD,
  type PodSet,
} from './pod-shapes.js';
import type { Scope } from './query.js';

/** Whether one of the names stands as a whole word anywhere in the value. */
const mentions = (value: unknown, names: readonly string[]): boolean =>
  JSON.stringify(value)
    .split(/[^\w.-]+/)
    .some((word) => names.includes(word) || (word.endsWith('.') && names.includes(word.slice(0, -1))));

const wordsOf = (fix: Fix): unknown => ({ ...fix, opens: [] });

function answerSet(
  [first, ...others]: PodSet,
  snapshot: Snapshot,
  options: AnswerOptions,
  few: boolean,
): [Answer, ...Answer[]] {
  const situation = caseOf(first, snapshot, undefined, options.rejections?.verdicts);
  const model = answerSituation(situation, options);
  if (others.length === 0) return [model];

  const { summary, causes, fixes, focus } = model.report;
  const impersonal = (all: Fix[]): Fix[] => all.filter((fix) => !mentions(wordsOf(fix), [first.metadata.name]));
  const shared = { fixes: impersonal(fixes), focus: focus && { ...focus, fixes: impersonal(focus.fixes) } };
  const told = [summary, causes, fixes.map(wordsOf), focus];
  if (areDistinctMembers([first, ...others]) && mentions(told, ownNamesOf(first, snapshot)))
    return [model, ...others.map((pod) => answerSituation(caseOf(pod, snapshot), options))];
  const answerAgain = few && mentions(told, [first.metadata.name]);

  const copyFor = (pod: Pod): Answer => {
    const twin: Case = { ...situation, pod };
    const { report, ...rest } = answerAgain
      ? answerSituation(twin, options)
      : { ...model, report: { ...model.report, ...identityOf(twin), ...shared, scheduler: undefined } };
    const withoutNodes = { nodes: undefined, nodeGroups: undefined, funnel: undefined };
    return { ...rest, report: { ...report, ...withoutNodes, sameAs: qualifiedName(first) } };
  };
  return [model, ...others.map(copyFor)];
}

/** Pods that are alike, and the way to their answers. */
export interface AlikePods {
  pods: PodSet;
  /** Enough others of its workload are searched for fixes. */
  adviceOnly: boolean;
  /** The first pod's answer, and then those that refer to it. */
  answer: (options: AnswerOptions) => [Answer, ...Answer[]];
}

export function alikePods(pods: readonly Pod[], snapshot: Snapshot): AlikePods[] {
  const few = pods.length <= MOST_PODS_WITH_OWN_FIXES;
  const searches = new Map<string, number>();
  return alikeSets(pods, snapshot).map((set) => {
    const { namespace, name, owner } = identityOf({ pod: set[0], owners: ownersOf(set[0], snapshot) });
    const workload = JSON.stringify([namespace, owner ?? name]);
    const earlier = searches.get(workload) ?? 0;
    searches.set(workload, earlier + 1);
    const adviceOnly = !few && earlier >= MOST_SEARCHES_A_WORKLOAD;
    return {
      pods: set,
      adviceOnly,
      answer: (options) => answerSet(set, snapshot, adviceOnly ? { ...options, depth: 'advice' } : options, few),
    };
  });
}

/** Replays pods that are alike once. The later ones refer to the first, and get no fix that names it. */
export function answerPods(
  pods: readonly Pod[],
  snapshot: Snapshot,
  options: AnswerOptions & Pick<Scope, 'shown' | 'progress'>,
): Answer[] {
  return alikePods(pods, snapshot).flatMap(({ pods: [first], adviceOnly, answer }) => {
    options.progress?.(`Replaying ${qualifiedName(first)}`);
    return answer({ ...options, listsNodes: !adviceOnly || options.shown !== 'allButNodes' });
  });
}
