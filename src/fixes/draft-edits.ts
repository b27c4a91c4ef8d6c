// A draft as the edits that are both replayed and spelled.
import type { Edit } from '../model/edit.js';
import type { Job, Pod, PodSpec, Workload } from '../model/kube/index.js';
import { templateOf } from '../model/owners.js';
import { difference, removeIfSet, setAt, under, type Patch } from '../model/patch.js';
import { claimNamesOf, controllerOf, isPlaced } from '../model/pods.js';
import { unmergeLabelKeys } from '../simulate/label-keys.js';
import { hasProgress, whyNotRecreated, type Delivery } from './delivery.js';
import { deliveryFor, isRevised, stepEdits, type Draft } from './draft.js';
import { specPathOf } from './subject.js';

const GENERATED_JOB_LABELS = ['controller-uid', 'job-name'].flatMap((key) => [key, `batch.kubernetes.io/${key}`]);

const specPatchOf = (draft: Draft): Patch => stepEdits(draft, 'podSpec').flatMap(({ patch }) => patch);
const strategyPatchOf = (draft: Draft): Patch => stepEdits(draft, 'workload').flatMap(({ patch }) => patch);
const unscheduledPods = ({ subject }: Draft): Pod[] => subject.pods.filter((pod) => !isPlaced(pod));
const patching = (object: Workload, patch: Patch): Edit[] =>
  patch.length > 0 ? [{ type: 'patch', object, patch }] : [];

/** With `type: RollingUpdate` and no `rollingUpdate`, a deleted member comes back on the old template. */
function partitionPatch(workload: Workload): Patch {
  const strategy = workload.kind === 'StatefulSet' ? workload.spec.updateStrategy : undefined;
  const isImplicit = strategy?.type === 'RollingUpdate' && !strategy.rollingUpdate;
  return isImplicit ? [setAt(workload, ['spec', 'updateStrategy', 'rollingUpdate'], { partition: 0 })] : [];
}

/** The API server generates these for a new Job, and refuses one that brings another's. */
function generatedJobFields(job: Job): Patch {
  const labels = GENERATED_JOB_LABELS.flatMap((key) => [
    ['spec', 'template', 'metadata', 'labels', key],
    ['metadata', 'labels', key],
  ]);
  return job.spec.manualSelector ? [] : [['spec', 'selector'], ...labels].flatMap((path) => removeIfSet(job, path));
}

/** `spec` is what `change` makes of the object's pod spec. */
function remake(object: Pod | Job, change: Patch, spec: PodSpec, draft: Draft): Edit & { type: 'remake' } {
  if (object.kind === 'Pod')
    return { type: 'remake', object, patch: under(['spec'], [...change, ...difference(spec, unmergeLabelKeys(spec))]) };
  const patch = [...under(specPathOf(object), change), ...generatedJobFields(object)];
  return { type: 'remake', object, patch, whilePending: unscheduledPods(draft) };
}

function templateEdits(draft: Draft, workload: Workload): Edit[] {
  const change = under(specPathOf(workload), specPatchOf(draft));
  const edits = patching(workload, [...strategyPatchOf(draft), ...change, ...partitionPatch(workload)]);
  const replacesPendingPods =
    workload.kind === 'Deployment' ||
    (workload.kind === 'DaemonSet' && workload.spec.updateStrategy?.type !== 'OnDelete');
  if (!replacesPendingPods) return [...edits, { type: 'delete', pods: unscheduledPods(draft), mode: 'pending' }];
  return change.length > 0 ? edits : [...edits, { type: 'restart', object: workload }];
}

function deliveryEdits(draft: Draft, delivery: Delivery): Edit[] {
  const { workload, pod } = draft.subject;
  switch (delivery.way) {
    case 'inPlace':
      return unscheduledPods(draft).map((object) => {
        return {
          type: 'patch',
          object,
          patch: under(['spec'], delivery.patchFor(object)),
          subresource: delivery.subresource,
        };
      });
    case 'suspend': {
      const patch = under(specPathOf(delivery.job), specPatchOf(draft));
      return [{ type: 'patchSuspended', object: delivery.job, patch, whilePending: unscheduledPods(draft) }];
    }
    default:
      // What must be done by hand is replayed as if a command could do it.
      return workload && workload.kind !== 'Job'
        ? templateEdits(draft, workload)
        : [remake(workload ?? pod, specPatchOf(draft), draft.spec, draft)];
  }
}

/** Whether the same patch suits the CronJob: its template may have changed since it made this Job. */
export const carriesOverToCronJob = ({ subject: { cronJob, spec } }: Draft): boolean =>
  cronJob !== undefined && difference(templateOf(cronJob).spec, spec).length === 0;

const editedClaims = (draft: Draft) => stepEdits(draft, 'cluster').flatMap(({ claim }) => claim ?? []);

/** The scheduler can miss an edit to a claim or a volume, and then waits five minutes. A new pod is tried at once. */
export const needsRetry = (draft: Draft): boolean =>
  editedClaims(draft).length > 0 && !isRevised(draft) && !draft.subject.origin;

/** Empty where a new pod would cost something: a Job's progress, or the edit to a claim that goes with its pod. */
export function retryEdits(draft: Draft): Edit[] {
  const { subject, spec } = draft;
  const claims = editedClaims(draft);
  if (!needsRetry(draft) || claims.some((claim) => controllerOf(claim)?.kind === 'Pod')) return [];
  const object = subject.workload ?? subject.pod;
  if (object.kind === 'Pod' || object.kind === 'Job') {
    const isLeft =
      whyNotRecreated(object, subject) ??
      deliveryFor(draft) ??
      (object.kind === 'Job' && hasProgress(object, subject.pods));
    return isLeft ? [] : [{ ...remake(object, [], spec, draft), optional: true }];
  }
  const names = claims.map(({ metadata }) => metadata.name);
  const pods = unscheduledPods(draft).filter((waiting) => claimNamesOf(waiting).some((name) => names.includes(name)));
  return [{ type: 'delete', pods, mode: 'pending' }];
}

/** To nodes, storage and other workloads. */
export const clusterEdits = (draft: Draft): Edit[] => stepEdits(draft, 'cluster').flatMap(({ edits }) => edits);

/** To the pod and its own workload. */
function subjectEdits(draft: Draft): Edit[] {
  const { workload, cronJob } = draft.subject;
  const delivery = deliveryFor(draft);
  if (!delivery) return workload ? patching(workload, strategyPatchOf(draft)) : [];
  const lasting =
    cronJob && carriesOverToCronJob(draft) ? patching(cronJob, under(specPathOf(cronJob), specPatchOf(draft))) : [];
  return [...lasting, ...deliveryEdits(draft, delivery)];
}

export const editsOf = (draft: Draft): Edit[] => [...clusterEdits(draft), ...subjectEdits(draft), ...retryEdits(draft)];
