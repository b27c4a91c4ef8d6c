// Which of a workload's pods were made from the template that it has now.
import { ANNOTATION } from '../model/annotations.js';
import { sortBy } from '../model/collections.js';
import { unreadDifferences } from '../model/history.js';
import { namespaceOf } from '../model/kinds.js';
import type {
  Container,
  ControllerRevision,
  Deployment,
  Pod,
  PodTemplate,
  ReplicaSet,
  Workload,
} from '../model/kube/index.js';
import { childrenOf, revisionOf, templateOf } from '../model/owners.js';
import { controllerOf } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';
import { amountsIn, fingerprint } from './webhook-changes.js';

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
  return (
    own !== wanted && wanted !== undefined && (own ?? workload.metadata.annotations?.[EDITED_REVISION]) !== undefined
  );
}

/** A template that a workload has, or had. */
export interface Revision {
  number: number;
  /** What its pods are labelled with. */
  hash?: string;
  template: PodTemplate;
  record: ReplicaSet | ControllerRevision;
}

function revisionIn(record: Revision['record'], workload: Workload): Revision[] {
  const template = record.kind === 'ReplicaSet' ? record.spec.template : record.data?.spec?.template;
  if (!template) return [];
  const labels = Object.entries(template.metadata?.labels ?? {}).filter(([key]) => key !== 'pod-template-hash');
  return [
    {
      number: record.kind === 'ReplicaSet' ? revisionNumber(record) : (record.revision ?? 0),
      hash: workload.kind === 'StatefulSet' ? record.metadata.name : revisionOf(record),
      template: { ...template, metadata: { ...template.metadata, labels: Object.fromEntries(labels) } },
      record,
    },
  ];
}

/** Newest first. Empty where none was read. */
export function revisionsOf(workload: Workload, snapshot: Snapshot): Revision[] {
  const isOwn = (record: ControllerRevision): boolean =>
    controllerOf(record)?.kind === workload.kind && controllerOf(record)?.name === workload.metadata.name;
  const records: readonly Revision['record'][] =
    workload.kind === 'Deployment'
      ? replicaSetsOf(workload, snapshot)
      : snapshot.list('ControllerRevision', namespaceOf(workload)).filter(isOwn);
  return sortBy(
    records.flatMap((record) => revisionIn(record, workload)),
    ({ number }) => -number,
  );
}

/** The earlier revision that an edit to the template leads back to. Its controller then keeps that revision's pods. */
export function revisionWith(edited: Workload, snapshot: Snapshot): Revision | undefined {
  const [present, ...earlier] = revisionsOf(edited, snapshot);
  const essence = ({ metadata, spec }: PodTemplate): string =>
    fingerprint([metadata?.labels, { ...spec, containers: spec.containers.map(asStored) }]);
  return earlier.find(
    ({ template, record }) =>
      present &&
      essence(template) === essence(templateOf(edited)) &&
      unreadDifferences(record, present.record)?.length === 0,
  );
}

const asStored = ({ resources, ...rest }: Container): object => ({
  ...rest,
  requests: amountsIn(resources?.requests),
  limits: amountsIn(resources?.limits),
});
