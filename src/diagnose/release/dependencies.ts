// A release's objects beside their live versions: what comes with its workloads, and what they take over.
import { groupBy, own } from '../../model/collections.js';
import { isWorkloadKind, namespaceOf, type KubeObject } from '../../model/kinds.js';
import type { Namespace, Pod, ReplicaSet, ResourceQuota, Workload } from '../../model/kube/index.js';
import { controllerKey } from '../../model/owners.js';
import { merged } from '../../model/patch.js';
import { controllerOf, isFinished, isSlim } from '../../model/pods.js';
import { all, type Need } from '../../model/reads.js';
import type { Release } from '../../model/release.js';
import { Snapshot } from '../../model/snapshot.js';
import { admitClaim } from '../../simulate/admission.js';
import { controlledBy } from '../../simulate/controller-pods.js';
import { charged, claimCharge, podCharge } from '../../simulate/quota.js';
import type { Deployable } from '../../simulate/what-if.js';
import { named } from '../needs.js';

export const isDeployable = (object: KubeObject): object is Deployable =>
  object.kind === 'Pod' || isWorkloadKind(object.kind);

export const liveVersionOf = <T extends KubeObject>({ kind, metadata }: T, snapshot: Snapshot): T | undefined =>
  snapshot.get(kind, metadata.name, metadata.namespace) as T | undefined;

const replicaGroups = (namespace: string, snapshot: Snapshot): [Pod, ...Pod[]][] => [
  ...groupBy(
    snapshot.list('Pod', namespace).filter((pod) => !isFinished(pod)),
    controllerKey,
  ).values(),
];

const hasUncountedLimits = (quota: ResourceQuota, snapshot: Snapshot): boolean =>
  Object.keys(quota.spec?.hard ?? {}).some(
    (entry) => entry.startsWith('limits.') && own(liveVersionOf(quota, snapshot)?.status?.used, entry) === undefined,
  );

export function dependencyNeeds(object: KubeObject, snapshot: Snapshot): Need[] {
  if (object.kind === 'StorageClass' || object.kind === 'PriorityClass') return [named(object)];
  if (object.kind === 'PersistentVolumeClaim')
    return [named(object), { kind: 'StorageClass' }, ...all(['LimitRange', 'ResourceQuota'], namespaceOf(object))];
  if (object.kind !== 'ResourceQuota') return [];
  const namespace = namespaceOf(object);
  const countsClaims = Object.keys(object.spec?.hard ?? {}).some((entry) => /(requests\.storage|claims)$/.test(entry));
  // The list of all pods has no limits, so one replica of each workload is read whole.
  const samples = hasUncountedLimits(object, snapshot) ? replicaGroups(namespace, snapshot).map(([pod]) => pod) : [];
  return [
    ...all(countsClaims ? ['ResourceQuota', 'PersistentVolumeClaim'] : ['ResourceQuota'], namespace),
    ...samples.map(named),
  ];
}

/** What the quota's controller would count. Where it has counted already, that stands. */
function withUsage(quota: ResourceQuota, snapshot: Snapshot): ResourceQuota {
  const namespace = namespaceOf(quota);
  let alone = Snapshot.of([quota], snapshot.facts);
  for (const replicas of replicaGroups(namespace, snapshot)) {
    const sample = replicas.find((pod) => !isSlim(pod)) ?? replicas[0];
    alone = charged(podCharge(sample, snapshot), alone, BigInt(replicas.length));
  }
  for (const claim of snapshot.list('PersistentVolumeClaim', namespace))
    alone = charged(claimCharge(claim, namespace, snapshot), alone);
  const counted = liveVersionOf(quota, alone)?.status?.used;
  return { ...quota, status: { used: { ...counted, ...liveVersionOf(quota, snapshot)?.status?.used } } };
}

/** Applying a namespace leaves the labels and annotations that others have given it. */
function withLiveMetadata(namespace: Namespace, snapshot: Snapshot): Namespace {
  const { labels, annotations } = liveVersionOf(namespace, snapshot)?.metadata ?? {};
  return merged({ metadata: { labels, annotations } }, namespace) as Namespace;
}

/** Applying the manifests would leave live storage bound. */
export function withDependencies(objects: readonly KubeObject[], snapshot: Snapshot): Snapshot {
  const isLiveStorage = (object: KubeObject): boolean =>
    (object.kind === 'PersistentVolumeClaim' || object.kind === 'PersistentVolume') &&
    !!liveVersionOf(object, snapshot);
  const dependencies = objects
    .filter((object) => !isDeployable(object) && !isLiveStorage(object))
    .map((object) => (object.kind === 'ResourceQuota' ? withUsage(object, snapshot) : object))
    .map((object) => (object.kind === 'Namespace' ? withLiveMetadata(object, snapshot) : object));
  const base = snapshot.with({ put: dependencies.filter((object) => object.kind !== 'PersistentVolumeClaim') });
  const claims = dependencies.filter((object) => object.kind === 'PersistentVolumeClaim');
  return base.with({ put: claims.map((claim) => admitClaim(claim, base)) });
}

// What a release's workloads take over from the cluster, beyond what `kubectl apply` would keep.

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
  // The digest is of the manifest's template, not of this one.
  const metadata = { ...standIn.metadata, annotations: undefined };
  return [
    ...owned,
    { ...standIn, metadata, spec: { ...standIn.spec, replicas, ...(template && { template }) } } as Workload,
  ];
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
