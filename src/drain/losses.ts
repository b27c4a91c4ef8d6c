// What a drain costs even if every pod finds a node, and the flags by which kubectl has that confirmed.
import { groupBy, sortBy, unique, uniqueBy } from '../model/collections.js';
import { namespaceOf, qualifiedName } from '../model/kinds.js';
import type { Pod, Volume, Workload } from '../model/kube/index.js';
import { controllerKey, describeWorkload, idOf, ownersOf, templateOf, workloadOf } from '../model/owners.js';
import type { WorkloadName } from '../model/pod-report.js';
import { controllerOf, isPending, isReady, isSlim, isTerminating } from '../model/pods.js';
import { listOf } from '../model/prose.js';
import type { DrainLoss } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { CORDON_TAINT, isTolerated } from '../model/taints.js';
import { ANNOTATION } from '../model/well-known.js';
import { roleInDrain } from '../simulate/drain.js';
import { goesDown } from '../simulate/prove.js';
import type { Forecast, Maintenance } from './forecast.js';

const MOST_NAMED = 5;

function emptyDirsOf(pod: Pod, snapshot: Snapshot): Volume[] {
  const [controller] = isSlim(pod) ? ownersOf(pod, snapshot).chain : [];
  return ((controller ? templateOf(controller) : pod).spec.volumes ?? []).filter(({ emptyDir }) => emptyDir);
}

export function flagsFor({ nodes, evicted, snapshot }: Maintenance): string[] {
  const pods = nodes.flatMap((name) => snapshot.node(name)?.pods ?? []);
  return [
    pods.some((pod) => roleInDrain(pod, snapshot) === 'daemon') && '--ignore-daemonsets',
    evicted.some((pod) => emptyDirsOf(pod, snapshot).length > 0) && '--delete-emptydir-data',
    evicted.some((pod) => roleInDrain(pod, snapshot) === 'unmanaged') && '--force',
  ].filter((flag) => flag !== false);
}

/** An operator's pods are a workload each, and stand in for each other. */
function hasReadyPeer({ kind, namespace, name }: WorkloadName, { snapshot, nodes }: Maintenance): boolean {
  const pod = kind === 'Pod' ? snapshot.get('Pod', name, namespace) : undefined;
  const owner = pod && controllerOf(pod);
  const isPeer = (other: Pod): boolean => controllerOf(other)?.name === owner?.name && isReady(other);
  return (
    pod !== undefined &&
    (!owner ||
      snapshot
        .list('Pod', namespaceOf(pod))
        .some((other) => isPeer(other) && !nodes.includes(other.spec.nodeName ?? '')))
  );
}

/** An eviction counts as a failure, unless a podFailurePolicy ignores it. */
function usesUpRetries(job: Workload | undefined, evicted: readonly Pod[]): boolean {
  if (job?.kind !== 'Job') return false;
  const { backoffLimit = Infinity, backoffLimitPerIndex = Infinity, podFailurePolicy } = job.spec;
  const { action = 'Count' } =
    podFailurePolicy?.rules?.find(({ onPodConditions = [] }) =>
      onPodConditions.some(({ type }) => type === 'DisruptionTarget'),
    ) ?? {};
  if (action !== 'Count') return action !== 'Ignore';
  // One index that fails for good is enough to fail the Job in the end.
  const isLastTry = ({ metadata }: Pod): boolean =>
    Number(metadata.annotations?.[ANNOTATION.indexFailures] ?? 0) >= backoffLimitPerIndex;
  return (job.status?.failed ?? 0) + evicted.length > backoffLimit || evicted.some(isLastTry);
}

/** Of some pods that go together, those whose Job fails for good thereupon. */
export function failingTheirJobs(pods: readonly Pod[], snapshot: Snapshot): Pod[] {
  const ofJobs = pods.filter((pod) => controllerOf(pod)?.kind === 'Job' && !isPending(pod));
  return [...groupBy(ofJobs, controllerKey).values()]
    .filter((all) => usesUpRetries(ownersOf(all[0], snapshot).chain[0], all))
    .flat();
}

