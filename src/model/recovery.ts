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
