// A workload that was given more replicas.
import { COST } from '../model/edit.js';
import { createdAt, fieldOwnersOf, lastSeen, timeOf } from '../model/history.js';
import type { Deployment, Workload } from '../model/kube/index.js';
import { workloadPods } from '../model/owners.js';
import { count } from '../model/prose.js';
import type { Snapshot } from '../model/snapshot.js';
import { autoscalerOf } from '../model/workload-status.js';
import { claimsOf } from '../simulate/binder.js';
import { newestReplicaSet, replicaSetsOf } from '../simulate/revisions.js';
import { agoIfKnown, MOMENT, referenceTo, type SuspectSource } from './suspect.js';

const SCALED = /Scaled (up|down) replica set (\S+)(?: from (\d+))? to (\d+)(?: from (\d+))?/;
/** A controller makes the pods for new replicas within this long. */
const REACTION_TIME = 60_000;

export interface Scaling {
  from: number;
  to: number;
  at: number;
}

/** A rollout scales its new ReplicaSet up too, but then scales another down. */
function scalingsInEvents(deployment: Deployment, snapshot: Snapshot): Scaling[] {
  const newest = newestReplicaSet(deployment, snapshot);
  const steps = snapshot.eventsAbout(deployment).flatMap((event) => {
    const [, way, set, from, to, formerFrom] = SCALED.exec(event.message ?? '') ?? [];
    return way
      ? {
          isUp: way === 'up' && set === newest,
          from: Number(from ?? formerFrom ?? 0),
          to: Number(to),
          at: lastSeen(event),
        }
      : [];
  });
  const lastOther = steps.find(({ isUp }) => !isUp)?.at ?? 0;
  // A ReplicaSet also starts from none when it is made, or rolled back to.
  const [set, ...earlier] = replicaSetsOf(deployment, snapshot).toReversed();
  const idleUntil = set && earlier.every(({ spec }) => spec.replicas === 0) ? (createdAt(set) ?? Infinity) : Infinity;
  return steps
    .filter(({ isUp, from, at }) => isUp && (from > 0 || at > idleUntil + MOMENT) && at > lastOther + MOMENT)
    .sort((a, b) => b.to - a.to);
}

/** When `replicas` was last written, by someone who writes nothing else or by an autoscaler. */
function lastScaled(workload: Workload, snapshot: Snapshot): number | undefined {
  const writers = fieldOwnersOf(workload, 'template').map(({ manager }) => manager);
  const scaler = fieldOwnersOf(workload, 'replicas').find(({ manager }) => !writers.includes(manager));
  return timeOf(autoscalerOf(workload, snapshot)?.status?.lastScaleTime ?? scaler?.time);
}

/** Without events, the pods show it: those made since that time are the new ones. A new member brings a new claim. */
function scalingInPods(workload: Workload, to: number, snapshot: Snapshot): Scaling | undefined {
  const pods = workloadPods(workload, snapshot);
  const claimTimes =
    workload.kind === 'StatefulSet' && workload.spec.volumeClaimTemplates?.length
      ? pods
          .filter(({ spec }) => !spec.nodeName)
          .flatMap((pod) => claimsOf(pod, snapshot).slice(0, 1))
          .map(createdAt)
      : [];
  const at =
    lastScaled(workload, snapshot) ??
    claimTimes.find((time) => (time ?? 0) > (createdAt(workload) ?? Infinity) + 10 * REACTION_TIME);
  if (at === undefined) return undefined;
  const times = pods.map((pod) => createdAt(pod) ?? 0);
  const from = times.filter((time) => time < at - MOMENT).length;
  return from > 0 && from < to && times.some((time) => time >= at - MOMENT && time <= at + REACTION_TIME)
    ? { from, to, at }
    : undefined;
}

/** The latest rise, taken back as far as the step that began at `most` replicas or fewer. */
export function scalingOf(workload: Workload, snapshot: Snapshot, most = Infinity): Scaling | undefined {
  if (workload.kind !== 'Deployment' && workload.kind !== 'StatefulSet') return undefined;
  const to = workload.spec.replicas ?? 1;
  const steps = workload.kind === 'Deployment' ? scalingsInEvents(workload, snapshot) : [];
  const first = steps.find(({ from }) => from <= most) ?? steps.at(-1);
  return first && steps[0]?.to === to ? { ...first, to } : scalingInPods(workload, to, snapshot);
}

export function describeScaling(
  { from, to, at }: Scaling,
  workload: Workload,
  snapshot: Snapshot,
  whom = 'it',
): string {
  const autoscaler = autoscalerOf(workload, snapshot);
  const how = `from ${from} to ${count(to, 'replica')}${agoIfKnown(at, snapshot)}`;
  return autoscaler
    ? `HorizontalPodAutoscaler ${autoscaler.metadata.name} scaled ${whom} ${how}`
    : `${whom === 'it' ? 'It' : whom} was scaled ${how}`;
}

/** Whether a `scale` would last. */
export const mayBeScaled = (workload: Workload, snapshot: Snapshot): boolean =>
  snapshot.knows('HorizontalPodAutoscaler', workload.metadata.namespace) && !autoscalerOf(workload, snapshot);

export const scalingSuspects: SuspectSource = ({ workload, snapshot, running }) => {
  const scaling = workload && scalingOf(workload, snapshot, running.length);
  if (!workload || !scaling?.from) return [];
  const replicas = Math.max(scaling.from, running.length);
  const back = {
    kind: 'scale',
    title: `scale back to the ${count(replicas, 'replica')} that ${replicas === 1 ? 'fits' : 'fit'}`,
    notes: ['This ends the wait, and adds no capacity.'],
    change: { edits: [{ type: 'scale', object: workload, replicas }] },
    cost: COST.loosen,
  } as const;
  return [
    {
      code: 'ScaledUp',
      message: `${describeScaling(scaling, workload, snapshot)}.`,
      at: scaling.at,
      objects: [referenceTo(workload)],
      undo: [{ type: 'scale', object: workload, replicas: scaling.from }],
      reversals: mayBeScaled(workload, snapshot) ? [back] : [],
    },
  ];
};
