import { isReplicaSetKind, namespaceOf } from '../model/kinds.js';
import type {
  DaemonSet,
  JobSpec,
  Labels,
  Node,
  OwnerReference,
  PersistentVolumeClaim,
  Pod,
  PodSpec,
  StatefulSet,
  Taint,
  Toleration,
  Workload,
} from '../model/kube/index.js';
import { templateOf } from '../model/owners.js';
import { asSimulated, claimNameOf } from '../model/pods.js';
import { nodeTermsOf } from '../model/selectors.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { untoleratedTaints } from '../model/taints.js';
import { selectsNode } from '../predicates/node-affinity.js';
import { admit, mergeLabelKeys, unmergeLabelKeys } from './admission.js';
import { wantedRevision } from './revisions.js';

/** What sets one pod of a revision apart from the others. */
export interface PodIdentity {
  name: string;
  /** For an Indexed Job's pod. */
  index?: number;
  /** For a DaemonSet's pod. */
  node?: string;
}

export const ordinalOf = ({ name }: { name: string }): number => Number(name.slice(name.lastIndexOf('-') + 1));

/** The name of a StatefulSet's pod, counting from 0. */
export const memberName = ({ metadata, spec }: StatefulSet, position: number): string =>
  `${metadata.name}-${(spec.ordinals?.start ?? 0) + position}`;

const jobSpecOf = (workload: Workload): JobSpec | undefined =>
  workload.kind === 'Job' ? workload.spec : workload.kind === 'CronJob' ? workload.spec.jobTemplate.spec : undefined;

/** How many pods a workload runs at a time. A DaemonSet's number depends on the nodes. */
export function replicasOf(workload: Exclude<Workload, { kind: 'DaemonSet' }>): number {
  if (workload.kind !== 'Job' && workload.kind !== 'CronJob') return workload.spec.replicas ?? 1;
  const { parallelism = 1, completions } = workload.kind === 'Job' ? workload.spec : workload.spec.jobTemplate.spec;
  return Math.min(parallelism, completions ?? parallelism);
}

/** The one node that a pod's required affinity names, as a DaemonSet's does. */
export function pinnedNode({ spec }: Pod): string | undefined {
  const terms = nodeTermsOf(spec);
  return terms.length === 1 ? terms[0]?.matchFields?.find(({ operator }) => operator === 'In')?.values?.[0] : undefined;
}

export const JOB_LABELS = ['controller-uid', 'job-name'].flatMap((key) => [key, `batch.kubernetes.io/${key}`]);

/** What a controller adds to the labels of its template. */
function controllerLabels(workload: Workload): Labels {
  const { kind, metadata } = workload;
  const revision = wantedRevision(workload) ?? 'current-revision';
  if (kind === 'Deployment') return { 'pod-template-hash': revision };
  if (kind === 'StatefulSet' || kind === 'DaemonSet') return { 'controller-revision-hash': revision };
  if (isReplicaSetKind(kind) || jobSpecOf(workload)?.manualSelector) return {};
  const [name, uid] = [metadata.name, metadata.uid ?? `uid-of-${metadata.name}`];
  return Object.fromEntries(JOB_LABELS.map((key) => [key, key.endsWith('name') ? name : uid]));
}

export const controlledBy = ({ apiVersion, kind, metadata }: Workload): OwnerReference[] => [
  { apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true },
];

function daemonTolerations({ hostNetwork, tolerations = [] }: PodSpec): Toleration[] {
  const tolerate = (effect: string, names: readonly string[]): Toleration[] =>
    names.map((name) => ({ key: `node.kubernetes.io/${name}`, operator: 'Exists', effect }));
  const conditions = ['disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable'];
  if (hostNetwork) conditions.push('network-unavailable');
  return [
    ...tolerations,
    ...tolerate('NoExecute', ['not-ready', 'unreachable']),
    ...tolerate('NoSchedule', conditions),
  ];
}

/** The taints that keep the DaemonSet off the node. Its controller adds tolerations for some. */
export const taintsAgainst = ({ spec: { template } }: DaemonSet, node: Node): readonly Taint[] =>
  untoleratedTaints(node, daemonTolerations(template.spec));

/** Whether the DaemonSet's controller makes a pod for the node. */
export const wantsDaemonPod = (daemonSet: DaemonSet, node: NodeInfo): boolean =>
  selectsNode(daemonSet.spec.template, node) && taintsAgainst(daemonSet, node.node).length === 0;

