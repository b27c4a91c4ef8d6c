// The published forecast of a drain. Scripts depend on these fields: add, never rename.
import type { Cause } from './cause.js';

/** One reason for which the drain does not finish. */
export interface DrainHang {
  code: 'BudgetUsedUp' | 'SeveralBudgets' | 'NeverTerminates';
  certain: boolean;
  /** `namespace/name`. Where it is chance which of a workload's pods go first, these are one possibility. */
  pods: string[];
  budgets: string[];
  message: string;
}

/** A workload that is left short of pods on nodes. */
export interface StrandedWorkload {
  kind: string;
  namespace: string;
  name: string;
  certain: boolean;
  /** How many of the pods that it wants have a node afterwards, at worst. */
  placed: number;
  wanted: number;
  /** As for a Pending pod. */
  summary: string;
  causes: Cause[];
}

/** What the drain costs even if it finishes. */
export interface DrainLoss {
  code: 'NoController' | 'JobFails' | 'EmptyDir' | 'Preempted' | 'Downtime' | 'JobInterrupted' | 'ComesBack';
  workloads: string[];
  message: string;
}

export interface DrainStep {
  title: string;
  commands: string[];
  /** Set for a step that adds nodes: copies of one that exists, with `labels` over its own. */
  nodes?: { like: string; count: number; labels?: Readonly<Record<string, string>> }[];
  notes?: string[];
  undo?: string;
}

/** Workloads are named `namespace/Kind/name`. */
export interface DrainReport {
  nodes: string[];
  /** `safe`: it finishes and strands nothing. `unsafe`: it is certain to hang or to strand something. */
  verdict: 'safe' | 'unsafe' | 'unknown';
  /** Reads on from "Draining NODE". */
  summary: string;
  /** Null if that depends on the scheduler's choices, or on something that could not be read. */
  finishes: boolean | null;
  /** Certain to have a pod without a node afterwards. */
  stuck: string[];
  /** May have. */
  atRisk: string[];
  /** Have such a pod now, for reasons that the drain neither causes nor hangs on. */
  alreadyPending: string[];
  evictions: number;
  hangs: DrainHang[];
  stranded: StrandedWorkload[];
  losses: DrainLoss[];
  /** Those that `kubectl drain` demands. */
  flags: string[];
  command: string;
  /** What to do first, in order. The drain was replayed after them. */
  steps: DrainStep[];
  /** What still hangs it, or may be stranded, after the steps. */
  left: string[];
}
