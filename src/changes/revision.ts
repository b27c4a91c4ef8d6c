// A change to a template: the workload's own, or that of a component which it depends on.
import { operatorOf } from '../knowledge/owners.js';
import { isNonEmpty, present, sortBy } from '../model/collections.js';
import { COST, fieldEdit, type Edit } from '../model/edit.js';
import { createdAt, readyChangedAt, unreadDifferences } from '../model/history.js';
import { referenceTo } from '../model/kinds.js';
import type { Pod, PodTemplate, Workload } from '../model/kube/index.js';
import { childrenOf, nameWorkloadOf, ownersOf, revisionOf, templateOf, workloadPods } from '../model/owners.js';
import { patched, under } from '../model/patch.js';
import { conditionOf, controllerOf, isReady } from '../model/pods.js';
import { listOf } from '../model/prose.js';
import type { Snapshot } from '../model/snapshot.js';
import { ANNOTATION } from '../model/well-known.js';
import { wasRolledOut } from '../model/workload-status.js';
import { fitsSomewhere } from '../predicates/index.js';
import { prove } from '../simulate/prove.js';
import { revised, revisionsOf, type Revision } from '../simulate/revisions.js';
import { successorOf } from '../simulate/successor.js';
import { agoIfKnown, type Incident, type Suspect, type SuspectSource } from './suspect.js';
import { changedImages, fieldChanges, together, type FieldChange } from './template-fields.js';

const REVISIONS_TRIED = 5;
/** Pods that were made, or went down, this long after a revision had run well with it. */
const ROLLOUT_TIME = 30 * 60_000;
const TEMPLATE_SPEC = ['spec', 'template', 'spec'];

type Revisions = readonly [Revision, ...Revision[]];

/** A StatefulSet does not replace a pod that never ran. */
const replacing = ({ workload, waiting }: Incident): Edit[] =>
  workload?.kind === 'StatefulSet' ? [{ type: 'delete', pods: waiting, mode: 'pending' }] : [];

function rollBack(object: Workload, { number: revision, template, hash }: Revision, from: Revision): Edit {
  return { type: 'rollBack', object, revision, template, hash, from: from.number };
}

/**
 * Whether new pods would fare better with the old values. That a rollback ends the wait shows nothing: it also withdraws
 * a pod that only the cluster keeps out.
 */
function matter(fields: readonly FieldChange[], object: Workload, incident: Incident): boolean {
  const { snapshot, pod, running } = incident;
  const patch = under(TEMPLATE_SPEC, together(fields).restore);
  const maker = pod && ownersOf(pod, snapshot).chain[0];
  if (pod && maker) {
    const next = successorOf(pod, maker, revised(patched(object, patch)), snapshot, snapshot);
    if (fitsSomewhere(next, snapshot)) return true;
    const alone = snapshot.with({ remove: running });
    if (!fitsSomewhere(pod, alone) && fitsSomewhere(next, alone)) return true;
  }
  // The filters know nothing of preemption or of a rollout, so only a proof can say no.
  const edits: Edit[] = [{ type: 'patch', object, patch }, { type: 'restart', object }, ...replacing(incident)];
  return prove(snapshot, edits, [object]).lacking === 0;
}

/** The fewest of the changes since the template `was` that keep the pods out. */
function culpritsSince(was: PodTemplate, workload: Workload, incident: Incident): FieldChange[] {
  const fields = fieldChanges(was.spec, templateOf(workload).spec);
  const alone = fields.find((field) => matter([field], workload, incident));
  if (alone || fields.length < 2 || !matter(fields, workload, incident)) return present([alone]);
  return fields.reduce((needed, spared) => {
    const fewer = needed.filter((field) => field !== spared);
    return matter(fewer, workload, incident) ? fewer : needed;
  }, fields);
}

