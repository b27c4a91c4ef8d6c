// What the API server and the platform add to an object as it is created. Webhooks are not run.
import { own, sortBy } from '../model/collections.js';
import { oldestFirst } from '../model/history.js';
import { namespaceOf } from '../model/kinds.js';
import type {
  Container,
  Labels,
  LimitRangeItem,
  Node,
  ObjectMeta,
  PersistentVolumeClaim,
  Pod,
  PodAffinity,
  PodAffinityTerm,
  PodSpec,
  Requirement,
  Toleration,
} from '../model/kube/index.js';
import { ownersOf, templateOf } from '../model/owners.js';
import {
  asSimulated,
  claimNamesOf,
  containersOf,
  controllerOf,
  DEFAULT_SCHEDULER,
  isPlaced,
  isSimulated,
  schedulerOf,
} from '../model/pods.js';
import { amountOf, formatQuantity, isExtendedResource } from '../model/quantity.js';
import { heldBy, podRequests } from '../model/requests.js';
import type { Snapshot } from '../model/snapshot.js';
import { classNameOf, defaultClasses } from '../model/storage.js';
import { isTolerated } from '../model/taints.js';
import type { Behaviour } from '../model/versions.js';
import { ANNOTATION } from '../model/well-known.js';
import { podSecurityViolations } from './pod-security.js';

// What a cluster adds to pods by plugins that are off by default. No API says which are on, so its pods must show it.

function selectorIn(annotation = ''): Labels {
  const pairs = annotation.split(',').map((pair) => pair.split('=').map((part) => part.trim()));
  return Object.fromEntries(pairs.flatMap(([key, value]) => (key && value !== undefined ? [[key, value]] : [])));
}

const annotationOf = (namespace: string, key: string, snapshot: Snapshot): string | undefined =>
  own(snapshot.get('Namespace', namespace)?.metadata.annotations, key);

/** OpenShift's. It binds DaemonSets too. */
export const projectSelector = (namespace: string, snapshot: Snapshot): Labels =>
  selectorIn(annotationOf(namespace, ANNOTATION.projectNodeSelector, snapshot));

/** What the namespace adds to every nodeSelector. PodNodeSelector is taken to be on unless it has reached no pod there. */
export function namespaceSelector(namespace: string, snapshot: Snapshot): Labels {
  const annotation = annotationOf(namespace, ANNOTATION.namespaceNodeSelector, snapshot);
  const selector = selectorIn(annotation);
  const pods = annotation ? snapshot.list('Pod', namespace).filter((pod) => !isSimulated(pod)) : [];
  const isOn =
    pods.length === 0 || pods.some(({ spec }) => Object.keys(selector).some((key) => own(spec.nodeSelector, key)));
  return { ...(isOn && selector), ...projectSelector(namespace, snapshot) };
}

/** Placed pods that hold an extended resource on a node which is tainted with its name. */
export const holdersOf = (resource: string, snapshot: Snapshot): Pod[] =>
  snapshot.nodes
    .filter(({ node }) => node.spec?.taints?.some(({ key }) => key === resource))
    .flatMap(({ pods }) => pods)
    .filter((pod) => !isSimulated(pod) && heldBy(pod, resource, snapshot.behaviour) > 0n);

export const extendedResourcesOf = (spec: PodSpec, snapshot: Snapshot): string[] =>
  [...podRequests(spec, snapshot.behaviour).keys()].filter(isExtendedResource);

/** GKE, EKS and AKS run ExtendedResourceToleration. */
const isManaged = ({ facts, nodes }: Snapshot): boolean =>
  /-(gke|eks)\b/.test(facts.serverVersion ?? '') || own(nodes[0]?.labels, 'kubernetes.azure.com/cluster') !== undefined;

/** Whether the pod has a toleration of this key that its template lacks. */
function wasGiven(key: string, pod: Pod, snapshot: Snapshot): boolean {
  const [maker] = ownersOf(pod, snapshot).chain;
  const has = ({ tolerations = [] }: PodSpec): boolean => tolerations.some((one) => one.key === key);
  return maker !== undefined && has(pod.spec) && !has(templateOf(maker).spec);
}

