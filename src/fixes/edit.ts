import type { PersistentVolume, PersistentVolumeClaim, Pod, StorageClass } from '../model/kube/index.js';
import type { Patch } from '../model/patch.js';

/** One change. `draft.ts` applies it for the proof and `spell/` writes it as commands, so the two cannot drift apart. */
export type Edit =
  /** Of the pod's spec, wherever that is written. `evicts` are the pods that it would then preempt. */
  | { type: 'podSpec'; patch: Patch; evicts?: readonly Pod[] }
  /** Of the workload, outside its template. `restarts` also has all its pods made anew. */
  | { type: 'workload'; patch: Patch; restarts?: boolean }
  /** Has the controller make the Pending pod again from the template as it is now. */
  | { type: 'replacePod' }
  /** `selector` picks exactly `nodes`, for when they are too many to name. */
  | { type: 'labelNodes'; nodes: readonly string[]; key: string; value: string; selector?: string }
  | { type: 'uncordon'; node: string }
  /** Deletes a replica; `replacement` is the pod that its controller then makes, on another node. */
  | { type: 'movePod'; pod: Pod; replacement: Pod }
  | { type: 'patchClass'; storageClass: StorageClass; patch: Patch }
  | { type: 'copyClass'; from: StorageClass; name: string; claim: PersistentVolumeClaim }
  | { type: 'patchVolume'; volume: PersistentVolume; patch: Patch; claim: PersistentVolumeClaim }
  | { type: 'patchClaim'; claim: PersistentVolumeClaim; patch: Patch }
  | { type: 'unselectNode'; claim: PersistentVolumeClaim }
  /** Only for a claim that was never bound. */
  | { type: 'remakeClaim'; claim: PersistentVolumeClaim; patch: Patch };

/** How far a step strays from what the pod's author wanted, and how much else it touches. Cheaper fixes come first. */
export const COST = {
  /** Corrects a slip, or something that is plainly wrong. */
  mend: 1,
  /** Adds what is missing, and gives up nothing. */
  complete: 2,
  /** Changes something shared, or a number that may have been chosen with care. */
  adjust: 4,
  /** Weakens a rule. */
  loosen: 6,
  /** Gives up a rule. */
  drop: 7,
  /** Works, but is seldom what anyone wants. */
  lastResort: 9,
} as const;

export interface Step {
  /** Two fixes made of the same kinds of step are one fix, and only the cheaper is shown. */
  kind: string;
  /** An instruction in lower case: "uncordon worker-a". */
  title: string;
  cost: number;
  edit: Edit;
  /** What it costs or risks. */
  notes?: readonly string[];
  /** Why it may fail where no replay would show. */
  doubt?: string;
  /** It is one of several steps that the problem may need. Any other step must clear its problem. */
  gradual?: boolean;
  /** The node that it works on, if not the one that was being opened. */
  leadsTo?: string;
}
