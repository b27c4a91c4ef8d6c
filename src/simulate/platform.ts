// What a cluster adds to pods by plugins that are off by default. No API says which are on, so its pods must show it.
import { own } from '../model/collections.js';
import { oldestFirst } from '../model/history.js';
import { namespaceOf } from '../model/kinds.js';
import type { Container, Labels, ObjectMeta, Pod, PodSpec, Toleration } from '../model/kube/index.js';
import { ownersOf, templateOf } from '../model/owners.js';
import { containersOf, controllerOf, isPlaced, isSimulated } from '../model/pods.js';
import { isExtendedResource } from '../model/quantity.js';
import { heldBy, podRequests } from '../model/requests.js';
import type { Snapshot } from '../model/snapshot.js';
import { hasTaint, isTolerated } from '../model/taints.js';
import { ANNOTATION } from '../model/well-known.js';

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
    .filter(({ node }) => hasTaint(node, resource))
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
