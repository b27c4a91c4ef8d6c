// A fix in the making: its steps, and the cluster and the pod once they are taken.
import { memoize } from '../model/collections.js';
import type { Edit } from '../model/edit.js';
import type { PersistentVolumeClaim, Pod, PodSpec, Workload } from '../model/kube/index.js';
import { patched, under, type Patch } from '../model/patch.js';
import { controllerOf, isPlaced, isSimulated } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';
import { admit } from '../simulate/admission.js';
import { withInfrastructure } from '../simulate/apply-edit.js';
import { newestReplicaSet, revised, rolloutBudget } from '../simulate/revisions.js';
import { successorOf } from '../simulate/successor.js';
import { deliveryOf, type Delivery } from './delivery.js';
import type { EditedPod } from './judge.js';
import { specPathOf, type Subject } from './subject.js';

/** What a step changes. How a change to the pod's own workload is made depends on all of a draft's steps together. */
export type StepEdit =
  /** The pod's spec, wherever that is written. */
  | { type: 'podSpec'; patch: Patch }
  /** The workload, outside its template. `restarts` also has all its pods made anew. */
  | { type: 'workload'; patch: Patch; restarts?: boolean }
  /** Has the controller make the Pending pod again from the template as it is now. */
  | { type: 'replacePod' }
  /** Anything else. `claim` is the one of the pod's that it helps. */
  | { type: 'cluster'; edits: readonly Edit[]; claim?: PersistentVolumeClaim };

export interface Step {
  /** Two fixes made of the same kinds of step are one fix, and only the cheaper is shown. */
  kind: string;
  /** An instruction in lower case: "uncordon worker-a". */
  title: string;
  cost: number;
  edit: StepEdit;
  /** The pods that it is meant to take off their nodes. The proof shows whether it does. */
  frees?: readonly Pod[];
  /** What it costs or risks. */
  notes?: readonly string[];
  /** Why it may fail where no replay would show. */
  doubt?: string;
  /** It is one of several steps that the problem may need. Any other step must clear its problem. */
  gradual?: boolean;
  /** The node that it works on, if not the one that was being opened. */
  leadsTo?: string;
}

export interface Draft {
  subject: Subject;
  steps: readonly Step[];
  /** With the edits to nodes and storage. */
  cluster: Snapshot;
  /** The subject's spec and workload, as edited. */
  spec: PodSpec;
  workload?: Workload;
}

export const emptyDraft = (subject: Subject): Draft => ({
  subject,
  steps: [],
  cluster: subject.snapshot,
  spec: subject.spec,
  workload: subject.workload,
});

export const stepEdits = <T extends StepEdit['type']>(
  { steps }: Draft,
  ...types: T[]
): Extract<StepEdit, { type: T }>[] =>
  steps
    .map(({ edit }) => edit)
    .filter((edit): edit is Extract<StepEdit, { type: T }> => types.some((type) => type === edit.type));

export const costOfSteps = ({ steps }: Draft): number => steps.reduce((sum, { cost }) => sum + cost, 0);

export function extend(draft: Draft, step: Step): Draft {
  const { edit } = step;
  let { spec, workload } = draft;
  if (edit.type === 'podSpec') {
    spec = patched(spec, edit.patch);
    workload &&= patched(workload, under(specPathOf(workload), edit.patch));
  }
  if (edit.type === 'workload') workload &&= patched(workload, edit.patch);
  const cluster = (edit.type === 'cluster' ? edit.edits : []).reduce(
    (before, each) => withInfrastructure(each, before),
    draft.cluster,
  );
  return { ...draft, steps: [...draft.steps, step], cluster, spec, workload };
}

/** Undefined if the draft leaves the pods as they are. */
export const deliveryFor = (draft: Draft): Delivery | undefined =>
  stepEdits(draft, 'podSpec', 'replacePod').length > 0 || stepEdits(draft, 'workload').some(({ restarts }) => restarts)
    ? deliveryOf(draft.subject, draft.spec, draft.workload)
    : undefined;

/** Whether new pods take the place of the present ones. */
export const isRevised = (draft: Draft): boolean => (deliveryFor(draft)?.way ?? 'inPlace') !== 'inPlace';

function editedInPlace(pod: Pod, draft: Draft): Pod {
  const delivery = deliveryFor(draft);
  return delivery?.way === 'inPlace' && !isPlaced(pod)
    ? { ...pod, spec: patched(pod.spec, delivery.patchFor(pod)) }
    : pod;
}

/** The Deployment's running pods that a rollout is to replace. */
export const oldPodsOf = memoize((draft: Draft): Pod[] => {
  const { workload, subject } = draft;
  if (workload?.kind !== 'Deployment') return [];
  const newest = isRevised(draft) || subject.hypothetical ? undefined : newestReplicaSet(workload, subject.snapshot);
  return subject.pods.filter((pod) => isPlaced(pod) && !isSimulated(pod) && controllerOf(pod)?.name !== newest);
});

/** Pods that may go before the pod needs a node. The proof shows whether they really would. */
function leavers(draft: Draft): Pod[] {
  const { workload, subject } = draft;
  const evicted = draft.steps.flatMap(({ frees = [] }) => frees);
  const siblings = isRevised(draft) ? subject.pods.filter(isPlaced) : [];
  const remade = workload?.kind === 'Job' ? siblings : siblings.filter(isSimulated);
  const makesRoom =
    workload?.kind === 'Deployment' && draft.steps.length > 0 && rolloutBudget(workload).maxUnavailable > 0;
  return [...evicted, ...remade, ...(makesRoom ? oldPodsOf(draft) : [])];
}

function nextPod(draft: Draft): Pod | undefined {
  const { subject, workload, cluster, spec } = draft;
  const [maker] = subject.owners.chain;
  const isSuperseded =
    workload?.kind === 'Deployment' &&
    maker?.kind === 'ReplicaSet' &&
    maker.metadata.name !== newestReplicaSet(workload, cluster);
  if (!isRevised(draft) && !isSuperseded) return editedInPlace(subject.pod, draft);
  return workload && maker
    ? successorOf(subject.pod, maker, revised(workload), subject.snapshot, cluster)
    : admit({ ...subject.pod, spec: { ...spec, nodeName: undefined } }, cluster);
}

/** What the search goes by: the next pod, and the cluster around it. Undefined if a webhook makes that unknowable. */
export const editedPodOf = memoize((draft: Draft): EditedPod | undefined => {
  const [pod, remove] = [nextPod(draft), leavers(draft)];
  return pod && { pod, snapshot: remove.length > 0 ? draft.cluster.with({ remove }) : draft.cluster };
});
