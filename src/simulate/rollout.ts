// A Deployment's controller, run until it has nothing more to do.
import { groupBy, sortBy } from '../model/collections.js';
import type { Deployment, Pod } from '../model/kube/index.js';
import { isPlaced, isReady } from '../model/pods.js';
import { attachmentHolder } from './binder.js';
import { siblingOf } from './controller-pods.js';
import { rolloutBudget } from './rollout-state.js';
import type { Habit, Stage } from './stage.js';

export interface Generations {
  /** Pods of the revision that the Deployment wants. */
  current: Pod[];
  old: Pod[];
}

/** Pods of one revision are alike, so once one finds no node the rest are not tried. */
export function scheduleAlike(pods: readonly Pod[], stage: Stage): Pod[] {
  let isFull = false;
  return pods.map((pod) => {
    const placed = isFull || isPlaced(pod) ? undefined : stage.schedule(pod);
    isFull ||= !placed && !isPlaced(pod);
    return placed ?? pod;
  });
}

/** A ReplicaSet gives up unscheduled pods first, then unready ones, then those that share a node. The rest is chance. */
function inOrderOfRemoval({ current, old }: Generations, habit: Habit): Pod[] {
  const crowds = groupBy([...current, ...old], (pod) => pod.spec.nodeName);
  return sortBy(
    habit === 'pack' ? old.toReversed() : old,
    (pod) => Number(isPlaced(pod)) + Number(isReady(pod)),
    (pod) => -(crowds.get(pod.spec.nodeName)?.length ?? 0),
  );
}

/** The pods that are left at the end. `model` is a pod of the wanted revision. */
export function rollOut(
  deployment: Deployment,
  start: Generations,
  model: Pod,
  stage: Stage,
  habit: Habit,
): Generations {
  const replicas = deployment.spec.replicas ?? 1;
  const { maxSurge, maxUnavailable } = rolloutBudget(deployment);
  let { current, old } = start;
  let serial = 0;

  const scaleUp = (): void => {
    if (deployment.spec.strategy?.type === 'Recreate' && old.length > 0) return;
    while (current.length < replicas && current.length + old.length < replicas + maxSurge) {
      const pod = siblingOf(model, deployment, { name: `${deployment.metadata.name}-next-${serial++}` });
      if (!stage.create(pod, deployment)) return;
      current = [...current, pod];
    }
  };
  const becomesReady = (pod: Pod): boolean =>
    isReady(pod) && !attachmentHolder(pod, pod.spec.nodeName ?? '', old, stage.snapshot);
  const scaleDown = (): void => {
    const spare = old.length + current.filter(becomesReady).length - (replicas - maxUnavailable);
    const leaving = new Set(inOrderOfRemoval({ current, old }, habit).slice(0, Math.max(0, spare)));
    for (const pod of leaving) stage.delete(pod);
    old = old.filter((pod) => !leaving.has(pod));
  };
  const progress = (): string => [current.length, current.filter(isPlaced).length, old.length].join();

  for (let before = ''; before !== progress();) {
    before = progress();
    scaleUp();
    current = scheduleAlike(current, stage);
    scaleDown();
  }
  return { current, old };
}
