import { groupBy, memoize, own } from './collections.js';
import { isCustomGroup } from './custom-resources.js';
import { groupOf, isKind, isWorkloadKind, KINDS, namespaceOf } from './kinds.js';
import type { KubeObject, Labels, ObjectMeta, OwnerReference, Pod, PodTemplate, Workload } from './kube/index.js';
import type { NodeInfo } from './node-info.js';
import type { WorkloadName } from './pod-report.js';
import { controllerOf, isFinished } from './pods.js';
import type { Snapshot } from './snapshot.js';

export interface Ownership {
  /** The built-in controllers above the object, nearest first. Empty for a bare pod. */
  chain: readonly Workload[];
  /** The last of the chain: the one to edit. */
  top?: Workload;
  /** A controller above the chain that is not at hand: an operator's own kind, or one that could not be read. */
  beyond?: OwnerReference;
}

const MAX_DEPTH = 4;

/** Whether a reference names a built-in workload kind, and not an operator's kind of the same name. */
export const isBuiltInOwner = (owner: OwnerReference): owner is OwnerReference & { kind: Workload['kind'] } =>
  isWorkloadKind(owner.kind) &&
  (owner.apiVersion === undefined || groupOf(owner.apiVersion) === KINDS[owner.kind].group);

const refersTo = (reference: OwnerReference, { kind, metadata }: Workload): boolean =>
  reference.kind === kind &&
  reference.name === metadata.name &&
  (!reference.uid || !metadata.uid || reference.uid === metadata.uid);

export function ownersOf(object: Pod | Workload, snapshot: Snapshot): Ownership {
  const chain: Workload[] = [];
  let next = controllerOf(object);
  while (next && chain.length < MAX_DEPTH && isBuiltInOwner(next)) {
    const owner = snapshot.get(next.kind, next.name, namespaceOf(object));
    if (!owner || !refersTo(next, owner)) break;
    chain.push(owner);
    next = controllerOf(owner);
  }
  return { chain, top: chain.at(-1), beyond: next };
}

const MAX_ANCESTORS = 8;

const customResourcesByName = memoize(({ customResources = [] }: Snapshot['facts']) =>
  groupBy(customResources, ({ metadata }) => metadata.name),
);

export const isCustomOwner = ({ apiVersion = '' }: OwnerReference): boolean => isCustomGroup(groupOf(apiVersion));

/** The metadata of an owner of any kind, if it is at hand. */
export function ownerNamedBy(owner: OwnerReference, namespace: string, snapshot: Snapshot): ObjectMeta | undefined {
  const { kind, name, apiVersion = '' } = owner;
  if (!isCustomOwner(owner)) return isKind(kind) ? snapshot.get(kind, name, namespace)?.metadata : undefined;
  return customResourcesByName(snapshot.facts)
    .get(name)
    ?.find(
      (one) =>
        one.kind === kind &&
        groupOf(one.apiVersion) === groupOf(apiVersion) &&
        (one.metadata.namespace ?? namespace) === namespace,
    )?.metadata;
}

/** Every owner above the object that is known, of any kind, nearest first. Some operators mark none as controller. */
export function ancestorsOf(object: { metadata: ObjectMeta }, snapshot: Snapshot): OwnerReference[] {
  const ancestors: OwnerReference[] = [];
  let metadata: ObjectMeta | undefined = object.metadata;
  while (metadata && ancestors.length < MAX_ANCESTORS) {
    const owner: OwnerReference | undefined = controllerOf({ metadata }) ?? metadata.ownerReferences?.[0];
    if (!owner) break;
    ancestors.push(owner);
    metadata = ownerNamedBy(owner, namespaceOf(object), snapshot);
  }
  return ancestors;
}

/** The topmost custom resource above the object: the one that people edit. */
export const customOwnerOf = (object: { metadata: ObjectMeta }, snapshot: Snapshot): OwnerReference | undefined =>
  ancestorsOf(object, snapshot).findLast(isCustomOwner);

export const templateOf = (workload: Workload): PodTemplate =>
  workload.kind === 'CronJob' ? workload.spec.jobTemplate.spec.template : workload.spec.template;

const isChildOf = (object: Pod | Workload, parent: Workload): boolean => {
  const controller = controllerOf(object);
  return controller !== undefined && refersTo(controller, parent);
};

/** A scan asks for the children of every workload in a namespace. */
const byControllerName = memoize((objects: readonly (Pod | Workload)[]) =>
  groupBy(objects, (object) => controllerOf(object)?.name),
);

