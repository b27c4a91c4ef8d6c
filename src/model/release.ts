import type { KubeObject } from './kinds.js';
import type { Workload } from './kube/index.js';
import type { ReportedObject } from './pod-report.js';

/** An object of the manifests that is not replayed. */
export interface Untried extends Required<ReportedObject> {
  /** Its file and line. */
  place: string;
  apiVersion: string;
  /** `unknownKind` says what is wrong with it. A `custom` resource shows no sign of making pods. */
  why: 'makesPods' | 'custom' | { unknownKind: string };
}

/** When Helm or Argo CD makes an object apart from the rest. */
export interface Hook {
  /** In Helm's words, such as `pre-install`. None for one that is made with the rest, but anew each time. */
  events: readonly string[];
  /** Helm deletes it once the hooks of its event have run. */
  isTemporary: boolean;
}

/** An object of any kind, as quotas count it. */
export interface CountedObject extends Required<ReportedObject> {
  /** By entry of a quota, such as `count/secrets`. */
  counts: Readonly<Record<string, number>>;
}

/** Manifests that are to be applied together, and that the API server would accept. */
export interface Release {
  /** In the order written. */
  objects: readonly KubeObject[];
  /** The kind that was written, for a built-in workload that stands in for another, such as a Rollout. */
  writtenAs: ReadonlyMap<Workload, string>;
  hooks: ReadonlyMap<KubeObject, Hook>;
  /** Each object's sync wave, or its weight as a Helm hook. */
  weights: ReadonlyMap<KubeObject, number>;
  /** Every object but pods, claims and hooks. */
  counted: readonly CountedObject[];
  untried: readonly Untried[];
  notes: readonly string[];
  /** The version of Kubernetes by whose schema they were checked, unless it was the cluster's own. */
  bundledSchema?: string;
}
