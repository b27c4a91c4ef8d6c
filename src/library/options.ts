// What the exported functions take. Programs depend on these fields: add, never rename.
import type { ConnectionFlags } from '../cluster/connection/flags.js';
import type { Hooks, Query } from '../diagnose/query.js';

export interface ReadOptions {
  /** kubectl's connection flags by their long names, such as `context` and `namespace`. */
  connection?: ConnectionFlags;
  /** Files or folders to read in place of a cluster. `-` is `input`. */
  from?: readonly string[];
  /** The text that the path `-` stands for. */
  input?: string;
  /** A file to write what was read to, for `from` or a ticket. */
  save?: string;
  /** Read no container's log, and quote none from a saved file. */
  noLogs?: boolean;
  /** Stops every read. The call then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** @internal */
  shown?: Query['shown'];
  /** @internal */
  outlivesShell?: boolean;
  /** @internal */
  terminal?: Partial<Omit<Hooks, 'signal'>>;
}

export interface DiagnoseOptions extends ReadOptions {
  /** `NAME` of a pod, or `TYPE/NAME`. With none, every Pending pod of the namespace. */
  names?: readonly string[];
  allNamespaces?: boolean;
  /** A label selector of pods, as for kubectl. */
  selector?: string;
  /** Also answer: why not on this node? */
  node?: string;
}

export interface AuditOptions extends ReadOptions {
  /** `TYPE/NAME` of a workload, or `NAME` of one of its pods. With none, every running workload of the namespace. */
  names?: readonly string[];
  allNamespaces?: boolean;
}

export interface ForecastDrainOptions extends ReadOptions {
  /** Names of nodes, or label selectors. */
  nodes: readonly string[];
}

export interface TryManifestsOptions extends ReadOptions {
  /** Files or folders. `-` is `input`. */
  files?: readonly string[];
  /** Folders for `kubectl kustomize` to build. */
  kustomizations?: readonly string[];
  /** Also answer: why not on this node? */
  node?: string;
}
