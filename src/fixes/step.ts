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

/** How far a step strays from what the pod's author wanted, and how much else it touches. Cheaper fixes come first. */
export const COST = {
  /** Takes back the change that did it. */
  undo: 0.5,
  /** Corrects a typo, or something that is plainly wrong. */
  mend: 1,
  /** Adds what is missing, and gives up nothing. */
  complete: 2,
  /** Brings more room: nodes, or what batch work can give up. */
  supply: 3.2,
  /** Changes something shared, or a number that may have been chosen with care. */
  adjust: 4,
  /** Weakens a rule. */
  loosen: 6,
  /** Gives up a rule. */
  drop: 7,
  /** Cuts a request that nothing shows to be wrong. */
  cut: 8,
  /** Works, but is seldom what anyone wants. */
  lastResort: 9,
} as const;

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
  caveat?: string;
  /** It is one of several steps that the problem may need. Any other step must clear its problem. */
  gradual?: boolean;
  /** The node that it works on, if not the one that was being opened. */
  leadsTo?: string;
}