/** For the taints that are named after the extended resources which the pod asks for. */
const resourceTolerations = (spec: PodSpec, snapshot: Snapshot): Toleration[] =>
  extendedResourcesOf(spec, snapshot)
    .filter((key) => !isTolerated({ key, effect: 'NoSchedule' }, spec.tolerations))
    .filter((key) => isManaged(snapshot) || holdersOf(key, snapshot).some((pod) => wasGiven(key, pod, snapshot)))
    .map((key) => ({ key, operator: 'Exists', effect: 'NoSchedule' }));

const INJECTION_KEY = /inject|^istio\.io\/rev$/;

/** What labels and annotations say of sidecars: true for each that asks for them, and false for each that refuses. */
const injectionMarks = ({ labels, annotations }: Pick<ObjectMeta, 'labels' | 'annotations'> = {}): boolean[] =>
  Object.entries({ ...annotations, ...labels })
    .filter(([key]) => INJECTION_KEY.test(key))
    .map(([, value]) => !/^(false|disabled)$/.test(value));

const injectsSidecars = (namespace: string, snapshot: Snapshot): boolean =>
  injectionMarks(snapshot.get('Namespace', namespace)?.metadata).includes(true);

const takesSidecars = ({ metadata }: Pod): boolean => !injectionMarks(metadata).includes(false);

/** The newest pod of a namespace that says it adds sidecars or tolerations to every pod. */
export function neighbourIn(namespace: string, snapshot: Snapshot): Pod | undefined {
  const adds =
    injectsSidecars(namespace, snapshot) || annotationOf(namespace, ANNOTATION.namespaceTolerations, snapshot);
  const showsIt = (pod: Pod) => isPlaced(pod) && !isSimulated(pod) && controllerOf(pod) && takesSidecars(pod);
  return adds ? oldestFirst(snapshot.list('Pod', namespace).filter(showsIt)).at(-1) : undefined;
}

/** For a workload that has no pod of its own to show it: what its namespace is seen to add to another's. */
export function likeNeighbour(pod: Pod, snapshot: Snapshot): Pod {
  const [{ spec }, namespace] = [pod, namespaceOf(pod)];
  const neighbour = neighbourIn(namespace, snapshot);
  const [maker] = neighbour ? ownersOf(neighbour, snapshot).chain : [];
  if (!neighbour || !maker) return pod;
  const written = [...containersOf(templateOf(maker).spec), ...containersOf(spec)].map(({ name }) => name);
  const isInjected = injectsSidecars(namespace, snapshot) && takesSidecars(pod);
  const isSidecar = ({ name }: Container): boolean => isInjected && !written.includes(name);
  const defaults = annotationOf(namespace, ANNOTATION.namespaceTolerations, snapshot) ?? '';
  const isDefault = ({ key = '' }) => defaults.includes(JSON.stringify(key)) && wasGiven(key, neighbour, snapshot);
  const containers = [...spec.containers, ...neighbour.spec.containers.filter(isSidecar)];
  const initContainers = [...(neighbour.spec.initContainers ?? []).filter(isSidecar), ...(spec.initContainers ?? [])];
  const tolerations = [...(spec.tolerations ?? []), ...(neighbour.spec.tolerations ?? []).filter(isDefault)];
  return { ...pod, spec: { ...spec, containers, initContainers, tolerations } };
}

// Fargate takes the pods that a profile selects, and makes a node for each.

const FARGATE_SCHEDULER = 'fargate-scheduler';
const FARGATE_TAINT = { key: 'eks.amazonaws.com/compute-type', value: 'fargate', effect: 'NoSchedule' };
const LARGEST_ON_FARGATE = { cpu: '16', memory: '120Gi' };

/** It has no host to share, no devices, and makes no volumes. */
function suitsFargate(pod: Pod, snapshot: Snapshot): boolean {
  const requests = podRequests(pod.spec, snapshot.behaviour);
  return (
    controllerOf(pod)?.kind !== 'DaemonSet' &&
    podSecurityViolations(pod.spec, 'baseline', 0, true).length === 0 &&
    extendedResourcesOf(pod.spec, snapshot).length === 0 &&
    claimNamesOf(pod).every((name) => snapshot.get('PersistentVolumeClaim', name, namespaceOf(pod))?.spec.volumeName) &&
    Object.entries(LARGEST_ON_FARGATE).every(([name, most]) => (requests.get(name) ?? 0n) <= amountOf(name, most))
  );
}

export const getsOwnNode = (pod: Pod, snapshot: Snapshot): boolean =>
  schedulerOf(pod) === FARGATE_SCHEDULER && suitsFargate(pod, snapshot);

