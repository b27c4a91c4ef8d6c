import type { AdmissionRefusal } from '../../events/failed-create.js';
import { sortBy } from '../../model/collections.js';
import type { CronJob, Job, Workload } from '../../model/kube/index.js';
import { childrenOf, podsOf } from '../../model/owners.js';
import { conditionOf, isTerminating } from '../../model/pods.js';
import type { Snapshot } from '../../model/snapshot.js';
import { isPasted } from '../../model/unprinted.js';
import { lacksPodCounts, lastFailure, reportsNoReplicaSet } from '../../model/workload-status.js';
import { newestReplicaSet } from '../../simulate/revisions.js';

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
  const of = (maker: Workload): ReplicaShortfall => ({
    maker,
    wanted: wantedBy(maker, snapshot),
    // Text shows some of the pods at most.
    have:
      (isPasted(maker) && maker.kind !== 'CronJob' ? countsOf(maker).made : undefined) ??
      podsOf(maker, snapshot).filter((pod) => !isTerminating(pod)).length,
  });
  const newest = of(isUnseen ? workload : makerOf(workload, snapshot));
  if (newest.have < newest.wanted || workload.kind !== 'Deployment') return newest;
  // In a stalled rollout it is an old ReplicaSet that should be serving.
  const refused = childrenOf(workload, snapshot).filter((child) => lastFailure(child, child, snapshot));
  return refused.map(of).find(({ have, wanted }) => have < wanted) ?? newest;
}

/** `unready` has every pod by count, or no counts, and some may be terminating or lost with their node. */
type ReplicaStatus = 'complete' | 'unready' | 'short';

function countsOf(workload: Exclude<Workload, CronJob>): { made?: number; ready?: number } {
  switch (workload.kind) {
    case 'Deployment':
    case 'StatefulSet': {
      // Of a StatefulSet's counts, only this one leaves out terminating pods.
      const { replicas = 0, updatedReplicas = 0, readyReplicas = 0 } = workload.status ?? {};
      return { made: replicas, ready: Math.min(updatedReplicas, readyReplicas) };
    }
    case 'ReplicaSet':
    case 'ReplicationController':
      return { made: workload.status?.replicas, ready: workload.status?.readyReplicas };
    case 'DaemonSet':
      return { made: workload.status?.currentNumberScheduled, ready: workload.status?.numberReady };
    case 'Job':
      return { made: workload.status?.active, ready: workload.status?.ready };
  }
}

/** What a workload's own status says of its pods. It costs no read of pods, so a scan asks it first. */
export function reportedBy(workload: Workload, snapshot: Snapshot): ReplicaStatus {
  if (workload.kind === 'CronJob') return wantedBy(workload, snapshot) > 0 ? 'short' : 'complete';
  const isBehind = workload.kind !== 'Job' && !isObserved(workload);
  const suitsNoNode = workload.kind === 'DaemonSet' && workload.status?.desiredNumberScheduled === 0 && !isBehind;
  const wanted = suitsNoNode ? 0 : wantedBy(workload, snapshot);
  if (wanted <= 0) return 'complete';
  if (isBehind || conditionOf(workload, 'ReplicaFailure')?.status === 'True') return 'short';
  if (lacksPodCounts(workload, snapshot)) return 'unready';
  const { made = 0, ready = 0 } = countsOf(workload);
  if (made < wanted) return 'short';
  return ready < wanted ? 'unready' : 'complete';
}

/** A workload that has fewer pods than it wants. */
export interface ShortWorkload {
  workload: Workload;
  shortfall: ReplicaShortfall;
  snapshot: Snapshot;
}

/** One whose pods the API server refuses. */
export interface RefusedWorkload extends ShortWorkload {
  refusal: AdmissionRefusal;
  namespace: string;
  /** A headline that gives the number of pods that are missing, and then this reason. */
  because: (reason: string) => string;
}

export const RETRY_NOTE = 'The controller tries again by itself, at intervals that grow to about 16 minutes.';
