import { isSchedulersRefusal } from '../../events/autoscalers.js';
import { condense } from '../../events/condense.js';
import { BATCH_SCHEDULERS, type BatchScheduler } from '../../knowledge/owners.js';
import { unique } from '../../model/collections.js';
import { reporterOf } from '../../model/event-times.js';
import { namespaceOf } from '../../model/kinds.js';
import type { KubeEvent, Pod } from '../../model/kube/index.js';
import { conditionOf, schedulerOf } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import type { Case } from '../case.js';
import { defineCauses, present, type Advice, type Finding } from '../finding.js';
import { quote } from '../wording.js';
import { gatesOf, type OutsideController } from './controller.js';

export const BATCH_CAUSES = defineCauses('capacity', {
  /**
   * The pod's `schedulerName` is `volcano`, `yunikorn` or `kai-scheduler`. That scheduler's own message is quoted,
   * with the queue and group. The nodes are still replayed, by the default scheduler's rules, so a node that fits is
   * only a hint.
   */
  HeldByBatchScheduler: {},
});

const MOST_QUOTED = 2;

/** Its newest distinct messages: the condition, and then its events, which often say more. */
function messagesOf({ schedulerName }: BatchScheduler, { pod, snapshot }: Case): string[] {
  const condition = conditionOf(pod, 'PodScheduled');
  const isIts = (event: KubeEvent): boolean =>
    reporterOf(event).toLowerCase().includes(schedulerName) || isSchedulersRefusal(event);
  const events = snapshot.eventsAbout(pod).filter(isIts);
  const messages = [
    condition?.reason === 'SchedulingGated' ? undefined : condition?.message,
    ...events.map(({ message }) => message),
  ];
  return unique(messages.flatMap((message) => (message ? condense(message) : []))).slice(0, MOST_QUOTED);
}

function lookAt({ remedy, note, shownBy, queueOf, groupOf }: BatchScheduler, pod: Pod): Advice {
  const [namespace, name] =
    shownBy?.of === 'group' ? [namespaceOf(pod), groupOf(pod.metadata)] : [undefined, queueOf(pod.metadata)];
  const calls = shownBy && [{ namespace, args: present(['describe', shownBy.resource, name]) }];
  return { title: remedy, notes: [note], calls };
}

function batchScheduler(scheduler: BatchScheduler): OutsideController {
  const { product, schedulerName, domain } = scheduler;
  const ownsGate = (gate: string): boolean => gate.split('/')[0]?.endsWith(domain) ?? false;

  function findings(situation: Case): Finding[] {
    const { pod, hypothetical } = situation;
    const gates = gatesOf(pod).filter(ownsGate);
    // Behind another's gate, the pod has not reached this scheduler yet.
    if (gates.length === 0 && (schedulerOf(pod) !== schedulerName || gatesOf(pod).length > 0 || hypothetical))
      return [];
    const messages = messagesOf(scheduler, situation);
    const [queue, group] = [scheduler.queueOf(pod.metadata), scheduler.groupOf(pod.metadata)];
    const place = [queue && `queue ${queue}`, group && `group ${group}`].filter(Boolean).join(', ');
    const isSilent = messages.length === 0 && gates.length === 0;
    // With no sign of it at all, it is like any other scheduler that does not answer.
    if (isSilent && !place) return [];
    const check = {
      title: `check that ${product} is installed and running`,
      calls: [{ args: ['get', 'deployments', '--all-namespaces'] }],
    };
    return [
      BATCH_CAUSES.HeldByBatchScheduler({
        headline: `its scheduler is ${product}, which ${isSilent ? 'has said nothing about it' : 'has not placed it'}${place ? ` (${place})` : ''}`,
        culprit: `${product}/${queue ?? ''}`,
        evidence: [
          ...messages.map((text) => `${product} says: ${quote(text)}`),
          ...(gates.length > 0 ? [`${product} lifts the gate ${listOf(gates)} when the queue has room.`] : []),
          `The nodes were replayed by the default scheduler's rules; ${product} adds queues and gangs to them.`,
        ],
        waitHelps: null,
        holdsPod: true,
        advice: [isSilent ? check : lookAt(scheduler, pod)],
      }),
    ];
  }

  return { causes: BATCH_CAUSES, ownsGate, detect: findings };
}

export const batchSchedulers = BATCH_SCHEDULERS.map(batchScheduler);
