// A dump written by hand describes a running cluster: this adds what the API server and the controllers would have.
import { isKind, KINDS, namespaceOf, type KubeObject } from '../../model/kinds.js';
import type { Kind, ObjectOf, PersistentVolumeClaim, Pod } from '../../model/kube/index.js';
import { merged } from '../../model/patch.js';
import { statusesOf } from '../../model/pods.js';
import { Snapshot } from '../../model/snapshot.js';
import { classNameOf, defaultClasses, namesClaim } from '../../model/storage.js';
import { ANNOTATION, HOSTNAME } from '../../model/well-known.js';

const KUBELET_MAX_PODS = '110';

const isHandWritten = ({ metadata }: KubeObject): boolean => !metadata.resourceVersion;

/** A namespace on a cluster-wide object, as charts often write, is ignored. */
export function inNamespace(object: KubeObject, fallback: string): KubeObject {
  const { namespaced } = KINDS[object.kind];
  if (namespaced ? object.metadata.namespace : object.metadata.namespace === undefined) return object;
  const metadata: KubeObject['metadata'] = { ...object.metadata, namespace: fallback };
  if (!namespaced) delete metadata.namespace;
  return { ...object, metadata };
}

type Defaults<T> = T extends object ? { [K in keyof T]?: Defaults<T[K]> } : T;

/** Adds what is absent, at any depth. */
const filledIn = <T extends KubeObject>(object: T, defaults?: Defaults<NoInfer<T>>) => merged(defaults, object) as T;

/** Pods and claims are not here: what becomes of them depends on the cluster. */
const API_DEFAULTS: { [K in Kind]?: (object: ObjectOf<K>) => Defaults<ObjectOf<K>> } = {
  // Every kubelet reports a hostname and a number of pods.
  Node: ({ metadata, status }) => ({
    metadata: { labels: { [HOSTNAME]: metadata.name } },
    status: { allocatable: { pods: KUBELET_MAX_PODS, ...(status?.allocatable ?? status?.capacity) } },
  }),
  Namespace: ({ metadata }) => ({ metadata: { labels: { 'kubernetes.io/metadata.name': metadata.name } } }),
  StorageClass: () => ({ volumeBindingMode: 'Immediate', reclaimPolicy: 'Delete' }),
  CSIDriver: () => ({ spec: { attachRequired: true } }),
  PersistentVolume: () => ({
    spec: { volumeMode: 'Filesystem', persistentVolumeReclaimPolicy: 'Retain' },
    status: { phase: 'Available' },
  }),
  Event: ({ metadata: { namespace }, involvedObject: { kind = '' } }) =>
    isKind(kind) && KINDS[kind].namespaced ? { involvedObject: { namespace } } : {},
};

export const withApiDefaults = (object: KubeObject): KubeObject =>
  filledIn(object, API_DEFAULTS[object.kind]?.(object as never));

/** Gives a pod as the API server would store it. */
export type Admit = (pod: Pod, cluster: Snapshot) => Pod;

function completeStatus(pod: Pod): Pod['status'] {
  const waits = !pod.spec.nodeName || statusesOf(pod).some(({ state }) => state?.waiting);
  const phase = pod.status?.phase ?? (waits ? 'Pending' : 'Running');
  return { ...(phase === 'Running' && { conditions: [{ type: 'Ready', status: 'True' }] }), ...pod.status, phase };
}

/** Without a phase, a claim that names a volume, or that one names, is bound unless the volume is another's. */
function volumeBoundTo(claim: PersistentVolumeClaim, cluster: Snapshot): string | undefined {
  const { volumeName } = claim.spec;
  const phase = claim.status?.phase;
  if (phase !== undefined && phase !== 'Bound') return undefined;
  const volume = volumeName
    ? cluster.get('PersistentVolume', volumeName)
    : cluster.list('PersistentVolume').find((candidate) => namesClaim(candidate, claim));
  const isTaken = volume?.spec.claimRef && (!namesClaim(volume, claim) || volume.status?.phase === 'Released');
  return isTaken && !phase ? undefined : volumeName || volume?.metadata.name;
}

const BOUND = { metadata: { annotations: { [ANNOTATION.bindCompleted]: 'yes' } }, status: { phase: 'Bound' } };

function completeClaim(written: PersistentVolumeClaim, cluster: Snapshot): PersistentVolumeClaim {
  const claim = filledIn(written, { spec: { volumeMode: 'Filesystem' } });
  const volumeName = volumeBoundTo(claim, cluster);
  if (volumeName) return filledIn({ ...claim, spec: { ...claim.spec, volumeName } }, BOUND);
  const isClassless = classNameOf(claim) === undefined && !claim.status;
  const storageClassName = isClassless ? defaultClasses(cluster)[0]?.metadata.name : undefined;
  return filledIn(claim, { spec: { storageClassName }, status: { phase: 'Pending' } });
}

/** Objects that an API server wrote stay as they are, except that a bound claim gets back an annotation that a dump may strip. */
export function completeHandWritten(objects: readonly KubeObject[], admit: Admit, serverVersion?: string) {
  const others = objects.filter(({ kind }) => kind !== 'Pod');
  const cluster = Snapshot.of(others, { now: 0, serverVersion, reads: [] });
  const claims = new Map(cluster.list('PersistentVolumeClaim').map((claim) => [volumeBoundTo(claim, cluster), claim]));
  return objects.map((object): KubeObject => {
    if (!isHandWritten(object))
      return object.kind === 'PersistentVolumeClaim' && object.status?.phase === 'Bound'
        ? filledIn(object, BOUND)
        : object;
    if (object.kind === 'Pod') return { ...admit(object, cluster), status: completeStatus(object) };
    if (object.kind === 'PersistentVolumeClaim') return completeClaim(object, cluster);
    const claim = object.kind === 'PersistentVolume' && claims.get(object.metadata.name);
    if (!claim) return withApiDefaults(object);
    const claimRef = { namespace: namespaceOf(claim), name: claim.metadata.name };
    return withApiDefaults(filledIn(object, { spec: { claimRef }, status: BOUND.status }));
  });
}
