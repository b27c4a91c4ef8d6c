import type { Path } from './collections.js';
import type { KubeObject } from './kinds.js';
import type {
  Job,
  Labels,
  PersistentVolumeClaim,
  Pod,
  PodTemplate,
  StatefulSet,
  StorageClass,
  Taint,
  Workload,
} from './kube/index.js';
import { setAt, type Patch } from './patch.js';

/** Names an object that need not be at hand, or of a known kind. */
export interface NamedObject {
  kind: string;
  metadata: { name: string; namespace?: string };
}

export interface NodeSet {
  nodes: readonly string[];
  /** Picks exactly `nodes`, for when they are too many to name. */
  selector?: string;
}

/**
 * One change to a cluster. `simulate` applies it and `fixes/spell` writes it as a command, so the two cannot drift
 * apart. An `object` is as the edit finds it.
 */
export type Edit =
  | { type: 'patch'; object: KubeObject; patch: Patch; subresource?: 'resize' }
  /** A merge patch, or with `byName` a strategic one. For objects and fields that the snapshot may not hold. */
  | { type: 'merge'; object: NamedObject; patch: object; byName?: boolean }
  /** Without a `value`, the annotation is removed. */
  | { type: 'annotate'; object: NamedObject; key: string; value?: string }
  /** Suspends a Job, patches its template, and resumes it. */
  | { type: 'patchSuspended'; object: Job; patch: Patch; whilePending: readonly Pod[] }
  /**
   * Deletes the object and creates a patched copy. A StatefulSet's pods stay. The fix does not depend on one that is
   * `optional`, and with `byController` the copy comes from a template that an earlier edit has patched.
   */
  | {
      type: 'remake';
      object: Pod | Job | StatefulSet | PersistentVolumeClaim;
      patch: Patch;
      whilePending?: readonly Pod[];
      optional?: boolean;
      byController?: boolean;
    }
  | { type: 'copy'; object: StorageClass; name: string }
  /** Of a kind that kubectl makes from a name and `flags`, such as a ServiceAccount. */
  | { type: 'create'; object: NamedObject; flags?: readonly string[] }
  /** Anything but a pod. A workload's pods stay. */
  | { type: 'remove'; object: NamedObject }
  /**
   * A manifest. With `replaces`, the pods of the version that is there go at once. With `rolls`, a template that cannot
   * be compared with that version's is taken to differ.
   */
  | { type: 'apply'; object: Pod | Workload; replaces?: boolean; rolls?: boolean }
  /** Pods of one namespace. `pending` spares one that has started since; `force` does not wait for the kubelet. */
  | { type: 'delete'; pods: readonly Pod[]; mode?: 'pending' | 'force' }
  | { type: 'restart'; object: Workload }
  | { type: 'scale'; object: Workload; replicas: number }
  /** To `revision`, whose pods carry `hash`, `from` the present one. */
  | { type: 'rollBack'; object: Workload; revision: number; template: PodTemplate; hash?: string; from?: number }
  /** Without a `value`, the label is removed. */
  | ({ type: 'label'; key: string; value?: string } & NodeSet)
  | ({ type: 'cordon' | 'uncordon' } & NodeSet)
  /** Cordons the nodes and evicts their pods. `flags` are those that kubectl demands for them. */
  | ({ type: 'drain'; flags: readonly string[] } & NodeSet)
  | ({ type: 'taint' | 'untaint'; taint: Taint } & NodeSet)
  /** A node, a zone's nodes, or all pods of a pod's workload go at once, and no budget is asked. No command does it. */
  | { type: 'lose'; node?: string; zone?: string; workload?: Pod }
  /** Healthy copies of the node `like`. `labels` override its own. */
  | { type: 'addNodes'; like: string; count: number; labels?: Labels };

export type EditOf<T extends Edit['type']> = Edit & { type: T };

