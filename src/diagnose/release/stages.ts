// The order in which a release is made, and what the cluster holds at each stage. Helm waits for each hook to finish,
// so none meets another or outlasts its turn.
import { groupBy, own, unique } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Job, KubeObject, Namespace, Pod, ReplicaSet, ResourceQuota, Workload } from '../../model/kube/index.js';
import { controllerKey, liveVersionOf, templateOf } from '../../model/owners.js';
import { merged } from '../../model/patch.js';
import { controllerOf, isFinished, isSlim } from '../../model/pods.js';
import type { Release } from '../../model/release.js';
import { all, Snapshot, type Need } from '../../model/snapshot.js';
import { admitClaim } from '../../simulate/admission.js';
import { controlledBy } from '../../simulate/controller-pods.js';
import { charged, claimCharge, podCharge } from '../../simulate/quota.js';
import { deployAll, isDeployable, type Deployable, type Deployed } from '../../simulate/what-if.js';
import { named } from '../needs.js';

/** Workloads that start together. */
export interface Stage {
  when: 'before' | 'with' | 'after';
  subjects: readonly Deployable[];
  /** The other objects of the release that are there by then. */
  dependencies: readonly KubeObject[];
}

/** `supporting` are the objects that make no pods. `idle` are the hooks of other occasions, such as a test or an uninstall. */
export function stagesOf(objects: readonly KubeObject[], { hooks, objects: written }: Release, snapshot: Snapshot) {
  const isUpgrade = written.some((one) => isDeployable(one) && !hooks.has(one) && liveVersionOf(one, snapshot));
  const hooksAt = (time: 'pre' | 'post'): KubeObject[] =>
    objects.filter((object) => hooks.get(object)?.events.includes(`${time}-${isUpgrade ? 'upgrade' : 'install'}`));
  const [early, late] = [hooksAt('pre'), hooksAt('post')];
  const plain = objects.filter((object) => !hooks.get(object)?.events.length);
  const finishes = (object: KubeObject): object is Job | Pod => object.kind === 'Job' || object.kind === 'Pod';
  const main = [...plain, ...unique([...early, ...late]).filter((object) => !finishes(object))].filter(isDeployable);
  const supporting = [...early, ...plain].filter((object) => !isDeployable(object));
  const weightOf = (object: KubeObject): number => hooks.get(object)?.weight ?? 0;
  const alone = (when: Stage['when'], subject: Deployable, there: KubeObject[], phase: KubeObject[]): Stage => {
    const earlier = phase.filter((object) => !isDeployable(object) && weightOf(object) <= weightOf(subject));
    return { when, subjects: [subject], dependencies: [...there, ...earlier] };
  };
  // A CronJob's run comes at a time of its own.
  const last = [...late.filter(finishes), ...main.filter(({ kind }) => kind === 'CronJob')];
  const stages: Stage[] = [
    ...early.filter(finishes).map((hook) => alone('before', hook, [], early)),
    { when: 'with', subjects: main.filter(({ kind }) => kind !== 'CronJob'), dependencies: supporting },
    ...last.map((subject) => alone('after', subject, supporting, late)),
  ];
  const idle = objects.filter(isDeployable).filter((one) => !stages.some(({ subjects }) => subjects.includes(one)));
  return { stages, supporting, idle, occasion: isUpgrade ? 'an upgrade' : 'a first install' };
}

function replicaGroups(namespace: string, snapshot: Snapshot): [Pod, ...Pod[]][] {
  const pods = snapshot.list('Pod', namespace).filter((pod) => !isFinished(pod));
  return [...groupBy(pods, controllerKey).values()];
}

