import type { Edit } from '../../model/edit.js';
import type { PersistentVolumeClaim } from '../../model/kube/index.js';
import type { Patch } from '../../model/patch.js';
import type { NodeInfo } from '../../model/snapshot.js';
import type { Draft, Step, StepEdit } from '../draft.js';
import type { EditedPod } from '../judge.js';
import type { Problem, ProblemOf } from '../problems.js';

/** Where the search stands: the draft so far, the pod and cluster that it leads to, and the node to be opened. */
export interface Context extends EditedPod {
  draft: Draft;
  node: NodeInfo;
  /** Whether the pod was meant for that node. */
  isIntended: boolean;
}

/** The safe steps that might clear a problem. Whether one does is for the replay to say. */
export type Remedy<R extends Problem['reason']> = (problem: ProblemOf<R>, context: Context) => Step[];

export const specEdit = (...patch: Patch): StepEdit => ({ type: 'podSpec', patch });

export const clusterEdit = (...edits: Edit[]): StepEdit => ({ type: 'cluster', edits });

export const claimEdit = (claim: PersistentVolumeClaim, ...edits: Edit[]): StepEdit => ({
  type: 'cluster',
  edits,
  claim,
});

export const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
