import { parseSchedulerMessage, type SchedulerMessage } from '../../events/scheduler-message.js';
import { lastSeen, reporterOf } from '../../model/event-times.js';
import type { KubeEvent, Pod } from '../../model/kube/index.js';
import { conditionOf } from '../../model/pods.js';
import type { Snapshot } from '../../model/snapshot.js';

/** What the scheduler said when it last failed to place a pod. */
export interface Attempt {
  text: string;
  message: SchedulerMessage;
  source: 'condition' | 'event';
  /** The latest that it is known to have tried, in milliseconds since the epoch. Repeats are recorded with a lag. */
  time?: number;
}

/** Karpenter gives its own refusals the scheduler's reason. */
const isSchedulers = (event: KubeEvent): boolean =>
  event.reason === 'FailedScheduling' &&
  !reporterOf(event).includes('karpenter') &&
  !event.message?.startsWith('Failed to schedule pod');

/** The condition's text comes first: it is never cut, and an event can keep an older diagnosis under a newer time. */
export function lastAttempt(pod: Pod, snapshot: Snapshot): Attempt | undefined {
  if (pod.spec.nodeName) return undefined;
  const scheduled = conditionOf(pod, 'PodScheduled');
  const condition = scheduled?.status === 'False' ? scheduled : undefined;
  const event = snapshot.eventsAbout(pod).find(isSchedulers);
  const text = condition?.message || event?.message;
  if (!text) return undefined;
  const time = Math.max(Date.parse(condition?.lastTransitionTime ?? '') || 0, event ? lastSeen(event) : 0);
  return {
    text,
    message: parseSchedulerMessage(text),
    source: condition?.message ? 'condition' : 'event',
    time: time || undefined,
  };
}
