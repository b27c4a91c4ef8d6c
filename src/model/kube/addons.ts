import type { Taint } from './cluster.js';
import type { Condition, Labels, ObjectOfKind, Requirement, ResourceList } from './meta.js';

/** The Cluster Autoscaler's account of its node groups. */
export interface AutoscalerConfigMap extends ObjectOfKind<'ConfigMap'> {
  data?: { status?: string };
}

/** Karpenter. */
export interface NodePool extends ObjectOfKind<'NodePool'> {
  spec?: {
    replicas?: number;
    limits?: ResourceList;
    template?: {
      metadata?: { labels?: Labels };
      spec?: {
        requirements?: readonly Requirement[];
        taints?: readonly Taint[];
        nodeClassRef?: { group?: string; kind?: string; name?: string };
      };
    };
  };
  status?: { conditions?: readonly Condition[]; resources?: ResourceList };
}

/** Karpenter. */
export interface NodeClaim extends ObjectOfKind<'NodeClaim'> {
  status?: { nodeName?: string; conditions?: readonly Condition[] };
}

export interface KueueWorkload extends ObjectOfKind<'Workload'> {
  spec?: { queueName?: string; active?: boolean };
  status?: {
    conditions?: readonly Condition[];
    requeueState?: { count?: number; requeueAt?: string };
    /** Where MultiKueue has sent it. */
    clusterName?: string;
    admission?: { clusterQueue?: string };
    admissionChecks?: readonly { name: string; state?: string; message?: string }[];
  };
}

/** The metrics API: what a pod uses. */
export interface PodMetrics extends ObjectOfKind<'PodMetrics'> {
  containers?: readonly { usage?: ResourceList }[];
}
