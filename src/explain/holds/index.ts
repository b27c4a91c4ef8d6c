import { namespaceOf } from '../../model/kinds.js';
import { schedulerOf } from '../../model/pods.js';
import { fits } from '../../predicates/verdicts.js';
import type { Finding, Situation } from '../finding.js';
import { nodesOf } from '../rejections.js';
import { nameNodes, stated } from '../wording.js';
import { deletionFindings, gateFindings } from './gates.js';
import { lapsedScheduler, silenceFinding } from './scheduler-absent.js';

declare module '../finding.js' {
  interface Causes {
    /**
     * The replay finds a node, and the scheduler's last attempt refused the pod. The verdict is `unknown`. Either the
     * cluster has just changed, and the next attempt will succeed, or the scheduler has an extender or a plugin that
     * the API does not show.
     */
    SchedulerDisagrees: 'scheduling';
  }
}

interface Circumstances {
  /** Whether a scheduler has said anything about the pod. */
  wasTried: boolean;
  /** What a queue or a scheduler other than the default one has been found to do. */
  outside: readonly Finding[];
  /** What has been found about its volumes and devices. */
  attached: readonly Finding[];
}

export const isHold = ({ holdsPod }: Finding): boolean => holdsPod === true;

/** What keeps a scheduler from even trying the pod. */
export function holdFindings(situation: Situation, { wasTried, outside, attached }: Circumstances): Finding[] {
  const own = [...deletionFindings(situation), ...gateFindings(situation, outside.some(isHold))];
  if (outside.some(isHold)) return own;
  const scheduler = wasTried
    ? lapsedScheduler(situation)
    : silenceFinding(situation, [...own, ...attached].some(isHold));
  return scheduler ? [...own, scheduler] : own;
}

/** The replay finds a node, and the scheduler's last word is still no. */
export function disagreement({ pod, verdicts }: Situation): Finding {
  const open = nameNodes(nodesOf(verdicts.filter(fits)));
  return stated({
    code: 'SchedulerDisagrees',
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
