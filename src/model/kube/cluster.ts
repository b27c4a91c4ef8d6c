import type { Condition, Labels, LabelSelector, ObjectOfKind, ResourceList, Timestamp } from './meta.js';
import type { Toleration } from './pod.js';

export interface Taint {
  key: string;
  value?: string;
  effect: string;
  timeAdded?: Timestamp;
}

export interface Node extends ObjectOfKind<'Node'> {
  spec?: { unschedulable?: boolean; taints?: readonly Taint[] };
  status?: {
    allocatable?: ResourceList;
    capacity?: ResourceList;
    conditions?: readonly Condition[];
    nodeInfo?: { operatingSystem?: string; architecture?: string };
    declaredFeatures?: readonly string[];
  };
}

export type Namespace = ObjectOfKind<'Namespace'>;

/** Always in the core `v1` form; `events.k8s.io` fields are renamed on the way in. */
export interface KubeEvent extends ObjectOfKind<'Event'> {
  involvedObject: { kind?: string; namespace?: string; name?: string; uid?: string; fieldPath?: string };
  related?: { kind?: string; namespace?: string; name?: string };
  type?: string;
  reason?: string;
  message?: string;
  source?: { component?: string };
  reportingComponent?: string;
  count?: number;
  firstTimestamp?: Timestamp;
  lastTimestamp?: Timestamp;
  eventTime?: Timestamp;
  series?: { count?: number; lastObservedTime?: Timestamp };
}

export interface LimitRangeItem {
  type: string;
  min?: ResourceList;
  max?: ResourceList;
  default?: ResourceList;
  defaultRequest?: ResourceList;
  maxLimitRequestRatio?: ResourceList;
}

export interface LimitRange extends ObjectOfKind<'LimitRange'> {
  spec?: { limits?: readonly LimitRangeItem[] };
}

export interface ResourceQuota extends ObjectOfKind<'ResourceQuota'> {
  spec?: {
    hard?: ResourceList;
    scopes?: readonly string[];
    scopeSelector?: {
      matchExpressions?: readonly { scopeName: string; operator: string; values?: readonly string[] }[];
    };
  };
  status?: { hard?: ResourceList; used?: ResourceList };
}

export interface RuntimeClass extends ObjectOfKind<'RuntimeClass'> {
  overhead?: { podFixed?: ResourceList };
  scheduling?: { nodeSelector?: Labels; tolerations?: readonly Toleration[] };
}

export interface PriorityClass extends ObjectOfKind<'PriorityClass'> {
  value: number;
  globalDefault?: boolean;
  preemptionPolicy?: string;
}

export interface PodGroup extends ObjectOfKind<'PodGroup'> {
  spec?: {
    schedulingPolicy?: { gang?: { minCount: number } };
    /** Only whether there are any. */
    schedulingConstraints?: object;
    parentCompositePodGroupName?: string;
  };
}

export interface PodDisruptionBudget extends ObjectOfKind<'PodDisruptionBudget'> {
  spec?: {
    selector?: LabelSelector;
    minAvailable?: number | string;
    maxUnavailable?: number | string;
    unhealthyPodEvictionPolicy?: string;
  };
  status?: { disruptionsAllowed?: number; expectedPods?: number };
}

export interface Lease extends ObjectOfKind<'Lease'> {
  spec?: { holderIdentity?: string; leaseDurationSeconds?: number; renewTime?: Timestamp };
}

export interface Service extends ObjectOfKind<'Service'> {
  spec?: { selector?: Labels };
}

/** A webhook's URL is left out: it may hold a token. */
export interface Webhook {
  name: string;
  failurePolicy?: string;
  clientConfig?: { service?: { namespace: string; name: string } };
  rules?: readonly { operations?: readonly string[]; resources?: readonly string[] }[];
  namespaceSelector?: LabelSelector;
  objectSelector?: LabelSelector;
}

export interface MutatingWebhookConfiguration extends ObjectOfKind<'MutatingWebhookConfiguration'> {
  webhooks?: readonly Webhook[];
}

export interface ValidatingWebhookConfiguration extends ObjectOfKind<'ValidatingWebhookConfiguration'> {
  webhooks?: readonly Webhook[];
}
