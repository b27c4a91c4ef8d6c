import { namespaceOf } from '../../model/kinds.js';
import { conditionOf, DEFAULT_SCHEDULER, schedulerOf } from '../../model/pods.js';
import type { Finding, Situation } from '../finding.js';
import { says, stated } from '../wording.js';
import { gatesOf, type OutsideController } from './controller.js';

const ABOUT_THE_GANG = /pod ?group|gang|minCount/i;

function findings({ pod, hypothetical }: Situation): Finding[] {
  const { schedulingGroup, workloadRef } = pod.spec;
  const [kind, name] = schedulingGroup ? ['PodGroup', schedulingGroup.podGroupName] : ['Workload', workloadRef?.name];
  if (!name || hypothetical || schedulerOf(pod) !== DEFAULT_SCHEDULER || gatesOf(pod).length > 0) return [];
  const said = conditionOf(pod, 'PodScheduled')?.message;
  // Any other refusal is the filters', which speak for themselves.
  if (said && !ABOUT_THE_GANG.test(said)) return [];
  const namespace = namespaceOf(pod);
  return [
    stated({
      code: 'WaitingForGang',
      headline: `it is scheduled together with the other pods of ${kind} ${name}, and ${said ? 'they cannot all be placed' : 'the scheduler has not taken them up'}`,
      culprit: `${kind}/${namespace}/${name}`,
      evidence: [
        said ? says('The scheduler', said) : `It waits until the ${kind} exists and has its minCount of pods.`,
        'A node that fits this pod alone is not enough.',
      ],
      waitHelps: null,
      holdsPod: true,
      advice: [
        {
          title: "compare the group's minCount with the pods that exist and fit",
          calls: [{ namespace, args: ['describe', `${kind.toLowerCase()}s.scheduling.k8s.io`, name] }],
        },
      ],
    }),
  ];
}

/** The default scheduler's own gang scheduling. */
export const gangScheduling: OutsideController = { findings };