/** The edit that sets one field. */
export const fieldEdit = (object: KubeObject, path: Path, value: unknown): EditOf<'patch'> => ({
  type: 'patch',
  object,
  patch: [setAt(object, path, value)],
});

/** One run of kubectl, as words. Here it only reads: whatever changes something is an `Edit`. */
export interface KubectlCall {
  namespace?: string;
  args: readonly string[];
}

export interface Spelling {
  /** The flags that pick the cluster and identity, such as `--context`. Never a credential. */
  connectionArgs: readonly string[];
  /** The context that the user gave, unless another flag picks the cluster. */
  context?: string;
}

export const describing = (kind: string, name: string, namespace?: string): KubectlCall[] => [
  { namespace, args: ['describe', kind, name] },
];

export const listing = (kinds: string, namespace: string, ...flags: string[]): KubectlCall[] => [
  { namespace, args: ['get', kinds, ...flags] },
];

export const lastLogLines = (name: string, namespace: string): KubectlCall[] => [
  { namespace, args: ['logs', name, '--all-containers', '--tail=50'] },
];

/** Finds an add-on's pods, wherever it is installed. */
export const podsOfApp = (name: string): KubectlCall[] => [
  { args: ['get', 'pods', '--all-namespaces', '-l', `app.kubernetes.io/name=${name}`] },
];

/** Something to do about a stuck pod: advice, some edits, a rollback, new nodes, or waiting. */
export interface Proposal {
  /** An instruction in lower case: "uncordon worker-a". */
  title: string;
  /** One of `COST`. With it, any edits are put to the prover. Without it, they are replayed only for their harm. */
  cost?: number;
  edits?: readonly Edit[];
  /** Replayed after `edits`, as if a command could make them. */
  byHand?: readonly Edit[];
  calls?: readonly KubectlCall[];
  /** For other tools than kubectl, ready for the shell. */
  commands?: readonly string[];
  /** What to set in the source. */
  yaml?: string;
  /** What it costs or risks, and who must act. */
  notes?: readonly string[];
  /** Why it may fail where no replay would show. Any keeps it from being proven. */
  doubts?: readonly string[];
  /** What it does, for the rules of the ranking. */
  kinds?: readonly string[];
  /** The node pool that it lets grow. */
  grows?: string;
  /** A Job starts over. */
  losesWork?: boolean;
  /** It is shown only where there is no better way. */
  lastResort?: boolean;
}

/** One safe change. A fix may combine several, and how a change to the pod's own workload is made depends on them all. */
export interface Step extends Pick<Proposal, 'title' | 'notes'> {
  /** Two fixes made of the same kinds of step are one fix, and only the cheaper is shown. */
  kind: string;
  cost: number;
  /** Of the pod's spec, wherever that is written. Even an empty one has the controller make the pods anew. */
  specPatch?: Patch;
  /** Of its workload, outside the template. */
  workloadPatch?: Patch;
  /** To anything else. */
  edits?: readonly Edit[];
  /** The claim of the pod's that the edits help. */
  claim?: PersistentVolumeClaim;
  /** The pods that it is meant to take off their nodes. The proof shows whether it does. */
  frees?: readonly Pod[];
  /** Why it may fail where no replay would show. */
  doubt?: string;
  /** A check that takes a replay, and so waits for the step's turn. It gives the note, or nothing if it fails. */
  confirm?: () => string | undefined;
  /** It is one of several steps that a blocker may need. Any other step must clear its blocker. */
  gradual?: boolean;
  /** The node that it works on, if not the one that was being opened. */
  leadsTo?: string;
}

/** How far a fix strays from what the pod's author wanted, and how much else it touches. Cheaper fixes come first. */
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
  /** Takes someone's time, and may not work. */
  advice: 6.9,
  /** Gives up a rule. */
  drop: 7,
  /** Cuts a request that nothing shows to be wrong. */
  cut: 8,
  /** Works, but is seldom what anyone wants. */
  lastResort: 9,
} as const;