/** Most harmful first. */
export function lossesOf({ runs }: Forecast, maintenance: Maintenance): DrainLoss[] {
  const { snapshot } = maintenance;
  const evicted = maintenance.evicted.filter((pod) => !isTerminating(pod));
  const started = evicted.filter((pod) => !isPending(pod));
  const progress = runs.flatMap((run) => [...run.progress.values()]);
  const down = progress
    .filter((each) => goesDown(each) && each.placed > 0)
    .filter(({ workload }) => !hasReadyPeer(workload, maintenance));
  const ofPods = (pods: readonly Pod[]): WorkloadName[] => pods.map((pod) => workloadOf(pod, snapshot));
  const loss = (code: DrainLoss['code'], all: readonly WorkloadName[], say: (names: string) => string): DrainLoss[] => {
    const workloads = sortBy(uniqueBy(all, idOf), idOf);
    const message = say(listOf(workloads.map(describeWorkload), MOST_NAMED));
    return workloads.length > 0 ? [{ code, workloads: workloads.map(idOf), message }] : [];
  };
  const onDisk = (pod: Pod): Volume[] => emptyDirsOf(pod, snapshot).filter(({ emptyDir }) => !emptyDir?.medium);
  const withData = started.filter((pod) => onDisk(pod).length > 0);
  const volumes = listOf(unique(withData.flatMap(onDisk).map(({ name }) => name)));
  const victims = uniqueBy(
    progress.flatMap(({ preempted }) => preempted),
    qualifiedName,
  );
  const unmanaged = evicted.filter((pod) => roleInDrain(pod, snapshot) === 'unmanaged');
  const returns = (pod: Pod): boolean =>
    !unmanaged.includes(pod) &&
    (isTolerated(CORDON_TAINT, pod.spec.tolerations) ||
      ownersOf(pod, snapshot).chain.some((owner) => templateOf(owner).spec.nodeName));
  const asPods = (pods: readonly Pod[]): WorkloadName[] =>
    pods.map((pod) => ({ kind: 'Pod', namespace: namespaceOf(pod), name: pod.metadata.name }));
  const ofJobs = started.filter((pod) => controllerOf(pod)?.kind === 'Job');
  const failing = failingTheirJobs(ofJobs, snapshot);
  const downWith = (isSingle: boolean): WorkloadName[] =>
    down.filter(({ before }) => (before.ready === 1) === isSingle).map(({ workload }) => workload);
  return [
    ...loss('NoController', asPods(unmanaged), (names) => `Lost for good, having no controller: ${names}.`),
    ...loss(
      'NoController',
      asPods(victims.filter((pod) => !controllerOf(pod))),
      (names) => `May be preempted by the replacements, and so lost for good: ${names}.`,
    ),
    ...loss('JobFails', ofPods(failing), (names) => `Fails for good, having no retries left: ${names}.`),
    ...loss('EmptyDir', ofPods(withData), (names) => `Data in emptyDir (${volumes}) is lost: ${names}.`),
    ...loss('Downtime', downWith(true), (names) => `Down until its only ready pod is replaced: ${names}.`),
    ...loss(
      'Downtime',
      downWith(false),
      (names) => `Down for a while, as no budget keeps all pods from going at once: ${names}.`,
    ),
    ...loss(
      'Preempted',
      ofPods(victims.filter(controllerOf)),
      (names) => `May be preempted by the replacements: ${names}.`,
    ),
    ...loss(
      'JobInterrupted',
      ofPods(ofJobs.filter((pod) => !failing.includes(pod))),
      (names) => `Interrupted, which counts against backoffLimit unless a podFailurePolicy excuses it: ${names}.`,
    ),
    ...loss(
      'ComesBack',
      ofPods(evicted.filter(returns)),
      (names) => `Not kept off by a cordon, and so may come straight back: ${names}.`,
    ),
  ];
}
