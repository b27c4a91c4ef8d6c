import { ANNOTATION } from '../model/annotations.js';
import type { Deployment, Pod, StatefulSet, Workload } from '../model/kube/index.js';
import { ownersOf, podsOf, revisionOf } from '../model/owners.js';
import { isTerminating } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';

const numberOf = ({ metadata }: Workload): string | undefined => metadata.annotations?.[ANNOTATION.deploymentRevision];

const isCurrentReplica = (pod: Pod, deployment: Deployment, snapshot: Snapshot): boolean =>
  ownersOf(pod, snapshot).chain.every((owner) => numberOf(owner) === numberOf(deployment));

function hasUpdatedMembers({ spec, status }: StatefulSet, pods: readonly Pod[]): boolean {
  const { replicas = 1, updateStrategy } = spec;
  const spared = updateStrategy?.type === 'OnDelete' ? replicas : (updateStrategy?.rollingUpdate?.partition ?? 0);
  return (
    pods.length >= replicas &&
    pods.filter((pod) => revisionOf(pod) === status?.updateRevision).length >= replicas - spared
  );
}

/**
 * Whether a workload has every pod that its present spec asks for. Right after an apply, or between two steps of a
 * rollout, none is Pending and yet the new ones have not started.
 */
export function hasAllItsPods(workload: Workload, snapshot: Snapshot): boolean {
  if (workload.kind === 'Job' || workload.kind === 'CronJob') return true;
  if ((workload.status?.observedGeneration ?? 0) < (workload.metadata.generation ?? 0)) return false;
  const pods = podsOf(workload, snapshot).filter((pod) => !isTerminating(pod));
  switch (workload.kind) {
    case 'Deployment':
      return pods.filter((pod) => isCurrentReplica(pod, workload, snapshot)).length >= (workload.spec.replicas ?? 1);
    case 'ReplicaSet':
    case 'ReplicationController':
      return pods.length >= (workload.spec.replicas ?? 1);
    case 'StatefulSet':
      return hasUpdatedMembers(workload, pods);
    case 'DaemonSet': {
      const { desiredNumberScheduled: wanted = 0, updatedNumberScheduled: updated = 0 } = workload.status ?? {};
      return pods.length >= wanted && (updated >= wanted || workload.spec.updateStrategy?.type === 'OnDelete');
    }
  }
}
