// What a cluster adds to pods by plugins that are off by default. No API says which are on, so its pods must show it.
import { own } from '../model/collections.js';
import { oldestFirst } from '../model/history.js';
import { namespaceOf } from '../model/kinds.js';
import type { Container, Labels, Node, ObjectMeta, Pod, PodSpec, Toleration } from '../model/kube/index.js';
import { ownersOf, templateOf } from '../model/owners.js';
import {
  asSimulated,
  claimNamesOf,
  containersOf,
  controllerOf,
  isPlaced,
  isSimulated,
  schedulerOf,
} from '../model/pods.js';
import { amountOf, isExtendedResource } from '../model/quantity.js';
import { heldBy, podRequests } from '../model/requests.js';
import type { Snapshot } from '../model/snapshot.js';
import { isTolerated } from '../model/taints.js';
import { ANNOTATION } from '../model/well-known.js';
import { podSecurityViolations } from './pod-security.js';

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
export const resourceTolerations = (spec: PodSpec, snapshot: Snapshot): Toleration[] =>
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
