import type { Kind, KubeObject, Labels, ObjectOf, Workload } from './kube/index.js';

export type { Kind, KubeObject, ObjectOf };

interface KindInfo {
  /** Empty for the core group. */
  group: string;
  /** Preferred first. */
  versions: readonly [string, ...string[]];
  resource: string;
  shortName?: string;
  namespaced: boolean;
  /** It only adds detail: it is asked for once, briefly, is never watched, and is not missed. */
  isOptional?: boolean;
}

const namespaced = (group: string, resource: string, versions: KindInfo['versions'] = ['v1']): KindInfo => ({
  group,
  resource,
  versions,
  namespaced: true,
});

const clusterWide = (...args: Parameters<typeof namespaced>): KindInfo => ({
  ...namespaced(...args),
  namespaced: false,
});

const DEVICE_VERSIONS = ['v1', 'v1beta2'] as const;

/** Every kind that is ever read. Secrets are not among them, so no request can name one. */
export const KINDS: Readonly<Record<Kind, KindInfo>> = {
  Pod: { ...namespaced('', 'pods'), shortName: 'po' },
  Node: clusterWide('', 'nodes'),
  Namespace: clusterWide('', 'namespaces'),
  ServiceAccount: namespaced('', 'serviceaccounts'),
  Event: namespaced('', 'events'),
  LimitRange: namespaced('', 'limitranges'),
  ResourceQuota: namespaced('', 'resourcequotas'),
  PersistentVolumeClaim: namespaced('', 'persistentvolumeclaims'),
  PersistentVolume: clusterWide('', 'persistentvolumes'),
  ReplicationController: { ...namespaced('', 'replicationcontrollers'), shortName: 'rc' },
  Deployment: { ...namespaced('apps', 'deployments'), shortName: 'deploy' },
  ReplicaSet: { ...namespaced('apps', 'replicasets'), shortName: 'rs' },
  StatefulSet: { ...namespaced('apps', 'statefulsets'), shortName: 'sts' },
  DaemonSet: { ...namespaced('apps', 'daemonsets'), shortName: 'ds' },
  ControllerRevision: namespaced('apps', 'controllerrevisions'),
  HorizontalPodAutoscaler: namespaced('autoscaling', 'horizontalpodautoscalers', ['v2']),
  Job: namespaced('batch', 'jobs'),
  CronJob: { ...namespaced('batch', 'cronjobs'), shortName: 'cj' },
  PodDisruptionBudget: namespaced('policy', 'poddisruptionbudgets'),
  Lease: namespaced('coordination.k8s.io', 'leases'),
  Service: namespaced('', 'services'),
  MutatingWebhookConfiguration: clusterWide('admissionregistration.k8s.io', 'mutatingwebhookconfigurations'),
  ValidatingWebhookConfiguration: clusterWide('admissionregistration.k8s.io', 'validatingwebhookconfigurations'),
  RuntimeClass: clusterWide('node.k8s.io', 'runtimeclasses'),
  PriorityClass: clusterWide('scheduling.k8s.io', 'priorityclasses'),
  PodGroup: namespaced('scheduling.k8s.io', 'podgroups', ['v1beta1', 'v1alpha3', 'v1alpha2']),
  StorageClass: clusterWide('storage.k8s.io', 'storageclasses'),
  CSINode: clusterWide('storage.k8s.io', 'csinodes'),
  CSIDriver: clusterWide('storage.k8s.io', 'csidrivers'),
  CSIStorageCapacity: namespaced('storage.k8s.io', 'csistoragecapacities', ['v1', 'v1beta1']),
  VolumeAttachment: clusterWide('storage.k8s.io', 'volumeattachments'),
  ResourceClaim: namespaced('resource.k8s.io', 'resourceclaims', DEVICE_VERSIONS),
  ResourceClaimTemplate: namespaced('resource.k8s.io', 'resourceclaimtemplates', DEVICE_VERSIONS),
  DeviceClass: clusterWide('resource.k8s.io', 'deviceclasses', DEVICE_VERSIONS),
  ResourceSlice: clusterWide('resource.k8s.io', 'resourceslices', DEVICE_VERSIONS),
  DeviceTaintRule: clusterWide('resource.k8s.io', 'devicetaintrules', DEVICE_VERSIONS),
  ConfigMap: namespaced('', 'configmaps'),
  PodMetrics: { ...namespaced('metrics.k8s.io', 'pods', ['v1beta1']), isOptional: true },
  NodePool: clusterWide('karpenter.sh', 'nodepools', ['v1', 'v1beta1']),
  NodeClaim: clusterWide('karpenter.sh', 'nodeclaims', ['v1', 'v1beta1']),
  Workload: namespaced('kueue.x-k8s.io', 'workloads', ['v1beta2', 'v1beta1']),
};

/** The one ConfigMap whose data is read. Of any other, only that it exists. */
export const AUTOSCALER_STATUS = {
  kind: 'ConfigMap',
  namespace: 'kube-system',
  name: 'cluster-autoscaler-status',
} as const;

export const isKind = (kind: string): kind is Kind => Object.hasOwn(KINDS, kind);

export const ALL_KINDS = Object.keys(KINDS).filter(isKind);

export const WORKLOAD_KINDS = [
  'Deployment',
  'ReplicaSet',
  'StatefulSet',
  'DaemonSet',
  'Job',
  'CronJob',
  'ReplicationController',
] as const;

/** A ReplicationController makes pods just as a ReplicaSet does. */
export const isReplicaSetKind = (kind: string | undefined): boolean =>
  kind === 'ReplicaSet' || kind === 'ReplicationController';

export const isWorkloadKind = (kind: string): kind is Workload['kind'] =>
  WORKLOAD_KINDS.some((known) => known === kind);

/** The API group of an `apiVersion`, or the domain of a qualified key. Empty if there is none. */
export const groupOf = (apiVersion: string): string => apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));

export const apiVersionOf = (group: string, version: string): string => (group ? `${group}/${version}` : version);

type Named = Pick<KubeObject, 'metadata'>;

export const namespaceOf = (object: Named): string => object.metadata.namespace ?? 'default';

/** `namespace/name`, or the bare name of a cluster-wide object. */
export const qualifiedName = ({ metadata }: Named): string =>
  metadata.namespace ? `${metadata.namespace}/${metadata.name}` : metadata.name;

export const referenceTo = ({ kind, metadata: { namespace, name } }: KubeObject) => ({ kind, namespace, name });

export const withAnnotations = <T extends KubeObject>(object: T, added: Labels): T => ({
  ...object,
  metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...added } },
});

export const namesOf = (objects: readonly KubeObject[]): string[] => objects.map(({ metadata }) => metadata.name);
