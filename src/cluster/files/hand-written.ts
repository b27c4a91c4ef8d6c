// A dump written by hand describes a running cluster: this adds what the API server and the controllers would have.
import { ANNOTATION } from '../../model/annotations.js';
import { isKind, KINDS, namespaceOf, withAnnotations, type KubeObject } from '../../model/kinds.js';
import type {
  KubeEvent,
  Node,
  ObjectMeta,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  PodStatus,
} from '../../model/kube/index.js';
import { Snapshot } from '../../model/snapshot.js';
import { classNameOf, defaultClasses } from '../../model/storage.js';
import { HOSTNAME } from '../../model/well-known-labels.js';

const KUBELET_MAX_PODS = '110';

const isHandWritten = ({ metadata }: KubeObject): boolean => !metadata.resourceVersion;

/** A namespace on a cluster-wide object, as charts often write, is ignored. */
export function inNamespace(object: KubeObject, fallback: string): KubeObject {
  const { namespaced } = KINDS[object.kind];
  if (namespaced ? object.metadata.namespace : object.metadata.namespace === undefined) return object;
  const metadata: ObjectMeta = { ...object.metadata, namespace: fallback };
  if (!namespaced) delete metadata.namespace;
  return { ...object, metadata };
}

const withLabel = <T extends KubeObject>(object: T, key: string): T => ({
  ...object,
  metadata: { ...object.metadata, labels: { [key]: object.metadata.name, ...object.metadata.labels } },
});

/** Every kubelet reports a hostname and a number of pods. */
function defaultNode(node: Node): Node {
  const allocatable = node.status?.allocatable ?? node.status?.capacity;
  const status = { ...node.status, allocatable: { pods: KUBELET_MAX_PODS, ...allocatable } };
  return withLabel({ ...node, status }, HOSTNAME);
}

function defaultEvent(event: KubeEvent): KubeEvent {
  const { kind = '' } = event.involvedObject;
  if (!isKind(kind) || !KINDS[kind].namespaced) return event;
  return { ...event, involvedObject: { namespace: event.metadata.namespace, ...event.involvedObject } };
}

/** Leaves pods and claims alone: what becomes of them depends on the cluster. */
export function withApiDefaults(object: KubeObject): KubeObject {
  switch (object.kind) {
    case 'Node':
      return defaultNode(object);
    case 'Namespace':
      return withLabel(object, 'kubernetes.io/metadata.name');
    case 'StorageClass':
      return { volumeBindingMode: 'Immediate', reclaimPolicy: 'Delete', ...object };
    case 'CSIDriver':
      return { ...object, spec: { attachRequired: true, ...object.spec } };
    case 'PersistentVolume':
      return {
        ...object,
        spec: { volumeMode: 'Filesystem', persistentVolumeReclaimPolicy: 'Retain', ...object.spec },
        status: { phase: 'Available', ...object.status },
      };
    case 'Event':
      return defaultEvent(object);
    default:
      return object;
  }
}

/** Gives a pod as the API server would store it. */
export type Admit = (pod: Pod, cluster: Snapshot) => Pod;

function completeStatus({ spec, status }: Pod): PodStatus {
  const statuses = [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])];
  const waits = !spec.nodeName || statuses.some(({ state }) => state?.waiting);
  const phase = status?.phase ?? (waits ? 'Pending' : 'Running');
  return { ...(phase === 'Running' && { conditions: [{ type: 'Ready', status: 'True' }] }), ...status, phase };
}

const isReservedFor = ({ spec: { claimRef } }: PersistentVolume, claim: PersistentVolumeClaim): boolean =>
  claimRef?.name === claim.metadata.name && (claimRef.namespace ?? 'default') === namespaceOf(claim);

/** Without a phase, a claim that names a volume, or that one names, is bound unless the volume is another's. */
function volumeBoundTo(claim: PersistentVolumeClaim, cluster: Snapshot): string | undefined {
  const { volumeName } = claim.spec;
  const phase = claim.status?.phase;
  if (phase !== undefined && phase !== 'Bound') return undefined;
  const volume = volumeName
    ? cluster.get('PersistentVolume', volumeName)
    : cluster.list('PersistentVolume').find((candidate) => isReservedFor(candidate, claim));
  const isTaken = volume?.spec.claimRef && (!isReservedFor(volume, claim) || volume.status?.phase === 'Released');
  return isTaken && !phase ? undefined : volumeName || volume?.metadata.name;
}

const markBound = (claim: PersistentVolumeClaim): PersistentVolumeClaim => ({
  ...withAnnotations(claim, { [ANNOTATION.bindCompleted]: 'yes', ...claim.metadata.annotations }),
  status: { phase: 'Bound' },
});

function completeClaim(claim: PersistentVolumeClaim, cluster: Snapshot): PersistentVolumeClaim {
  const spec = { volumeMode: 'Filesystem', ...claim.spec };
  const volumeName = volumeBoundTo(claim, cluster);
  if (volumeName) return markBound({ ...claim, spec: { ...spec, volumeName } });
  const isClassless = classNameOf(claim) === undefined && !claim.status;
  const storageClassName = isClassless ? defaultClasses(cluster)[0]?.metadata.name : undefined;
  return {
    ...claim,
    spec: { ...spec, ...(storageClassName && { storageClassName }) },
    status: { phase: 'Pending', ...claim.status },
  };
}

function bindVolume(volume: PersistentVolume, claim: PersistentVolumeClaim | undefined): PersistentVolume {
  if (!claim) return volume;
  const claimRef = { namespace: namespaceOf(claim), name: claim.metadata.name, ...volume.spec.claimRef };
  return { ...volume, spec: { ...volume.spec, claimRef }, status: { phase: 'Bound', ...volume.status } };
}

/** Objects that an API server wrote stay as they are, except that a bound claim gets back an annotation that a dump may strip. */
export function completeHandWritten(
  objects: readonly KubeObject[],
  admit: Admit,
  serverVersion?: string,
): KubeObject[] {
  const cluster = Snapshot.of(
    objects.filter(({ kind }) => kind !== 'Pod'),
    { now: 0, serverVersion, reads: [] },
  );
  const claims = new Map(cluster.list('PersistentVolumeClaim').map((claim) => [volumeBoundTo(claim, cluster), claim]));
  return objects.map((object) => {
    if (!isHandWritten(object))
      return object.kind === 'PersistentVolumeClaim' && object.status?.phase === 'Bound' ? markBound(object) : object;
    if (object.kind === 'Pod') return { ...admit(object, cluster), status: completeStatus(object) };
    if (object.kind === 'PersistentVolumeClaim') return completeClaim(object, cluster);
    return withApiDefaults(
      object.kind === 'PersistentVolume' ? bindVolume(object, claims.get(object.metadata.name)) : object,
    );
  });
}
