import { findNamed, memoize } from './collections.js';
import type { Container, ContainerStatus, Node, Pod, PodSpec, PodStatus, ResourceList } from './kube/index.js';
import { conditionOf, isSidecar } from './pods.js';
import { milli, toAmount } from './quantity.js';
import { hasLabels as isWithin } from './selectors.js';
import type { Behaviour } from './versions.js';

/** By resource, in the scheduler's unit. */
export type Amounts = ReadonlyMap<string, bigint>;

/** By resource, in thousandths: a pod is summed exactly and rounded once. */
type Exact = Map<string, bigint>;

export function addAmounts(total: Exact, more: Amounts): Exact {
  for (const [resource, amount] of more) total.set(resource, (total.get(resource) ?? 0n) + amount);
  return total;
}

function raise(total: Exact, floor: Amounts): Exact {
  for (const [resource, amount] of floor) if (amount >= (total.get(resource) ?? 0n)) total.set(resource, amount);
  return total;
}

function exact(list: ResourceList | undefined): Exact {
  const amounts: Exact = new Map();
  for (const resource in list) amounts.set(resource, milli(list[resource]));
  return amounts;
}

/** Rounds in place, to the scheduler's unit. */
function rounded(total: Exact): Amounts {
  for (const [resource, amount] of total) total.set(resource, toAmount(resource, amount));
  return total;
}

const largest = (lists: readonly (ResourceList | undefined)[]): Exact => lists.map(exact).reduce(raise, new Map());

const specified = ({ resources }: Pick<Container, 'resources'>): Exact => exact(resources?.requests);

/** The most that the containers need at any one time. `running` measures those that stay: apps and sidecars. */
function peak(spec: PodSpec, behaviour: Behaviour, running: (container: Container) => Exact): Exact {
  const total: Exact = new Map();
  const duringInit: Exact = new Map();
  for (const container of spec.initContainers ?? []) {
    if (behaviour.sidecars && isSidecar(container)) addAmounts(total, running(container));
    else raise(duringInit, addAmounts(specified(container), total));
  }
  for (const container of spec.containers) addAmounts(total, running(container));
  return raise(total, duringInit);
}

const isPodLevel = (resource: string): boolean =>
  resource === 'cpu' || resource === 'memory' || resource.startsWith('hugepages-');

/** What is set for the whole pod replaces the containers' sum, and the overhead comes on top. */
function podTotal(containers: Exact, podLevel: Exact, spec: PodSpec, behaviour: Behaviour): Amounts {
  if (behaviour.podLevelResources)
    for (const [resource, amount] of podLevel) if (isPodLevel(resource)) containers.set(resource, amount);
  return rounded(addAmounts(containers, exact(spec.overhead)));
}

/** Keyed by `containers`, which the replicas of a workload share. */
const measured = new WeakMap<object, { spec: PodSpec; behaviour: Behaviour; amounts: Amounts }>();

/** What a pod that has no node yet asks for. A request of zero is listed. */
export function podRequests(spec: PodSpec, behaviour: Behaviour): Amounts {
  const known = measured.get(spec.containers);
  if (
    known?.behaviour === behaviour &&
    known.spec.initContainers === spec.initContainers &&
    known.spec.resources === spec.resources &&
    known.spec.overhead === spec.overhead
  )
    return known.amounts;
  const amounts = podTotal(peak(spec, behaviour, specified), specified(spec), spec, behaviour);
  measured.set(spec.containers, { spec, behaviour, amounts });
  return amounts;
}

/** What the kubelet reports of a container, or of the pod as a whole. */
type StatusResources = Pick<ContainerStatus | PodStatus, 'resources' | 'allocatedResources'>;

const statusOf = ({ status }: Pod, { name }: Container): StatusResources | undefined =>
  findNamed(status?.containerStatuses, name) ?? findNamed(status?.initContainerStatuses, name);

const isSettled = ({ resources }: Pick<Container, 'resources'>, status: StatusResources | undefined): boolean =>
  isWithin(status?.resources?.requests, resources?.requests) &&
  isWithin(status?.allocatedResources, resources?.requests);

const isInfeasible = (pod: Pod): boolean => conditionOf(pod, 'PodResizePending')?.reason === 'Infeasible';

function isResizing(pod: Pod): boolean {
  const differs = (container: Container): boolean => !isSettled(container, statusOf(pod, container));
  return (
    pod.spec.containers.some(differs) ||
    (pod.spec.initContainers?.some(differs) ?? false) ||
    (pod.spec.resources !== undefined && !isSettled(pod.spec, pod.status)) ||
    isInfeasible(pod)
  );
}

function resizingRequests(pod: Pod, behaviour: Behaviour): Amounts {
  const { spec, status } = pod;
  const infeasible = isInfeasible(pod);
  /** What was asked for, granted and applied. The kubelet will never grant an infeasible request. */
  const stages = ({ resources }: Pick<Container, 'resources'>, reported: StatusResources | undefined) =>
    reported?.resources
      ? [infeasible ? undefined : resources?.requests, reported.allocatedResources, reported.resources.requests]
      : [resources?.requests, resources?.requests, resources?.requests];
  const stagesOf = (container: Container) => stages(container, statusOf(pod, container));
  const containers = behaviour.resizeByTotals
    ? [0, 1, 2].map((stage) => peak(spec, behaviour, (container) => exact(stagesOf(container)[stage]))).reduce(raise)
    : peak(spec, behaviour, (container) => largest(stagesOf(container)));
  const podLevel =
    behaviour.podLevelResize && spec.resources?.requests ? largest(stages(spec, status)) : specified(spec);
  return podTotal(containers, podLevel, spec, behaviour);
}

/** What a pod holds on its node. While it is being resized, that can be more than its spec asks for. */
export const placedRequests = (pod: Pod, behaviour: Behaviour): Amounts =>
  behaviour.inPlaceResize && isResizing(pod) ? resizingRequests(pod, behaviour) : podRequests(pod.spec, behaviour);

/** What a placed pod holds of one resource. It holds one of `pods`. */
export const heldBy = (pod: Pod, resource: string, behaviour: Behaviour): bigint =>
  resource === 'pods' ? 1n : (placedRequests(pod, behaviour).get(resource) ?? 0n);

export const allocatables = memoize(({ status }: Node): Amounts => rounded(exact(status?.allocatable)));

/** In the scheduler's unit; 0 for a resource that the node does not report. */
export const allocatableOf = (node: Node, resource: string): bigint => allocatables(node).get(resource) ?? 0n;

export const amountsIn = (list: ResourceList = {}): Record<string, string> =>
  Object.fromEntries(Object.entries(list).map(([resource, quantity]) => [resource, String(milli(quantity))]));
