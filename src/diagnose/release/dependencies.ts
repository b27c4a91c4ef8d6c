// The cluster as a release's workloads find it: with the claims, classes and quotas that come with them.
import { groupBy, own } from '../../model/collections.js';
import { isWorkloadKind, namespaceOf, type KubeObject } from '../../model/kinds.js';
import type { Pod, ResourceQuota } from '../../model/kube/index.js';
import { isFinished, isSlim } from '../../model/pods.js';
import type { Need } from '../../model/reads.js';
import { Snapshot } from '../../model/snapshot.js';
import { controllerKey } from '../../model/workload-names.js';
import { admitClaim } from '../../simulate/admission.js';
import { chargedForClaim } from '../../simulate/claim-limits.js';
import { chargedQuotas } from '../../simulate/quota.js';
import type { Deployable } from '../../simulate/what-if.js';
import { all, named } from '../needs.js';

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
