import type { ConnectionFlags } from '../cluster/connection/flags.js';
import type { Spelling } from '../fixes/spell/commands.js';
import { directly, type Failure, type Interruptibly } from '../model/failure.js';
import type { PodSelector, Target } from './targets.js';

export type { ConnectionFlags };

/** A node's name, or a selector of nodes. */
export type DrainTarget = string | PodSelector;

/** What the user asks about, and where to look. */
export interface Query {
  /** Empty for every Pending pod in scope. */
  targets: readonly Target[];
  allNamespaces: boolean;
  selector?: PodSelector;
  node?: string;
  /** The nodes whose drain is to be forecast. */
  drain: readonly DrainTarget[];
  /** Ask what a restart, or the loss of a node or a zone, would cost the workloads in scope. */
  audit?: boolean;
  /** Paths of manifests to try out. */
  manifests: readonly string[];
  /** Folders whose output from `kubectl kustomize` is tried out with them. */
  kustomizations: readonly string[];
  /** Paths of dumps to read in place of a cluster. */
  dumps: readonly string[];
  save?: string;
  noLogs?: boolean;
  connection: ConnectionFlags;
  spelling: Spelling;
  /** The answer is for a ticket or a chat, where another context may be current. */
  outlivesShell?: boolean;
  /**
   * What will be shown, if not everything. A `summary` of many workloads has the sentence and the first fixes of each
   * cause. `updates` has each workload's sentence too.
   */
  shown?: 'summary' | 'updates' | 'allButNodes';
}

/** A query whose namespace is settled. */
export interface Scope extends Pick<Query, 'targets' | 'selector' | 'node' | 'spelling' | 'shown' | 'noLogs'> {
  /** Undefined for all namespaces. */
  namespace: string | undefined;
  /** Told what is being done, often enough to move a spinner. */
  progress?: Hooks['progress'];
  interruptibly?: Interruptibly;
}

/** How a run speaks to the terminal while it works. */
export interface Hooks {
  /** A function, because opening standard input takes time that most runs can spare. */
  stdin: () => AsyncIterable<Buffer | string>;
  log?: (line: string) => void;
  progress?: (text: string) => void;
  interruptibly?: Interruptibly;
  /** Without it there is no terminal, and a credential plugin can neither prompt nor print. */
  beforePrompt?: () => void;
  /** Takes the failure of `--save`, which must not cost the user the report. */
  saveFailed?: (failure: Failure) => void;
  signal?: AbortSignal;
}

export type AnalysisHooks = Pick<Hooks, 'progress' | 'interruptibly'>;

/** For every step that can hold the event loop for long. */
export async function analyse<T>(
  { progress, interruptibly = directly }: AnalysisHooks,
  doing: string | undefined,
  work: () => T,
): Promise<T> {
  if (doing !== undefined) progress?.(doing);
  return interruptibly(work);
}