/** Profiles are kept by AWS. One may select the pod if others of its namespace run there, or if nothing runs elsewhere. */
export const mayGetOwnNode = (pod: Pod, snapshot: Snapshot): boolean =>
  suitsFargate(pod, snapshot) &&
  (snapshot.list('Pod', namespaceOf(pod)).some((other) => schedulerOf(other) === FARGATE_SCHEDULER) ||
    (snapshot.nodes.length > 0 &&
      snapshot.nodes.every(({ labels }) => own(labels, FARGATE_TAINT.key) === FARGATE_TAINT.value)));

export const ownNodeFor = ({ nodes }: Snapshot): Node => ({
  kind: 'Node',
  metadata: asSimulated({ name: `fargate-new-${nodes.length}`, labels: { [FARGATE_TAINT.key]: FARGATE_TAINT.value } }),
  spec: { taints: [FARGATE_TAINT] },
  status: { allocatable: { pods: '1' }, conditions: [{ type: 'Ready', status: 'True' }] },
});

/** The namespace's limits for one type of thing, such as `Container`, each with its LimitRange's name. */
export const limitsFor = (type: string, namespace: string, snapshot: Snapshot): (LimitRangeItem & { name: string })[] =>
  snapshot
    .list('LimitRange', namespace)
    .flatMap(({ metadata, spec }) => (spec?.limits ?? []).map((item) => ({ ...item, name: metadata.name })))
    .filter((item) => item.type === type);

