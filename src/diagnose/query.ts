// What the user asks.
import type { ConnectionFlags } from '../cluster/connection/flags.js';
import type { SourceHooks } from '../cluster/source.js';
import type { Spelling } from '../model/edit.js';
import { directly, type Failure } from '../model/failure.js';
import type { PodSelector, Target } from './targets.js';

/** A node's name, or a selector of nodes. */
export type DrainTarget = string | PodSelector;

/** What the user asks about, and where to look. */
export interface Query {
  /** Empty for every Pending pod in scope. */
  targets: readonly Target[];
  allNamespaces?: boolean;
  selector?: PodSelector;
  node?: string;
  /** The nodes whose drain is to be forecast. */
  drain?: readonly DrainTarget[];
  /** Ask what a restart, or the loss of a node or a zone, would cost the workloads in scope. */
  audit?: boolean;
  /** To be tried out together: paths of manifests, and folders for `kubectl kustomize`. */
  release?: { manifests: readonly string[]; kustomizations: readonly string[] };
  /** Paths of dumps to read in place of a cluster. */
  dumps: readonly string[];
  save?: string;
  noLogs?: boolean;
  connection: ConnectionFlags;
  /** The answer is for a ticket or a chat, where another context may be current. */
  outlivesShell?: boolean;
  /**
   * What will be shown, if not everything. A `summary` of many workloads has the sentence and the first fixes of each
   * cause. `updates` has each workload's sentence too.
   */
  shown?: 'summary' | 'updates' | 'allButNodes';
}

/** A query whose namespace is settled. */
export interface Scope extends Pick<Query, 'targets' | 'selector' | 'node' | 'shown' | 'noLogs'>, AnalysisHooks {
  /** Undefined for all namespaces. */
  namespace: string | undefined;
  spelling: Spelling;
}

/** How a run speaks to the terminal while it works. */
export interface Hooks extends SourceHooks {
  /** A function, because opening standard input takes time that most runs can spare. */
  stdin: () => AsyncIterable<Buffer | string>;
  /** Takes the failure of `--save`, which must not cost the user the report. */
  saveFailed?: (failure: Failure) => void;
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
