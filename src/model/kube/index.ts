// The types of Kubernetes objects, derived from the schemas that read them.
import type { Quantity } from '../quantity.js';
import type { SCHEMAS } from './schemas.js';
import type { inTreeDisks } from './storage.js';
import type { Merged, Output } from './values.js';

export type Kind = keyof typeof SCHEMAS;
type ObjectsByKind = { [K in Kind]: Merged<{ apiVersion?: string; kind: K } & Output<(typeof SCHEMAS)[K]>> };
export type KubeObject = ObjectsByKind[Kind];
export type ObjectOf<K extends Kind> = Extract<KubeObject, { kind: K }>;

export type Pod = ObjectOf<'Pod'>;
export type Node = ObjectOf<'Node'>;
export type Namespace = ObjectOf<'Namespace'>;
export type KubeEvent = ObjectOf<'Event'>;
export type LimitRange = ObjectOf<'LimitRange'>;
export type ResourceQuota = ObjectOf<'ResourceQuota'>;
export type PodDisruptionBudget = ObjectOf<'PodDisruptionBudget'>;
export type MutatingWebhookConfiguration = ObjectOf<'MutatingWebhookConfiguration'>;
export type ValidatingWebhookConfiguration = ObjectOf<'ValidatingWebhookConfiguration'>;
export type Deployment = ObjectOf<'Deployment'>;
export type ReplicaSet = ObjectOf<'ReplicaSet'>;
export type StatefulSet = ObjectOf<'StatefulSet'>;
export type DaemonSet = ObjectOf<'DaemonSet'>;
export type Job = ObjectOf<'Job'>;
export type CronJob = ObjectOf<'CronJob'>;
export type ControllerRevision = ObjectOf<'ControllerRevision'>;
export type PersistentVolumeClaim = ObjectOf<'PersistentVolumeClaim'>;
export type PersistentVolume = ObjectOf<'PersistentVolume'>;
export type StorageClass = ObjectOf<'StorageClass'>;
export type CSINode = ObjectOf<'CSINode'>;
export type CSIStorageCapacity = ObjectOf<'CSIStorageCapacity'>;
export type VolumeAttachment = ObjectOf<'VolumeAttachment'>;
export type ResourceClaim = ObjectOf<'ResourceClaim'>;
export type ResourceSlice = ObjectOf<'ResourceSlice'>;
export type AutoscalerConfigMap = ObjectOf<'ConfigMap'>;
export type NodePool = ObjectOf<'NodePool'>;
export type NodeClaim = ObjectOf<'NodeClaim'>;
export type KueueWorkload = ObjectOf<'Workload'>;
export type Workload =
  Deployment | ReplicaSet | ObjectOf<'ReplicationController'> | StatefulSet | DaemonSet | Job | CronJob;

/** A field where it is set, and an item of a field that is a list. */
type FieldOf<T, K extends keyof NonNullable<T>> = NonNullable<NonNullable<T>[K]>;
type ItemOf<T, K extends keyof NonNullable<T>> = FieldOf<T, K> extends readonly (infer Item)[] ? Item : never;

export type { Quantity };
export type ResourceList = Readonly<Record<string, Quantity>>;
export type Labels = Readonly<Record<string, string>>;
export type IntOrPercent = number | string;
export type ObjectMeta = Pod['metadata'];
export type OwnerReference = ItemOf<ObjectMeta, 'ownerReferences'>;
export type Condition = ItemOf<Node['status'], 'conditions'>;
export type LabelSelector = FieldOf<Deployment['spec'], 'selector'>;
export type Requirement = ItemOf<LabelSelector, 'matchExpressions'>;
export type NodeSelector = FieldOf<Device, 'nodeSelector'>;
export type NodeSelectorTerm = ItemOf<NodeSelector, 'nodeSelectorTerms'>;
export type Taint = ItemOf<Node['spec'], 'taints'>;
export type LimitRangeItem = ItemOf<LimitRange['spec'], 'limits'>;
export type Webhook = ItemOf<MutatingWebhookConfiguration, 'webhooks'>;

export type PodSpec = Pod['spec'];
export type PodStatus = FieldOf<Pod, 'status'>;
export type PodTemplate = Deployment['spec']['template'];
export type Container = ItemOf<PodSpec, 'containers'>;
export type ContainerStatus = ItemOf<PodStatus, 'containerStatuses'>;
export type Resources = FieldOf<Container, 'resources'>;
export type SecuritySetting = ItemOf<PodSpec, 'securitySettings'>;
export type Toleration = ItemOf<PodSpec, 'tolerations'>;
export type PodAffinity = FieldOf<PodSpec['affinity'], 'podAffinity'>;
export type PodAffinityTerm = ItemOf<PodAffinity, 'requiredDuringSchedulingIgnoredDuringExecution'>;
export type SpreadConstraint = ItemOf<PodSpec, 'topologySpreadConstraints'>;
export type JobSpec = Job['spec'];

export type Volume = ItemOf<PodSpec, 'volumes'>;
export type InTreeDisks = Pick<Volume, keyof typeof inTreeDisks>;
export type ClaimSpec = PersistentVolumeClaim['spec'];
export type ClaimTemplate = ItemOf<StatefulSet['spec'], 'volumeClaimTemplates'>;
export type TopologyTerm = ItemOf<StorageClass, 'allowedTopologies'>;

export type ResourceClaimSpec = FieldOf<ResourceClaim, 'spec'>;
export type DeviceRequest = ItemOf<ResourceClaimSpec['devices'], 'requests'>;
export type DeviceConstraint = ItemOf<ResourceClaimSpec['devices'], 'constraints'>;
export type DeviceWish = FieldOf<DeviceRequest, 'exactly'>;
export type DeviceSelector = ItemOf<DeviceWish, 'selectors'>;
export type DeviceAllocation = ItemOf<FieldOf<ResourceClaim['status'], 'allocation'>['devices'], 'results'>;
export type Device = ItemOf<ResourceSlice['spec'], 'devices'>;
export type DeviceCapacity = FieldOf<Device, 'capacity'>[string];
export type Counters = FieldOf<ItemOf<Device, 'consumesCounters'>, 'counters'>;
