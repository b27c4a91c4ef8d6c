// Keeps a large cluster's started pods small: by dropping fields, and by sharing what replicas have in common.
import type {
  Container,
  ContainerStatus,
  Pod,
  PodSpec,
  PodStatus,
  ResourceList,
  Resources,
  Volume,
} from '../../model/kube/index.js';
import { isMapping } from '../../model/kube/values.js';
import { controllerOf, DEFAULT_SCHEDULER, isPending } from '../../model/pods.js';

const KEPT_CONDITIONS = ['Ready', 'PodResizePending', 'DisruptionTarget'];
/** The sources that count towards a node's attach limit, or that two pods can conflict over. */
const DISK_SOURCES = [
  'persistentVolumeClaim',
  'ephemeral',
  'awsElasticBlockStore',
  'gcePersistentDisk',
  'azureDisk',
  'cinder',
  'portworxVolume',
  'iscsi',
  'rbd',
  'csi',
] as const satisfies readonly (keyof Volume)[];

/** A pod that has a node and has started needs no diagnosis: it matters only for what it holds. */
export const canBeSlim = (pod: Pod): boolean => Boolean(pod.spec.nodeName) && !isPending(pod);

/** Without the fields that are undefined or an empty list. */
function compact<T extends object>(fields: T): T {
  const kept = {} as T;
  for (const key in fields) {
    const value = fields[key];
    if (value !== undefined && !(Array.isArray(value) && value.length === 0)) kept[key] = value;
  }
  return kept;
}

const onlyRequests = (resources: Resources | undefined): Resources | undefined =>
  resources?.requests && { requests: resources.requests };

const slimContainer = ({ name, resources, ports, restartPolicy }: Container): Container =>
  compact({ name, resources: onlyRequests(resources), ports: ports?.filter((port) => port.hostPort), restartPolicy });

function slimSpec(spec: PodSpec): PodSpec {
  const repels = spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return compact({
    containers: spec.containers.map(slimContainer),
    initContainers: spec.initContainers?.map(slimContainer),
    resources: spec.resources,
    overhead: spec.overhead,
    nodeName: spec.nodeName,
    nodeSelector: spec.nodeSelector,
    affinity: repels && { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: repels } },
    volumes: spec.volumes?.filter((volume) => DISK_SOURCES.some((source) => source in volume)),
    resourceClaims: spec.resourceClaims,
    schedulingGroup: spec.schedulingGroup,
    priority: spec.priority,
    hostNetwork: spec.hostNetwork,
    schedulerName: spec.schedulerName === DEFAULT_SCHEDULER ? undefined : spec.schedulerName,
  });
}

function isSameList(a: ResourceList = {}, b: ResourceList = {}): boolean {
  const resources = Object.keys(a);
  return resources.length === Object.keys(b).length && resources.every((resource) => a[resource] === b[resource]);
}

/** Only the containers that wait, or that hold something other than their spec asks for. */
function slimStatuses(
  statuses: readonly ContainerStatus[] = [],
  containers: readonly Container[] = [],
): ContainerStatus[] {
  const kept: ContainerStatus[] = [];
  for (const { name, state, resources, allocatedResources } of statuses) {
    const asked = containers.find((container) => container.name === name)?.resources?.requests;
    const resized =
      (resources !== undefined && !isSameList(resources.requests, asked)) ||
      (allocatedResources !== undefined && !isSameList(allocatedResources, asked));
    const reason = state?.waiting?.reason;
    if (!resized && !reason) continue;
    const held = resized && { resources: resources && (onlyRequests(resources) ?? {}), allocatedResources };
    kept.push(compact({ name, state: reason ? { waiting: { reason } } : undefined, ...held }));
  }
  return kept;
}

const slimStatus = ({ spec, status = {} }: Pod): PodStatus =>
  compact({
    phase: status.phase,
    conditions: status.conditions
      ?.filter(({ type }) => KEPT_CONDITIONS.includes(type))
      .map(({ type, status, reason }) => compact({ type, status, reason })),
    containerStatuses: slimStatuses(status.containerStatuses, spec.containers),
    initContainerStatuses: slimStatuses(status.initContainerStatuses, spec.initContainers),
    resources: status.resources && (onlyRequests(status.resources) ?? {}),
    allocatedResources: status.allocatedResources,
  });

export function slimPod(pod: Pod): Pod {
  const { name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, labels, annotations } =
    pod.metadata;
  const controller = controllerOf(pod);
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: compact({
      name,
      namespace,
      uid,
      resourceVersion,
      creationTimestamp,
      deletionTimestamp,
      labels,
      annotations,
      ownerReferences: controller && [controller],
      finalizers: deletionTimestamp === undefined ? undefined : pod.metadata.finalizers,
    }),
    spec: slimSpec(pod.spec),
    status: slimStatus(pod),
  };
}

/** A pool starts again at this size, so that a long watch or pods that are all unlike cannot fill memory. */
const MAX_POOLED = 20_000;

/** Many times faster than `isDeepStrictEqual`, since it need only know plain data. */
function isEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => isEqual(item, b[i]));
  if (!isMapping(a) || !isMapping(b)) return false;
  let surplus = Object.keys(b).length;
  for (const key in a) if (--surplus < 0 || !isEqual(a[key], b[key])) return false;
  return surplus === 0;
}

/** Returns a function that swaps a field of its argument for an equal value seen before. */
function sharerOf<K extends string>(field: K): (parent: Partial<Record<K, unknown>>) => void {
  const pool = new Map<string, unknown>();
  let last: unknown;
  const pooled = (value: unknown): unknown => {
    const key = JSON.stringify(value);
    if (pool.size >= MAX_POOLED) pool.clear();
    if (!pool.has(key)) pool.set(key, value);
    return pool.get(key);
  };
  return (parent) => {
    const value = parent[field];
    if (value === undefined) return;
    // Replicas mostly arrive together, and comparing is cheaper than making a key.
    if (!isEqual(value, last)) last = pooled(value);
    parent[field] = last;
  };
}

const METADATA_SHARERS = (['labels', 'annotations', 'ownerReferences'] as const).map(sharerOf);
const SPEC_SHARERS = (
  ['containers', 'initContainers', 'nodeSelector', 'affinity', 'tolerations', 'securitySettings'] as const
).map(sharerOf);
const shareStatus = sharerOf('status');

/**
 * Makes a pod that was just decoded point to the very objects that its replicas hold. That saves most of
 * a large cluster's memory, and lets the predicates cache by identity.
 */
export function shareWithReplicas(pod: Pod): Pod {
  for (const share of METADATA_SHARERS) share(pod.metadata);
  for (const share of SPEC_SHARERS) share(pod.spec);
  // A status that holds times is the pod's alone.
  if (!pod.status?.startTime) shareStatus(pod);
  return pod;
}
