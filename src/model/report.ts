// The published result of a run. Scripts depend on these fields: add, never rename.
import { idOf } from './owners.js';

// A cause as it is reported. Scripts depend on these fields: add, never rename.

/** The scheduler's filter plugins, in its order. */
export const RULE_NAMES = [
  'NodeUnschedulable',
  'NodeName',
  'TaintToleration',
  'NodeAffinity',
  'NodePorts',
  'NodeResourcesFit',
  'VolumeRestrictions',
  'NodeVolumeLimits',
  'VolumeBinding',
  'VolumeZone',
  'PodTopologySpread',
  'InterPodAffinity',
  'DynamicResources',
  'NodeDeclaredFeatures',
] as const;

export type RuleName = (typeof RULE_NAMES)[number];

/** One resource on one node. The texts are for people; the shares of allocatable are for drawing. */
export interface ResourceBar {
  node: string;
  resource: string;
  allocatable: string;
  used: string;
  free: string;
  requested: string;
  short: string;
  usedShare: number;
  requestedShare: number;
}

/** An object whose own words bear out a cause. */
export interface CauseSource {
  kind: string;
  namespace?: string;
  name: string;
  via: 'event' | 'status' | 'log';
  says: string;
}

export interface Cause {
  code: string;
  /** One sentence that stands alone. */
  message: string;
  /** Whether the replay shows it, an object of the cluster says it, or it is only likely. */
  basis?: 'replayed' | 'reported' | 'guessed';
  /** The weightiest first. */
  sources?: CauseSource[];
  rules?: RuleName[];
  /** Sentences, one fact each. */
  evidence?: string[];
  bars?: ResourceBar[];
  /** How to keep it from happening again. */
  prevention?: string;
}

// The parts of a report that lead from the page to recovery. Scripts depend on these fields: add, never rename.

export interface Impact {
  ready: number;
  wanted: number;
  /** `serving`: it has all the ready replicas that it wants, and only a rollout is held up. */
  state: 'down' | 'degraded' | 'serving';
  /** The HorizontalPodAutoscaler that sets `wanted`. */
  autoscaler?: string;
}

/** Something that happened, and whose undoing helps in the replay. */
export interface Change {
  code: string;
  /** One sentence that stands alone. */
  message: string;
  /** Null if nothing dates it. */
  at: string | null;
  /** With it undone, no pod of the workload is left waiting. */
  proven: boolean;
  /** For a neighbour, its workload; for a pool, its nodes. */
  objects: { kind: string; namespace?: string; name: string }[];
}

/** Copies of a node that exists. `labels` override its own. */
export interface NodeCopies {
  like: string;
  count: number;
  labels: Record<string, string>;
}

export interface ScaleUp {
  title: string;
  /** Null for nodes that name none. */
  pool: string | null;
  /** It is enough for all of the workload's pods, and one node fewer is not. */
  proven: boolean;
  nodes: NodeCopies[];
  /** For the cloud's own tool, or for the cluster that manages this one. */
  commands: string[];
  notes?: string[];
  /** How many of `fixes` are better. */
  position: number;
}

export interface PlanStep {
  title: string;
  commands: string[];
  nodes: NodeCopies[];
  /** The workloads that have no pod waiting after it, as `namespace/Kind/name`. */
  clears: string[];
  notes?: string[];
}

/** Steps that are proven together, in order. */
export interface Plan {
  steps: PlanStep[];
  /** The workloads that it does not clear. */
  left: string[];
}

// The published forecast of a drain. Scripts depend on these fields: add, never rename.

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
}

// The published result of an audit. Scripts depend on these fields: add, never rename.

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
  byDesign: { workload: string; reason: 'NoController' | 'TiedToNode' | 'NoRetries' | 'OnlyOne' }[];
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
  /** Shows it to someone who may read it. */
  command?: string;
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
  /** For an answer from kubectl's text for people: the command whose output, given to `--from`, would settle it. */
  settledBy?: string;
  /** With `-f`: the workloads outside the manifests that may end with fewer pods on nodes. */
  displaces?: string[];
  /** With `--drain`. */
  drain?: DrainReport;
  /** With `--audit`. */
  audit?: AuditReport;
  /** For a report without names, of something that is stuck. */
  plan?: Plan;
  unread: Unread[];
  /**
   * What could not be judged, so that there is no all-clear: resources that could not be read and, with `-f` or
   * `--drain`, objects as `namespace/Kind/name`.
   */
  unchecked?: string[];
  /** A request to forward to an administrator, when reads were denied. */
  accessRequest?: string;
  notes?: string[];
}

/** How a group names its pods. */
export const nameOf = ({ namespace, name }: Pick<PodReport, 'namespace' | 'name'>): string => `${namespace}/${name}`;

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
