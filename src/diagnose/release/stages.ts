// The order in which a release is made, and what the cluster holds at each stage. Helm waits for each hook to finish,
// so none meets another or outlasts its turn.
import { sortBy, unique } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Job, KubeObject, Pod, ReplicaSet, Workload } from '../../model/kube/index.js';
import { liveVersionOf, templateOf } from '../../model/owners.js';
import { controllerOf } from '../../model/pods.js';
import type { Release } from '../../model/release.js';
import { Snapshot } from '../../model/snapshot.js';
import { autoscalerOf } from '../../model/workload-status.js';
import { controlledBy } from '../../simulate/controller-pods.js';
import { deployAll, isDeployable, withClaimsMade, type Deployable, type Deployed } from '../../simulate/what-if.js';
import { withDependencies } from './dependencies.js';

/** Workloads that start together. */
export interface Stage {
  /** Only what starts `with` the release stays. `between` is for Jobs that end before the next sync wave. */
  when: 'before' | 'with' | 'between' | 'after';
  subjects: readonly Deployable[];
  /** The other objects of the release that are there by then. */
  dependencies: readonly KubeObject[];
}

/** `supporting` are the objects that make no pods. `idle` are the hooks of other occasions, such as a test or an uninstall. */
export function stagesOf(objects: readonly KubeObject[], release: Release, snapshot: Snapshot) {
  const { hooks, weights, objects: written } = release;
  const isUpgrade = written.some((one) => isDeployable(one) && !hooks.has(one) && liveVersionOf(one, snapshot));
  const hooksAt = (time: 'pre' | 'post'): KubeObject[] =>
    objects.filter((object) => hooks.get(object)?.events.includes(`${time}-${isUpgrade ? 'upgrade' : 'install'}`));
  const [early, late] = [hooksAt('pre'), hooksAt('post')];
  const plain = objects.filter((object) => !hooks.get(object)?.events.length);
  const finishes = (object: KubeObject): object is Job | Pod => object.kind === 'Job' || object.kind === 'Pod';
  const main = [...plain, ...unique([...early, ...late]).filter((object) => !finishes(object))].filter(isDeployable);
  const supporting = [...early, ...plain].filter((object) => !isDeployable(object) && !hooks.get(object)?.isTemporary);
  const weightOf = (object: KubeObject): number => weights.get(object) ?? 0;
  const waveOf = (object: KubeObject): number => (hooks.get(object)?.events.length ? 0 : weightOf(object));
  const alone = (when: Stage['when'], subject: Deployable, there: KubeObject[], phase: KubeObject[]): Stage => {
    const earlier = phase.filter((object) => !isDeployable(object) && weightOf(object) <= weightOf(subject));
    return { when, subjects: [subject], dependencies: [...there, ...earlier] };
  };
  // A CronJob's run comes at a time of its own.
  const last = [...late.filter(finishes), ...main.filter(({ kind }) => kind === 'CronJob')];
  const together = main.filter(({ kind }) => kind !== 'CronJob');
  const waves = sortBy(unique([...together, ...supporting].map(waveOf)), (wave) => wave);
  const during = waves.flatMap((wave): Stage[] => {
    const dependencies = supporting.filter((object) => early.includes(object) || waveOf(object) <= wave);
    const subjects = together.filter((object) => waveOf(object) === wave);
    // Argo CD starts the next wave once this one's Jobs have finished.
    const ending = subjects.filter((object) => object.kind === 'Job' && wave !== waves.at(-1));
    const lasting: Stage = { when: 'with', subjects: subjects.filter((it) => !ending.includes(it)), dependencies };
    return [lasting, { when: 'between', subjects: ending, dependencies }];
  });
  const stages: Stage[] = [
    ...early.filter(finishes).map((hook) => alone('before', hook, [], early)),
    ...during.filter(({ subjects }) => subjects.length > 0),
    ...last.map((subject) => alone('after', subject, supporting, late)),
  ];
  const idle = objects.filter(isDeployable).filter((one) => !stages.some(({ subjects }) => subjects.includes(one)));
  return { stages, supporting, idle, occasion: isUpgrade ? 'an upgrade' : 'a first install' };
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

/** With as many replicas as its autoscaler, the release's or the cluster's, would give it at least. */
function autoscaled(subject: Deployable, { writtenAs }: Release, written: Snapshot, snapshot: Snapshot): Deployable {
  const { kind } = subject;
  if (kind === 'Pod' || kind === 'Job' || kind === 'CronJob' || kind === 'DaemonSet') return subject;
  const scalerIn = (cluster: Snapshot) => autoscalerOf(subject, cluster, writtenAs.get(subject));
  const least = (scalerIn(written) ?? scalerIn(snapshot))?.spec?.minReplicas ?? 1;
  const replicas = subject.spec.replicas ?? liveVersionOf(subject, snapshot)?.spec.replicas ?? 1;
  // An autoscaler leaves a workload without replicas alone.
  return replicas === 0 || replicas >= least ? subject : { ...subject, spec: { ...subject.spec, replicas: least } };
}

export type StageOutcome = Stage & { start: Snapshot; deployed: readonly Deployed[] };

export function replayStages(stages: readonly Stage[], release: Release, snapshot: Snapshot): StageOutcome[] {
  const put = [...release.writtenAs].flatMap(([standIn, kind]) => adoptedBy(standIn, kind, snapshot));
  const written = Snapshot.of(release.objects, snapshot.facts);
  let [cluster, applied]: [Snapshot, readonly KubeObject[]] = [snapshot.with({ put }), []];
  return stages.map((stage) => {
    const fresh = stage.dependencies.filter((object) => !applied.includes(object));
    const start = withDependencies(fresh, cluster);
    const subjects = stage.subjects.map((subject) => autoscaled(subject, release, written, start));
    const deployed = deployAll(subjects, start);
    if (stage.when === 'with') [cluster, applied] = [deployed[0]?.run.snapshot ?? start, stage.dependencies];
    if (stage.when === 'between') [cluster, applied] = [withClaimsMade(subjects, start).snapshot, stage.dependencies];
    return { ...stage, start, deployed };
  });
}
