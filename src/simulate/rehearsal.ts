// What a workload's controller and the scheduler would do after a change, until things are at rest.
import { groupBy, sortBy } from '../model/collections.js';
import type { DaemonSet, Deployment, Pod, StatefulSet, Workload } from '../model/kube/index.js';
import { controllerOf, isPlaced, isReady } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';
import { memberName, ordinalOf, pinnedNode, replicasOf, siblingOf, wantsDaemonPod } from './controller-pods.js';
import { newestReplicaSet } from './rollout-state.js';
import { rollOut, scheduleAlike } from './rollout.js';
import { Stage, type StageOptions } from './stage.js';

export interface Change {
  snapshot: Snapshot;
  /** As edited. Absent for a pod that no known controller makes. */
  workload?: Workload;
  /** Its pods that are not terminating, the one asked about first. */
  pods: readonly Pod[];
  /** A pod like those that would be made from now on. */
  model: Pod;
  /** Whether `model` is of a new revision, which takes the place of the present pods. */
  revised: boolean;
  /** Whether more than the workload has changed, so that its old Pending pods may fit too. */
  isClusterEdited?: boolean;
}

export interface Aftermath {
  landings: ReadonlySet<string>;
  running: number;
  pending: number;
  /** Whether old pods that should have been replaced are left, or running ones were lost. */
  stalled: boolean;
  evicted: readonly Pod[];
  refusal?: string;
}

interface Result {
  pods: readonly Pod[];
  stalled?: boolean;
}

/** Deletes a pod and schedules its replacement, if admission lets that be made. */
function replace(pod: Pod | undefined, name: string, { model, workload }: Change, stage: Stage): Pod[] {
  if (pod) stage.delete(pod);
  const next = siblingOf(model, workload, { name, node: pod && (pod.spec.nodeName ?? pinnedNode(pod)) });
  return stage.create(next, workload) ? [stage.schedule(next) ?? next] : [];
}

/** Pods that have a node stay. The others are tried again, as they are or made anew. */
function retryPending(change: Change, stage: Stage): Pod[] {
  return change.pods.flatMap((pod) => {
    if (isPlaced(pod)) return pod;
    return change.revised ? replace(pod, pod.metadata.name, change, stage) : (stage.schedule(pod) ?? pod);
  });
}

/** Replaces running pods one at a time. False if one then finds no node, which ends the update. */
const updateRunning = (running: readonly Pod[], change: Change, stage: Stage): boolean =>
  running.every((pod) => replace(pod, pod.metadata.name, change, stage).some(isPlaced));

const updatesItself = ({ spec }: StatefulSet | DaemonSet, { revised }: Change): boolean =>
  revised && spec.updateStrategy?.type !== 'OnDelete';

function settleStatefulSet(statefulSet: StatefulSet, change: Change, stage: Stage): Result {
  const isOrdered = statefulSet.spec.podManagementPolicy !== 'Parallel';
  const existing = new Map(change.pods.map((pod) => [pod.metadata.name, pod]));
  const pods: Pod[] = [];
  let isWaiting = false;
  for (let position = 0; position < replicasOf(statefulSet); position++) {
    const name = memberName(statefulSet, position);
    const pod = existing.get(name);
    if (pod && (isPlaced(pod) || !change.revised)) pods.push(isPlaced(pod) ? pod : (stage.schedule(pod) ?? pod));
    else if (!isWaiting) pods.push(...replace(pod, name, change, stage));
    isWaiting ||= isOrdered && !pods.slice(-1).every(isReady);
  }
  if (!updatesItself(statefulSet, change) || !pods.every(isPlaced)) return { pods };
  const partition = statefulSet.spec.updateStrategy?.rollingUpdate?.partition ?? 0;
  const outdated = pods.filter(
    (pod) => pod === existing.get(pod.metadata.name) && ordinalOf(pod.metadata) >= partition,
  );
  return { pods, stalled: !updateRunning(outdated.toReversed(), change, stage) };
}

/** Beyond this many, a DaemonSet's running pods are taken to fare as the fullest nodes' do. */
const MOST_DAEMON_UPDATES = 200;

