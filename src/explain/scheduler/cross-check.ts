import { namespaceOf } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { DEFAULT_SCHEDULER, schedulerOf } from '../../model/pods.js';
import type { CrossCheck } from '../../model/report.js';
import { fits } from '../../predicates/verdicts.js';
import type { Case } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';
import { nodesOf } from '../rejections.js';
import { ago, nameNodes } from '../wording.js';
import { compare, type Comparison } from './comparison.js';
import { lastAttempt } from './last-attempt.js';

export const DISAGREEMENT_CAUSES = defineCauses('scheduling', {
  /**
   * The replay finds a node, and the scheduler's last attempt refused the pod. The verdict is `unknown`. Either the
   * cluster has just changed, and the next attempt will succeed, or the scheduler has an extender or a plugin that
   * the API does not show.
   */
  SchedulerDisagrees: {},
});

function whyDifferent({ because }: Extract<Comparison, { agreement: 'differs' }>, pod: Pod): string {
  if (because === 'clusterChanged') return 'The cluster has changed since.';
  const ownRules =
    schedulerOf(pod) === DEFAULT_SCHEDULER
      ? 'a custom profile or an extender, which the API does not show'
      : `rules of its own, as ${schedulerOf(pod)} is not the default scheduler`;
  return because === 'ownRules'
    ? `It probably has ${ownRules}.`
    : `The cluster may have changed since, or the scheduler may have ${ownRules}.`;
}

function describe(comparison: Comparison, pod: Pod): string {
  if (comparison.agreement === 'agrees') return 'agrees with this replay.';
  if (comparison.agreement === 'notCompared') return `${comparison.detail}.`;
  return `differs from this replay: it ${comparison.detail}. ${whyDifferent(comparison, pod)}`;
}

/** The replay held against what the scheduler last said. Undefined if it has given no verdict on the nodes. */
export function crossCheck(situation: Case): CrossCheck | undefined {
  const { pod, snapshot, hypothetical } = situation;
  const attempt = hypothetical ? undefined : lastAttempt(pod, snapshot);
  const comparison = attempt && compare(attempt.message, situation);
  if (!attempt || !comparison) return undefined;
  const age = attempt.time === undefined ? '' : ` (${ago(attempt.time, snapshot)})`;
  return {
    agreement: comparison.agreement,
    message: `The scheduler's last attempt${age} ${describe(comparison, pod)}`,
    said: attempt.text,
  };
}

/** The replay finds a node, and the scheduler's last word is still no. */
export function disagreement({ pod, verdicts }: Case): Finding {
  const open = nameNodes(nodesOf(verdicts.filter(fits)));
  return DISAGREEMENT_CAUSES.SchedulerDisagrees({
    headline: `it fits ${open} in the replay, but the scheduler's last attempt refused it`,
    culprit: `Scheduler/${schedulerOf(pod)}`,
    waitHelps: null,
    advice: [
      {
        title: 'watch for the next attempt, which comes within about five minutes',
        notes: [
          "If that fails too, the scheduler's configuration and log would tell: look for an extender or an added plugin.",
        ],
        calls: [{ namespace: namespaceOf(pod), args: ['get', 'pod', pod.metadata.name, '-o', 'wide', '--watch'] }],
      },
    ],
  });
}
