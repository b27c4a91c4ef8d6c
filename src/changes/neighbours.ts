// Other workloads that arrived or grew on the nodes that the pod could use.
import { groupBy, memoize, sortBy } from '../model/collections.js';
import { COST, type Edit } from '../model/edit.js';
import { createdAt } from '../model/history.js';
import { namespaceOf, qualifiedName } from '../model/kinds.js';
import type { Pod, Workload } from '../model/kube/index.js';
import {
  childrenOf,
  controlledPods,
  controllerKey,
  describeWorkload,
  ownersOf,
  workloadId,
  workloadOf,
  workloadPods,
} from '../model/owners.js';
import { setAt } from '../model/patch.js';
import { controllerOf, isSamePod } from '../model/pods.js';
import { count, listOf } from '../model/prose.js';
import type { Need } from '../model/reads.js';
import type { Snapshot } from '../model/snapshot.js';
import { isAboutOtherPods } from '../simulate/preemption.js';
import { growthOf } from './revision.js';
import { describeScaling, mayBeScaled, scalingOf } from './scaling.js';
import { agoIfKnown, MOMENT, type Incident, type Suspect, type SuspectSource } from './suspect.js';

const NEIGHBOURS_TRIED = 3;
const PILED_UP = 3;
/** A neighbour that has been there for longer before the pod got stuck is part of the cluster as it was. */
const RECENT = 24 * 3_600_000;

/** The pods that preempted some of the workload's, once for each victim. */
function preemptors({ pod, snapshot }: Incident): Pod[] {
  const own = pod && workloadOf(pod, snapshot);
  return snapshot
    .list('Event', own?.namespace ?? '')
    .filter(
      ({ reason, involvedObject }) =>
        reason === 'Preempted' && `${involvedObject.name ?? ''}-`.startsWith(`${own?.name ?? ''}-`),
    )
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
  const [id, preempting] = [workloadId(pod, snapshot), preemptors(incident)];
  const groups = [...groupBy([...preempting, ...recent], controllerKey).values()].filter(
    ([first]) => workloadId(first, snapshot) !== id,
  );
  const latestBefore = (pods: readonly Pod[]): number =>
    Math.max(
      0,
      ...pods
        .slice(0, 50)
        .map((each) => createdAt(each) ?? 0)
        .filter((time) => time <= stuckSince + MOMENT),
    );
  return sortBy(
    groups,
    ([first]) => Number(!preempting.includes(first)),
    (pods) => -latestBefore(pods),
    (pods) => -pods.length,
  )
    .slice(0, NEIGHBOURS_TRIED)
    .map(([first]) => first);
}

function departure(workload: Pod | Workload, snapshot: Snapshot): Edit[] {
  if (workload.kind === 'Deployment' || workload.kind === 'StatefulSet')
    return [{ type: 'scale', object: workload, replicas: 0 }];
  return [
    ...(workload.kind === 'Pod' ? [] : [{ type: 'remove', object: workload } as const]),
    { type: 'delete', pods: workloadPods(workload, snapshot) },
  ];
}

/** A CronJob whose runs do not end before the next starts is one holder, and grows until it is suspended. */
function pileOf(cronJob: Workload | undefined, snapshot: Snapshot) {
  if (cronJob?.kind !== 'CronJob') return undefined;
  const isActive = (job: Workload): boolean => controlledPods(job, snapshot).length > 0;
  const runs = sortBy(childrenOf(cronJob, snapshot).filter(isActive), (job) => createdAt(job) ?? 0);
  const newest = runs.at(-1);
  if (!newest || runs.length < PILED_UP) return undefined;
  const suspend = (object: Workload): Edit => ({
    type: 'patch',
    object,
    patch: [setAt(object, ['spec', 'suspend'], true)],
  });
  const edits = [cronJob, ...runs.slice(1)].map(suspend);
  const reversal = {
    kind: 'limitJob',
    title: `suspend CronJob ${qualifiedName(cronJob)}, and all its runs but the oldest`,
    notes: [
      'Ask its owners first: a suspended run loses what it has done so far.',
      'Set concurrencyPolicy: Forbid or an activeDeadlineSeconds before it is resumed.',
    ],
    change: { edits },
    // New nodes would only fill with more runs.
    cost: COST.complete,
  };
  return { runs: runs.length, at: createdAt(newest), edits, reversal };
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

function suspectsIn(pod: Pod, incident: Incident): Suspect[] {
  const { snapshot } = incident;
  const { chain, beyond } = ownersOf(pod, snapshot);
  const workload = chain.findLast(({ kind }) => kind !== 'CronJob');
  const named = workloadOf(pod, snapshot);
  if (beyond && !workload) return [];
  const name = describeWorkload(named);
  const victims = preemptors(incident).filter(
    (other) => isSamePod(other, pod) || workloadId(other, snapshot) === workloadId(pod, snapshot),
  ).length;
  const outcome =
    victims > 0 && incident.pod
      ? `preempted ${count(victims, 'pod')} of ${workloadOf(incident.pod, snapshot).name}`
      : 'took the room';
  const common = { isOfNeighbour: true, objects: [{ ...named, namespace: namespaceOf(pod) }], event: name };
  const born = createdAt(workload ?? pod);
  const scaling = workload && scalingOf(workload, snapshot);
  const growth = workload && growthOf(workload, snapshot);
  const suspects: Suspect[] = [];
  if (scaling) {
    const undo: Edit[] = [{ type: 'scale', object: workload, replicas: scaling.from }];
    const back = {
      kind: 'scale',
      title: `scale ${name} back to ${count(scaling.from, 'replica')}`,
      notes: ['Ask its owners first.'],
      change: { edits: undo },
      cost: COST.loosen - 1,
    };
    const message = `${describeScaling(scaling, workload, snapshot, name)}, and the new pods ${outcome}.`;
    suspects.push({
      ...common,
      code: 'NeighbourGrew',
      message,
      at: scaling.at,
      undo,
      reversals: mayBeScaled(workload, snapshot) ? [back] : [],
    });
  }
  if (growth?.at !== undefined) {
    const message = `${name} grew${agoIfKnown(growth.at, snapshot)}, when its ${growth.did}, and ${outcome}.`;
    const { at, undo, revision, images } = growth;
    const back = {
      kind: 'rollBack',
      title: `roll ${name} back to revision ${revision}`,
      notes: [
        `Ask its owners first. This takes back all of that release${images.length > 0 ? `, with ${listOf(images)}` : ''}.`,
      ],
      change: { edits: undo },
      cost: COST.loosen - 1,
    };
    suspects.push({ ...common, code: 'NeighbourGrew', message, at, undo, reversals: [back] });
  }
  const pile = pileOf(chain.at(-1), snapshot);
  if (pile && born !== undefined) {
    const message = `${name} has ${pile.runs} runs active at once, which ${outcome}.`;
    suspects.push({
      ...common,
      code: 'NeighbourGrew',
      message,
      at: pile.at,
      undo: pile.edits,
      reversals: [pile.reversal],
    });
  } else if (born !== undefined) {
    const message = `${named.kind === 'CronJob' ? `A run of ${name}` : name} arrived${agoIfKnown(born, snapshot)}, and ${outcome}.`;
    suspects.push({
      ...common,
      code: 'NeighbourArrived',
      message,
      at: born,
      undo: departure(workload ?? pod, snapshot),
    });
  }
  return suspects.filter(({ at = 0 }) => at >= incident.stuckSince - RECENT && at > incident.createdAt + MOMENT);
}

export const neighbourSuspects: SuspectSource = (incident) =>
  newcomers(incident).flatMap((pod) => suspectsIn(pod, incident));
