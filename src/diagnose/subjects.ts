import { mayBeLost } from '../explain/terminating.js';
import { sortBy, unique, uniqueBy } from '../model/collections.js';
import { qualifiedName, WORKLOAD_KINDS } from '../model/kinds.js';
import type { Pod, Workload } from '../model/kube/index.js';
import { podsOf } from '../model/owners.js';
import { isPending, isReady, isTerminating } from '../model/pods.js';
import { podsIn, type Need } from '../model/reads.js';
import type { Snapshot } from '../model/snapshot.js';
import { ownedBy } from './custom-targets.js';
import { all } from './needs.js';
import type { Scope } from './query.js';
import { suspectPodsIn, suspectsIn } from './scan.js';
import { isCustom, selects, type BuiltInTarget, type Target } from './targets.js';

export const PENDING_PODS = 'status.phase=Pending';

/** What a report is about. */
export interface Subjects {
  pods: readonly Pod[];
  /** Those that were named. They may lack pods. */
  workloads: readonly Workload[];
  /** Those that were not named, and whose status shows that they may lack pods. */
  suspects: readonly Workload[];
  /** Likewise, operators' pods that have started and may be lost. */
  suspectPods: readonly Pod[];
  /** Named, and not found. */
  missing: readonly BuiltInTarget[];
}

export const pendingPodsIn = ({ namespace, selector }: Pick<Scope, 'namespace' | 'selector'>): Need => ({
  kind: 'Pod',
  namespace,
  labelSelector: selector?.text,
  fieldSelector: PENDING_PODS,
});

function targetNeeds({ kind, name }: Target, namespace: string): Need[] {
  if (kind === 'CustomResource') return [podsIn(namespace), ...all(WORKLOAD_KINDS, namespace)];
  if (kind === 'Pod') return [{ kind, namespace, name }];
  const needs: Need[] = [{ kind, namespace, name }, podsIn(namespace)];
  if (kind === 'Deployment') needs.push({ kind: 'ReplicaSet', namespace });
  if (kind === 'CronJob') needs.push({ kind: 'Job', namespace });
  return needs;
}

/** What it takes to find the subjects. */
export const selectionNeeds = (scope: Scope): Need[] =>
  scope.targets.length === 0
    ? [pendingPodsIn(scope)]
    : scope.targets.flatMap((target) => targetNeeds(target, scope.namespace ?? 'default'));

/** Of a workload's or an operator's pods: the Pending ones, or else one that runs. */
function podsToReport(owned: readonly Pod[]): Pod[] {
  const pods = sortBy(
    owned,
    (pod) => Number(isTerminating(pod)),
    (pod) => Number(!isReady(pod)),
    qualifiedName,
  );
  const pending = pods.filter(isPending);
  return pending.length > 0 ? pending : pods.slice(0, 1);
}

export function findSubjects({ targets, namespace, selector }: Scope, snapshot: Snapshot): Subjects {
  if (targets.length === 0) {
    const isSelected = (pod: Pod): boolean => isPending(pod) && selects(selector, pod.metadata.labels);
    const pods = sortBy(snapshot.list('Pod', namespace).filter(isSelected), qualifiedName);
    const scope = { namespace, selector };
    return {
      pods,
      workloads: [],
      suspects: suspectsIn(scope, snapshot),
      suspectPods: suspectPodsIn(scope, snapshot),
      missing: [],
    };
  }
  const find = ({ kind, name }: BuiltInTarget): Pod | Workload | undefined => snapshot.get(kind, name, namespace);
  const foundFor = (target: Target): (Pod | Workload)[] => {
    if (!isCustom(target)) return [find(target) ?? []].flat();
    const owned = ownedBy(target, namespace, snapshot);
    const pods = owned.filter((object) => object.kind === 'Pod');
    // No workload speaks for these, so each that may be lost does so itself.
    return [...owned.filter(({ kind }) => kind !== 'Pod'), ...podsToReport(pods), ...pods.filter(mayBeLost)];
  };
  const found = unique(targets.flatMap(foundFor));
  const pods = found.flatMap((object) => (object.kind === 'Pod' ? object : podsToReport(podsOf(object, snapshot))));
  return {
    pods: uniqueBy(pods, qualifiedName),
    workloads: found.filter((object) => object.kind !== 'Pod'),
    suspects: [],
    suspectPods: [],
    missing: targets.flatMap((target) => (isCustom(target) || find(target) ? [] : target)),
  };
}
