// What a drain costs even if every pod finds a node, and the flags by which kubectl has that confirmed.
import { groupBy, present, sortBy, unique, uniqueBy } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { Pod, Volume, Workload } from '../model/kube/index.js';
import { controllerKey, describeWorkload, idOf, ownersOf, templateOf, workloadOf } from '../model/owners.js';
import { controllerOf, isPending, isReady, isSlim, isTerminating } from '../model/pods.js';
import { listOf } from '../model/prose.js';
import type { DrainLoss, WorkloadName } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { hostDataOf } from '../model/storage.js';
import { CORDON_TAINT, isTolerated } from '../model/taints.js';
import { ANNOTATION } from '../model/well-known.js';
import { roleInDrain } from '../simulate/drain.js';
import { goesDown } from '../simulate/progress.js';
import { progressIn, victimsAmong } from '../simulate/run.js';
import type { Forecast, Maintenance } from './forecast.js';

const MOST_NAMED = 5;

/** The cluster's list keeps few of a running pod's volumes, and its template has the rest. */
function withAllVolumes(pod: Pod, snapshot: Snapshot): Pod {
  const [controller] = isSlim(pod) ? ownersOf(pod, snapshot).chain : [];
  const volumes = [...(pod.spec.volumes ?? []), ...((controller && templateOf(controller).spec.volumes) ?? [])];
  return { ...pod, spec: { ...pod.spec, volumes } };
}

const emptyDirsOf = (pod: Pod, snapshot: Snapshot): Volume[] =>
  withAllVolumes(pod, snapshot).spec.volumes?.filter(({ emptyDir }) => emptyDir) ?? [];

export function flagsFor({ nodes, evicted, snapshot }: Maintenance): string[] {
  const pods = nodes.flatMap((name) => snapshot.node(name)?.pods ?? []);
  return present([
    pods.some((pod) => roleInDrain(pod, snapshot) === 'daemon') && '--ignore-daemonsets',
    evicted.some((pod) => emptyDirsOf(pod, snapshot).length > 0) && '--delete-emptydir-data',
    evicted.some((pod) => roleInDrain(pod, snapshot) === 'unmanaged') && '--force',
  ]);
}

/** An operator's pods are a workload each, and stand in for each other. */
function hasReadyPeer({ kind, namespace, name }: WorkloadName, { snapshot, nodes }: Maintenance): boolean {
  const pod = kind === 'Pod' ? snapshot.get('Pod', name, namespace) : undefined;
  const owner = pod && controllerOf(pod);
  if (!pod || !owner) return pod !== undefined;
  const isPeer = (other: Pod): boolean => controllerOf(other)?.name === owner.name && isReady(other);
  return snapshot.list('Pod', namespace).some((other) => isPeer(other) && !nodes.includes(other.spec.nodeName ?? ''));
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

/** Most harmful first, and without those that are `known`. */
export function lossesOf({ runs }: Forecast, maintenance: Maintenance, known: readonly DrainLoss[] = []): DrainLoss[] {
  const { snapshot } = maintenance;
  const evicted = maintenance.evicted.filter((pod) => !isTerminating(pod));
  const started = evicted.filter((pod) => !isPending(pod));
  const progress = progressIn(runs);
  const down = progress.filter(
    (each) => goesDown(each) && each.placed > 0 && !hasReadyPeer(each.workload, maintenance),
  );
  const downWith = (isSingle: boolean): WorkloadName[] =>
    down.filter(({ before }) => (before.ready === 1) === isSingle).map(({ workload }) => workload);
  const onDisk = (pod: Pod): Volume[] => emptyDirsOf(pod, snapshot).filter(({ emptyDir }) => !emptyDir?.medium);
  const withData = started.filter((pod) => onDisk(pod).length > 0);
  const volumes = listOf(unique(withData.flatMap(onDisk).map(({ name }) => name)));
  const onHost = (pod: Pod): string[] => hostDataOf(withAllVolumes(pod, snapshot), snapshot);
  const withHostData = started.filter((pod) => onHost(pod).length > 0);
  const paths = listOf(unique(withHostData.flatMap(onHost)));
  const victims = victimsAmong(progress);
  const bareVictims = victims.filter((pod) => !controllerOf(pod));
  const unmanaged = evicted.filter((pod) => roleInDrain(pod, snapshot) === 'unmanaged');
  const ignoresCordon = (pod: Pod): boolean =>
    isTolerated(CORDON_TAINT, pod.spec.tolerations) ||
    ownersOf(pod, snapshot).chain.some((owner) => templateOf(owner).spec.nodeName);
  const returning = evicted.filter((pod) => !unmanaged.includes(pod) && ignoresCordon(pod));
  const failing = failingTheirJobs(started, snapshot);
  const retried = started.filter((pod) => controllerOf(pod)?.kind === 'Job' && !failing.includes(pod));
  const ofPods = (pods: readonly Pod[]): WorkloadName[] => pods.map((pod) => workloadOf(pod, snapshot));
  const asPods = (pods: readonly Pod[]): WorkloadName[] =>
    pods.map((pod) => ({ kind: 'Pod', namespace: namespaceOf(pod), name: pod.metadata.name }));
  const losses: [DrainLoss['code'], WorkloadName[], string][] = [
    ['NoController', asPods(unmanaged), 'Lost for good, having no controller'],
    ['NoController', asPods(bareVictims), 'May be preempted by the replacements, and so lost for good'],
    ['JobFails', ofPods(failing), 'Fails for good, having no retries left'],
    ['EmptyDir', ofPods(withData), `Data in emptyDir (${volumes}) is lost`],
    ['HostPath', ofPods(withHostData), `Data in hostPath (${paths}) stays behind`],
    ['Downtime', downWith(true), 'Down until its only ready pod is replaced'],
    ['Downtime', downWith(false), 'Down for a while, as no budget keeps all pods from going at once'],
    ['Preempted', ofPods(victims.filter(controllerOf)), 'May be preempted by the replacements'],
    [
      'JobInterrupted',
      ofPods(retried),
      'Interrupted, which counts against backoffLimit unless a podFailurePolicy excuses it',
    ],
    ['ComesBack', ofPods(returning), 'Not kept off by a cordon, and so may come straight back'],
  ];
  return losses.flatMap(([code, all, lead]) => {
    const old = new Set(known.flatMap((loss) => (loss.code === code ? loss.workloads : [])));
    const workloads = sortBy(uniqueBy(all, idOf), idOf).filter((workload) => !old.has(idOf(workload)));
    const message = `${lead}: ${listOf(workloads.map(describeWorkload), MOST_NAMED)}.`;
    return workloads.length > 0 ? { code, workloads: workloads.map(idOf), message } : [];
  });
}
