// Who else has a say in when a pod is placed: the owners of scheduling gates, and batch schedulers.
import { groupOf } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { ANNOTATION } from '../model/well-known.js';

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

/** Whether a gate's name lies under a domain, or one of its subdomains. */
export const isGateUnder = (domain: string, gate: string): boolean =>
  `.${groupOf(gate) || gate}`.endsWith(`.${domain}`);

/** The controller that will lift a gate, which no one else should: a known one, or one that has labelled the pod. */
export function gateOwner(gate: string, pod: Pod): string | undefined {
  const prefix = groupOf(gate) || gate;
  const known = GATE_OWNERS.find(([domain]) => isGateUnder(domain, gate));
  if (known) return known[1];
  const hasLabelled = Object.keys(pod.metadata.labels ?? {}).some((key) => groupOf(key) === prefix);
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
