import { lastSeen } from '../../model/event-times.js';
import type { Condition, CronJob, Job, Workload } from '../../model/kube/index.js';
import { sortBy } from '../../model/collections.js';
import { childrenOf, podsOf } from '../../model/owners.js';
import { conditionOf, isTerminating } from '../../model/pods.js';
import type { Snapshot } from '../../model/snapshot.js';
import { newestReplicaSet } from '../../simulate/rollout-state.js';

/** A controller that makes pods itself, and how many it has of those it wants. */
export interface ReplicaShortfall {
  maker: Workload;
  wanted: number;
  have: number;
}

export const endOf = (job: Job): string | undefined =>
  ['Complete', 'Failed', 'SuccessCriteriaMet', 'FailureTarget'].find(
    (type) => conditionOf(job, type)?.status === 'True',
  );

/** A Deployment's newest ReplicaSet or a CronJob's oldest unfinished Job; failing that, the workload itself. */
function makerOf(workload: Workload, snapshot: Snapshot): Workload {
  const children = sortBy(childrenOf(workload, snapshot), ({ metadata }) => metadata.creationTimestamp ?? '');
  const newest = workload.kind === 'Deployment' ? newestReplicaSet(workload, snapshot) : undefined;
  return children.find((child) => (child.kind === 'Job' ? !endOf(child) : child.metadata.name === newest)) ?? workload;
}

export function wantedBy(maker: Workload, snapshot: Snapshot): number {
  switch (maker.kind) {
    case 'CronJob':
      // Between runs it wants nothing, unless the last run's Job was refused.
      return !maker.spec.suspend && lastFailure(maker, maker, snapshot) ? 1 : 0;
    case 'DaemonSet':
      // A DaemonSet that cannot create its pods may not get as far as reporting how many it wants.
      return maker.status?.desiredNumberScheduled || 1;
    case 'Job': {
      const { parallelism = 1, completions } = maker.spec;
      const succeeded = maker.status?.succeeded ?? 0;
      if (endOf(maker) || (completions === undefined && succeeded > 0)) return 0;
      return Math.min(parallelism, (completions ?? Infinity) - succeeded);
    }
    default:
      return maker.spec.replicas ?? 1;
  }
}

export const isObserved = ({ metadata, status }: Exclude<Workload, CronJob>): boolean =>
  (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);

/** A Deployment's own controller can be the one that is behind: it waits for old pods, or may not make a ReplicaSet. */
function lacksReplicaSet(workload: Workload, snapshot: Snapshot): boolean {
  if (workload.kind !== 'Deployment') return false;
  const isIdle = (child: Workload): boolean => wantedBy(child, snapshot) === 0;
  return (
    childrenOf(workload, snapshot).every(isIdle) || (workload.status?.conditions?.some(reportsNoReplicaSet) ?? false)
  );
}

export function shortfallOf(workload: Workload, snapshot: Snapshot): ReplicaShortfall {
  if (lacksReplicaSet(workload, snapshot)) return { maker: workload, wanted: wantedBy(workload, snapshot), have: 0 };
  const isUnseen = workload.kind === 'Deployment' && !isObserved(workload);
  const maker = isUnseen ? workload : makerOf(workload, snapshot);
  return {
    maker,
    wanted: wantedBy(maker, snapshot),
    have: podsOf(maker, snapshot).filter((pod) => !isTerminating(pod)).length,
  };
}

const reportsNoReplicaSet = ({ reason }: Condition): boolean => reason === 'ReplicaSetCreateError';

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
