// The workload's own template.
import { ANNOTATION } from '../model/annotations.js';
import { sortBy } from '../model/collections.js';
import type { Edit } from '../model/edit.js';
import { createdAt, unreadDifferences } from '../model/history.js';
import type { Job, Pod, Workload } from '../model/kube/index.js';
import { childrenOf, ownersOf, revisionOf, templateOf } from '../model/owners.js';
import { patched, setAt, under, type Patch } from '../model/patch.js';
import { conditionOf, controllerOf, isReady } from '../model/pods.js';
import { describeDuration, listOf } from '../model/prose.js';
import type { Snapshot } from '../model/snapshot.js';
import { prepareFilters } from '../predicates/index.js';
import { prove } from '../simulate/prove.js';
import { revised, revisionsOf, type Revision } from '../simulate/revisions.js';
import { successorOf } from '../simulate/successor.js';
import { referenceTo, type Incident, type Reversal, type Suspect, type SuspectSource } from './suspect.js';
import { changedImages, fieldChanges, type FieldChange } from './template-fields.js';

const REVISIONS_TRIED = 5;
/** Pods that were made this long after a revision are not of its rollout. */
const ROLLOUT_TIME = 30 * 60_000;
const TEMPLATE_SPEC = ['spec', 'template', 'spec'];

/** A StatefulSet does not replace a pod that never ran. */
const replacing = ({ workload, waiting }: Incident): Edit[] =>
  workload?.kind === 'StatefulSet' ? [{ type: 'delete', pods: waiting, mode: 'pending' }] : [];

function fitsSomewhere(pod: Pod | undefined, snapshot: Snapshot): boolean {
  const filters = pod && prepareFilters(pod, snapshot);
  return snapshot.nodes.some((node) => filters?.accepts(node));
}

/**
 * Whether new pods would fare better with the old value. That a rollback ends the wait shows nothing: it also withdraws
 * a pod that only the cluster keeps out.
 */
function matters(restore: Patch, workload: Workload, incident: Incident): boolean {
  const { snapshot, pod, running } = incident;
  const patch = under(TEMPLATE_SPEC, restore);
  const maker = pod && ownersOf(pod, snapshot).chain[0];
  if (pod && maker) {
    const next = successorOf(pod, maker, revised(patched(workload, patch)), snapshot, snapshot);
    if (fitsSomewhere(next, snapshot)) return true;
    const alone = snapshot.with({ remove: running });
    if (!fitsSomewhere(pod, alone)) return fitsSomewhere(next, alone);
  }
  const edits: Edit[] = [
    { type: 'patch', object: workload, patch },
    { type: 'restart', object: workload },
    ...replacing(incident),
  ];
  return prove(snapshot, edits, [workload]).lacking === 0;
}

function culpritsAmong(fields: readonly FieldChange[], workload: Workload, incident: Incident): readonly FieldChange[] {
  const suffice = (some: readonly FieldChange[]): boolean =>
    matters(
      some.flatMap(({ restore }) => restore),
      workload,
      incident,
    );
  const alone = fields.find((field) => suffice([field]));
  if (alone || fields.length < 2 || !suffice(fields)) return alone ? [alone] : [];
  return fields.reduce((needed, spared) => {
    const fewer = needed.filter((field) => field !== spared);
    return suffice(fewer) ? fewer : needed;
  }, fields);
}

/** A revision that was rolled back to has a new number and its old date. */
export function dateOf(revision: Revision, all: readonly Revision[]): number | undefined {
  const at = createdAt(revision.record);
  return all.some(({ number, record }) => number < revision.number && (createdAt(record) ?? 0) > (at ?? 0))
    ? undefined
    : at;
}

