// The objects of a release that make no pods: what must be read for them, and what they make of the cluster.
import { groupBy, own } from '../../model/collections.js';
import { MOMENT } from '../../model/history.js';
import { isWorkloadKind, namespaceOf, referenceTo } from '../../model/kinds.js';
import type { KubeObject, Pod, ResourceQuota } from '../../model/kube/index.js';
import { controllerKey, liveVersionOf } from '../../model/owners.js';
import { merged } from '../../model/patch.js';
import { isFinished, isSlim } from '../../model/pods.js';
import type { Release } from '../../model/release.js';
import { all, needKey, Snapshot, type Need } from '../../model/snapshot.js';
import { requestedBytes } from '../../model/storage.js';
import { reportedCounts } from '../../model/workload-status.js';
import { admitClaim } from '../../simulate/admission.js';
import { charged, claimCharge, podCharge } from '../../simulate/quota.js';
import type { Reader } from '../reader.js';

function replicaGroups(namespace: string, snapshot: Snapshot): [Pod, ...Pod[]][] {
  const pods = snapshot.list('Pod', namespace).filter((pod) => !isFinished(pod));
  return [...groupBy(pods, controllerKey).values()];
}

export function dependencyNeeds(object: KubeObject, snapshot: Snapshot): Need[] {
  const namespace = namespaceOf(object);
  if (object.kind === 'StorageClass' || object.kind === 'PriorityClass') return [referenceTo(object)];
  if (object.kind === 'PersistentVolumeClaim')
    return [referenceTo(object), { kind: 'StorageClass' }, ...all(['LimitRange', 'ResourceQuota'], namespace)];
  if (object.kind !== 'ResourceQuota') return [];
  const [entries, used] = [Object.keys(object.spec?.hard ?? {}), liveVersionOf(object, snapshot)?.status?.used];
  const countsClaims = entries.some((entry) => /(requests\.storage|claims)$/.test(entry));
  // The list of all pods has no limits, so one replica of each workload is read whole.
  const needsLimits = entries.some((entry) => entry.startsWith('limits.') && own(used, entry) === undefined);
  const samples = needsLimits ? replicaGroups(namespace, snapshot).map(([pod]) => referenceTo(pod)) : [];
  return [...all(countsClaims ? ['ResourceQuota', 'PersistentVolumeClaim'] : ['ResourceQuota'], namespace), ...samples];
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

/** What applying an object makes of it. Live storage stays bound, and a namespace keeps what others have given it. */
function asApplied(object: KubeObject, snapshot: Snapshot): KubeObject | [] {
  const live = liveVersionOf(object, snapshot);
  if (live?.kind === 'PersistentVolumeClaim' || live?.kind === 'PersistentVolume') return [];
  if (object.kind === 'ResourceQuota') return withUsage(object, snapshot);
  // By their age, a LimitRange had a part in the live pods or not, and one default class wins over another.
  const kept = object.kind === 'LimitRange' ? undefined : live?.metadata;
  const { creationTimestamp = new Date(snapshot.now + MOMENT).toISOString() } = kept ?? {};
  const inherited = object.kind === 'Namespace' ? kept : {};
  return merged({ metadata: { ...inherited, creationTimestamp } }, object) as KubeObject;
}

export function withDependencies(objects: readonly KubeObject[], snapshot: Snapshot): Snapshot {
  const applied = objects.flatMap((object) => asApplied(object, snapshot));
  const base = snapshot.with({ put: applied.filter((object) => object.kind !== 'PersistentVolumeClaim') });
  const claims = applied.filter((object) => object.kind === 'PersistentVolumeClaim');
  return objects.reduce(withGrowth, base.with({ put: claims.map((claim) => admitClaim(claim, base)) }));
}

/** Quotas are charged what a live claim grows by. */
export function withGrowth(snapshot: Snapshot, claim: KubeObject): Snapshot {
  const live = claim.kind === 'PersistentVolumeClaim' && liveVersionOf(claim, snapshot);
  if (!live || requestedBytes(claim) <= requestedBytes(live)) return snapshot;
  const grown = { ...live, spec: { ...live.spec, resources: claim.spec.resources } };
  return charged(claimCharge(grown, namespaceOf(live), snapshot, requestedBytes(live)), snapshot);
}

/** The live workloads that only an autoscaler of the release would have grow. */
export async function scaledUpBy({ objects }: Release, reader: Reader): Promise<KubeObject[]> {
  const brought = new Set(objects.map((object) => needKey(referenceTo(object))));
  const autoscalers = objects.filter((object) => object.kind === 'HorizontalPodAutoscaler');
  const targets = autoscalers.flatMap(({ metadata, spec }) => {
    const { kind = '', name = '' } = spec?.scaleTargetRef ?? {};
    const need = isWorkloadKind(kind) && { kind, namespace: namespaceOf({ metadata }), name };
    return need && !brought.has(needKey(need)) ? { need, minReplicas: spec?.minReplicas ?? 1 } : [];
  });
  const snapshot = targets[0] && (await reader.readAll(() => targets.map(({ need }) => need)));
  return targets.flatMap(({ need: { kind, name, namespace }, minReplicas }) => {
    const live = snapshot?.get(kind, name, namespace);
    return live && (reportedCounts(live).wanted ?? 0) < minReplicas ? live : [];
  });
}
