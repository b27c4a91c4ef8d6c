import type { Deployment, IntOrPercent, Pod } from '../model/kube/index.js';
import { ownersOf, podsOf } from '../model/owners.js';
import { controllerOf, isPlaced, isReady, isTerminating } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';
import { replicaSetsOf } from './revisions.js';

export interface RolloutBudget {
  maxSurge: number;
  maxUnavailable: number;
}

/** A strategy's number or percentage, in pods. */
export const inPods = (value: IntOrPercent, replicas: number, round: (n: number) => number): number =>
  typeof value === 'string' && value.endsWith('%') ? round((Number.parseInt(value) * replicas) / 100) : Number(value);

/** A strategy's limits in pods. Recreate takes all down and adds none. */
export function rolloutBudget({ spec: { replicas = 1, strategy } }: Deployment): RolloutBudget {
  if (strategy?.type === 'Recreate') return { maxSurge: 0, maxUnavailable: replicas };
  const maxSurge = inPods(strategy?.rollingUpdate?.maxSurge ?? '25%', replicas, Math.ceil);
  const maxUnavailable = inPods(strategy?.rollingUpdate?.maxUnavailable ?? '25%', replicas, Math.floor);
  return { maxSurge, maxUnavailable: maxSurge + maxUnavailable === 0 ? 1 : Math.min(maxUnavailable, replicas) };
}

/** The name of the ReplicaSet that the Deployment is rolling towards. */
export const newestReplicaSet = (deployment: Deployment, snapshot: Snapshot): string | undefined =>
  replicaSetsOf(deployment, snapshot).at(-1)?.metadata.name;

export interface StalledRollout extends RolloutBudget {
  deployment: Deployment;
  /** The earlier revisions' pods that still have a node. */
  oldPods: Pod[];
}

/** Set when the pod is of a Deployment's new revision, and no old pod may go until a new one is ready. */
export function stalledRollout(pod: Pod, snapshot: Snapshot): StalledRollout | undefined {
  const [replicaSet, deployment] = ownersOf(pod, snapshot).chain;
  if (deployment?.kind !== 'Deployment' || replicaSet?.metadata.name !== newestReplicaSet(deployment, snapshot)) {
    return undefined;
  }
  const pods = podsOf(deployment, snapshot).filter((sibling) => !isTerminating(sibling));
  const oldPods = pods.filter(
    (sibling) => isPlaced(sibling) && controllerOf(sibling)?.name !== replicaSet?.metadata.name,
  );
  const budget = rolloutBudget(deployment);
  const mayLoseOne = pods.filter(isReady).length > (deployment.spec.replicas ?? 1) - budget.maxUnavailable;
  return oldPods.length > 0 && !mayLoseOne ? { deployment, oldPods, ...budget } : undefined;
}
