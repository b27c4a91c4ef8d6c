// Workloads that want more room than before: the pod's own, and others on the nodes that it could use.
import { groupBy, memoize, present, sortBy } from '../model/collections.js';
import { COST, fieldEdit, type Edit } from '../model/edit.js';
import { createdAt, fieldOwnersOf, lastSeen, MOMENT, timeOf } from '../model/history.js';
import { namespaceOf, referenceTo } from '../model/kinds.js';
import type { CronJob, Deployment, Pod, Workload } from '../model/kube/index.js';
import {
  childrenOf,
  controlledPods,
  controllerKey,
  describeWorkload,
  isNamedAfter,
  ownersOf,
  workloadId,
  workloadOf,
  workloadPods,
} from '../model/owners.js';
import { controllerOf } from '../model/pods.js';
import { count, listOf } from '../model/prose.js';
import type { Need, Snapshot } from '../model/snapshot.js';
import { claimsOf } from '../model/storage.js';
import { autoscalerOf } from '../model/workload-status.js';
import { isAboutOtherPods } from '../predicates/blockers.js';
import { newestReplicaSet, replicaSetsOf } from '../simulate/revisions.js';
import { latestRelease } from './revision.js';
import { agoIfKnown, type Incident, type Reversal, type Suspect, type SuspectSource } from './suspect.js';
import { fieldChanges } from './template-fields.js';

const SCALED = /Scaled (up|down) replica set (\S+)(?: from (\d+))? to (\d+)(?: from (\d+))?/;
/** A controller makes the pods for new replicas within this long. */
const REACTION_TIME = 60_000;

