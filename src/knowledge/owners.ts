// Who else has a say in a pod: operators, GitOps tools, the owners of scheduling gates, and other schedulers.
import { own } from '../model/collections.js';
import { groupOf, type KubeObject } from '../model/kinds.js';
import type { OwnerReference, Pod } from '../model/kube/index.js';
import { isBuiltInOwner } from '../model/owners.js';
import { controllerOf } from '../model/pods.js';
import { ANNOTATION } from '../model/well-known.js';

export type Setting = 'placement' | 'resources' | 'storage';

/** Where its objects take each setting, and what it does about a loss. */
interface KnownOperator extends Partial<Record<Setting, string>> {
  afterLostNode?: string;
  /** What it does once a pod whose claim is gone is deleted. */
  afterLostClaim?: string;
  /** The role, as a label's value, that it moves to another pod once the node is cordoned. */
  leavesCordonedNode?: string;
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
    leavesCordonedNode: 'primary',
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
  'Kafka.kafka.strimzi.io': { resources: 'spec.kafka.resources' },
  'Rollout.argoproj.io': inPodTemplate('spec.template'),
  'Service.serving.knative.dev': inPodTemplate('spec.template'),
};

export const knownOperator = ({ kind, apiVersion = '' }: Pick<OwnerReference, 'kind' | 'apiVersion'>): KnownOperator =>
  own(OPERATORS, `${kind}.${groupOf(apiVersion)}`) ?? {};

/** The controller that would put back, within moments, whatever is changed in the object. */
export function operatorOf(object: KubeObject): string | undefined {
  const controller = controllerOf(object);
  if (controller && !isBuiltInOwner(controller) && controller.kind !== 'Pod')
    return `the operator behind ${controller.kind} ${controller.name}`;
  return own(object.metadata.labels, 'addonmanager.kubernetes.io/mode') === 'Reconcile'
    ? 'the add-on manager'
    : undefined;
}

/** Whatever keeps the object as its source says, and so would undo a patch. */
export function managerOf(object: KubeObject): string | undefined {
  const label = (key: string): string | undefined => own(object.metadata.labels, key);
  const annotation = (key: string): string | undefined => own(object.metadata.annotations, key);
  const managedBy = label('app.kubernetes.io/managed-by');
  // The outermost first: Argo CD and Flux often run Helm.
  const marks: [string, string | undefined][] = [
    ['Argo CD application', annotation(ANNOTATION.argoTracking)?.split(':')[0] ?? label('argocd.argoproj.io/instance')],
    ['Flux HelmRelease', label('helm.toolkit.fluxcd.io/name')],
    ['Flux Kustomization', label('kustomize.toolkit.fluxcd.io/name')],
    ['Helm release', annotation(ANNOTATION.helmRelease)],
  ];
  return operatorOf(object) ?? marks.find(([, name]) => name !== undefined)?.join(' ') ?? managedBy;
}

const GATE_OWNERS: readonly (readonly [domain: string, name: string])[] = [
  ['kueue.x-k8s.io', 'Kueue'],
  ['volcano.sh', 'Volcano'],
  ['yunikorn.apache.org', 'YuniKorn'],
  ['karpenter.sh', 'Karpenter'],
  ['multiarch.openshift.io', 'the Multiarch Tuning Operator'],
  ['kubevirt.io', 'KubeVirt'],
  ['grove.io', 'Grove'],
  ['run.ai', 'Run:ai'],
  ['kai.scheduler', 'the KAI scheduler'],
  ['koordinator.sh', 'Koordinator'],
  ['gke.io', 'GKE'],
  ['redhat.com', 'a Red Hat operator'],
  ['x-k8s.io', 'a Kubernetes add-on'],
  ['k8s.io', 'Kubernetes'],
  ['kubernetes.io', 'Kubernetes'],
];

const prefixOf = (name: string): string => name.slice(0, Math.max(0, name.indexOf('/')));

/** The controller that will lift a gate, which no one else should: a known one, or one that has labelled the pod. */
export function gateOwner(gate: string, pod: Pod): string | undefined {
  const prefix = prefixOf(gate) || gate;
  const known = GATE_OWNERS.find(([domain]) => prefix === domain || prefix.endsWith(`.${domain}`));
  if (known) return known[1];
  const hasLabelled = Object.keys(pod.metadata.labels ?? {}).some((key) => prefixOf(key) === prefix);
  return hasLabelled ? `the controller behind ${prefix}` : undefined;
}

