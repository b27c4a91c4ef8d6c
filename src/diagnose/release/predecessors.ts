// What a release's workloads take over from the cluster, beyond what `kubectl apply` would keep.
import { namespaceOf, type KubeObject } from '../../model/kinds.js';
import type { Pod, ReplicaSet, Workload } from '../../model/kube/index.js';
import { controllerOf } from '../../model/pods.js';
import type { Release } from '../../model/release.js';
import type { Snapshot } from '../../model/snapshot.js';
import { controlledBy } from '../../simulate/controller-pods.js';
import type { Deployable } from '../../simulate/what-if.js';
import { liveVersionOf } from './dependencies.js';

/** Hands the live ReplicaSets of a Rollout to its stand-in. */
function adoptedBy(standIn: Workload, kind: string, snapshot: Snapshot): KubeObject[] {
  const isOwned = (object: Pod | ReplicaSet): boolean =>
    controllerOf(object)?.kind === kind && controllerOf(object)?.name === standIn.metadata.name;
  const namespace = namespaceOf(standIn);
  const [sets, pods] = [
    snapshot.list('ReplicaSet', namespace).filter(isOwned),
    snapshot.list('Pod', namespace).filter(isOwned),
  ];
  const owned = [...sets, ...pods].map((object) => ({
    ...object,
    metadata: { ...object.metadata, ownerReferences: controlledBy(standIn) },
  }));
  if (owned.length === 0) return [];
  const serving = sets.filter(({ spec }) => spec.replicas !== 0);
  const replicas = serving.reduce((sum, { spec }) => sum + (spec.replicas ?? 1), pods.length);
  const template = serving[0]?.spec.template;
  return [...owned, { ...standIn, spec: { ...standIn.spec, replicas, ...(template && { template }) } } as Workload];
}

export function withPredecessors({ writtenAs }: Release, snapshot: Snapshot): Snapshot {
  const put = [...writtenAs].flatMap(([standIn, kind]) => adoptedBy(standIn, kind, snapshot));
  return put.length > 0 ? snapshot.with({ put }) : snapshot;
}

/** With as many replicas as the release's autoscaler would give it at least. */
export function autoscaled(subject: Deployable, { minReplicas }: Release, snapshot: Snapshot): Deployable {
  const least = minReplicas.get(subject);
  const isScalable =
    subject.kind === 'Deployment' ||
    subject.kind === 'StatefulSet' ||
    subject.kind === 'ReplicaSet' ||
    subject.kind === 'ReplicationController';
  if (least === undefined || !isScalable) return subject;
  const replicas = subject.spec.replicas ?? liveVersionOf(subject, snapshot)?.spec.replicas ?? 1;
  // An autoscaler leaves a workload without replicas alone.
  return replicas === 0 || replicas >= least ? subject : { ...subject, spec: { ...subject.spec, replicas: least } };
}
