// What a controller records of its workload: how many pods it wants and has, and which were refused.
import { createdAt, lastSeen } from './history.js';
import { namespaceOf } from './kinds.js';
import type { Condition, KubeEvent, Pod, Workload } from './kube/index.js';
import { controlledPods, ownersOf, podsOf, workloadPods } from './owners.js';
import { conditionOf, isReady, isTerminating } from './pods.js';
import type { Impact } from './report.js';
import type { Snapshot } from './snapshot.js';

export const autoscalerOf = (workload: Workload, snapshot: Snapshot, kind: string = workload.kind) =>
  snapshot
    .list('HorizontalPodAutoscaler', namespaceOf(workload))
    .find(({ spec }) => spec?.scaleTargetRef?.kind === kind && spec.scaleTargetRef.name === workload.metadata.name);

/** A file saved by the first release has a workload's status without its counts of pods, which are then unknown. */
export function lacksPodCounts(workload: Workload, snapshot: Snapshot): boolean {
  if (workload.kind === 'Job' || workload.kind === 'CronJob' || !workload.status) return false;
  const { made, ready } = reportedCounts(workload);
  if ((made ?? ready) !== undefined) return false;
  // Only a Deployment's status leaves out a count of none.
  return workload.kind !== 'Deployment' || workloadPods(workload, snapshot).some((pod) => !isTerminating(pod));
}

/** A status leaves out most counts of none. */
export function reportedCounts(workload: Workload): { wanted?: number; made?: number; ready?: number } {
  if (workload.kind === 'CronJob') return {};
  const { kind, spec, status } = workload;
  if (kind === 'DaemonSet')
    return { wanted: status?.desiredNumberScheduled, made: status?.currentNumberScheduled, ready: status?.numberReady };
  if (kind !== 'Job') return { wanted: spec.replicas ?? 1, made: status?.replicas, ready: status?.readyReplicas };
  const left = (spec.completions ?? Infinity) - (status?.succeeded ?? 0);
  return { wanted: Math.min(spec.parallelism ?? 1, left), made: status?.active, ready: status?.ready };
}

/** Counted from the pods where they were read, since a status lags. Undefined where the workload is not at hand. */
export function impactOf(subject: Pod | Workload, snapshot: Snapshot): Impact | undefined {
  const { chain, beyond } = ownersOf(subject, snapshot);
  const workload = [...(subject.kind === 'Pod' ? [] : [subject]), ...chain].findLast(({ kind }) => kind !== 'CronJob');
  if (beyond && (!workload || (workload.kind === 'ReplicaSet' && beyond.kind === 'Deployment'))) return undefined;
  // A CronJob's runs may overlap.
  const pods = (workload?.kind === 'Job' ? podsOf(workload, snapshot) : workloadPods(subject, snapshot)).filter(
    (pod) => !isTerminating(pod),
  );
  const status = workload ? reportedCounts(workload) : {};
  const wanted = status.wanted ?? pods.length;
  const needsStatus = workload && !snapshot.knows('Pod', namespaceOf(subject));
  if (needsStatus && lacksPodCounts(workload, snapshot)) return undefined;
  // A Job's status states even a count of none, so one that lacks the count does not tell.
  const omitsZero = workload?.kind !== 'Job' && workload?.kind !== 'CronJob' && workload?.status !== undefined;
  const ready = needsStatus ? (status.ready ?? (omitsZero ? 0 : undefined)) : pods.filter(isReady).length;
  if (ready === undefined || wanted <= 0) return undefined;
  const state = ready === 0 ? 'down' : ready < wanted ? 'degraded' : 'serving';
  return { ready, wanted, state, autoscaler: workload && autoscalerOf(workload, snapshot)?.metadata.name };
}

/** Whether the present template once ran in full. The controllers keep that after its pods have gone. */
export function wasRolledOut(workload: Workload): boolean {
  if (workload.kind === 'Deployment') return conditionOf(workload, 'Progressing')?.reason === 'NewReplicaSetAvailable';
  const { currentRevision, updateRevision } = workload.kind === 'StatefulSet' ? (workload.status ?? {}) : {};
  return updateRevision !== undefined && currentRevision === updateRevision;
}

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