/** A revision that was rolled back to has a new number and its old date. */
function dateOf(revision: Revision, all: readonly Revision[]): number | undefined {
  const at = createdAt(revision.record);
  const isReused = all.some(({ number, record }) => number < revision.number && (createdAt(record) ?? 0) > (at ?? 0));
  return isReused ? undefined : at;
}

/** What a rollback takes back besides the culprits. */
function sideEffects(latest: Revision, target: Revision, culprits: readonly FieldChange[]): string[] {
  const [was, now] = [target.template.spec, latest.template.spec];
  const unread = unreadDifferences(target.record, latest.record);
  const others = fieldChanges(was, now).filter(({ did }) => !culprits.some((culprit) => culprit.did === did));
  const also = [...changedImages(was, now), ...(unread ?? []).map((field) => `the ${field}`)];
  return present([
    also.length > 0 && `This also takes back ${listOf(also, 4)}.`,
    others.length > 0 && `It undoes, too, that a revision ${together(others).did}.`,
    !unread && 'It also takes back any change to the environment or arguments, which were not read.',
  ]);
}

/** Back to the first of the `good` revisions that serves: one that never got a pod ready is no place to go back to. */
function wayBack(workload: Workload, latest: Revision, good: Revisions, culprits: FieldChange[], incident: Incident) {
  const runningOf = ({ hash, record }: Revision): Pod[] =>
    incident.running.filter((pod) =>
      record.kind === 'ReplicaSet' ? controllerOf(pod)?.name === record.metadata.name : revisionOf(pod) === hash,
    );
  const target = good.find((each) => runningOf(each).some(isReady)) ?? good[0];
  const unready = good.slice(0, good.indexOf(target)).find((each) => runningOf(each).length > 0);
  // kubectl refuses to roll back a paused Deployment.
  const isPaused = workload.kind === 'Deployment' && workload.spec.paused;
  const resume = fieldEdit(workload, ['spec', 'paused'], false);
  const back = rollBack(isPaused ? patched(workload, resume.patch) : workload, target, latest);
  const undo = present([isPaused && resume, back, ...replacing(incident)]);
  const notes = sideEffects(latest, target, culprits);
  if (unready)
    notes.unshift(`No pod of revision ${unready.number} is ready, so this goes back to the one that serves.`);
  const { undoing, restore, isLossy } = together(culprits);
  const forward = {
    kind: 'restoreField',
    title: `keep revision ${latest.number}, and ${undoing}`,
    notes: [`Afterwards, a plain \`rollout undo\` leads back to the broken revision ${latest.number}.`],
    specPatch: restore,
  };
  const title = `${isPaused ? 'resume it, and ' : ''}roll back to revision ${target.number}`;
  const keepsMore = notes.length > 0 && !isPaused && !unready && !isLossy;
  return { target, undo, reversals: [{ kind: 'rollBack', title, notes, edits: undo }, keepsMore && forward] };
}

const templateChange = (workload: Workload, message: string): Omit<Suspect, 'undo'> => ({
  code: 'TemplateChanged',
  isOfTemplate: true,
  message,
  objects: [referenceTo(workload)],
});

/** The latest revision that asks for more, where it matters, than the one before. */
export const revisionSuspects: SuspectSource = (incident) => {
  const { workload, snapshot, running, stuckSince } = incident;
  const revisions = workload ? revisionsOf(workload, snapshot) : [];
  for (const [position, suspect] of revisions.slice(0, REVISIONS_TRIED).entries()) {
    const [since, good] = [revisions.slice(0, position + 1), revisions.slice(position + 1)];
    if (!workload || !isNonEmpty(good)) break;
    const at = dateOf(suspect, revisions);
    const isOfItsTime = (pod: Pod): boolean => since.some(({ hash }) => hash === revisionOf(pod));
    const hasRun = running.length > 0 ? running.every(isOfItsTime) : wasRolledOut(workload);
    if (hasRun && stuckSince - (at ?? stuckSince) > ROLLOUT_TIME) continue;
    const culprits = culpritsSince(good[0].template, workload, incident);
    if (culprits.length === 0) continue;
    const cause = suspect.record.metadata.annotations?.[ANNOTATION.changeCause];
    const about = present([agoIfKnown(at, snapshot).trim(), cause && JSON.stringify(cause)]).join(', ');
    const message = `Revision ${suspect.number}${about && ` (${about})`} ${together(culprits).did}.`;
    const { target, ...back } = wayBack(workload, since[0] ?? suspect, good, culprits, incident);
    return { ...templateChange(workload, message), ...back, at, isOfLastRevision: target === revisions[1] };
  }
  return [];
};

