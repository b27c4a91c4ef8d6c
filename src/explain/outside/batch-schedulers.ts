// What a scheduler with queues and gangs of its own says of a pod.
import { condense } from '../../events/condense.js';
import { isSchedulersRefusal } from '../../events/karpenter.js';
import { BATCH_SCHEDULERS, isGateUnder, type BatchScheduler } from '../../knowledge/schedulers.js';
import { present, unique } from '../../model/collections.js';
import { reporterOf } from '../../model/history.js';
import { namespaceOf } from '../../model/kinds.js';
import { conditionOf, gatesOf, schedulerOf } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import type { Case } from '../case.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { schedulerDebt } from '../ties/debt.js';
import { quote } from '../wording.js';
import { isKueueGate } from './kueue.js';

const CAUSES = defineCauses('capacity', {
  /**
   * The pod's `schedulerName` is `volcano`, `yunikorn` or `kai-scheduler`. That scheduler's own message is quoted,
   * with the queue and group. The nodes are still replayed, by the default scheduler's rules, so a node that fits is
   * only a hint.
   */
  HeldByBatchScheduler: { holdsPod: true, waitHelps: null },
});

const MOST_QUOTED = 2;

/** Whether a scheduling gate is a queue's to lift. */
export const isQueueGate = (gate: string): boolean =>
  isKueueGate(gate) || BATCH_SCHEDULERS.some(({ domain }) => isGateUnder(domain, gate));

/** Its newest distinct messages: the condition, and then its events, which often say more. */
function messagesOf({ schedulerName }: BatchScheduler, { pod, snapshot }: Case): string[] {
  const { reason, message } = conditionOf(pod, 'PodScheduled') ?? {};
  const events = snapshot
    .eventsAbout(pod)
    .filter((event) => reporterOf(event).toLowerCase().includes(schedulerName) || isSchedulersRefusal(event));
  const messages = present([reason !== 'SchedulingGated' && message, ...events.map((event) => event.message)]);
  return unique(messages.map((text) => condense(text))).slice(0, MOST_QUOTED);
}

function heldBy(scheduler: BatchScheduler, podCase: Case): Finding | undefined {
  const { product, schedulerName, remedy, note, shownBy } = scheduler;
  const { pod, snapshot, hypothetical } = podCase;
  const gates = listOf(gatesOf(pod).filter((gate) => isGateUnder(scheduler.domain, gate)));
  // Behind another's gate, the pod has not reached this scheduler yet.
  if (!gates && (schedulerOf(pod) !== schedulerName || gatesOf(pod).length > 0 || hypothetical)) return undefined;
  const messages = messagesOf(scheduler, podCase);
  const [queue, group] = [scheduler.queueOf(pod.metadata), scheduler.groupOf(pod.metadata)];
  const place = present([queue && `queue ${queue}`, group && `group ${group}`]).join(', ');
  const isSilent = messages.length === 0 && !gates;
  // With no sign of it at all, it is like any other scheduler that does not answer.
  if (isSilent && !place) return undefined;
  const [namespace, name] = shownBy?.of === 'group' ? [namespaceOf(pod), group] : [undefined, queue];
  const calls = shownBy && [{ namespace, args: present(['describe', shownBy.resource, name]) }];
  const deployments = [{ args: ['get', 'deployments', '--all-namespaces'] }];
  const check = { title: `check that ${product} is installed and running`, calls: deployments };
  return CAUSES.HeldByBatchScheduler({
    headline: `its scheduler is ${product}, which ${isSilent ? 'has said nothing about it' : 'has not placed it'}${place && ` (${place})`}`,
    culprit: `${product}/${queue ?? ''}`,
    evidence: [
      ...messages.map((text) => `${product} says: ${quote(text)}`),
      gates && `${product} lifts the gate ${gates} when the queue has room.`,
      `The nodes were replayed by the default scheduler's rules; ${product} adds queues and gangs to them.`,
    ],
    debt: schedulerDebt(pod, snapshot),
    advice: [isSilent ? check : { title: remedy, notes: [note], calls }],
  });
}

export const batchSchedulers: Detector<Case> = (podCase) => BATCH_SCHEDULERS.map((one) => heldBy(one, podCase));