const childrenAmong = <T extends Pod | Workload>(objects: readonly T[], parent: Workload): T[] =>
  ((byControllerName(objects).get(parent.metadata.name) ?? []) as T[]).filter((child) => isChildOf(child, parent));

/** A Deployment's ReplicaSets or a CronJob's Jobs. */
export function childrenOf(workload: Workload, snapshot: Snapshot): Workload[] {
  if (workload.kind !== 'Deployment' && workload.kind !== 'CronJob') return [];
  const candidates = snapshot.list(workload.kind === 'Deployment' ? 'ReplicaSet' : 'Job', namespaceOf(workload));
  return childrenAmong(candidates, workload);
}

/** The workload's unfinished pods, of every revision. */
export function podsOf(workload: Workload, snapshot: Snapshot): Pod[] {
  const pods = snapshot.list('Pod', namespaceOf(workload));
  return [workload, ...childrenOf(workload, snapshot)]
    .flatMap((parent) => childrenAmong(pods, parent))
    .filter((pod) => !isFinished(pod));
}

/** What tells one revision of a workload's pods from another. */
export const revisionOf = ({ metadata }: { metadata: { labels?: Labels } }): string | undefined =>
  own(metadata.labels, 'pod-template-hash') ?? own(metadata.labels, 'controller-revision-hash');

/** The topmost built-in owner. A Deployment need not have been read, since its ReplicaSets are named after it. */
export function workloadOf(object: Pod | Workload, snapshot: Snapshot): WorkloadName {
  const { top = object, beyond } = ownersOf(object, snapshot);
  const namespace = namespaceOf(object);
  if (!beyond || !isBuiltInOwner(beyond)) return { kind: top.kind, namespace, name: top.metadata.name };
  const suffix = `-${revisionOf(object) ?? '/'}`;
  return beyond.kind === 'ReplicaSet' && beyond.name.endsWith(suffix)
    ? { kind: 'Deployment', namespace, name: beyond.name.slice(0, -suffix.length) }
    : { kind: beyond.kind, namespace, name: beyond.name };
}

/** `namespace/Kind/name`, as a report's JSON names a workload. */
export const idOf = ({ kind, namespace, name }: WorkloadName): string => `${namespace}/${kind}/${name}`;

export const workloadId = (object: Pod | Workload, snapshot: Snapshot): string => idOf(workloadOf(object, snapshot));

export const describeWorkload = ({ kind, namespace, name }: WorkloadName): string => `${kind} ${namespace}/${name}`;

export const nameWorkloadOf = (object: Pod | Workload, snapshot: Snapshot): string =>
  describeWorkload(workloadOf(object, snapshot));

const ownKey = memoize((object: Pod | Workload): string =>
  idOf({ kind: object.kind, name: object.metadata.name, namespace: namespaceOf(object) }),
);

/** The same for a workload and for the pods that it controls directly. A pod without one stands for itself. */
export function controllerKey(object: Pod | Workload): string {
  const controller = object.kind === 'Pod' ? controllerOf(object) : undefined;
  if (!controller || !isBuiltInOwner(controller)) return ownKey(object);
  return idOf({ kind: controller.kind, name: controller.name, namespace: namespaceOf(object) });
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

/** The object of the same kind and name in another snapshot. */
export const liveVersionOf = <T extends KubeObject>(object: T, snapshot: Snapshot): T | undefined =>
  snapshot.get(object.kind, object.metadata.name, namespaceOf(object)) as T | undefined;

/** The node of each pod that has one. */
export const nodesUnder = (pods: readonly Pod[], snapshot: Snapshot): NodeInfo[] =>
  pods.flatMap(({ spec }) => snapshot.node(spec.nodeName ?? '') ?? []);

/** What a controller adds to its own name for a pod's, where that is more than five random characters. */
const POD_SUFFIXES: Readonly<Record<string, RegExp>> = {
  Pod: /^$/,
  Deployment: /^-\w+-\w{5}$/,
  StatefulSet: /^-\d+$/,
  Job: /^(-\d+)?-\w{5}$/,
  CronJob: /^(-\d+){1,2}-\w{5}$/,
};

/** Of a pod that is gone, only its name tells the workload. The pods of `web-worker` are not those of `web`. */
export function isNamedAfter(pod: string, { kind, name }: WorkloadName): boolean {
  // A generated name is cut to 58 characters before its random ones.
  if (pod.length === 63) return pod.startsWith(`${name}-`.slice(0, 58));
  return pod.startsWith(name) && (POD_SUFFIXES[kind] ?? /^-\w{5}$/).test(pod.slice(name.length));
}
