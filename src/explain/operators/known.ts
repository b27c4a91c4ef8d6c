// What is known of popular operators: where their objects take each setting, and what they do about a loss.
import { own } from '../../model/collections.js';
import { groupOf } from '../../model/kinds.js';
import type { OwnerReference } from '../../model/kube/index.js';

export type Setting = 'placement' | 'resources' | 'storage';

export interface KnownOperator extends Partial<Record<Setting, string>> {
  afterLostNode?: string;
  /** What it does once a pod whose claim is gone is deleted. */
  afterLostClaim?: string;
}

const inPodTemplate = (path: string): KnownOperator => ({ placement: path, resources: path });

const PROMETHEUS: KnownOperator = {
  placement: 'spec.nodeSelector, spec.tolerations and spec.affinity',
  resources: 'spec.resources',
  storage: 'spec.storage',
};

/** By `Kind.group`. */
const OPERATORS: Readonly<Record<string, KnownOperator>> = {
  'CephCluster.ceph.rook.io': {
    placement: 'spec.placement',
    resources: 'spec.resources',
    afterLostNode:
      'While the other monitors have quorum, Rook replaces a lost one by itself, by default after 10 minutes. A lost OSD must be removed by hand.',
  },
  'Cluster.postgresql.cnpg.io': {
    placement: 'spec.affinity',
    resources: 'spec.resources',
    storage: 'spec.storage',
    afterLostClaim: 'CloudNativePG then builds a new replica from the primary, which must be running.',
  },
  'Elasticsearch.elasticsearch.k8s.elastic.co': {
    ...inPodTemplate('spec.nodeSets[].podTemplate'),
    storage: 'spec.nodeSets[].volumeClaimTemplates',
  },
  'Kibana.kibana.k8s.elastic.co': inPodTemplate('spec.podTemplate'),
  'Prometheus.monitoring.coreos.com': PROMETHEUS,
  'Alertmanager.monitoring.coreos.com': PROMETHEUS,
  'ThanosRuler.monitoring.coreos.com': PROMETHEUS,
  'KafkaNodePool.kafka.strimzi.io': {
    placement: 'spec.template.pod',
    resources: 'spec.resources',
    storage: 'spec.storage',
  },
  'RabbitmqCluster.rabbitmq.com': {
    placement: 'spec.affinity and spec.tolerations',
    resources: 'spec.resources',
    storage: 'spec.persistence',
  },
  'VirtualMachine.kubevirt.io': { placement: 'spec.template.spec', resources: 'spec.template.spec.domain' },
  'RayCluster.ray.io': inPodTemplate('the template of spec.headGroupSpec or spec.workerGroupSpecs[]'),
  'SparkApplication.sparkoperator.k8s.io': inPodTemplate('spec.driver or spec.executor'),
  'Rollout.argoproj.io': inPodTemplate('spec.template'),
  'Service.serving.knative.dev': inPodTemplate('spec.template'),
};

export const knownOperator = ({ kind, apiVersion = '' }: OwnerReference): KnownOperator =>
  own(OPERATORS, `${kind}.${groupOf(apiVersion)}`) ?? {};