/** A scheduler with queues and gangs of its own, whose rules are not replayed. */
export interface BatchScheduler {
  product: string;
  schedulerName: string;
  /** The domain of the gates that it lifts. */
  domain: string;
  queueOf: (metadata: Pod['metadata']) => string | undefined;
  groupOf: (metadata: Pod['metadata']) => string | undefined;
  remedy: string;
  note: string;
  /** The object that says more: the pod's group, in its namespace, or its queue. */
  shownBy?: { resource: string; of: 'group' | 'queue' };
}

export const BATCH_SCHEDULERS: readonly BatchScheduler[] = [
  {
    product: 'Volcano',
    schedulerName: 'volcano',
    domain: 'volcano.sh',
    queueOf: ({ annotations, labels }) => annotations?.[ANNOTATION.volcanoQueue] ?? labels?.['volcano.sh/queue-name'],
    groupOf: ({ annotations }) => annotations?.[ANNOTATION.podGroup] ?? annotations?.[ANNOTATION.volcanoGroup],
    remedy: 'see what its PodGroup is waiting for',
    note: 'Volcano starts a group only when its queue has room and all of its minMember pods fit at once.',
    shownBy: { resource: 'podgroups.scheduling.volcano.sh', of: 'group' },
  },
  {
    product: 'YuniKorn',
    schedulerName: 'yunikorn',
    domain: 'yunikorn.apache.org',
    queueOf: ({ labels, annotations }) =>
      labels?.[ANNOTATION.yunikornQueue] ?? annotations?.[ANNOTATION.yunikornQueue] ?? labels?.queue,
    groupOf: ({ labels }) => labels?.['yunikorn.apache.org/app-id'] ?? labels?.applicationId,
    remedy: "compare the queue's usage with its maximum in YuniKorn's web UI",
    note: "The queues are set in the ConfigMap yunikorn-configs, in YuniKorn's namespace.",
  },
  {
    product: 'KAI',
    schedulerName: 'kai-scheduler',
    domain: 'kai.scheduler',
    queueOf: ({ labels }) => labels?.['kai.scheduler/queue'],
    groupOf: ({ annotations }) => annotations?.[ANNOTATION.kaiGroup],
    remedy: "compare the queue's quota and limit with what it has allocated",
    note: 'Only a preemptible workload may go over the quota, and none over the limit.',
    shownBy: { resource: 'queues.scheduling.run.ai', of: 'queue' },
  },
];

/** Kinds whose objects are there to write a Secret. */
export const SECRET_WRITERS = [
  'Certificate.cert-manager.io',
  'ExternalSecret.external-secrets.io',
  'SealedSecret.bitnami.com',
];

/** Annotations with which a pod declines a platform that makes a node for each pod. Its nodes have the key as a label. */
export const OPT_OUTS = [
  {
    key: ANNOTATION.computeType,
    value: 'ec2',
    onItsNodes: 'fargate',
    platform: 'Fargate',
    note: "A Fargate profile must select the pod's namespace and labels.",
  },
];

/** The labels and annotations by which a pod names its group or queue. */
export const SCHEDULING_OBJECTS = [
  { key: ANNOTATION.podGroup, kind: 'PodGroup', group: 'scheduling.volcano.sh' },
  { key: ANNOTATION.volcanoGroup, kind: 'PodGroup', group: 'scheduling.volcano.sh' },
  { key: ANNOTATION.volcanoQueue, kind: 'Queue', group: 'scheduling.volcano.sh' },
  { key: ANNOTATION.kaiGroup, kind: 'PodGroup', group: 'scheduling.run.ai' },
  { key: 'kai.scheduler/queue', kind: 'Queue', group: 'scheduling.run.ai' },
  { key: 'scheduling.x-k8s.io/pod-group', kind: 'PodGroup', group: 'scheduling.x-k8s.io' },
  { key: 'pod-group.scheduling.sigs.k8s.io', kind: 'PodGroup', group: 'scheduling.sigs.k8s.io' },
];
