// A release's objects beside their live versions: what comes with its workloads, and what they take over.
import { groupBy, own } from '../../model/collections.js';
import { isWorkloadKind, namespaceOf, type KubeObject } from '../../model/kinds.js';
import type { ClaimTemplate, LabelSelector, Pod, ReplicaSet, ResourceQuota, Workload } from '../../model/kube/index.js';
import { controllerKey } from '../../model/owners.js';
import { controllerOf, isFinished, isSlim } from '../../model/pods.js';
import type { Need } from '../../model/reads.js';
import type { Release } from '../../model/release.js';
import { describeRequirement, requirementsOf } from '../../model/selectors.js';
import { Snapshot } from '../../model/snapshot.js';
import { requestedBytes } from '../../model/storage.js';
import { admitClaim } from '../../simulate/admission.js';
import { controlledBy } from '../../simulate/controller-pods.js';
import { chargedForClaim, chargedQuotas } from '../../simulate/quota.js';
import type { Deployable } from '../../simulate/what-if.js';
import { all, named } from '../needs.js';

export const isDeployable = (object: KubeObject): object is Deployable =>
  object.kind === 'Pod' || isWorkloadKind(object.kind);

const liveVersionOf = <T extends KubeObject>({ kind, metadata }: T, snapshot: Snapshot): T | undefined =>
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
  if (object.kind === 'StorageClass') return [named(object)];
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
  const alone = (one: ResourceQuota): Snapshot => Snapshot.of([one], snapshot.facts);
  let counted = quota;
  for (const replicas of replicaGroups(namespace, snapshot)) {
    const sample = replicas.find((pod) => !isSlim(pod)) ?? replicas[0];
    counted = chargedQuotas(sample, BigInt(replicas.length), alone(counted))[0] ?? counted;
  }
  for (const claim of snapshot.list('PersistentVolumeClaim', namespace))
    counted = chargedForClaim(claim, alone(counted))[0] ?? counted;
  return { ...quota, status: { used: { ...counted.status?.used, ...liveVersionOf(quota, snapshot)?.status?.used } } };
}

/** Applying the manifests would leave live storage bound. */
export function withDependencies(objects: readonly KubeObject[], snapshot: Snapshot): Snapshot {
  const isLiveStorage = (object: KubeObject): boolean =>
    (object.kind === 'PersistentVolumeClaim' || object.kind === 'PersistentVolume') &&
    !!liveVersionOf(object, snapshot);
  const dependencies = objects
    .filter((object) => !isDeployable(object) && !isLiveStorage(object))
    .map((object) => (object.kind === 'ResourceQuota' ? withUsage(object, snapshot) : object));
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

// Changes to a live object that the API server refuses.

const selects = (selector: LabelSelector = {}): string =>
  requirementsOf(selector).map(describeRequirement).sort().join();

const provides = (claim: ClaimTemplate): string =>
  [
    claim.metadata?.name,
    selects({ matchLabels: claim.metadata?.labels }),
    claim.spec.storageClassName,
    requestedBytes(claim),
    claim.spec.accessModes,
  ].join();

/** By field, in a form in which a manifest and what the server made of it are equal. */
function fixedFields(object: KubeObject): Record<string, unknown> {
  switch (object.kind) {
    case 'Deployment':
    case 'ReplicaSet':
    case 'DaemonSet':
      return { selector: selects(object.spec.selector) };
    case 'StatefulSet':
      return {
        selector: selects(object.spec.selector),
        serviceName: object.spec.serviceName,
        podManagementPolicy: object.spec.podManagementPolicy ?? 'OrderedReady',
        volumeClaimTemplates: (object.spec.volumeClaimTemplates ?? []).map(provides).join(),
      };
    case 'PersistentVolumeClaim':
      return { storageClassName: object.spec.storageClassName, accessModes: object.spec.accessModes?.join() };
    case 'PriorityClass':
      return { value: object.value };
    case 'StorageClass':
      return { provisioner: object.provisioner, volumeBindingMode: object.volumeBindingMode };
    default:
      return {};
  }
}

/** The fields that the manifest changes and that cannot be changed. */
export function immutableChanges(manifest: KubeObject, snapshot: Snapshot): string[] {
  const live = liveVersionOf(manifest, snapshot);
  if (!live) return [];
  const before = fixedFields(live);
  // What either leaves out was defaulted, or is not in the dump.
  return Object.entries(fixedFields(manifest)).flatMap(([field, value]) =>
    value === undefined || before[field] === undefined || value === before[field] ? [] : field,
  );
}