export function dependencyNeeds(object: KubeObject, snapshot: Snapshot): Need[] {
  const namespace = namespaceOf(object);
  if (object.kind === 'StorageClass' || object.kind === 'PriorityClass') return [named(object)];
  if (object.kind === 'PersistentVolumeClaim')
    return [named(object), { kind: 'StorageClass' }, ...all(['LimitRange', 'ResourceQuota'], namespace)];
  if (object.kind !== 'ResourceQuota') return [];
  const [entries, used] = [Object.keys(object.spec?.hard ?? {}), liveVersionOf(object, snapshot)?.status?.used];
  const countsClaims = entries.some((entry) => /(requests\.storage|claims)$/.test(entry));
  // The list of all pods has no limits, so one replica of each workload is read whole.
  const needsLimits = entries.some((entry) => entry.startsWith('limits.') && own(used, entry) === undefined);
  const samples = needsLimits ? replicaGroups(namespace, snapshot).map(([pod]) => named(pod)) : [];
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
  const { labels, annotations } = live?.metadata ?? {};
  return object.kind === 'Namespace' ? (merged({ metadata: { labels, annotations } }, object) as Namespace) : object;
}

export function withDependencies(objects: readonly KubeObject[], snapshot: Snapshot): Snapshot {
  const applied = objects.flatMap((object) => asApplied(object, snapshot));
  const base = snapshot.with({ put: applied.filter((object) => object.kind !== 'PersistentVolumeClaim') });
  const claims = applied.filter((object) => object.kind === 'PersistentVolumeClaim');
  return base.with({ put: claims.map((claim) => admitClaim(claim, base)) });
}

/** Hands the live ReplicaSets of a Rollout to its stand-in. */
function adoptedBy(standIn: Workload, kind: string, snapshot: Snapshot): KubeObject[] {
  const isOwned = (object: Pod | ReplicaSet): boolean =>
    controllerOf(object)?.kind === kind && controllerOf(object)?.name === standIn.metadata.name;
  const sets = snapshot.list('ReplicaSet', namespaceOf(standIn)).filter(isOwned);
  const pods = snapshot.list('Pod', namespaceOf(standIn)).filter(isOwned);
  const ownerReferences = controlledBy(standIn);
  const owned = [...sets, ...pods].map((object) => ({ ...object, metadata: { ...object.metadata, ownerReferences } }));
  if (owned.length === 0) return [];
  const serving = sets.filter(({ spec }) => spec.replicas !== 0);
  const replicas = serving.reduce((sum, { spec }) => sum + (spec.replicas ?? 1), pods.length);
  const spec = { ...standIn.spec, replicas, template: templateOf(serving[0] ?? standIn) };
  // The digest is of the manifest's template, not of this one.
  return [...owned, { ...standIn, metadata: { ...standIn.metadata, annotations: undefined }, spec } as Workload];
}

/** With as many replicas as the release's autoscaler would give it at least. */
function autoscaled(subject: Deployable, least: number | undefined, snapshot: Snapshot): Deployable {
  const { kind } = subject;
  if (!least || kind === 'Pod' || kind === 'Job' || kind === 'CronJob' || kind === 'DaemonSet') return subject;
  const replicas = subject.spec.replicas ?? liveVersionOf(subject, snapshot)?.spec.replicas ?? 1;
  // An autoscaler leaves a workload without replicas alone.
  return replicas === 0 || replicas >= least ? subject : { ...subject, spec: { ...subject.spec, replicas: least } };
}

export type StageOutcome = Stage & { start: Snapshot; deployed: readonly Deployed[] };

export function replayStages(stages: readonly Stage[], release: Release, snapshot: Snapshot): StageOutcome[] {
  const put = [...release.writtenAs].flatMap(([standIn, kind]) => adoptedBy(standIn, kind, snapshot));
  let [cluster, applied]: [Snapshot, readonly KubeObject[]] = [snapshot.with({ put }), []];
  return stages.map((stage) => {
    const fresh = stage.dependencies.filter((object) => !applied.includes(object));
    const start = withDependencies(fresh, cluster);
    const subjects = stage.subjects.map((subject) => autoscaled(subject, release.minReplicas.get(subject), start));
    const deployed = deployAll(subjects, start);
    if (stage.when === 'with') [cluster, applied] = [deployed[0]?.run.snapshot ?? start, stage.dependencies];
    return { ...stage, start, deployed };
  });
}
