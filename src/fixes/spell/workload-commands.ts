// Commands for edits to the pod's own spec and workload.
import { groupBy } from '../../model/collections.js';
import type { Job, PersistentVolumeClaim, Pod, PodSpec, Workload } from '../../model/kube/index.js';
import { templateOf } from '../../model/owners.js';
import { claimNamesOf, controllerOf, isPlaced } from '../../model/pods.js';
import { unmergeLabelKeys } from '../../simulate/label-keys.js';
import { hasProgress, whyNotRecreated, type Delivery } from '../delivery.js';
import { deliveryFor, editsOf, isRevised, type Draft } from '../draft.js';
import { difference, removeIfSet, setAt, under, type Patch } from '../../model/patch.js';
import { specPathOf } from '../subject.js';
import { callOn, patchCall, remake, type Pipeline } from './kubectl.js';

const specPatchOf = (draft: Draft): Patch => editsOf(draft, 'podSpec').flatMap(({ patch }) => patch);
const unscheduledPods = ({ subject }: Draft): Pod[] => subject.pods.filter((pod) => !isPlaced(pod));

function deletion([first, ...rest]: readonly Pod[], workload: Workload): Pipeline[] {
  // Where the controller may have replaced a pod already, its being gone is no error.
  const mayBeGone = workload.kind !== 'StatefulSet' || workload.spec.podManagementPolicy === 'Parallel';
  return first ? [[callOn('delete', [first, ...rest], ...(mayBeGone ? ['--ignore-not-found'] : []))]] : [];
}

/** Whether the controller replaces a Pending pod of its own accord when the template changes. */
const replacesPendingPods = (workload: Workload): boolean =>
  workload.kind === 'Deployment' ||
  (workload.kind === 'DaemonSet' && workload.spec.updateStrategy?.type !== 'OnDelete');

/** With `type: RollingUpdate` and no `rollingUpdate`, a deleted member comes back on the old template. */
function partitionPatch(workload: Workload): Patch {
  const strategy = workload.kind === 'StatefulSet' ? workload.spec.updateStrategy : undefined;
  const isImplicit = strategy?.type === 'RollingUpdate' && !strategy.rollingUpdate;
  return isImplicit ? [setAt(workload, ['spec', 'updateStrategy', 'rollingUpdate'], { partition: 0 })] : [];
}

/** The API server generates these for a new Job, and refuses one that brings another's. */
function generatedJobFields(job: Job): Patch {
  if (job.spec.manualSelector) return [];
  const labels = ['controller-uid', 'batch.kubernetes.io/controller-uid'];
  const paths = [
    ['spec', 'selector'],
    ...labels.map((label) => ['spec', 'template', 'metadata', 'labels', label]),
    ...labels.map((label) => ['metadata', 'labels', label]),
  ];
  return paths.flatMap((path) => removeIfSet(job, path));
}

/** `spec` is what `change` makes of the object's pod spec. */
function recreation(object: Pod | Job, change: Patch, spec: PodSpec): Pipeline {
  const asSubmitted = object.kind === 'Pod' ? difference(spec, unmergeLabelKeys(spec)) : [];
  const patch = under(specPathOf(object), [...change, ...asSubmitted]);
  return remake(object, object.kind === 'Job' ? [...patch, ...generatedJobFields(object)] : patch);
}

function replacement(draft: Draft, workload: Workload): Pipeline[] {
  if (!replacesPendingPods(workload)) return deletion(unscheduledPods(draft), workload);
  return specPatchOf(draft).length === 0 ? [[callOn('rollout restart', [workload])]] : [];
}

function deliveryCommands(draft: Draft, delivery: Delivery): Pipeline[] {
  switch (delivery.way) {
    case 'byHand':
      return [];
    case 'recreate':
      return [recreation(delivery.object, specPatchOf(draft), draft.spec)];
    case 'inPlace': {
      const alike = groupBy(unscheduledPods(draft), (pod) => JSON.stringify(delivery.patchFor(pod)));
      return [...alike.values()].map((pods) => patchCall(pods, under(['spec'], delivery.patchFor(pods[0]))));
    }
    case 'template': {
      const { workload } = delivery;
      const patch = [
        ...strategyPatchOf(draft),
        ...under(specPathOf(workload), specPatchOf(draft)),
        ...partitionPatch(workload),
      ];
      return [...(patch.length > 0 ? [patchCall([workload], patch)] : []), ...replacement(draft, workload)];
    }
  }
}

const strategyPatchOf = (draft: Draft): Patch => editsOf(draft, 'workload').flatMap(({ patch }) => patch);

/** Whether the same patch suits the CronJob: its template may have changed since it made this Job. */
export const carriesOverToCronJob = ({ subject: { cronJob, spec } }: Draft): boolean =>
  cronJob !== undefined && difference(templateOf(cronJob).spec, spec).length === 0;

const editedClaims = (draft: Draft): PersistentVolumeClaim[] =>
  editsOf(draft, 'patchClaim', 'remakeClaim', 'unselectNode', 'patchVolume').map(({ claim }) => claim);

/** The scheduler can miss an edit to a claim or a volume, and then waits five minutes. A new pod is tried at once. */
export const needsRetry = (draft: Draft): boolean => editedClaims(draft).length > 0 && !isRevised(draft);

/** Empty where a new pod would cost something: a Job's progress, or the edit to a claim that goes with its pod. */
export function retryCommands(draft: Draft): Pipeline[] {
  const { subject, spec } = draft;
  const claims = editedClaims(draft);
  if (!needsRetry(draft) || subject.hypothetical || claims.some((claim) => controllerOf(claim)?.kind === 'Pod'))
    return [];
  const { workload, pod } = subject;
  if (!workload) return whyNotRecreated(pod, subject) ? [] : [recreation(pod, [], spec)];
  if (workload.kind === 'Job') {
    return hasProgress(workload, subject.pods) || deliveryFor(draft) || whyNotRecreated(workload, subject)
      ? []
      : [recreation(workload, [], spec)];
  }
  const names = claims.map(({ metadata }) => metadata.name);
  return deletion(
    unscheduledPods(draft).filter((waiting) => claimNamesOf(waiting).some((name) => names.includes(name))),
    workload,
  );
}

function specCommands(draft: Draft): Pipeline[] {
  const { workload, cronJob } = draft.subject;
  const [delivery, strategy] = [deliveryFor(draft), strategyPatchOf(draft)];
  if (!delivery) return workload && strategy.length > 0 ? [patchCall([workload], strategy)] : [];
  const lasting =
    cronJob && carriesOverToCronJob(draft)
      ? [patchCall([cronJob], under(specPathOf(cronJob), specPatchOf(draft)))]
      : [];
  return [...lasting, ...deliveryCommands(draft, delivery)];
}

export const workloadCommands = (draft: Draft): Pipeline[] =>
  draft.subject.hypothetical ? [] : [...specCommands(draft), ...retryCommands(draft)];

/** For a draft that changes the workload and nothing else. */
export function workloadUndo(draft: Draft): Pipeline | undefined {
  const [before, after] = [draft.subject.workload, draft.workload];
  if (!before || !after || draft.subject.hypothetical) return undefined;
  if (editsOf(draft, 'workload').length === draft.steps.length) return patchCall([before], difference(after, before));
  const rollsBack = deliveryFor(draft)?.way === 'template' && before.kind !== 'ReplicaSet';
  return rollsBack && editsOf(draft, 'podSpec').length === draft.steps.length
    ? [callOn('rollout undo', [before])]
    : undefined;
}
