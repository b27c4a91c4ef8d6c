// What a controller has recorded of the API server's refusals to create its pods.
import { createdAt, lastSeen } from './history.js';
import type { Condition, KubeEvent, Workload } from './kube/index.js';
import { controlledPods } from './owners.js';
import { isTerminating } from './pods.js';
import type { Snapshot } from './snapshot.js';
import { reportedCounts } from './workload-status.js';

export const reportsNoReplicaSet = ({ reason }: Condition): boolean => reason === 'ReplicaSetCreateError';

const reportsRefusal = (condition: Condition): boolean =>
  reportsNoReplicaSet(condition) ||
  (condition.type === 'ReplicaFailure' && condition.status === 'True' && condition.reason !== 'FailedDelete');

/** Events are dated to the second, so a controller that was refused and then served within one shows that by its pods. */
function hasSucceededSince(failed: KubeEvent, maker: Workload, snapshot: Snapshot): boolean {
  const pods = controlledPods(maker, snapshot).filter((pod) => !isTerminating(pod));
  const successes = snapshot.eventsAbout(maker).filter(({ reason }) => reason === 'SuccessfulCreate');
  const times = [...successes.map(lastSeen), ...pods.map((pod) => createdAt(pod) ?? 0)];
  const latest = times.reduce((a, b) => Math.max(a, b), 0);
  const hasAllPods = pods.length >= (reportedCounts(maker).wanted ?? Infinity);
  return latest > lastSeen(failed) || (latest === lastSeen(failed) && hasAllPods);
}

/** The controller's last refusal, unless it has created a pod since. */
export function lastFailure(workload: Workload, maker: Workload, snapshot: Snapshot): string | undefined {
  const failed = snapshot.eventsAbout(maker).find(({ reason }) => reason === 'FailedCreate');
  // The condition does not expire, but keeps the words of the first failure.
  const condition = [maker, workload]
    .flatMap((object) => (object.kind === 'CronJob' ? [] : (object.status?.conditions ?? [])))
    .find(reportsRefusal);
  const isCurrent = failed && (condition !== undefined || !hasSucceededSince(failed, maker, snapshot));
  return isCurrent ? failed.message : condition?.message;
}
