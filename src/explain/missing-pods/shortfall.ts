// How many pods a workload wants and has, and which of its controllers is to make the rest.
import type { AdmissionRefusal } from '../../events/failed-create.js';
import { oldestFirst } from '../../model/history.js';
import type { CronJob, Deployment, Job, Workload } from '../../model/kube/index.js';
import { childrenOf, podsOf } from '../../model/owners.js';
import { hasCondition, isTerminating } from '../../model/pods.js';
import type { Snapshot } from '../../model/snapshot.js';
import { isPasted } from '../../model/unprinted.js';
import { lacksPodCounts, lastFailure, reportedCounts, reportsNoReplicaSet } from '../../model/workload-status.js';
import { newestReplicaSet } from '../../simulate/revisions.js';

/** A workload that may have fewer pods than it wants. */
export interface ShortWorkload {
  workload: Workload;
  /** The controller that makes the pods itself. The counts are its own. */
  maker: Workload;
  wanted: number;
  have: number;
  snapshot: Snapshot;
}

/** One whose pods the API server refuses. */
export interface RefusedWorkload extends ShortWorkload, AdmissionRefusal {
  namespace: string;
  /** `Deployment web`: where the template is to be edited. */
  source: string;
}

export const RETRY_NOTE = 'The controller tries again by itself, at intervals that grow to about 16 minutes.';

/** For a refusal whose reason has gone since the controller last tried, as just after a fix. */
export const LIFTED = { evidence: RETRY_NOTE, waitHelps: true };

export const endOf = (job: Job): string | undefined =>
  ['Complete', 'Failed', 'SuccessCriteriaMet', 'FailureTarget'].find((type) => hasCondition(job, type));

/** A Deployment's newest ReplicaSet or a CronJob's oldest unfinished Job; failing that, the workload itself. */
function makerOf(workload: Workload, snapshot: Snapshot): Workload {
  const children = oldestFirst(childrenOf(workload, snapshot));
  const newest = workload.kind === 'Deployment' ? newestReplicaSet(workload, snapshot) : undefined;
  return children.find((child) => (child.kind === 'Job' ? !endOf(child) : child.metadata.name === newest)) ?? workload;
}

export function wantedBy(maker: Workload, snapshot: Snapshot): number {
  // Between runs a CronJob wants nothing, unless the last run's Job was refused.
  if (maker.kind === 'CronJob') return !maker.spec.suspend && lastFailure(maker, maker, snapshot) ? 1 : 0;
  const { wanted = 0 } = reportedCounts(maker);
  // A DaemonSet that cannot create its pods may not get as far as reporting how many it wants.
  if (maker.kind === 'DaemonSet') return wanted || 1;
  const isOver =
    maker.kind === 'Job' && (endOf(maker) ?? (maker.spec.completions === undefined && maker.status?.succeeded));
  return isOver ? 0 : wanted;
}

export const isObserved = ({ metadata, status }: Exclude<Workload, CronJob>): boolean =>
  (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);

/** A Deployment's own controller can be the one that is behind: it waits for old pods, or may not make a ReplicaSet. */
const lacksReplicaSet = (deployment: Deployment, snapshot: Snapshot): boolean =>
  childrenOf(deployment, snapshot).every((child) => wantedBy(child, snapshot) === 0) ||
  (deployment.status?.conditions?.some(reportsNoReplicaSet) ?? false);

export function shortfallOf(workload: Workload, snapshot: Snapshot): ShortWorkload {
  const of = (maker: Workload): ShortWorkload => {
    // Pasted text may show only some of the pods, so the status counts.
    const reported = isPasted(maker) ? reportedCounts(maker).made : undefined;
    const have = reported ?? podsOf(maker, snapshot).filter((pod) => !isTerminating(pod)).length;
    return { workload, maker, wanted: wantedBy(maker, snapshot), have, snapshot };
  };
  if (workload.kind !== 'Deployment') return of(makerOf(workload, snapshot));
  if (lacksReplicaSet(workload, snapshot)) return { ...of(workload), have: 0 };
  const newest = of(isObserved(workload) ? makerOf(workload, snapshot) : workload);
  if (newest.have < newest.wanted) return newest;
  // In a stalled rollout it is an old ReplicaSet that should be serving.
  const refused = childrenOf(workload, snapshot).filter((child) => lastFailure(child, child, snapshot));
  return refused.map(of).find(({ have, wanted }) => have < wanted) ?? newest;
}

/** `short` lacks pods. `unready` has them all but not all ready, or gives no counts: some may be terminating or lost. */
type ReplicaStatus = 'complete' | 'unready' | 'short';

/** What a workload's own status says of its pods. It costs no read of pods, so a scan asks it first. */
export function reportedBy(workload: Workload, snapshot: Snapshot): ReplicaStatus {
  if (workload.kind === 'CronJob') return wantedBy(workload, snapshot) > 0 ? 'short' : 'complete';
  const isBehind = workload.kind !== 'Job' && !isObserved(workload);
  const suitsNoNode = workload.kind === 'DaemonSet' && workload.status?.desiredNumberScheduled === 0 && !isBehind;
  const wanted = suitsNoNode ? 0 : wantedBy(workload, snapshot);
  if (wanted <= 0) return 'complete';
  if (isBehind || hasCondition(workload, 'ReplicaFailure')) return 'short';
  if (lacksPodCounts(workload, snapshot)) return 'unready';
  const { made = 0, ready = 0 } = reportedCounts(workload);
  if (made < wanted) return 'short';
  // Of a StatefulSet's counts, only `updatedReplicas` leaves out terminating pods.
  const countsUpdates = workload.kind === 'Deployment' || workload.kind === 'StatefulSet';
  const lacksUpdates = countsUpdates && (workload.status?.updatedReplicas ?? 0) < wanted;
  return ready < wanted || lacksUpdates ? 'unready' : 'complete';
}
