// How many pods a workload wants and has.
import { namespaceOf } from './kinds.js';
import type { HorizontalPodAutoscaler, Pod, Workload } from './kube/index.js';
import { ownersOf, podsOf, workloadPods } from './owners.js';
import { isReady, isTerminating } from './pods.js';
import type { Impact } from './report.js';
import type { Snapshot } from './snapshot.js';

export const autoscalerOf = (workload: Workload, snapshot: Snapshot): HorizontalPodAutoscaler | undefined =>
  snapshot
    .list('HorizontalPodAutoscaler', namespaceOf(workload))
    .find(
      ({ spec }) => spec?.scaleTargetRef?.kind === workload.kind && spec.scaleTargetRef.name === workload.metadata.name,
    );

/** A file saved by the first release has a workload's status without its counts of pods, which are then unknown. */
export function lacksPodCounts(workload: Workload, snapshot: Snapshot): boolean {
  if (workload.kind === 'Job' || workload.kind === 'CronJob' || !workload.status) return false;
  if (workload.kind === 'DaemonSet')
    return (workload.status.currentNumberScheduled ?? workload.status.numberReady) === undefined;
  if ((workload.status.replicas ?? workload.status.readyReplicas) !== undefined) return false;
  // Only a Deployment's status leaves out a count of none.
  return workload.kind !== 'Deployment' || workloadPods(workload, snapshot).some((pod) => !isTerminating(pod));
}

export function reportedCounts(workload: Workload): { wanted?: number; ready?: number } {
  if (workload.kind === 'CronJob') return {};
  if (workload.kind === 'Job') {
    const { parallelism = 1, completions = Infinity } = workload.spec;
    const { succeeded = 0, ready } = workload.status ?? {};
    return { wanted: Math.min(parallelism, completions - succeeded), ready };
  }
  const [wanted, ready = 0] =
    workload.kind === 'DaemonSet'
      ? [workload.status?.desiredNumberScheduled, workload.status?.numberReady]
      : [workload.spec.replicas ?? 1, workload.status?.readyReplicas];
  return { wanted, ready: workload.status && ready };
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
  const ready = needsStatus ? status.ready : pods.filter(isReady).length;
  if (ready === undefined || wanted <= 0) return undefined;
  const state = ready === 0 ? 'down' : ready < wanted ? 'degraded' : 'serving';
  return { ready, wanted, state, autoscaler: workload && autoscalerOf(workload, snapshot)?.metadata.name };
}
