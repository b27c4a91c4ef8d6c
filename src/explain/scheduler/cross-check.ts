import type { Pod } from '../../model/kube/index.js';
import { DEFAULT_SCHEDULER, schedulerOf } from '../../model/pods.js';
import type { CrossCheck } from '../../model/report.js';
import { ago } from '../ages.js';
import type { Situation } from '../finding.js';
import { compare, type Comparison } from './comparison.js';
import { lastAttempt } from './last-attempt.js';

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
export function crossCheck(situation: Situation): CrossCheck | undefined {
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
