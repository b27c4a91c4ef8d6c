import type { Condition, Labels, LabelSelector, NodeSelector, NodeSelectorTerm } from './meta.js';
import type { ObjectOfKind, ResourceList, Timestamp } from './meta.js';
import type { ClaimTemplate, InTreeDisks } from './storage.js';

export interface Resources {
  requests?: ResourceList;
  limits?: ResourceList;
}

export interface ContainerPort {
  containerPort?: number;
  hostPort?: number;
  hostIP?: string;
  protocol?: string;
}

export interface Container {
  name: string;
  image?: string;
  resources?: Resources;
  ports?: readonly ContainerPort[];
  restartPolicy?: string;
  restartPolicyRules?: readonly { action?: string }[];
  /** Only the mounts that set `bindMountOptions`. */
  volumeMounts?: readonly { name: string; bindMountOptions?: readonly string[] }[];
}

export interface Toleration {
  key?: string;
  operator?: string;
  value?: string;
  effect?: string;
  tolerationSeconds?: number;
}

export interface PodAffinityTerm {
  topologyKey: string;
  labelSelector?: LabelSelector;
  namespaces?: readonly string[];
  namespaceSelector?: LabelSelector;
  matchLabelKeys?: readonly string[];
  mismatchLabelKeys?: readonly string[];
}

export interface PodAffinity {
  requiredDuringSchedulingIgnoredDuringExecution?: readonly PodAffinityTerm[];
  preferredDuringSchedulingIgnoredDuringExecution?: readonly { weight: number; podAffinityTerm: PodAffinityTerm }[];
}

export interface Affinity {
  nodeAffinity?: {
    requiredDuringSchedulingIgnoredDuringExecution?: NodeSelector;
    preferredDuringSchedulingIgnoredDuringExecution?: readonly { weight: number; preference: NodeSelectorTerm }[];
  };
  podAffinity?: PodAffinity;
  podAntiAffinity?: PodAffinity;
}

export interface SpreadConstraint {
  topologyKey: string;
  maxSkew: number;
  whenUnsatisfiable: string;
  labelSelector?: LabelSelector;
  minDomains?: number;
  nodeAffinityPolicy?: string;
  nodeTaintsPolicy?: string;
  matchLabelKeys?: readonly string[];
}

export interface Volume extends InTreeDisks {
  name: string;
  persistentVolumeClaim?: { claimName: string; readOnly?: boolean };
  ephemeral?: { volumeClaimTemplate?: ClaimTemplate };
  iscsi?: { iqn: string; readOnly?: boolean };
  rbd?: { monitors?: readonly string[]; pool?: string; image: string; readOnly?: boolean };
  csi?: { driver: string };
  hostPath?: { path: string };
  emptyDir?: { medium?: string };
  configMap?: { name?: string };
  secret?: { secretName?: string };
  image?: { reference?: string };
}

export interface PodSpec {
  containers: readonly Container[];
  initContainers?: readonly Container[];
  resources?: Resources;
  overhead?: ResourceList;
  nodeName?: string;
  nodeSelector?: Labels;
  affinity?: Affinity;
  tolerations?: readonly Toleration[];
  topologySpreadConstraints?: readonly SpreadConstraint[];
  volumes?: readonly Volume[];
  resourceClaims?: readonly { name: string; resourceClaimName?: string; resourceClaimTemplateName?: string }[];
  schedulerName?: string;
  schedulingGates?: readonly { name: string }[];
  priority?: number;
  priorityClassName?: string;
  preemptionPolicy?: string;
  runtimeClassName?: string;
  serviceAccountName?: string;
  imagePullSecrets?: readonly { name?: string }[];
  hostNetwork?: boolean;
  hostUsers?: boolean;
  workloadRef?: { name?: string };
  schedulingGroup?: { podGroupName?: string };
  /** No field of the API: the paths of those that were dropped unread, and may bear on scheduling. */
  unknownFields?: readonly string[];
}

export interface ContainerState {
  waiting?: { reason?: string; message?: string };
  running?: { startedAt?: Timestamp };
  terminated?: { exitCode?: number; reason?: string };
}

export interface ContainerStatus {
  name: string;
  ready?: boolean;
  started?: boolean;
  restartCount?: number;
  state?: ContainerState;
  lastState?: ContainerState;
  resources?: Resources;
  allocatedResources?: ResourceList;
}

export interface PodStatus {
  phase?: string;
  reason?: string;
  message?: string;
  startTime?: Timestamp;
  nominatedNodeName?: string;
  conditions?: readonly Condition[];
  containerStatuses?: readonly ContainerStatus[];
  initContainerStatuses?: readonly ContainerStatus[];
  resources?: Resources;
  allocatedResources?: ResourceList;
  resourceClaimStatuses?: readonly { name: string; resourceClaimName?: string }[];
}

export interface Pod extends ObjectOfKind<'Pod'> {
  spec: PodSpec;
  status?: PodStatus;
}

export interface PodTemplate {
  metadata?: { labels?: Labels; annotations?: Labels };
  spec: PodSpec;
}