function withContainerDefaults(spec: PodSpec, ranges: readonly LimitRangeItem[]): PodSpec {
  const fill = ({ resources, ports, ...container }: Container): Container => {
    let [requests, limits] = [{ ...resources?.limits, ...resources?.requests }, { ...resources?.limits }];
    for (const range of ranges) {
      requests = { ...range.min, ...range.max, ...range.default, ...range.defaultRequest, ...requests };
      limits = { ...range.max, ...range.default, ...limits };
    }
    if (spec.hostNetwork) ports = ports?.map((port) => ({ ...port, hostPort: port.hostPort || port.containerPort }));
    return { ...container, resources: { requests, limits }, ports };
  };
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

/** The pod's own selector wins. */
function constrained(spec: PodSpec, selector: Labels = {}, tolerations: readonly Toleration[] = []): PodSpec {
  const nodeSelector = Object.keys(selector).length > 0 ? { ...selector, ...spec.nodeSelector } : spec.nodeSelector;
  return { ...spec, nodeSelector, tolerations: [...(spec.tolerations ?? []), ...tolerations] };
}

function withRuntimeClass(spec: PodSpec, snapshot: Snapshot): PodSpec {
  const runtimeClass = snapshot.get('RuntimeClass', spec.runtimeClassName ?? '');
  if (!runtimeClass) return spec;
  const { scheduling, overhead } = runtimeClass;
  return constrained({ ...spec, overhead: overhead?.podFixed }, scheduling?.nodeSelector, scheduling?.tolerations);
}

const defaultTolerations = ({ tolerations }: PodSpec): Toleration[] =>
  ['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable']
    .filter((key) => !isTolerated({ key, effect: 'NoExecute' }, tolerations))
    .map((key) => ({ key, operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 300 }));

/** Every cluster has these, even when a dump leaves them out. */
export const SYSTEM_PRIORITIES = new Map([
  ['system-cluster-critical', 2_000_000_000],
  ['system-node-critical', 2_000_001_000],
]);

function withPriority(spec: PodSpec, snapshot: Snapshot): PodSpec {
  const defaults = snapshot.list('PriorityClass').filter(({ globalDefault }) => globalDefault);
  const name = spec.priorityClassName || sortBy(defaults, ({ value }) => value)[0]?.metadata.name;
  const { value, preemptionPolicy = spec.preemptionPolicy } = snapshot.get('PriorityClass', name ?? '') ?? {};
  const priority = value ?? SYSTEM_PRIORITIES.get(name ?? '') ?? spec.priority ?? 0;
  return { ...spec, priorityClassName: name, priority, preemptionPolicy };
}

type Keyed = Pick<PodAffinityTerm, 'labelSelector' | 'matchLabelKeys' | 'mismatchLabelKeys'>;

type Rewrite = <T extends Keyed>(term: T) => T;

function rewriteTerms(spec: PodSpec, inAffinity: Rewrite, inSpread: Rewrite): PodSpec {
  const rewritten = (terms: PodAffinity | undefined): PodAffinity | undefined =>
    terms && {
      requiredDuringSchedulingIgnoredDuringExecution:
        terms.requiredDuringSchedulingIgnoredDuringExecution?.map(inAffinity),
      preferredDuringSchedulingIgnoredDuringExecution: terms.preferredDuringSchedulingIgnoredDuringExecution?.map(
        (preference) => ({ ...preference, podAffinityTerm: inAffinity(preference.podAffinityTerm) }),
      ),
    };
  const [podAffinity, podAntiAffinity] = [spec.affinity?.podAffinity, spec.affinity?.podAntiAffinity].map(rewritten);
  const affinity = spec.affinity && { ...spec.affinity, podAffinity, podAntiAffinity };
  return { ...spec, affinity, topologySpreadConstraints: spec.topologySpreadConstraints?.map(inSpread) };
}

/** The API server writes a pod's `matchLabelKeys` into its selectors, and refuses a pod in which that is already done. */
export function mergeLabelKeys(spec: PodSpec, labels: Labels | undefined, behaviour: Behaviour): PodSpec {
  const impliedBy = (operator: string, keys: readonly string[] = []): Requirement[] =>
    keys.flatMap((key) => {
      const value = own(labels, key);
      return value === undefined ? [] : { key, operator, values: [value] };
    });
  const merge: Rewrite = (term) => {
    const implied = [...impliedBy('In', term.matchLabelKeys), ...impliedBy('NotIn', term.mismatchLabelKeys)];
    if (!term.labelSelector || implied.length === 0) return term;
    const matchExpressions = [...(term.labelSelector.matchExpressions ?? []), ...implied];
    return { ...term, labelSelector: { ...term.labelSelector, matchExpressions } };
  };
  const mergeIf = (isOn: boolean): Rewrite => (isOn ? merge : (term) => term);
  return rewriteTerms(spec, mergeIf(behaviour.mergesAffinityLabelKeys), mergeIf(behaviour.mergesSpreadLabelKeys));
}

/** The spec as it was submitted. */
export function unmergeLabelKeys(spec: PodSpec): PodSpec {
  const unmerge: Rewrite = (term) => {
    const { matchExpressions = [], ...rest } = term.labelSelector ?? {};
    const wasMerged = ({ key, operator, values }: Requirement): boolean =>
      values?.length === 1 &&
      (operator === 'In' ? term.matchLabelKeys : term.mismatchLabelKeys)?.includes(key) === true;
    const written = matchExpressions.filter((requirement) => !wasMerged(requirement));
    if (written.length === matchExpressions.length) return term;
    return { ...term, labelSelector: written.length > 0 ? { ...rest, matchExpressions: written } : rest };
  };
  return rewriteTerms(spec, unmerge, unmerge);
}

/** The pod as the API server would store it. Admitting it again changes nothing that matters. */
export function admit(pod: Pod, snapshot: Snapshot): Pod {
  const [{ behaviour }, namespace] = [snapshot, namespaceOf(pod)];
  let spec = withContainerDefaults({ ...pod.spec, schedulerName: pod.spec.schedulerName || DEFAULT_SCHEDULER }, []);
  if (!behaviour.podLevelDefaultsLast) spec = withPodLevelRequests(spec, behaviour);
  spec = withContainerDefaults(spec, limitsFor('Container', namespace, snapshot));
  if (behaviour.podLevelDefaultsLast) spec = withPodLevelRequests(spec, behaviour);
  spec = withRuntimeClass(withPriority(constrained(spec, {}, defaultTolerations(spec)), snapshot), snapshot);
  spec = constrained(spec, namespaceSelector(namespace, snapshot), resourceTolerations(spec, snapshot));
  spec = mergeLabelKeys(unmergeLabelKeys(spec), pod.metadata.labels, behaviour);
  return { ...pod, spec, status: { phase: 'Pending' } };
}

/** A new claim gets the default class if it names none. */
export function admitClaim(claim: PersistentVolumeClaim, snapshot: Snapshot): PersistentVolumeClaim {
  const storageClassName = classNameOf(claim) ?? defaultClasses(snapshot)[0]?.metadata.name;
  const status = claim.status ?? { phase: 'Pending' };
  return { ...claim, metadata: asSimulated(claim.metadata), spec: { ...claim.spec, storageClassName }, status };
}