function reversalsOf(
  rollBack: readonly Edit[],
  present: Revision,
  target: Revision,
  culprits: readonly FieldChange[],
  unready: Revision | undefined,
): Reversal[] {
  const [was, now] = [target.template.spec, present.template.spec];
  const unread = unreadDifferences(target.record, present.record);
  const others = fieldChanges(was, now).filter(({ did }) => !culprits.some((culprit) => culprit.did === did));
  const also = [...changedImages(was, now), ...(unread ?? []).map((field) => `the ${field}`)];
  const notes = [
    ...(unready ? [`No pod of revision ${unready.number} is ready, so this goes back to the one that serves.`] : []),
    ...(also.length > 0 ? [`This also takes back ${listOf(also, 4)}.`] : []),
    ...(others.length > 0 ? [`It undoes, too, that a revision ${listOf(others.map(({ did }) => did))}.`] : []),
    ...(unread ? [] : ['It also takes back any change to the environment or arguments, which were not read.']),
  ];
  const forward: Reversal = {
    kind: 'restoreField',
    title: `keep revision ${present.number}, and ${listOf(culprits.map(({ undoing }) => undoing))}`,
    notes: [`Afterwards, a plain \`rollout undo\` leads back to the broken revision ${present.number}.`],
    change: { specPatch: culprits.flatMap(({ restore }) => restore) },
  };
  const resumes = rollBack[0]?.type === 'patch';
  const isAllThereIs =
    resumes || notes.length === 0 || unready !== undefined || culprits.some(({ isLossy }) => isLossy);
  return [
    {
      kind: 'rollBack',
      title: `${resumes ? 'resume it, and ' : ''}roll back to revision ${target.number}`,
      notes,
      change: { edits: rollBack },
    },
    ...(isAllThereIs ? [] : [forward]),
  ];
}

/** Whether the present template once ran in full. The controllers keep that after its pods have gone. */
const wasRolledOut = (workload: Workload): boolean =>
  workload.kind === 'StatefulSet'
    ? workload.status?.updateRevision !== undefined &&
      workload.status.currentRevision === workload.status.updateRevision
    : workload.kind === 'Deployment' && conditionOf(workload, 'Progressing')?.reason === 'NewReplicaSetAvailable';

function suspectOf(
  workload: Workload,
  revisions: readonly Revision[],
  position: number,
  incident: Incident,
): Suspect | undefined {
  const [present, target, first] = [revisions[0], revisions[position], revisions[position - 1]];
  if (!present || !target || !first) return undefined;
  const { snapshot, running, stuckSince } = incident;
  const at = dateOf(first, revisions);
  const isOfItsTime = (pod: Pod): boolean => revisions.slice(0, position).some(({ hash }) => hash === revisionOf(pod));
  const hasRun = running.length > 0 ? running.every(isOfItsTime) : wasRolledOut(workload);
  const ranWell = hasRun && stuckSince - (at ?? stuckSince) > ROLLOUT_TIME;
  const culprits = ranWell
    ? []
    : culpritsAmong(fieldChanges(target.template.spec, templateOf(workload).spec), workload, incident);
  if (culprits.length === 0) return undefined;
  // A revision whose rollout never got a pod ready is no place to go back to.
  const podsOf = ({ hash, record }: Revision): Pod[] =>
    running.filter((pod) =>
      record.kind === 'ReplicaSet' ? controllerOf(pod)?.name === record.metadata.name : revisionOf(pod) === hash,
    );
  const serving = revisions.slice(position).find((each) => podsOf(each).some(isReady)) ?? target;
  const skipped = revisions.slice(position, revisions.indexOf(serving));
  const { number: revision, template, hash } = serving;
  // kubectl refuses to roll back a paused Deployment.
  const resume: Patch =
    'paused' in workload.spec && workload.spec.paused ? [setAt(workload, ['spec', 'paused'], false)] : [];
  const undo: Edit[] = [
    ...(resume.length > 0 ? [{ type: 'patch', object: workload, patch: resume } as const] : []),
    { type: 'rollBack', object: patched(workload, resume), revision, template, hash, from: present.number },
    ...replacing(incident),
  ];
  const cause = first.record.metadata.annotations?.[ANNOTATION.changeCause];
  const about = [at !== undefined && `${describeDuration(snapshot.now - at)} ago`, cause && JSON.stringify(cause)]
    .filter(Boolean)
    .join(', ');
  return {
    code: 'TemplateChanged',
    isOfTemplate: true,
    message: `Revision ${first.number}${about && ` (${about})`} ${listOf(culprits.map(({ did }) => did))}.`,
    at,
    objects: [referenceTo(workload)],
    undo,
    reversals: reversalsOf(
      undo,
      present,
      serving,
      culprits,
      skipped.find((each) => podsOf(each).length > 0),
    ),
    isOfLastRevision: serving === revisions[1],
  };
}

