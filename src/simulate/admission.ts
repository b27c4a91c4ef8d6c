// What the API server adds to an object as it is created. Webhooks are not run.
import { sortBy } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { Container, LimitRangeItem, PersistentVolumeClaim, Pod, PodSpec, Resources } from '../model/kube/index.js';
import { asSimulated, DEFAULT_SCHEDULER } from '../model/pods.js';
import { formatQuantity } from '../model/quantity.js';
import { podRequests } from '../model/requests.js';
import type { Snapshot } from '../model/snapshot.js';
import { classNameOf, defaultClasses } from '../model/storage.js';
import { isTolerated } from '../model/taints.js';
import type { Behaviour } from '../model/versions.js';
import { mergeLabelKeys, unmergeLabelKeys } from './label-keys.js';
import { namespaceSelector, resourceTolerations } from './platform.js';

/** The namespace's limits for one type of thing, such as `Container`, each with its LimitRange's name. */
export const limitsFor = (type: string, namespace: string, snapshot: Snapshot): (LimitRangeItem & { name: string })[] =>
  snapshot
    .list('LimitRange', namespace)
    .flatMap(({ metadata, spec }) => (spec?.limits ?? []).map((item) => ({ ...item, name: metadata.name })))
    .filter((item) => item.type === type);

function withDefaultResources({ requests, limits }: Resources, ranges: readonly LimitRangeItem[]): Resources {
  let resources = { requests: { ...limits, ...requests }, limits: { ...limits } };
  for (const range of ranges) {
    const defaultLimits = { ...range.max, ...range.default };
    resources = {
      requests: { ...range.min, ...defaultLimits, ...range.defaultRequest, ...resources.requests },
      limits: { ...defaultLimits, ...resources.limits },
    };
  }
  return resources;
}

function withContainerDefaults(spec: PodSpec, ranges: readonly LimitRangeItem[]): PodSpec {
  const fill = (container: Container): Container => ({
    ...container,
    resources: withDefaultResources(container.resources ?? {}, ranges),
    ports: spec.hostNetwork
      ? container.ports?.map((port) => ({ ...port, hostPort: port.hostPort || port.containerPort }))
      : container.ports,
  });
  return { ...spec, containers: spec.containers.map(fill), initContainers: spec.initContainers?.map(fill) };
}

/** A pod-level limit makes a pod-level request of what the containers ask for, or else of the limit itself. */
function withPodLevelRequests(spec: PodSpec, behaviour: Behaviour): PodSpec {
  const { limits, requests } = spec.resources ?? {};
  // From 1.37 a pod-level request has the others filled in too.
  if (Object.keys({ ...limits, ...(behaviour.podLevelDefaultsLast && requests) }).length === 0) return spec;
  const ofContainers = [...podRequests({ ...spec, resources: undefined, overhead: undefined }, behaviour)]
    .filter(([resource]) => resource === 'cpu' || resource === 'memory')
    .map(([resource, amount]) => [resource, formatQuantity(resource, amount)] as const);
  return { ...spec, resources: { limits, requests: { ...limits, ...Object.fromEntries(ofContainers), ...requests } } };
}

function withRuntimeClass(spec: PodSpec, snapshot: Snapshot): PodSpec {
  const runtimeClass = spec.runtimeClassName ? snapshot.get('RuntimeClass', spec.runtimeClassName) : undefined;
  if (!runtimeClass) return spec;
  const { nodeSelector, tolerations = [] } = runtimeClass.scheduling ?? {};
  return {
    ...spec,
    overhead: runtimeClass.overhead?.podFixed,
    nodeSelector: nodeSelector ? { ...nodeSelector, ...spec.nodeSelector } : spec.nodeSelector,
    tolerations: [...(spec.tolerations ?? []), ...tolerations],
  };
}

function withDefaultTolerations(spec: PodSpec): PodSpec {
  const missing = ['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable']
    .filter((key) => !isTolerated({ key, effect: 'NoExecute' }, spec.tolerations))
    .map((key) => ({ key, operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 300 }));
  return { ...spec, tolerations: [...(spec.tolerations ?? []), ...missing] };
}

/** Every cluster has these, even when a dump leaves them out. */
export const SYSTEM_PRIORITIES = new Map([
  ['system-cluster-critical', 2_000_000_000],
  ['system-node-critical', 2_000_001_000],
]);

function withPriority(spec: PodSpec, snapshot: Snapshot): PodSpec {
  const defaults = snapshot.list('PriorityClass').filter(({ globalDefault }) => globalDefault);
  const priorityClass = spec.priorityClassName
    ? snapshot.get('PriorityClass', spec.priorityClassName)
    : sortBy(defaults, ({ value }) => value)[0];
  return {
    ...spec,
    priorityClassName: spec.priorityClassName || priorityClass?.metadata.name,
    priority: priorityClass?.value ?? SYSTEM_PRIORITIES.get(spec.priorityClassName ?? '') ?? spec.priority ?? 0,
    preemptionPolicy: priorityClass?.preemptionPolicy ?? spec.preemptionPolicy,
  };
}

function withPlatformsPart(spec: PodSpec, namespace: string, snapshot: Snapshot): PodSpec {
  const selector = namespaceSelector(namespace, snapshot);
  return {
    ...spec,
    nodeSelector: Object.keys(selector).length > 0 ? { ...selector, ...spec.nodeSelector } : spec.nodeSelector,
    tolerations: [...(spec.tolerations ?? []), ...resourceTolerations(spec, snapshot)],
  };
}

/** The pod as the API server would store it. Admitting it again changes nothing that matters. */
export function admit(pod: Pod, snapshot: Snapshot): Pod {
  const behaviour = snapshot.behaviour;
  const steps: ((spec: PodSpec) => PodSpec)[] = [
    (spec) => ({ ...spec, schedulerName: spec.schedulerName || DEFAULT_SCHEDULER }),
    (spec) => withContainerDefaults(spec, []),
    (spec) => (behaviour.podLevelDefaultsLast ? spec : withPodLevelRequests(spec, behaviour)),
    (spec) => withContainerDefaults(spec, limitsFor('Container', namespaceOf(pod), snapshot)),
    (spec) => (behaviour.podLevelDefaultsLast ? withPodLevelRequests(spec, behaviour) : spec),
    (spec) => withPriority(withDefaultTolerations(spec), snapshot),
    (spec) => withRuntimeClass(spec, snapshot),
    (spec) => withPlatformsPart(spec, namespaceOf(pod), snapshot),
    (spec) => mergeLabelKeys(unmergeLabelKeys(spec), pod.metadata.labels, behaviour),
  ];
  return { ...pod, spec: steps.reduce((spec, step) => step(spec), pod.spec), status: { phase: 'Pending' } };
}

/** A new claim gets the default class if it names none. */
export function admitClaim(claim: PersistentVolumeClaim, snapshot: Snapshot): PersistentVolumeClaim {
  const storageClassName = classNameOf(claim) ?? defaultClasses(snapshot)[0]?.metadata.name;
  const status = claim.status ?? { phase: 'Pending' };
  return { ...claim, metadata: asSimulated(claim.metadata), spec: { ...claim.spec, storageClassName }, status };
}
