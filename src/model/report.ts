// The published result of a run. Scripts depend on these fields: add, never rename.
import type { Cause, RuleName } from './cause.js';
import type { DrainReport } from './drain-report.js';
import type { Change, Impact, Plan, ScaleUp } from './recovery.js';

export type Verdict = 'blocked' | 'starting' | 'schedulable' | 'running' | 'unknown';

export interface BlockerReport {
  rule: RuleName;
  /** Reads on from the node's name: "has no label role; the pod wants role=db". */
  message: string;
}

export interface NodeReport {
  name: string;
  blockers: BlockerReport[];
  unchecked: RuleName[];
}

/** Nodes that fail alike. `blockers` describes them all, and says a cordon once. */
export interface NodeGroup {
  nodes: string[];
  blockers: BlockerReport[];
  unchecked: RuleName[];
  /** False for nodes that the pod was not meant for, such as another pool's. */
  intended: boolean;
}

export interface Fix {
  title: string;
  proven: boolean;
  /** POSIX shell, to be run in order. */
  commands: string[];
  /** Every workload that may end with fewer pods on nodes, as `namespace/Kind/name`. */
  displaces: string[];
  /** Every node where the pod may then land. Empty unless proven, or if the fix withdraws the Pending pod. */
  opens: string[];
  /** What it costs or risks, who must act, and why it is not proven. */
  notes?: string[];
  undo?: string;
  /** What to set in the manifest, chart or operator that the object comes from. */
  yaml?: string;
  /** How many of the workload's Pending pods it places, when not all. */
  places?: { placed: number; pending: number };
}

/** The replay held against what the scheduler last said. */
export interface CrossCheck {
  agreement: 'agrees' | 'differs' | 'notCompared';
  /** A sentence or two for people. */
  message: string;
  /** The scheduler's own words. */
  said?: string;
}

/** The answer for the node given with `--node`. */
export interface Focus extends NodeReport {
  summary: string;
  evidence: string[];
  fixes: Fix[];
}

/** Where the replicas of a workload that is not deployed yet would go. */
export interface Placement {
  wanted: number;
  fit: number;
  nodes: { name: string; replicas: number }[];
}

export interface PodReport {
  /** Set when the entry is a workload, not a pod. */
  kind?: string;
  namespace: string;
  name: string;
  owner?: { kind: string; name: string };
  /** The node that it is bound to. */
  node?: string;
  pendingSince?: string;
  verdict: Verdict;
  /** The cause in one sentence. It starts in lower case, to follow "… has been Pending for 14m:". */
  summary: string;
  waitHelps: boolean | null;
  impact?: Impact;
  /** Most to blame first. A change that did no harm is not listed. */
  changes?: Change[];
  /** Most important first. */
  causes: Cause[];
  /** Every node, for a pod that has none, unless `sameAs` is set. */
  nodes?: NodeReport[];
  sameAs?: string;
  /** Nearest misses first. */
  nodeGroups?: NodeGroup[];
  /** How many nodes are left after each rule that rejects any. */
  funnel?: { rule: RuleName; left: number }[];
  fixes: Fix[];
  scaleUps?: ScaleUp[];
  /** Why there is no fix, for something that is stuck and will not come right by itself. It starts in lower case. */
  noFix?: string;
  /** It is one of many, and no fixes were searched for it. */
  unsearched?: true;
  scheduler?: CrossCheck;
  preemption?: string;
  focus?: Focus;
  placement?: Placement;
  notes?: string[];
}

/** Pods that are stuck for one reason. */
export interface CauseGroup {
  code: string;
  summary: string;
  /** The change that stopped them all. */
  change?: string;
  /** `namespace/name`. The first is the one whose answer stands for the group. */
  pods: string[];
  workloads: { kind: string; namespace: string; name: string; pods: number }[];
  pendingSince?: string;
}

/** A triage shows fixes for this many causes. Later ones get their cause and workloads only. */
export const MOST_GROUPS_WITH_FIXES = 8;

export interface Unread {
  resource: string;
  reason: 'forbidden' | 'failed' | 'notInDump';
  namespace?: string;
  detail?: string;
  /** What the answer cannot say without it. */
  leavesOpen: string;
}

export interface Report {
  apiVersion: 'why-pending/v1';
  kind: 'Report';
  /** When the cluster was read. Ages are measured from here. */
  time: string;
  context?: string;
  serverVersion?: string;
  pods: PodReport[];
  /** What is down first, then the largest. Set when more than one pod is stuck. */
  groups?: CauseGroup[];
  /** With `-f`: the workloads outside the manifests that may end with fewer pods on nodes. */
  displaces?: string[];
  /** With `--drain`. */
  drain?: DrainReport;
  /** For a report without names, of something that is stuck. */
  plan?: Plan;
  unread: Unread[];
  /** The kinds of workload that a report without names could not list, so that it cannot give the all-clear. */
  unchecked?: string[];
  /** A request to forward to an administrator, when reads were denied. */
  accessRequest?: string;
  notes?: string[];
}

/** How a group names its pods. */
export const nameOf = ({ namespace, name }: Pick<PodReport, 'namespace' | 'name'>): string => `${namespace}/${name}`;
