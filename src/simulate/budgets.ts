// The numbers that the disruption controller keeps for a PodDisruptionBudget.
import { isDefined, sumOf, unique, uniqueBy } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { Pod, PodDisruptionBudget } from '../model/kube/index.js';
import { controllerKey, isBuiltInOwner, ownersOf } from '../model/owners.js';
import { conditionOf, controllerOf, isFinished, isReady, isTerminating } from '../model/pods.js';
import { matchesSelector } from '../model/selectors.js';
import type { Snapshot } from '../model/snapshot.js';
import { inPods } from './revisions.js';

export const selects = ({ spec }: PodDisruptionBudget, { metadata }: Pod): boolean =>
  matchesSelector(spec?.selector, metadata.labels);

export const budgetsOf = (pod: Pod, snapshot: Snapshot): PodDisruptionBudget[] =>
  snapshot.list('PodDisruptionBudget', namespaceOf(pod)).filter((budget) => selects(budget, pod));

export const podsUnder = (budget: PodDisruptionBudget, snapshot: Snapshot): Pod[] =>
  snapshot.list('Pod', namespaceOf(budget)).filter((pod) => selects(budget, pod) && !isFinished(pod));

export const isHealthy = (pod: Pod): boolean => isReady(pod) && !isTerminating(pod);

/** The owner whose `replicas` the controller counts for a pod. Jobs and DaemonSets have none. */
export function scaledOwnerOf(pod: Pod, snapshot: Snapshot) {
  const { chain, beyond } = ownersOf(pod, snapshot);
  const owner = beyond?.kind === 'Deployment' ? undefined : chain.at(-1);
  return owner?.kind === 'Job' || owner?.kind === 'CronJob' || owner?.kind === 'DaemonSet' ? undefined : owner;
}

/** What a percentage, or `maxUnavailable`, is taken of. Where an owner's scale is not at hand, the status has it. */
function expectedPods({ status }: PodDisruptionBudget, pods: readonly Pod[], snapshot: Snapshot): number {
  const owners = uniqueBy(pods.filter(controllerOf), controllerKey).map((pod) => scaledOwnerOf(pod, snapshot));
  if (!owners.every(isDefined)) return status?.expectedPods ?? pods.length;
  return sumOf(unique(owners), ({ spec }) => spec.replicas ?? 1);
}

/**
 * Why the controller cannot count the pods of a budget that goes by their owners' replicas. Finished pods count too,
 * and only the condition shows those: a cluster's list leaves them out.
 */
export function syncFailure(budget: PodDisruptionBudget, snapshot: Snapshot): string | undefined {
  const condition = conditionOf(budget, 'DisruptionAllowed');
  if (condition?.reason === 'SyncFailed') return `its condition is SyncFailed: ${condition.message ?? ''}`;
  const owner = snapshot
    .list('Pod', namespaceOf(budget))
    .flatMap((pod) => (selects(budget, pod) ? (controllerOf(pod) ?? []) : []))
    .find((one) => isBuiltInOwner(one) && (one.kind === 'Job' || one.kind === 'DaemonSet'));
  return owner && `it selects a pod of ${owner.kind} ${owner.name}, which has no replicas`;
}

/** How many of its pods must stay healthy. Infinity if it cannot count them, and so lets none go. */
export function desiredHealthy(budget: PodDisruptionBudget, pods: readonly Pod[], snapshot: Snapshot): number {
  const { minAvailable, maxUnavailable } = budget.spec ?? {};
  if (typeof minAvailable === 'number') return minAvailable;
  const limit = maxUnavailable ?? minAvailable;
  // An older saved file has no more than this.
  const allowed = budget.status?.disruptionsAllowed;
  if (limit === undefined) return allowed ? pods.filter(isHealthy).length - allowed : Infinity;
  const expected = expectedPods(budget, pods, snapshot);
  if (expected === 0 || syncFailure(budget, snapshot)) return Infinity;
  const share = inPods(limit, expected, Math.ceil);
  return maxUnavailable === undefined ? share : Math.max(0, expected - share);
}
