import { isSchedulersRefusal } from '../../events/autoscalers.js';
import { parseSchedulerMessage, type SchedulerMessage } from '../../events/scheduler.js';
import { lastSeen, timeOf } from '../../model/history.js';
import type { Pod } from '../../model/kube/index.js';
import { conditionOf } from '../../model/pods.js';
import type { Snapshot } from '../../model/snapshot.js';

/** What the scheduler said when it last failed to place a pod. */
export interface SchedulingAttempt {
  text: string;
  message: SchedulerMessage;
  /** The latest that it is known to have tried, in milliseconds since the epoch. Repeats are recorded with a lag. */
  time?: number;
}

/** The condition's text comes first: it is never cut, and an event can keep an older diagnosis under a newer time. */
export function lastAttempt(pod: Pod, snapshot: Snapshot): SchedulingAttempt | undefined {
  if (pod.spec.nodeName) return undefined;
  const scheduled = conditionOf(pod, 'PodScheduled');
  const condition = scheduled?.status === 'False' ? scheduled : undefined;
  const event = snapshot.eventsAbout(pod).find(isSchedulersRefusal);
  const text = condition?.message || event?.message;
  if (!text) return undefined;
  const time = Math.max(timeOf(condition?.lastTransitionTime) ?? 0, event ? lastSeen(event) : 0);
  return { text, message: parseSchedulerMessage(text), time: time || undefined };
}
