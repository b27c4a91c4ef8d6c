import type { Condition, LabelSelector, ObjectOfKind, Timestamp } from './meta.js';
import type { PodTemplate } from './pod.js';
import type { ClaimTemplate } from './storage.js';

export type IntOrPercent = number | string;

export interface Strategy {
  type?: string;
  rollingUpdate?: { maxSurge?: IntOrPercent; maxUnavailable?: IntOrPercent; partition?: number };
}

interface ControllerSpec {
  selector?: LabelSelector;
  template: PodTemplate;
}

interface Reports {
  observedGeneration?: number;
  conditions?: readonly Condition[];
}

/** The API leaves out a count of zero. */
interface ReplicaCounts {
  replicas?: number;
  readyReplicas?: number;
}

export interface Deployment extends ObjectOfKind<'Deployment'> {
  spec: ControllerSpec & { replicas?: number; strategy?: Strategy; paused?: boolean; revisionHistoryLimit?: number };
  status?: Reports & ReplicaCounts & { updatedReplicas?: number };
}

export interface ReplicaSet extends ObjectOfKind<'ReplicaSet'> {
  spec: ControllerSpec & { replicas?: number };
  status?: Reports & ReplicaCounts;
}

/** Its selector, a plain map in the API, is read as `matchLabels`. */
export interface ReplicationController
  extends ObjectOfKind<'ReplicationController'>, Pick<ReplicaSet, 'spec' | 'status'> {}

export interface StatefulSet extends ObjectOfKind<'StatefulSet'> {
  spec: ControllerSpec & {
    replicas?: number;
    serviceName?: string;
    ordinals?: { start?: number };
    podManagementPolicy?: string;
    updateStrategy?: Strategy;
    volumeClaimTemplates?: readonly ClaimTemplate[];
  };
  status?: Reports & ReplicaCounts & { updatedReplicas?: number; currentRevision?: string; updateRevision?: string };
}

export interface DaemonSet extends ObjectOfKind<'DaemonSet'> {
  spec: ControllerSpec & { updateStrategy?: Strategy };
  status?: Reports & {
    desiredNumberScheduled?: number;
    currentNumberScheduled?: number;
    updatedNumberScheduled?: number;
    numberReady?: number;
  };
}

export interface JobSpec extends ControllerSpec {
  parallelism?: number;
  completions?: number;
  completionMode?: string;
  suspend?: boolean;
  manualSelector?: boolean;
  managedBy?: string;
  backoffLimit?: number;
  podFailurePolicy?: { rules?: readonly { action?: string; onPodConditions?: readonly { type?: string }[] }[] };
}

export interface Job extends ObjectOfKind<'Job'> {
  spec: JobSpec;
  status?: Reports & { active?: number; ready?: number; succeeded?: number; failed?: number };
}

export interface CronJob extends ObjectOfKind<'CronJob'> {
  spec: { schedule?: string; suspend?: boolean; jobTemplate: { spec: JobSpec } };
}

/** An earlier or the present template of a StatefulSet or a DaemonSet. Operators keep other data in theirs. */
export interface ControllerRevision extends ObjectOfKind<'ControllerRevision'> {
  revision?: number;
  data?: { spec?: { template?: PodTemplate } };
}

export interface HorizontalPodAutoscaler extends ObjectOfKind<'HorizontalPodAutoscaler'> {
  spec?: { scaleTargetRef?: { kind?: string; name?: string }; maxReplicas?: number };
  status?: { lastScaleTime?: Timestamp };
}

export type Workload = Deployment | ReplicaSet | ReplicationController | StatefulSet | DaemonSet | Job | CronJob;
