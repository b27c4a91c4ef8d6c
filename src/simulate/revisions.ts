import { sortBy } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type {
  ControllerRevision,
  Deployment,
  IntOrPercent,
  Pod,
  PodTemplate,
  ReplicaSet,
  StatefulSet,
  Workload,
} from '../model/kube/index.js';
import { childrenOf, ownersOf, podsOf, revisionOf } from '../model/owners.js';
import { controllerOf, isPlaced, isReady, isTerminating } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';
import { ANNOTATION } from '../model/well-known.js';

/** On a workload whose template was edited in a replay: what stands for the hash that its controller would work out. */
const EDITED_REVISION = 'why-pending/revision';

export const revisionNumber = ({ metadata }: Workload): number =>
  Number(metadata.annotations?.[ANNOTATION.deploymentRevision] ?? 0);

/** Oldest first. The last is the one that the Deployment is rolling towards. */
export function replicaSetsOf(deployment: Deployment, snapshot: Snapshot): ReplicaSet[] {
  const sets = childrenOf(deployment, snapshot).filter((child) => child.kind === 'ReplicaSet');
  return sets.length > 1 ? sortBy(sets, revisionNumber, ({ metadata }) => metadata.creationTimestamp ?? '') : sets;
}

export const wantedRevision = (workload: Workload): string | undefined =>
  workload.metadata.annotations?.[EDITED_REVISION] ??
  (workload.kind === 'StatefulSet' ? workload.status?.updateRevision : undefined);

/** The workload once its template has changed: to that of the earlier revision `hash`, or else to a new one. */
export function revised<W extends Workload>(workload: W, hash?: string): W {
  const { metadata } = workload;
  const generation = (metadata.generation ?? 0) + 1;
  const annotations = { ...metadata.annotations, [EDITED_REVISION]: hash ?? `next-revision-${generation}` };
  return { ...workload, metadata: { ...metadata, generation, annotations } };
}

/** For a pod of a StatefulSet or a DaemonSet: whether it is known to be of an earlier template. */
export function isOutdated(pod: Pod, workload: Workload | undefined): boolean {
  if (workload?.kind !== 'StatefulSet' && workload?.kind !== 'DaemonSet') return false;
  const [own, wanted] = [revisionOf(pod), wantedRevision(workload)];
  const isKnown = (own ?? workload.metadata.annotations?.[EDITED_REVISION]) !== undefined;
  return own !== wanted && wanted !== undefined && isKnown;
}

/** A template that a workload has, or had. */
export interface Revision {
  number: number;
  /** What its pods are labelled with. */
  hash?: string;
  template: PodTemplate;
  record: ReplicaSet | ControllerRevision;
}

function revisionIn(record: Revision['record'], workload: Workload): Revision | [] {
  const template = record.kind === 'ReplicaSet' ? record.spec.template : record.data?.spec?.template;
  if (!template) return [];
  const labels = Object.entries(template.metadata?.labels ?? {}).filter(([key]) => key !== 'pod-template-hash');
  return {
    number: record.kind === 'ReplicaSet' ? revisionNumber(record) : (record.revision ?? 0),
    hash: workload.kind === 'StatefulSet' ? record.metadata.name : revisionOf(record),
    template: { ...template, metadata: { ...template.metadata, labels: Object.fromEntries(labels) } },
    record,
  };
}

/** Newest first. Empty where none was read. */
export function revisionsOf(workload: Workload, snapshot: Snapshot): Revision[] {
  const isOwn = (record: ControllerRevision): boolean =>
    controllerOf(record)?.kind === workload.kind && controllerOf(record)?.name === workload.metadata.name;
  const records: readonly Revision['record'][] =
    workload.kind === 'Deployment'
      ? replicaSetsOf(workload, snapshot)
      : snapshot.list('ControllerRevision', namespaceOf(workload)).filter(isOwn);
  const revisions = records.flatMap((record) => revisionIn(record, workload));
  return sortBy(revisions, ({ number }) => -number);
}

/** How many of a StatefulSet's first members an update leaves at the revision that they have. */
export const partitionOf = ({ spec: { updateStrategy } }: StatefulSet): number =>
  updateStrategy?.type === 'OnDelete' ? 0 : (updateStrategy?.rollingUpdate?.partition ?? 0);

/** The set as it makes a member below its partition. Undefined if that revision was not read. */
export function atCurrentRevision(set: StatefulSet, start: Snapshot): StatefulSet | undefined {
  const live = start.get('StatefulSet', set.metadata.name, namespaceOf(set));
  if (!live) return set;
  const { currentRevision, updateRevision } = live.status ?? {};
  const template =
    !currentRevision || currentRevision === updateRevision
      ? live.spec.template
      : revisionsOf(live, start).find(({ hash }) => hash === currentRevision)?.template;
  return template && revised({ ...set, spec: { ...set.spec, template } }, currentRevision ?? 'current-revision');
}

/** A strategy's number or percentage, in pods. */
export const inPods = (value: IntOrPercent, replicas: number, round: (n: number) => number): number =>
  typeof value === 'string' && value.endsWith('%') ? round((Number.parseInt(value) * replicas) / 100) : Number(value);

/** A strategy's limits in pods. Recreate takes all down and adds none. */
export function rolloutBudget({ spec: { replicas = 1, strategy } }: Deployment) {
  if (strategy?.type === 'Recreate') return { maxSurge: 0, maxUnavailable: replicas };
  const maxSurge = inPods(strategy?.rollingUpdate?.maxSurge ?? '25%', replicas, Math.ceil);
  const maxUnavailable = inPods(strategy?.rollingUpdate?.maxUnavailable ?? '25%', replicas, Math.floor);
  return { maxSurge, maxUnavailable: maxSurge + maxUnavailable === 0 ? 1 : Math.min(maxUnavailable, replicas) };
}

/** The name of the ReplicaSet that the Deployment is rolling towards. */
export const newestReplicaSet = (deployment: Deployment, snapshot: Snapshot): string | undefined =>
  replicaSetsOf(deployment, snapshot).at(-1)?.metadata.name;

export interface StalledRollout {
  deployment: Deployment;
  maxUnavailable: number;
  /** The earlier revisions' pods that still have a node. */
  oldPods: Pod[];
}

/** Set when the pod is of a Deployment's new revision, and no old pod may go until a new one is ready. */
export function stalledRollout(pod: Pod, snapshot: Snapshot): StalledRollout | undefined {
  const [replicaSet, deployment] = ownersOf(pod, snapshot).chain;
  const revision = replicaSet?.metadata.name;
  if (deployment?.kind !== 'Deployment' || revision !== newestReplicaSet(deployment, snapshot)) return undefined;
  const pods = podsOf(deployment, snapshot).filter((sibling) => !isTerminating(sibling));
  const oldPods = pods.filter((sibling) => isPlaced(sibling) && controllerOf(sibling)?.name !== revision);
  const { maxUnavailable } = rolloutBudget(deployment);
  const mayLoseOne = pods.filter(isReady).length > (deployment.spec.replicas ?? 1) - maxUnavailable;
  return oldPods.length > 0 && !mayLoseOne ? { deployment, oldPods, maxUnavailable } : undefined;
}
