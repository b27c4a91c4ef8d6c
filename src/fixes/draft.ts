// A fix in the making: its steps, and the cluster and the pod once they are taken.
import { ANNOTATION } from '../model/annotations.js';
import { memoize } from '../model/collections.js';
import type { Node, PersistentVolumeClaim, Pod, PodSpec, Workload } from '../model/kube/index.js';
import { controllerOf, isPlaced } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';
import { CORDON_TAINT } from '../model/taints.js';
import { admit } from '../simulate/admission.js';
import { bindAtOnce } from '../simulate/binder.js';
import { newestReplicaSet, rolloutBudget } from '../simulate/rollout-state.js';
import { isSimulated } from '../model/simulated.js';
import { successorOf } from '../simulate/successor.js';
import { deliveryOf, type Delivery } from './delivery.js';
import type { Edit, Step } from './edit.js';
import { patched, removeAt, under } from '../model/patch.js';
import { specPathOf, type Subject } from './subject.js';

export interface Draft {
  subject: Subject;
  steps: readonly Step[];
  /** With the edits to nodes, other pods and storage. */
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

export const editsOf = <T extends Edit['type']>({ steps }: Draft, ...types: T[]): Extract<Edit, { type: T }>[] =>
  steps
    .map(({ edit }) => edit)
    .filter((edit): edit is Extract<Edit, { type: T }> => types.some((type) => type === edit.type));

export const costOf = ({ steps }: Draft): number => steps.reduce((sum, { cost }) => sum + cost, 0);

function changeNodes(cluster: Snapshot, names: readonly string[], change: (node: Node) => Node): Snapshot {
  return cluster.with({ put: names.flatMap((name) => cluster.get('Node', name) ?? []).map(change) });
}

const uncordoned = (node: Node): Node => ({
  ...node,
  spec: { unschedulable: false, taints: node.spec?.taints?.filter(({ key }) => key !== CORDON_TAINT.key) },
});

const withClaim = (cluster: Snapshot, claim: PersistentVolumeClaim): Snapshot =>
  bindAtOnce(claim, cluster.with({ put: [claim] }));

function changeCluster(cluster: Snapshot, edit: Edit): Snapshot {
  switch (edit.type) {
    case 'podSpec':
    case 'workload':
    case 'replacePod':
      return cluster;
    case 'labelNodes':
      return changeNodes(cluster, edit.nodes, (node) => ({
        ...node,
        metadata: { ...node.metadata, labels: { ...node.metadata.labels, [edit.key]: edit.value } },
      }));
    case 'uncordon':
      return changeNodes(cluster, [edit.node], uncordoned);
    case 'movePod':
      return cluster.with({ remove: [edit.pod], put: [edit.replacement] });
    case 'patchClass':
      return cluster.with({ put: [patched(edit.storageClass, edit.patch)] });
    case 'copyClass':
      return withClaim(cluster.with({ put: [{ ...edit.from, metadata: { name: edit.name } }] }), edit.claim);
    case 'patchVolume':
      return withClaim(cluster.with({ put: [patched(edit.volume, edit.patch)] }), edit.claim);
    case 'patchClaim':
    case 'remakeClaim':
      return withClaim(cluster, patched(edit.claim, edit.patch));
    case 'unselectNode':
      return withClaim(cluster, patched(edit.claim, [removeAt(['metadata', 'annotations', ANNOTATION.selectedNode])]));
  }
}

export function extend(draft: Draft, step: Step): Draft {
  const { edit } = step;
  let { spec, workload } = draft;
  if (edit.type === 'podSpec') {
    spec = patched(spec, edit.patch);
    workload &&= patched(workload, under(specPathOf(workload), edit.patch));
  }
  if (edit.type === 'workload') workload &&= patched(workload, edit.patch);
  return { ...draft, steps: [...draft.steps, step], cluster: changeCluster(draft.cluster, edit), spec, workload };
}

/** Undefined if the draft leaves the pods as they are. */
export const deliveryFor = (draft: Draft): Delivery | undefined =>
  editsOf(draft, 'podSpec', 'replacePod').length > 0 || editsOf(draft, 'workload').some(({ restarts }) => restarts)
    ? deliveryOf(draft.subject, draft.spec, draft.workload)
    : undefined;

/** Whether new pods take the place of the present ones. */
export const isRevised = (draft: Draft): boolean => (deliveryFor(draft)?.way ?? 'inPlace') !== 'inPlace';

/** One of the workload's live pods, with the edits that are made to it in place. */
export function editedInPlace(pod: Pod, draft: Draft): Pod {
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
  const evicted = editsOf(draft, 'podSpec').flatMap(({ evicts = [] }) => evicts);
  const siblings = isRevised(draft) ? subject.pods.filter(isPlaced) : [];
  const remade = workload?.kind === 'Job' ? siblings : siblings.filter(isSimulated);
  const makesRoom =
    workload?.kind === 'Deployment' && draft.steps.length > 0 && rolloutBudget(workload).maxUnavailable > 0;
  return [...evicted, ...remade, ...(makesRoom ? oldPodsOf(draft) : [])];
}

function foreseePod(draft: Draft): Pod | undefined {
  const { subject, workload, cluster, spec } = draft;
  const [maker] = subject.owners.chain;
  const isSuperseded =
    workload?.kind === 'Deployment' &&
    maker?.kind === 'ReplicaSet' &&
    maker.metadata.name !== newestReplicaSet(workload, cluster);
  if (!isRevised(draft) && !isSuperseded) return editedInPlace(subject.pod, draft);
  return workload && maker
    ? successorOf(subject.pod, maker, workload, cluster)
    : admit({ ...subject.pod, spec: { ...spec, nodeName: undefined } }, cluster);
}

export interface Outlook {
  pod: Pod;
  snapshot: Snapshot;
}

/** The pod that the scheduler would see next, and the cluster around it. Undefined if a webhook makes that unknowable. */
export const foresee = memoize((draft: Draft): Outlook | undefined => {
  const [pod, remove] = [foreseePod(draft), leavers(draft)];
  return pod && { pod, snapshot: remove.length > 0 ? draft.cluster.with({ remove }) : draft.cluster };
});
