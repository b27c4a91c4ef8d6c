// The order in which a release is made. Helm waits for each hook to finish, so none meets another or outlasts its turn.
import { unique } from '../../model/collections.js';
import type { KubeObject } from '../../model/kube/index.js';
import type { Release } from '../../model/release.js';
import type { Snapshot } from '../../model/snapshot.js';
import { deployAll, type Deployable, type Deployed } from '../../simulate/what-if.js';
import { autoscaled, isDeployable, liveVersionOf, withDependencies, withPredecessors } from './dependencies.js';

/** Workloads that start together. */
export interface Stage {
  when: 'before' | 'with' | 'after';
  subjects: readonly Deployable[];
  /** The other objects of the release that are there by then. */
  dependencies: readonly KubeObject[];
}

/** `idle` are the hooks of other occasions, such as a test or an uninstall. */
export function stagesOf(objects: readonly KubeObject[], { hooks, objects: written }: Release, snapshot: Snapshot) {
  const isUpgrade = written.some((one) => isDeployable(one) && !hooks.has(one) && liveVersionOf(one, snapshot));
  const runsAt = (time: 'pre' | 'post') => (object: KubeObject) =>
    hooks.get(object)?.events.includes(`${time}-${isUpgrade ? 'upgrade' : 'install'}`) ?? false;
  const [early, late] = [objects.filter(runsAt('pre')), objects.filter(runsAt('post'))];
  const plain = objects.filter((object) => !hooks.get(object)?.events.length);
  const finishes = (object: KubeObject): object is Deployable => object.kind === 'Job' || object.kind === 'Pod';
  const lasting = unique([...early, ...late]).filter((object) => isDeployable(object) && !finishes(object));
  const main = [...plain, ...lasting].filter(isDeployable);
  const standing = [...early, ...plain].filter((object) => !isDeployable(object));
  const weightOf = (object: KubeObject): number => hooks.get(object)?.weight ?? 0;
  const earlierThan = (hook: KubeObject, phase: readonly KubeObject[]): KubeObject[] =>
    phase.filter((object) => !isDeployable(object) && weightOf(object) <= weightOf(hook));
  const stages: Stage[] = [
    ...early
      .filter(finishes)
      .map((hook): Stage => ({ when: 'before', subjects: [hook], dependencies: earlierThan(hook, early) })),
    { when: 'with', subjects: main.filter(({ kind }) => kind !== 'CronJob'), dependencies: standing },
    // A CronJob's run comes at a time of its own.
    ...[...late.filter(finishes), ...main.filter(({ kind }) => kind === 'CronJob')].map((subject): Stage => ({
      when: 'after',
      subjects: [subject],
      dependencies: [...standing, ...earlierThan(subject, late)],
    })),
  ];
  const idle = objects.filter(isDeployable).filter((one) => !stages.some(({ subjects }) => subjects.includes(one)));
  return { stages, idle, occasion: isUpgrade ? 'an upgrade' : 'a first install' };
}

export interface StageOutcome extends Stage {
  start: Snapshot;
  deployed: readonly Deployed[];
}

export function replayStages(stages: readonly Stage[], release: Release, snapshot: Snapshot): StageOutcome[] {
  const before = withPredecessors(release, snapshot);
  let [cluster, applied]: [Snapshot, readonly KubeObject[]] = [before, []];
  return stages.map((stage) => {
    const start = withDependencies(
      stage.dependencies.filter((object) => !applied.includes(object)),
      cluster,
    );
    const subjects = stage.subjects.map((subject) => autoscaled(subject, release, start));
    const deployed = subjects.length > 0 ? deployAll(subjects, start) : [];
    if (stage.when === 'with') [cluster, applied] = [deployed[0]?.after ?? start, stage.dependencies];
    return { ...stage, start, deployed };
  });
}