/** A rollout scales its new ReplicaSet up too, but then scales another down. */
function scalingsInEvents(deployment: Deployment, snapshot: Snapshot) {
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
function scalingInPods(workload: Workload, to: number, snapshot: Snapshot) {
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

const NEIGHBOURS_TRIED = 3;
const PILED_UP = 3;
/** A neighbour that has been there for longer before the pod got stuck is part of the cluster as it was. */
const RECENT = 24 * 3_600_000;

/** The pods that preempted some of the workload's, once for each victim. */
function preemptors(pod: Pod, snapshot: Snapshot): Pod[] {
  const workload = workloadOf(pod, snapshot);
  return snapshot
    .list('Event', workload.namespace)
    .filter((it) => it.reason === 'Preempted' && isNamedAfter(it.involvedObject.name ?? '', workload))
    .flatMap(({ related }) => snapshot.get('Pod', related?.name ?? '', related?.namespace) ?? []);
}

const contestedAmong = memoize((verdicts: Incident['verdicts']) =>
  verdicts
    .filter(({ blockers }) => blockers.every(isAboutOtherPods))
    .map(({ node: { pods, tenancy } }) => ({ pods, newest: tenancy.newest })),
);

/** One pod of each of the controllers that have lately put most pods in the way. */
export function newcomers(incident: Incident): Pod[] {
  const { verdicts, pod, snapshot, stuckSince } = incident;
  if (!pod) return [];
  const since = new Date(Math.max(incident.createdAt + MOMENT, stuckSince - RECENT)).toISOString();
  const recent = contestedAmong(verdicts)
    .filter(({ newest }) => newest > since)
    .flatMap(({ pods }) => pods.filter(({ metadata }) => (metadata.creationTimestamp ?? '') > since));
  const [id, preempting] = [workloadId(pod, snapshot), preemptors(pod, snapshot)];
  const groups = [...groupBy([...preempting, ...recent], controllerKey).values()];
  const latestBefore = (pods: readonly Pod[]): number => {
    const times = pods.slice(0, 50).map((each) => createdAt(each) ?? 0);
    return Math.max(0, ...times.filter((time) => time <= stuckSince + MOMENT));
  };
  return sortBy(
    groups.filter(([first]) => workloadId(first, snapshot) !== id),
    ([first]) => Number(!preempting.includes(first)),
    (pods) => -latestBefore(pods),
    (pods) => -pods.length,
  )
    .slice(0, NEIGHBOURS_TRIED)
    .map(([first]) => first);
}

/** For the runs of a CronJob that were read, the others, and the CronJob itself if they pile up. */
export function pileNeeds(snapshot: Snapshot): Need[] {
  const runs = snapshot.list('Job').filter((job) => job.status?.active && controllerOf(job)?.kind === 'CronJob');
  return [...groupBy(runs, (job) => `${namespaceOf(job)}/${controllerOf(job)?.name ?? ''}`).values()].map((jobs) => {
    const [namespace, name] = [namespaceOf(jobs[0]), controllerOf(jobs[0])?.name];
    const isPile = jobs.length >= PILED_UP && snapshot.knows('Job', namespace);
    return isPile ? { kind: 'CronJob', namespace, name } : { kind: 'Job', namespace };
  });
}

/** What a neighbour `did` reads on with what came of it. Its way `back` makes the edits of `undo`. */
type Growth = Pick<Suspect, 'at' | 'undo'> & { did: string; back?: Reversal | false };

function scaledUp(workload: Workload, name: string, snapshot: Snapshot): Growth | undefined {
  const scaleUp = scaleUpOf(workload, snapshot, Infinity, name);
  if (!scaleUp) return undefined;
  const { from, at, said, scaleTo, wouldLast } = scaleUp;
  const title = `scale ${name} back to ${count(from, 'replica')}`;
  const back = wouldLast && { kind: 'scale', title, notes: ['Ask its owners first.'] };
  return { did: `${said}, and the new pods`, at, undo: scaleTo(from), back };
}

/** Its latest revision asks for something that the one before did not. */
function released(workload: Workload, name: string, snapshot: Snapshot): Growth | undefined {
  const release = latestRelease(workload, snapshot);
  if (!release) return undefined;
  const { present, last, at, images, undo } = release;
  const fields = fieldChanges(last.template.spec, present.template.spec).map((field) => field.did);
  if (fields.length === 0) return undefined;
  const did = `${name} grew${agoIfKnown(at, snapshot)}, when its revision ${present.number} ${listOf(fields, 1)}, and`;
  const notes = [`Ask its owners first. This takes back all of that release${images && `, with ${images}`}.`];
  return { did, at, undo, back: { kind: 'rollBack', title: `roll ${name} back to revision ${last.number}`, notes } };
}

/** A CronJob whose runs do not end before the next starts is one holder, and grows until it is suspended. */
function piledUp(cronJob: CronJob, name: string, snapshot: Snapshot): Growth | undefined {
  const active = childrenOf(cronJob, snapshot).filter((job) => controlledPods(job, snapshot).length > 0);
  if (active.length < PILED_UP) return undefined;
  const later = sortBy(active, (job) => createdAt(job) ?? 0).slice(1);
  const notes = [
    'Ask its owners first: a suspended run loses what it has done so far.',
    'Set concurrencyPolicy: Forbid or an activeDeadlineSeconds before it is resumed.',
  ];
  return {
    did: `${name} has ${active.length} runs active at once, which`,
    at: later.map(createdAt).at(-1),
    undo: [cronJob, ...later].map((object) => fieldEdit(object, ['spec', 'suspend'], true)),
    // It is cheap, since new nodes would only fill with more runs.
    back: { kind: 'limitJob', title: `suspend ${name}, and all its runs but the oldest`, notes, cost: COST.complete },
  };
}

function departure(object: Pod | Workload, snapshot: Snapshot): Edit[] {
  if (object.kind === 'Deployment' || object.kind === 'StatefulSet') return [{ type: 'scale', object, replicas: 0 }];
  const deletion: Edit = { type: 'delete', pods: workloadPods(object, snapshot) };
  return object.kind === 'Pod' ? [deletion] : [{ type: 'remove', object }, deletion];
}

function suspectsIn(pod: Pod, stuck: Pod, snapshot: Snapshot): Suspect[] {
  const { chain, top, beyond } = ownersOf(pod, snapshot);
  const workload = chain.findLast(({ kind }) => kind !== 'CronJob');
  if (beyond && !workload) return [];
  const [named, id] = [workloadOf(pod, snapshot), workloadId(pod, snapshot)];
  const name = describeWorkload(named);
  const victims = preemptors(stuck, snapshot).filter((other) => workloadId(other, snapshot) === id).length;
  const outcome =
    victims > 0 ? `preempted ${count(victims, 'pod')} of ${workloadOf(stuck, snapshot).name}` : 'took the room';
  const common = { isOfNeighbour: true, objects: [named], event: name };
  const pile = top?.kind === 'CronJob' && piledUp(top, name, snapshot);
  const growths = workload ? [scaledUp(workload, name, snapshot), released(workload, name, snapshot), pile] : [];
  const grown = present(growths).map(({ did, at, undo, back }): Suspect => {
    const reversals = back && { cost: COST.loosen - 1, ...back, edits: undo };
    return { ...common, code: 'NeighbourGrew', message: `${did} ${outcome}.`, at, undo, reversals };
  });
  if (pile) return grown;
  const at = createdAt(workload ?? pod);
  const message = `${named.kind === 'CronJob' ? `A run of ${name}` : name} arrived${agoIfKnown(at, snapshot)}, and ${outcome}.`;
  return [...grown, { ...common, code: 'NeighbourArrived', message, at, undo: departure(workload ?? pod, snapshot) }];
}

export const neighbourSuspects: SuspectSource = (incident) => {
  const { pod: stuck, snapshot, stuckSince } = incident;
  const suspects = stuck ? newcomers(incident).flatMap((pod) => suspectsIn(pod, stuck, snapshot)) : [];
  return suspects.filter(({ at = 0 }) => at >= stuckSince - RECENT && at > incident.createdAt + MOMENT);
};