/** With `maxSurge`, the new pod must fit beside the old one. */
function surgeRunning(running: readonly Pod[], { model, workload }: Change, stage: Stage): boolean {
  return running.every((pod) => {
    const next = siblingOf(model, workload, { name: `${pod.metadata.name}-next`, node: pod.spec.nodeName });
    const isUp = stage.create(next, workload) && stage.schedule(next) !== undefined;
    if (isUp) stage.delete(pod);
    return isUp;
  });
}

function settleDaemonSet(daemonSet: DaemonSet, change: Change, stage: Stage): Result {
  const pods = retryPending(change, stage);
  if (!updatesItself(daemonSet, change) || !pods.every(isPlaced)) return { pods };
  // On a node that has been tainted since, the controller makes no new pod and goes on.
  const updated = change.pods.flatMap((pod) => {
    const node = change.snapshot.node(pod.spec.nodeName ?? '');
    return node && wantsDaemonPod(daemonSet, node) ? { pod, load: node.pods.length } : [];
  });
  const running = sortBy(updated, ({ load }) => -load)
    .map(({ pod }) => pod)
    .slice(0, MOST_DAEMON_UPDATES);
  const surges = Number.parseInt(String(daemonSet.spec.updateStrategy?.rollingUpdate?.maxSurge ?? 0)) > 0;
  return { pods, stalled: !(surges ? surgeRunning : updateRunning)(running, change, stage) };
}

function settleDeployment(deployment: Deployment, change: Change, stage: Stage, { habit }: StageOptions): Result {
  const newest = change.revised ? undefined : newestReplicaSet(deployment, change.snapshot);
  const isCurrent = (pod: Pod): boolean => controllerOf(pod)?.name === newest;
  const earlier = [
    ...groupBy(
      change.pods.filter((pod) => !isCurrent(pod)),
      (pod) => controllerOf(pod)?.name,
    ).values(),
  ];
  const start = {
    current: change.pods.filter(isCurrent),
    old: earlier.flatMap((pods) => (change.isClusterEdited ? scheduleAlike(pods, stage) : pods)),
  };
  const { current, old } = rollOut(deployment, start, change.model, stage, habit);
  return { pods: [...current, ...old], stalled: old.some(isPlaced) };
}

/** A Job is made anew whole. */
function settleJob(job: Workload & { kind: 'Job' }, change: Change, stage: Stage): Result {
  for (const pod of change.pods) stage.delete(pod);
  const names = Array.from({ length: replicasOf(job) }, (_, i) => `${job.metadata.name}-next-${i}`);
  return { pods: names.flatMap((name) => replace(undefined, name, change, stage)) };
}

function settle(change: Change, stage: Stage, options: StageOptions): Result {
  const { workload } = change;
  if (workload?.kind === 'Deployment' && !workload.spec.paused)
    return settleDeployment(workload, change, stage, options);
  if (workload?.kind === 'StatefulSet') return settleStatefulSet(workload, change, stage);
  if (workload?.kind === 'DaemonSet') return settleDaemonSet(workload, change, stage);
  if (workload?.kind === 'Job' && change.revised) return settleJob(workload, change, stage);
  return { pods: retryPending(change, stage) };
}

/** The work grows with the square of the number of pods, and a slip of the hand can ask for millions. */
export const MOST_REPLICAS = 1000;

export const isTooLarge = (workload: Workload | undefined): boolean =>
  workload !== undefined && workload.kind !== 'DaemonSet' && replicasOf(workload) > MOST_REPLICAS;

export function rehearse(change: Change, options: StageOptions): Aftermath {
  // These pods keep their names and are not alike, so where the others land says nothing of the one asked about.
  const isDistinct = change.workload?.kind === 'StatefulSet' || change.workload?.kind === 'DaemonSet';
  const stage = new Stage(change.snapshot, {
    ...options,
    follows: isDistinct ? change.pods[0]?.metadata.name : undefined,
  });
  const { pods, stalled = false } = settle(change, stage, options);
  const running = pods.filter(isPlaced).length;
  const lostRunning = running < Math.min(change.pods.filter(isPlaced).length, pods.length);
  const { landings, evicted, refusal } = stage;
  return { landings, evicted, refusal, stalled: stalled || lostRunning, running, pending: pods.length - running };
}