function pinTo(spec: PodSpec, node: string): PodSpec {
  const pin = { nodeSelectorTerms: [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [node] }] }] };
  const nodeAffinity = { ...spec.affinity?.nodeAffinity, requiredDuringSchedulingIgnoredDuringExecution: pin };
  return { ...spec, affinity: { ...spec.affinity, nodeAffinity } };
}

function withMemberClaims(spec: PodSpec, set: StatefulSet, podName: string): PodSpec {
  const { volumeClaimTemplates = [] } = set.spec;
  if (volumeClaimTemplates.length === 0) return spec;
  const claimed = volumeClaimTemplates.map(({ metadata: { name = '' } = {} }) => ({
    name,
    persistentVolumeClaim: { claimName: `${name}-${podName}` },
  }));
  const others = (spec.volumes ?? []).filter((volume) => !claimed.some(({ name }) => name === volume.name));
  return { ...spec, volumes: [...claimed, ...others] };
}

/** Another pod of the same revision as `model`, not yet scheduled. */
export function siblingOf(model: Pod, workload: Workload, { name, node, index = 0 }: PodIdentity): Pod {
  let { spec } = model;
  let { labels } = model.metadata;
  if (workload.kind === 'DaemonSet' && node !== undefined) spec = pinTo(spec, node);
  if (workload.kind === 'StatefulSet') {
    spec = withMemberClaims(spec, workload, name);
    labels = {
      ...labels,
      'statefulset.kubernetes.io/pod-name': name,
      'apps.kubernetes.io/pod-index': String(ordinalOf({ name })),
    };
  }
  if (jobSpecOf(workload)?.completionMode === 'Indexed')
    labels = { ...labels, 'batch.kubernetes.io/job-completion-index': String(index) };
  const { annotations } = model.metadata;
  const ownerReferences = controlledBy(workload);
  const metadata = asSimulated({ name, namespace: namespaceOf(workload), labels, annotations, ownerReferences });
  return { kind: 'Pod', metadata, spec, status: { phase: 'Pending' } };
}

/** A pod with a `nodeName` skips the scheduler, but its kubelet makes the same checks, short of NoSchedule taints. */
export function asKubeletSees(pod: Pod): Pod {
  const { nodeName, ...spec } = pod.spec;
  if (!nodeName) return pod;
  const tolerations = [...(spec.tolerations ?? []), { operator: 'Exists', effect: 'NoSchedule' }];
  return { ...pod, spec: pinTo({ ...spec, tolerations }, nodeName) };
}

/** The pod under other labels, with its `matchLabelKeys` following them. */
export function relabelled(pod: Pod, labels: Labels, snapshot: Snapshot): Pod {
  const spec = mergeLabelKeys(unmergeLabelKeys(pod.spec), labels, snapshot.behaviour);
  return { ...pod, metadata: { ...pod.metadata, labels }, spec };
}

/** The admitted pod that a workload's controller would make from its template. */
export function podFromTemplate(workload: Workload, identity: PodIdentity, snapshot: Snapshot): Pod {
  const { metadata, spec } = templateOf(workload);
  const model: Pod = {
    kind: 'Pod',
    metadata: { ...metadata, name: '', labels: { ...metadata?.labels, ...controllerLabels(workload) } },
    spec: workload.kind === 'DaemonSet' ? { ...spec, tolerations: daemonTolerations(spec) } : spec,
  };
  return admit(siblingOf(model, workload, identity), snapshot);
}

/** The claims that controllers make for a new pod, before admission: a StatefulSet's, and those of ephemeral volumes. */
export function claimsMadeFor(pod: Pod, workload: Workload | undefined): PersistentVolumeClaim[] {
  const templates = workload?.kind === 'StatefulSet' ? (workload.spec.volumeClaimTemplates ?? []) : [];
  const { name: podName, namespace } = pod.metadata;
  return (pod.spec.volumes ?? []).flatMap((volume) => {
    const template =
      volume.ephemeral?.volumeClaimTemplate ?? templates.find(({ metadata }) => metadata?.name === volume.name);
    const name = claimNameOf(pod, volume);
    if (!template || name === undefined) return [];
    const ownerReferences = volume.ephemeral && [{ kind: 'Pod', name: podName, controller: true }];
    const metadata = { ...template.metadata, name, namespace, ownerReferences };
    return { kind: 'PersistentVolumeClaim', metadata, spec: template.spec };
  });
}
