import { condense } from '../../events/condense.js';
import { isSchedulersRefusal } from '../../events/karpenter.js';
import { unique } from '../../model/collections.js';
import { reporterOf } from '../../model/event-times.js';
import type { KubeEvent, Pod } from '../../model/kube/index.js';
import { conditionOf, schedulerOf } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import type { Case } from '../case.js';
import { defineCauses, type Advice, type Finding } from '../finding.js';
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

/** A scheduler with queues and gangs of its own, whose rules are not replayed. */
interface BatchScheduler {
  product: string;
  schedulerName: string;
  /** The domain of the gates that it lifts. */
  domain: string;
  queueOf(pod: Pod): string | undefined;
  groupOf(pod: Pod): string | undefined;
  /** Where to see more. */
  advice(pod: Pod): Advice;
}

const MOST_QUOTED = 2;

/** Its newest distinct messages: the condition, and then its events, which often say more. */
function wordsOf({ schedulerName }: BatchScheduler, { pod, snapshot }: Case): string[] {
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

export function batchScheduler(scheduler: BatchScheduler): OutsideController {
  const { product, schedulerName, domain } = scheduler;
  const ownsGate = (gate: string): boolean => gate.split('/')[0]?.endsWith(domain) ?? false;

  function findings(situation: Case): Finding[] {
    const { pod, hypothetical } = situation;
    const gates = gatesOf(pod).filter(ownsGate);
    // Behind another's gate, the pod has not reached this scheduler yet.
    if (gates.length === 0 && (schedulerOf(pod) !== schedulerName || gatesOf(pod).length > 0 || hypothetical))
      return [];
    const words = wordsOf(scheduler, situation);
    const [queue, group] = [scheduler.queueOf(pod), scheduler.groupOf(pod)];
    const place = [queue && `queue ${queue}`, group && `group ${group}`].filter(Boolean).join(', ');
    const isSilent = words.length === 0 && gates.length === 0;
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
          ...words.map((text) => `${product} says: ${quote(text)}`),
          ...(gates.length > 0 ? [`${product} lifts the gate ${listOf(gates)} when the queue has room.`] : []),
          `The nodes were replayed by the default scheduler's rules; ${product} adds queues and gangs to them.`,
        ],
        waitHelps: null,
        holdsPod: true,
        advice: [isSilent ? check : scheduler.advice(pod)],
      }),
    ];
  }

  return { causes: BATCH_CAUSES, ownsGate, detect: findings };
}
