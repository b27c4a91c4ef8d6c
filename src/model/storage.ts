import { groupBy, isDefined, memoize } from './collections.js';
import { newestFirst } from './history.js';
import { namespaceOf } from './kinds.js';
import type { ClaimSpec, Labels, PersistentVolume, PersistentVolumeClaim, Pod, StorageClass } from './kube/index.js';
import { claimNamesOf, isFinished } from './pods.js';
import { amountOf } from './quantity.js';
import { affinityTerms } from './selectors.js';
import type { Snapshot } from './snapshot.js';
import { ANNOTATION } from './well-known.js';

interface Classed {
  metadata?: { annotations?: Labels };
  spec: { storageClassName?: string };
}

/** Of a claim, a claim template or a volume. `""` asks for no class; undefined leaves the choice to the default. */
export const classNameOf = ({ metadata, spec }: Classed): string | undefined =>
  metadata?.annotations?.[ANNOTATION.betaStorageClass] ?? spec.storageClassName;

/** As the scheduler sees it: the phase plays no part. */
export const isBound = ({ metadata, spec }: PersistentVolumeClaim): boolean =>
  Boolean(spec.volumeName) && metadata.annotations?.[ANNOTATION.bindCompleted] !== undefined;

export const requestedBytes = ({ spec }: { spec: ClaimSpec }): bigint =>
  amountOf('storage', spec.resources?.requests?.storage);

export const capacityBytes = ({ spec }: PersistentVolume): bigint => amountOf('storage', spec.capacity?.storage);

/** By name alone: the claimRef may be to an earlier claim of that name. */
export const namesClaim = ({ spec: { claimRef } }: PersistentVolume, claim: PersistentVolumeClaim): boolean =>
  claimRef?.name === claim.metadata.name && (claimRef.namespace ?? 'default') === namespaceOf(claim);

export const waitsForConsumer = (storageClass: StorageClass): boolean =>
  storageClass.volumeBindingMode === 'WaitForFirstConsumer';

/** Whether the class makes volumes, and does not just group those made by hand. */
export const provisions = ({ provisioner }: StorageClass): boolean =>
  provisioner !== '' && provisioner !== 'kubernetes.io/no-provisioner';

const isDefault = ({ metadata: { annotations } }: StorageClass): boolean =>
  annotations?.[ANNOTATION.defaultClass] === 'true' || annotations?.[ANNOTATION.betaDefaultClass] === 'true';

/** Newest first, which is the one that a new claim gets. */
export const defaultClasses = (snapshot: Snapshot) => newestFirst(snapshot.list('StorageClass').filter(isDefault));

export const attachmentsOf = (volumes: readonly string[], snapshot: Snapshot) =>
  snapshot.list('VolumeAttachment').filter(({ spec }) => volumes.includes(spec.source?.persistentVolumeName ?? ''));

export const claimsOf = (pod: Pod, snapshot: Snapshot): PersistentVolumeClaim[] =>
  claimNamesOf(pod)
    .map((name) => snapshot.get('PersistentVolumeClaim', name, namespaceOf(pod)))
    .filter(isDefined);

const usesByClaim = memoize((pods: readonly Pod[]) => {
  const uses = pods.flatMap((pod) => (isFinished(pod) ? [] : claimNamesOf(pod).map((name) => ({ name, pod }))));
  return groupBy(uses, ({ name }) => name);
});

/** The unfinished pods that mount a claim. */
export const usersOfClaim = (name: string, namespace: string, snapshot: Snapshot): Pod[] =>
  (usesByClaim(snapshot.list('Pod', namespace)).get(name) ?? []).map(({ pod }) => pod);

export const classOf = (claim: Classed, snapshot: Snapshot) => snapshot.get('StorageClass', classNameOf(claim) ?? '');

/** Its `allowedTopologies`, as a volume's node affinity. Keys are literal, even for a migrated plugin. */
export const allowedNodes = memoize(({ allowedTopologies = [] }: StorageClass) => {
  const nodeSelectorTerms = allowedTopologies.map(({ matchLabelExpressions = [] }) => ({
    matchExpressions: matchLabelExpressions.map(({ key, values }) => ({ key, operator: 'In', values })),
  }));
  return nodeSelectorTerms.length > 0 ? { nodeSelectorTerms } : undefined;
});

export const volumesOf = (pod: Pod, snapshot: Snapshot): PersistentVolume[] =>
  claimsOf(pod, snapshot).flatMap(({ spec }) => snapshot.get('PersistentVolume', spec.volumeName ?? '') ?? []);

/** What the pod's bound volumes ask of a node. Of several terms, only the first is taken. */
export const volumeRequirements = (pod: Pod, snapshot: Snapshot) =>
  volumesOf(pod, snapshot).flatMap(({ spec }) => affinityTerms(spec.nodeAffinity?.required)[0] ?? []);

/** Paths that every node has, and that hold nothing of the pod's own. */
const SYSTEM_PATH = /^\/($|(dev|proc|sys|run|etc|lib|usr|boot|var\/(run|log|lib\/kubelet))(\/|$))/;

/** Where the pod may keep data on a machine that the scheduler does not tie it to. On another, these are empty. */
export function hostDataOf(pod: Pod, snapshot: Snapshot): string[] {
  const untied = volumesOf(pod, snapshot).flatMap(({ spec }) => (spec.nodeAffinity ? [] : spec));
  const paths = [...(pod.spec.volumes ?? []), ...untied].flatMap(({ hostPath }) => hostPath?.path ?? []);
  return paths.filter((path) => !SYSTEM_PATH.test(path));
}
