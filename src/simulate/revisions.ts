// Which of a workload's pods were made from the template that it has now.
import { ANNOTATION } from '../model/annotations.js';
import { sortBy } from '../model/collections.js';
import type { Deployment, Pod, ReplicaSet, Workload } from '../model/kube/index.js';
import { childrenOf, revisionOf } from '../model/owners.js';
import type { Snapshot } from '../model/snapshot.js';

/** On a workload whose template was edited in a replay: what stands for the hash that its controller would work out. */
const EDITED_REVISION = 'why-pending/revision';

export const revisionNumber = ({ metadata }: Workload): number =>
  Number(metadata.annotations?.[ANNOTATION.deploymentRevision] ?? 0);

/** Oldest first. The last is the one that the Deployment is rolling towards. */
export const replicaSetsOf = (deployment: Deployment, snapshot: Snapshot): ReplicaSet[] =>
  sortBy(
    childrenOf(deployment, snapshot).filter((child) => child.kind === 'ReplicaSet'),
    revisionNumber,
    ({ metadata }) => metadata.creationTimestamp ?? '',
  );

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
