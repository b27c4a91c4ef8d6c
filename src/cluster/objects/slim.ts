import type * as Kube from '../../model/kube/index.js';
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
] as const satisfies readonly (keyof Kube.Volume)[];

/** A pod that has a node and has started needs no diagnosis: it matters only for what it holds. */
export const canBeSlim = (pod: Kube.Pod): boolean => Boolean(pod.spec.nodeName) && !isPending(pod);

/** Without the fields that are undefined or an empty list. */
function compact<T extends object>(fields: T): T {
  const kept = {} as T;
  for (const key in fields) {
    const value = fields[key];
    if (value !== undefined && !(Array.isArray(value) && value.length === 0)) kept[key] = value;
  }
  return kept;
}

const onlyRequests = (resources: Kube.Resources | undefined): Kube.Resources | undefined =>
  resources?.requests && { requests: resources.requests };

const slimContainer = ({ name, resources, ports, restartPolicy }: Kube.Container): Kube.Container =>
  compact({ name, resources: onlyRequests(resources), ports: ports?.filter((port) => port.hostPort), restartPolicy });

function slimSpec(spec: Kube.PodSpec): Kube.PodSpec {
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

function isSameList(a: Kube.ResourceList = {}, b: Kube.ResourceList = {}): boolean {
  const resources = Object.keys(a);
  return resources.length === Object.keys(b).length && resources.every((resource) => a[resource] === b[resource]);
}

/** Only the containers that wait, or that hold something other than their spec asks for. */
function slimStatuses(
  statuses: readonly Kube.ContainerStatus[] = [],
  containers: readonly Kube.Container[] = [],
): Kube.ContainerStatus[] {
  const kept: Kube.ContainerStatus[] = [];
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

const slimStatus = ({ spec, status = {} }: Kube.Pod): Kube.PodStatus =>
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

export function slimPod(pod: Kube.Pod): Kube.Pod {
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
