import { changeNeeds } from '../changes/index.js';
import { awaitsNode } from '../explain/case.js';
import { needsOfAll } from '../explain/finding.js';
import { usageNeeds } from '../explain/placement/resources.js';
import { HOLD_STAGE, OUTSIDE_STAGE, START_STAGE } from '../explain/registry.js';
import { volumeNeeds } from '../explain/storage/claims.js';
import { fixNeeds } from '../fixes/remedies/room.js';
import { isDefined, memoize } from '../model/collections.js';
import { namespaceOf, referenceTo } from '../model/kinds.js';
import type { Pod, PodAffinity, PodSpec, Workload } from '../model/kube/index.js';
import { isBuiltInOwner, ownersOf } from '../model/owners.js';
import { controllerOf, isPending } from '../model/pods.js';
import { all, eventsOf, podsIn, succeeded, type Need, type Snapshot } from '../model/snapshot.js';
import { fits, type NodeVerdict } from '../predicates/blockers.js';
import { deviceNeeds } from '../predicates/dynamic-resources/index.js';
import { replay } from '../predicates/index.js';
import { extendedResourcesOf } from '../simulate/platform.js';
import { admissionNeeds } from '../simulate/refusals.js';
import { partitionOf } from '../simulate/revisions.js';
import { alikeSets, oneOfEachShape } from './alike.js';

export const when = (condition: unknown, needs: () => readonly Need[]): readonly Need[] => (condition ? needs() : []);

/** The next owner that is not at hand, and those that are. A ReplicaSet comes with its siblings, for the rollout. */
export function ownerNeeds(object: Pod | Workload, snapshot: Snapshot): Need[] {
  const namespace = namespaceOf(object);
  const owners = [object, ...ownersOf(object, snapshot).chain].map(controllerOf).filter(isDefined);
  return owners
    .filter(isBuiltInOwner)
    .map(({ kind, name }) => (kind === 'ReplicaSet' ? { kind, namespace } : { kind, namespace, name }));
}

const selectsNamespaces = (affinity: PodAffinity | undefined): boolean =>
  affinity?.requiredDuringSchedulingIgnoredDuringExecution?.some((term) => term.namespaceSelector) ?? false;

const anyPodRepelsByNamespace = memoize((snapshot: Snapshot) =>
  snapshot.list('Pod').some((pod) => selectsNamespaces(pod.spec.affinity?.podAntiAffinity)),
);

const needsNamespaces = ({ affinity }: PodSpec, snapshot: Snapshot): boolean =>
  selectsNamespaces(affinity?.podAffinity) ||
  selectsNamespaces(affinity?.podAntiAffinity) ||
  anyPodRepelsByNamespace(snapshot);

/** A member below a StatefulSet's partition is made from an earlier revision. */
export function revisionNeeds(object: Pod | Workload, snapshot: Snapshot): Need[] {
  const { top = object } = ownersOf(object, snapshot);
  return top.kind === 'StatefulSet' && partitionOf(top) > 0 ? all(['ControllerRevision'], namespaceOf(top)) : [];
}

const clusterPodsFailed = ({ facts }: Snapshot): boolean =>
  facts.reads.some((read) => read.kind === 'Pod' && !read.namespace && !succeeded(read));

/** What it takes to replay the filters for a pod, and to prove its fixes. */
export function replayNeeds(pod: Pod, snapshot: Snapshot): Need[] {
  const namespace = namespaceOf(pod);
  return [
    { kind: 'Node' },
    podsIn(undefined),
    ...when(clusterPodsFailed(snapshot), () => [podsIn(namespace)]),
    ...admissionNeeds(pod),
    ...revisionNeeds(pod, snapshot),
    ...when(needsNamespaces(pod.spec, snapshot), () => all(['Namespace'])),
    ...when(pod.spec.schedulingGroup, () => all(['PodGroup'], namespace)),
    ...volumeNeeds(pod),
    ...deviceNeeds(pod, snapshot),
    // A device plugin's DaemonSet serves requests such as `nvidia.com/gpu`.
    ...when(extendedResourcesOf(pod.spec, snapshot).length > 0, () => all(['DaemonSet'])),
  ];
}

const causeNeeds = (pod: Pod, snapshot: Snapshot): Need[] =>
  awaitsNode(pod)
    ? [...needsOfAll(HOLD_STAGE, pod, snapshot), ...needsOfAll(OUTSIDE_STAGE, pod, snapshot)]
    : needsOfAll(START_STAGE, pod, snapshot);

/** What the answers for existing pods need, as far as `snapshot` shows. `focused` is for `--node`. */
export function podNeeds(pods: readonly Pod[], snapshot: Snapshot, focused: boolean): Need[] {
  const shapeNeeds = (pod: Pod): Need[] => [
    ...ownerNeeds(pod, snapshot),
    ...when(focused || awaitsNode(pod), () => replayNeeds(pod, snapshot)),
    ...when(isPending(pod), () => causeNeeds(pod, snapshot)),
  ];
  return [
    ...pods.filter(isPending).map((pod) => eventsOf(pod.metadata.name, namespaceOf(pod))),
    // A list holds only part of a running pod, and `--node` replays the whole.
    ...when(focused, () => pods.filter((pod) => !isPending(pod)).map(referenceTo)),
    ...oneOfEachShape(pods).flatMap(shapeNeeds),
  ];
}

/**
 * What changes and fixes need beyond that. It takes a replay to tell, so ask once, when all else has been read.
 * `share` gives other pods' verdicts to those for which no fixes will be searched.
 */
export function lateNeeds(
  pods: readonly Pod[],
  snapshot: Snapshot,
  share?: (pods: readonly Pod[]) => ReadonlyMap<Pod, { verdicts: readonly NodeVerdict[] }>,
): Need[] {
  if (!snapshot.knows('Node') || !snapshot.knows('Pod')) return [];
  const unlike = oneOfEachShape(alikeSets(pods.filter(awaitsNode), snapshot).map(([first]) => first));
  const shared = share?.(unlike);
  return unlike.flatMap((pod) => {
    const known = shared?.get(pod);
    if (known) return changeNeeds(pod, known.verdicts, snapshot);
    const verdicts = replay(pod, snapshot);
    if (verdicts.some(fits)) return [];
    return [
      ...fixNeeds(pod, verdicts, snapshot),
      ...changeNeeds(pod, verdicts, snapshot),
      ...usageNeeds(verdicts, snapshot),
    ];
  });
}
