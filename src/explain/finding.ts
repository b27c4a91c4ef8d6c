import type { Edit } from '../model/edit.js';
import type { Pod } from '../model/kube/index.js';
import type { Ownership } from '../model/owners.js';
import type { Cause } from '../model/cause.js';
import type { Snapshot } from '../model/snapshot.js';
import type { NodeVerdict } from '../predicates/verdicts.js';

/**
 * The file that reports a cause adds its code here, with `declare module`. The value names a page of docs/causes, and
 * `npm run docs` makes the comment its entry there. Scripts depend on the codes: add, never rename.
 */
// eslint-disable-next-line @typescript-eslint/no-empty-object-type
export interface Causes {}

export type CauseCode = keyof Causes;

/** One pod, replayed. */
export interface Situation {
  snapshot: Snapshot;
  pod: Pod;
  owners: Ownership;
  /** One for each node, in the snapshot's order. Empty for a pod that has a node. */
  verdicts: readonly NodeVerdict[];
  /** The pod does not exist: it is what a manifest or a workload without pods would make. */
  hypothetical: boolean;
  /** For such a pod, the cluster before its manifest was applied. */
  origin?: Snapshot;
  /** Only its causes' codes and headlines will be shown, so evidence that takes a pass over the nodes may be left out. */
  isBrief?: boolean;
}

/** One run of kubectl, as words. Here it only reads: whatever changes something is an `Edit`. */
export interface KubectlCall {
  namespace?: string;
  args: readonly string[];
}

/** A next step that no replay can prove: whom to ask, what to look at, what to change by hand. */
export interface Advice {
  title: string;
  notes?: readonly string[];
  calls?: readonly KubectlCall[];
  /** Replayed for the harm that they may do. */
  edits?: readonly Edit[];
  yaml?: string;
  /** Shown only when no fix is proven. */
  lastResort?: boolean;
}

export interface Finding extends Cause {
  code: CauseCode;
  /** Starts in lower case and has no full stop; the first finding's is the report's summary. */
  headline: string;
  /** The thing at fault, such as `StorageClass/gp3`. Triage groups pods by code and culprit. */
  culprit: string;
  /** Null if not known. Left out where waiting does not help. */
  waitHelps?: boolean | null;
  /** For a node that is on its way: when its autoscaler gives up, and how many it asked for. */
  waitUntil?: number;
  nodesComing?: number;
  /** The pod gets no node while this lasts, whatever the filters say. */
  holdsPod?: boolean;
  /** No change to the pod's spec is called for, so none is searched for, and no owner is named for it. */
  needsNoChange?: boolean;
  /** For a mistyped name, the one that exists. */
  meant?: string;
  advice?: readonly Advice[];
}
