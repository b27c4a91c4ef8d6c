// What a controller has recorded of the API server's refusals to create its pods.
import { lastSeen } from './event-times.js';
import type { Condition, Workload } from './kube/index.js';
import type { Snapshot } from './snapshot.js';

export const reportsNoReplicaSet = ({ reason }: Condition): boolean => reason === 'ReplicaSetCreateError';

const reportsRefusal = (condition: Condition): boolean =>
  reportsNoReplicaSet(condition) ||
  (condition.type === 'ReplicaFailure' && condition.status === 'True' && condition.reason !== 'FailedDelete');

/** The controller's last refusal, unless it has created a pod since. */
export function lastFailure(workload: Workload, maker: Workload, snapshot: Snapshot): string | undefined {
  const events = snapshot.eventsAbout(maker);
  const failed = events.find(({ reason }) => reason === 'FailedCreate');
  const created = events.find(({ reason }) => reason === 'SuccessfulCreate');
  // The condition does not expire, but keeps the words of the first failure.
  const condition = [maker, workload]
    .flatMap((object) => (object.kind === 'CronJob' ? [] : (object.status?.conditions ?? [])))
    .find(reportsRefusal);
  const isCurrent = failed && (condition !== undefined || !created || lastSeen(created) <= lastSeen(failed));
  return isCurrent ? failed.message : condition?.message;
}
