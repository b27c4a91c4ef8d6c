// What `--drain` and `--audit` add to a report. Scripts depend on these fields: add, never rename.
import { idOf } from './owners.js';
import type { Cause, Change, Instruction, NodeCopies, WorkloadName } from './pod-report.js';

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
export interface StrandedWorkload extends WorkloadName {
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
  code:
    'NoController' | 'JobFails' | 'EmptyDir' | 'HostPath' | 'Preempted' | 'Downtime' | 'JobInterrupted' | 'ComesBack';
  workloads: string[];
  message: string;
}

export interface DrainStep extends Instruction {
  /** Set for a step that adds nodes: copies of one that exists, with `labels` over its own. */
  nodes?: NodeCopies[];
  undo?: string;
}

/** Workloads are named `namespace/Kind/name`. */
export interface DrainReport {
  nodes: string[];
  /** `safe`: it finishes and strands nothing. `unsafe`: it is certain to hang, to strand something, or to fail a Job. */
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
  /** After the steps, which harm nothing, it finishes and strands nothing, and nothing is unchecked. */
  proven: boolean;
}

export type DesignReason = 'NoController' | 'TiedToNode' | 'NoRetries' | 'OnlyOne';

/** What to do today, so that a loss costs less. */
export interface AuditRemedy extends DrainStep {
  /** The losses in `covers` were replayed after it, and the workloads in `clears` then keep their pods. */
  proven: boolean;
  /** Some of the loss's `names`. */
  covers: string[];
  clears: string[];
  /** What to set in the manifest, chart or operator that the object comes from. */
  yaml?: string;
}

/** Workloads are named `namespace/Kind/name`. */
export interface AuditLoss {
  kind: 'restart' | 'node' | 'zone';
  /** The nodes or zones of which any one does this, the worst first. For `restart`, the workload. */
  names: string[];
  /** Certain to end with fewer pods on nodes, or with pods that cannot start. */
  stuck: string[];
  /** May. */
  atRisk: string[];
  /** It cost something in every replay, if not always the same workload. */
  certain: boolean;
  /** Those of `stuck` and `atRisk` that were set up so, with the reason. */
  byDesign: { workload: string; reason: DesignReason }[];
  /** For the first of `names`. Only the most harmful losses have causes. */
  stranded: (StrandedWorkload & { changes?: Change[] })[];
  /** Each stands alone. Absent where none was searched for. */
  remedies?: AuditRemedy[];
}

/** A workload with all its ready pods in one place. It is down until they are replaced. */
export interface AuditDowntime {
  workload: string;
  kind: 'node' | 'zone';
  name: string;
  ready: number;
}

export interface AuditReport {
  /** `unsafe`: some loss is certain to cost a workload pods. `unknown`: one may, or something is unchecked. */
  verdict: 'safe' | 'unsafe' | 'unknown';
  /** How many workloads, nodes and zones were tried. */
  tried: Record<AuditLoss['kind'], number>;
  /** Only those that cost something, the most harmful first. */
  losses: AuditLoss[];
  downtime: AuditDowntime[];
}

/** Of a loss, the workloads that are news: not set up so, and not told already by their own restart. */
export function surprisesAmong(losses: readonly AuditLoss[]): (loss: AuditLoss) => AuditLoss['stranded'] {
  const cannotRestart = new Set(
    losses.flatMap(({ kind, names, stuck }) => (kind === 'restart' ? names.filter((id) => stuck.includes(id)) : [])),
  );
  return ({ kind, stranded, byDesign }) => {
    const designed = new Set(byDesign.map(({ workload }) => workload));
    return stranded.filter(
      (each) => !designed.has(idOf(each)) && (kind === 'restart' || !cannotRestart.has(idOf(each))),
    );
  };
}
