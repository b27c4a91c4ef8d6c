import { groupBy, memoize } from './collections.js';
import { namespaceOf } from './kinds.js';
import type { OwnerReference, Pod, Workload } from './kube/index.js';
import { childrenOf, isBuiltInOwner, ownersOf, revisionOf } from './owners.js';
import { controllerOf, isFinished } from './pods.js';
import type { Snapshot } from './snapshot.js';

/** The topmost built-in owner of some pods, or a pod that has none. */
export interface WorkloadName {
  kind: string;
  namespace: string;
  name: string;
}

/** It need not have been read: a ReplicaSet is named after its Deployment. */
export function workloadOf(object: Pod | Workload, snapshot: Snapshot): WorkloadName {
  const { top = object, beyond } = ownersOf(object, snapshot);
  const namespace = namespaceOf(object);
  if (!beyond || !isBuiltInOwner(beyond)) return { kind: top.kind, namespace, name: top.metadata.name };
  const suffix = `-${revisionOf(object) ?? '/'}`;
  return beyond.kind === 'ReplicaSet' && beyond.name.endsWith(suffix)
    ? { kind: 'Deployment', namespace, name: beyond.name.slice(0, -suffix.length) }
    : { kind: beyond.kind, namespace, name: beyond.name };
}

/** As the JSON has it. */
export const idOf = ({ kind, namespace, name }: WorkloadName): string => `${namespace}/${kind}/${name}`;

export const workloadId = (object: Pod | Workload, snapshot: Snapshot): string => idOf(workloadOf(object, snapshot));

export const describeWorkload = ({ kind, namespace, name }: WorkloadName): string => `${kind} ${namespace}/${name}`;

/** Replicas share their reference to a controller, and so one string, which a map need not hash again. */
const keysByOwner = new WeakMap<OwnerReference, { namespace: string; key: string }>();

const ownKey = memoize((object: Pod | Workload): string =>
  idOf({ kind: object.kind, name: object.metadata.name, namespace: namespaceOf(object) }),
);

/** The same for a workload and for the pods that it controls directly. A pod without one stands for itself. */
export function controllerKey(object: Pod | Workload): string {
  const controller = object.kind === 'Pod' ? controllerOf(object) : undefined;
  if (!controller) return ownKey(object);
  const [known, namespace] = [keysByOwner.get(controller), namespaceOf(object)];
  if (known?.namespace === namespace) return known.key;
  if (!isBuiltInOwner(controller)) return ownKey(object);
  const key = idOf({ kind: controller.kind, name: controller.name, namespace });
  keysByOwner.set(controller, { namespace, key });
  return key;
}

const byController = memoize((pods: readonly Pod[]) =>
  groupBy(
    pods.filter((pod) => !isFinished(pod)),
    controllerKey,
  ),
);

/** The unfinished pods that a workload controls directly, or that have the same controller as a pod. */
export const controlledPods = (object: Pod | Workload, snapshot: Snapshot): readonly Pod[] =>
  byController(snapshot.list('Pod', namespaceOf(object))).get(controllerKey(object)) ?? [];

/** The unfinished pods of the whole workload to which the object belongs. */
export function workloadPods(object: Pod | Workload, snapshot: Snapshot): readonly Pod[] {
  const { top = object } = ownersOf(object, snapshot);
  const children = top.kind === 'Pod' ? [] : childrenOf(top, snapshot);
  return [top, ...children].flatMap((controller) => controlledPods(controller, snapshot));
}
