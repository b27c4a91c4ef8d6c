import type { KubeObject } from './kinds.js';
import type { Workload } from './kube/index.js';

/** An object of the manifests about which nothing can be promised. */
export interface Untried {
  kind: string;
  namespace: string;
  name: string;
  /** Its file and line. */
  place: string;
  reason: string;
}

/** By level, what it forbids in a workload's pods. */
export type PodSecurityViolations = Readonly<Record<'baseline' | 'restricted', readonly string[]>>;

/** Manifests that are to be applied together, and that the API server would accept. */
export interface Release {
  /** In the order written. */
  objects: readonly KubeObject[];
  /** The kind that was written, for a built-in workload that stands in for another, such as a Rollout. */
  writtenAs: ReadonlyMap<Workload, string>;
  /** For a workload that a HorizontalPodAutoscaler among the manifests scales. */
  minReplicas: ReadonlyMap<KubeObject, number>;
  podSecurity: ReadonlyMap<KubeObject, PodSecurityViolations>;
  untried: readonly Untried[];
  notes: readonly string[];
  /** The version of Kubernetes by whose schema they were checked, unless it was the cluster's own. */
  bundledSchema?: string;
}