/** The latest revision that asked for less where it matters. */
function templateChange(workload: Workload, incident: Incident): Suspect | undefined {
  const revisions = revisionsOf(workload, incident.snapshot);
  for (let position = 1; position < Math.min(revisions.length, REVISIONS_TRIED + 1); position++) {
    const suspect = suspectOf(workload, revisions, position, incident);
    if (suspect) return suspect;
  }
  return undefined;
}

export const revisionSuspects: SuspectSource = (incident) => {
  const suspect = incident.workload && templateChange(incident.workload, incident);
  return suspect ? [suspect] : [];
};

/** What a neighbour's latest revision asks for that the one before did not. */
export function growthOf(
  workload: Workload,
  snapshot: Snapshot,
): { did: string; at?: number; undo: Edit[]; revision: number; images: string[] } | undefined {
  const revisions = revisionsOf(workload, snapshot);
  const [present, last] = revisions;
  const fields = present && last ? fieldChanges(last.template.spec, present.template.spec) : [];
  if (!present || !last || fields.length === 0) return undefined;
  const { number: revision, template, hash } = last;
  const did = `revision ${present.number} ${listOf(
    fields.map((field) => field.did),
    1,
  )}`;
  return {
    did,
    at: dateOf(present, revisions),
    undo: [{ type: 'rollBack', object: workload, revision, template, hash, from: present.number }],
    revision,
    images: changedImages(template.spec, present.template.spec),
  };
}

// A CronJob keeps no revisions, but its Jobs show what its template was, and it shows what that is now.

export const cronJobSuspects: SuspectSource = (incident) => {
  const { workload: job, snapshot } = incident;
  const cronJob = job?.kind === 'Job' ? ownersOf(job, snapshot).top : undefined;
  if (job?.kind !== 'Job' || cronJob?.kind !== 'CronJob') return [];
  const completed = childrenOf(cronJob, snapshot).filter(
    (other): other is Job => other.kind === 'Job' && conditionOf(other, 'Complete')?.status === 'True',
  );
  const last = sortBy(completed, ({ metadata }) => metadata.creationTimestamp ?? '').slice(-1);
  return [cronJob, ...last]
    .flatMap((model): Suspect[] => {
      const fields = culpritsAmong(fieldChanges(templateOf(model).spec, job.spec.template.spec), job, incident);
      if (fields.length === 0) return [];
      const [specPatch, did] = [fields.flatMap(({ restore }) => restore), listOf(fields.map((field) => field.did))];
      const title = listOf(fields.map(({ undoing }) => undoing));
      return [
        {
          code: 'TemplateChanged',
          isOfTemplate: true,
          message:
            model === cronJob
              ? `Job ${job.metadata.name} is of an earlier template, which ${did}. The CronJob has been corrected since.`
              : `Since Job ${model.metadata.name} completed, a change to the CronJob ${did}.`,
          objects: [referenceTo(cronJob)],
          undo: [{ type: 'remake', object: job, patch: under(['spec', 'template', 'spec'], specPatch) }],
          reversals: fields.some(({ isLossy }) => isLossy)
            ? []
            : [{ kind: 'restoreField', title, change: { specPatch } }],
        },
      ];
    })
    .slice(0, 1);
};
