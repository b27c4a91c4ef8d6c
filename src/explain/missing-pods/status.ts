// What a workload's own status says of its pods. It costs no read of pods, so a scan asks it first.
import { lacksPodCounts } from '../../model/impact.js';
import type { CronJob, Workload } from '../../model/kube/index.js';
import { conditionOf } from '../../model/pods.js';
import type { Snapshot } from '../../model/snapshot.js';
import { isObserved, wantedBy } from './shortfall.js';

/** `unready` has every pod by count, or no counts, and some may be terminating or lost with their node. */
export type ReplicaStatus = 'complete' | 'unready' | 'short';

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