/** A CronJob keeps no revisions, but its Jobs show what its template was, and it shows what that is now. */
export const cronJobSuspects: SuspectSource = (incident) => {
  const { workload: job, snapshot } = incident;
  const cronJob = job?.kind === 'Job' ? ownersOf(job, snapshot).top : undefined;
  if (job?.kind !== 'Job' || cronJob?.kind !== 'CronJob') return [];
  const isComplete = (run: Workload): boolean => run.kind === 'Job' && conditionOf(run, 'Complete')?.status === 'True';
  const last = sortBy(childrenOf(cronJob, snapshot).filter(isComplete), (run) => createdAt(run) ?? 0).slice(-1);
  for (const model of [cronJob, ...last]) {
    const culprits = culpritsSince(templateOf(model), job, incident);
    if (culprits.length === 0) continue;
    const { did, undoing, restore, isLossy } = together(culprits);
    const message =
      model === cronJob
        ? `Job ${job.metadata.name} is of an earlier template, which ${did}. The CronJob has been corrected since.`
        : `Since Job ${model.metadata.name} completed, a change to the CronJob ${did}.`;
    const undo: Edit[] = [{ type: 'remake', object: job, patch: under(TEMPLATE_SPEC, restore) }];
    const reversals = [!isLossy && { kind: 'restoreField', title: undoing, specPatch: restore }];
    return { ...templateChange(cronJob, message), undo, reversals };
  }
  return [];
};

/** Another workload's present revision, and the way back to the one before. */
export function latestRelease(workload: Workload, snapshot: Snapshot) {
  const revisions = revisionsOf(workload, snapshot);
  const [present, last] = revisions;
  if (!present || !last) return undefined;
  const images = listOf(changedImages(last.template.spec, present.template.spec));
  return { present, last, images, at: dateOf(present, revisions), undo: [rollBack(workload, last, present)] };
}

/** The release of a component, such as a node agent, that has been down since. */
export function componentRelease(pod: Pod, snapshot: Snapshot): Suspect | undefined {
  const { top: workload } = ownersOf(pod, snapshot);
  const release = workload && latestRelease(workload, snapshot);
  if (!release) return undefined;
  const { present, last, at, images, undo } = release;
  const isOfRelease = (each: Pod): boolean => revisionOf(each) === present.hash;
  const downSince = readyChangedAt(pod) ?? createdAt(pod) ?? Infinity;
  const runsWell = workloadPods(pod, snapshot).some((each) => isOfRelease(each) && isReady(each));
  if (!isOfRelease(pod) || runsWell || at === undefined || downSince - at > ROLLOUT_TIME) return undefined;
  const name = nameWorkloadOf(workload, snapshot);
  const message = `${name} has been down since its revision ${present.number}${agoIfKnown(at, snapshot)}${images && `, which brought ${images}`}.`;
  // No replay shows that a program stops crashing. Going back is still the first thing to try.
  const title = `roll ${name} back to revision ${last.number}`;
  const notes = ['This takes back all of that release, wherever it runs. Tell its owners.'];
  const advice = !operatorOf(workload) && { title, kinds: ['rollBackComponent'], cost: COST.undo, edits: undo, notes };
  const objects = [referenceTo(workload)];
  return { code: 'ComponentReleased', message, at, objects, event: name, undo, advice, isLasting: true };
}
