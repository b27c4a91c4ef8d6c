// When a workload was scaled up, and by whom.
import { COST, type Edit } from '../model/edit.js';
import { createdAt, fieldOwnersOf, lastSeen, MOMENT, timeOf } from '../model/history.js';
import type { Deployment, Workload } from '../model/kube/index.js';
import { workloadPods } from '../model/owners.js';
import { count } from '../model/prose.js';
import type { Snapshot } from '../model/snapshot.js';
import { claimsOf } from '../model/storage.js';
import { autoscalerOf } from '../model/workload-status.js';
import { newestReplicaSet, replicaSetsOf } from '../simulate/revisions.js';
import { agoIfKnown, referenceTo, type SuspectSource } from './suspect.js';

const SCALED = /Scaled (up|down) replica set (\S+)(?: from (\d+))? to (\d+)(?: from (\d+))?/;
/** A controller makes the pods for new replicas within this long. */
const REACTION_TIME = 60_000;

interface Scaling {
  from: number;
  to: number;
  at: number;
}

/** A rollout scales its new ReplicaSet up too, but then scales another down. */
function scalingsInEvents(deployment: Deployment, snapshot: Snapshot): Scaling[] {
  const newest = newestReplicaSet(deployment, snapshot);
  const steps = snapshot.eventsAbout(deployment).flatMap((event) => {
    const [, way, set, from, to, formerFrom] = SCALED.exec(event.message ?? '') ?? [];
    if (!way) return [];
    const isUp = way === 'up' && set === newest;
    return { isUp, from: Number(from ?? formerFrom ?? 0), to: Number(to), at: lastSeen(event) };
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
  const hasOwnClaims = workload.kind === 'StatefulSet' && workload.spec.volumeClaimTemplates?.length;
  const claims = hasOwnClaims
    ? pods.flatMap((pod) => (pod.spec.nodeName ? [] : claimsOf(pod, snapshot).slice(0, 1)))
    : [];
  const isLate = (time = 0): boolean => time > (createdAt(workload) ?? Infinity) + 10 * REACTION_TIME;
  const at = lastScaled(workload, snapshot) ?? claims.map(createdAt).find(isLate);
  if (at === undefined) return undefined;
  const times = pods.map((pod) => createdAt(pod) ?? 0);
  const from = times.filter((time) => time < at - MOMENT).length;
  const hasReacted = times.some((time) => time >= at - MOMENT && time <= at + REACTION_TIME);
  return from > 0 && from < to && hasReacted ? { from, to, at } : undefined;
}

/** The latest rise, taken back as far as the step that began at `most` replicas or fewer. `name` is for another's workload. */
export function scaleUpOf(object: Workload | undefined, snapshot: Snapshot, most: number, name?: string) {
  if (object?.kind !== 'Deployment' && object?.kind !== 'StatefulSet') return undefined;
  const to = object.spec.replicas ?? 1;
  const steps = object.kind === 'Deployment' ? scalingsInEvents(object, snapshot) : [];
  const first = steps.find(({ from }) => from <= most) ?? steps.at(-1);
  const scaling = first && steps[0]?.to === to ? first : scalingInPods(object, to, snapshot);
  if (!scaling) return undefined;
  const autoscaler = autoscalerOf(object, snapshot)?.metadata.name;
  const who = autoscaler
    ? `HorizontalPodAutoscaler ${autoscaler} scaled ${name ?? 'it'}`
    : `${name ?? 'It'} was scaled`;
  return {
    ...scaling,
    said: `${who} from ${scaling.from} to ${count(to, 'replica')}${agoIfKnown(scaling.at, snapshot)}`,
    scaleTo: (replicas: number): Edit[] => [{ type: 'scale', object, replicas }],
    wouldLast: !autoscaler && snapshot.knows('HorizontalPodAutoscaler', object.metadata.namespace),
  };
}

export const scalingSuspects: SuspectSource = ({ workload, snapshot, running }) => {
  const scaleUp = scaleUpOf(workload, snapshot, running.length);
  if (!workload || !scaleUp?.from) return [];
  const { from, at, said, scaleTo, wouldLast } = scaleUp;
  const replicas = Math.max(from, running.length);
  const title = `scale back to the ${count(replicas, 'replica')} that ${replicas === 1 ? 'fits' : 'fit'}`;
  const notes = ['This ends the wait, and adds no capacity.'];
  const reversals = [wouldLast && { kind: 'scale', title, notes, edits: scaleTo(replicas), cost: COST.loosen }];
  const objects = [referenceTo(workload)];
  return { code: 'ScaledUp', message: `${said}.`, at, objects, undo: scaleTo(from), reversals };
};
