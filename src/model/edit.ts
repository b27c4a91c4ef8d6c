import type { KubeObject } from './kinds.js';
import type {
  Job,
  Labels,
  PersistentVolumeClaim,
  Pod,
  PodTemplate,
  StatefulSet,
  StorageClass,
  Taint,
  Workload,
} from './kube/index.js';
import type { Patch } from './patch.js';

/** Names an object that need not be at hand, or of a known kind. */
export interface NamedObject {
  kind: string;
  metadata: { name: string; namespace?: string };
}

export interface NodeSet {
  nodes: readonly string[];
  /** Picks exactly `nodes`, for when they are too many to name. */
  selector?: string;
}

/**
 * One change to a cluster. `simulate` applies it and `fixes/spell` writes it as a command, so the two cannot drift
 * apart. An `object` is as the edit finds it.
 */
export type Edit =
  | { type: 'patch'; object: KubeObject; patch: Patch; subresource?: 'resize' }
  /** A merge patch, or with `byName` a strategic one. For objects and fields that the snapshot may not hold. */
  | { type: 'merge'; object: NamedObject; patch: object; byName?: boolean }
  /** Without a `value`, the annotation is removed. */
  | { type: 'annotate'; object: NamedObject; key: string; value?: string }
  /** Suspends a Job, patches its template, and resumes it. */
  | { type: 'patchSuspended'; object: Job; patch: Patch; whilePending: readonly Pod[] }
  /**
   * Deletes the object and creates a patched copy. A StatefulSet's pods stay. The fix does not depend on one that is
   * `optional`, and with `byController` the copy comes from a template that an earlier edit has patched.
   */
  | {
      type: 'remake';
      object: Pod | Job | StatefulSet | PersistentVolumeClaim;
      patch: Patch;
      whilePending?: readonly Pod[];
      optional?: boolean;
      byController?: boolean;
    }
  | { type: 'copy'; object: StorageClass; name: string }
  /** Of a kind that needs nothing but a name, such as a ServiceAccount. */
  | { type: 'create'; object: NamedObject }
  /** Anything but a pod. A workload's pods stay. */
  | { type: 'remove'; object: NamedObject }
  /** A manifest. With `replaces`, the pods of the version that is there go at once. */
  | { type: 'apply'; object: Pod | Workload; replaces?: boolean }
  /** Pods of one namespace. `pending` spares one that has started since; `force` does not wait for the kubelet. */
  | { type: 'delete'; pods: readonly Pod[]; mode?: 'pending' | 'force' }
  | { type: 'restart'; object: Workload }
  | { type: 'scale'; object: Workload; replicas: number }
  /** To `revision`, whose pods carry `hash`, `from` the present one. */
  | { type: 'rollBack'; object: Workload; revision: number; template: PodTemplate; hash?: string; from?: number }
  /** Without a `value`, the label is removed. */
  | ({ type: 'label'; key: string; value?: string } & NodeSet)
  | ({ type: 'cordon' | 'uncordon' } & NodeSet)
  /** Cordons the nodes and evicts their pods. `flags` are those that kubectl demands for them. */
  | ({ type: 'drain'; flags: readonly string[] } & NodeSet)
  | ({ type: 'taint' | 'untaint'; taint: Taint } & NodeSet)
  /** Healthy copies of the node `like`. `labels` override its own. */
  | { type: 'addNodes'; like: string; count: number; labels?: Labels };

export type EditOf<T extends Edit['type']> = Edit & { type: T };
