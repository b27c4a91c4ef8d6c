import { qualifiedName, type KubeObject } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { ownersOf, type Ownership } from '../model/owners.js';
import { isPending } from '../model/pods.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import type { Behaviour } from '../model/versions.js';
import { prepareFilters, replay } from '../predicates/index.js';
import type { NodeVerdict } from '../predicates/predicate.js';

/** A pod to be explained, and what the nodes say to it. */
export interface Case {
  snapshot: Snapshot;
  pod: Pod;
  owners: Ownership;
  /** How this release of the scheduler behaves. */
  behaviour: Behaviour;
  /** The pod does not exist: it is what a manifest or a workload without pods would make. */
  hypothetical: boolean;
  /** For such a pod, the cluster before its manifest was applied. */
  origin?: Snapshot;
  /** One for each node, in the snapshot's order, replayed on first use. Empty for a pod that has a node. */
  readonly verdicts: readonly NodeVerdict[];
  /** The verdicts on some nodes, by default all, once these pods are gone. */
  without(pods: readonly Pod[], nodes?: readonly NodeInfo[]): NodeVerdict[];
}

export const awaitsNode = (pod: Pod): boolean => isPending(pod) && !pod.spec.nodeName;

/** `origin` is for a pod that does not exist. `verdicts` saves the replay where it has been done. */
export function caseOf(pod: Pod, snapshot: Snapshot, origin?: Snapshot, verdicts?: readonly NodeVerdict[]): Case {
  return {
    snapshot,
    pod,
    owners: ownersOf(pod, snapshot),
    behaviour: snapshot.behaviour,
    hypothetical: origin !== undefined,
    origin,
    get verdicts() {
      return (verdicts ??= awaitsNode(pod) ? replay(pod, snapshot) : []);
    },
    without(pods, nodes = snapshot.nodes) {
      const after = snapshot.with({ remove: pods });
      const filters = prepareFilters(this.pod, after);
      return nodes.map((node) => ({ ...filters.judge(after.node(node.name) ?? node), node }));
    },
  };
}

export const culpritOf = (object: KubeObject): string => `${object.kind}/${qualifiedName(object)}`;

/** The culprit for a fault in the pod's own spec, which its replicas share. */
export const specCulprit = ({ pod, owners }: Case): string => culpritOf(owners.top ?? pod);

/** Whether another pod is of the same workload, in any revision. */
export const isSibling = ({ owners, snapshot }: Case, other: Pod): boolean =>
  owners.top !== undefined && ownersOf(other, snapshot).top === owners.top;
