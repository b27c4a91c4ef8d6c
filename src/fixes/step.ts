import type { Edit } from '../model/edit.js';
import type { PersistentVolumeClaim, Pod } from '../model/kube/index.js';
import type { Patch } from '../model/patch.js';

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
