// What the API server sets on an object as it is created, and files written by hand therefore lack.
import { isKind, KINDS, type KubeObject } from '../../model/kinds.js';
import type * as Kube from '../../model/kube/index.js';
import { HOSTNAME } from '../../model/well-known-labels.js';

const KUBELET_MAX_PODS = '110';

export const isHandWritten = ({ metadata }: KubeObject): boolean => !metadata.resourceVersion;

/** A namespace on a cluster-wide object, as charts often write, is ignored. */
export function inNamespace(object: KubeObject, fallback: string): KubeObject {
  const { namespaced } = KINDS[object.kind];
  if (namespaced ? object.metadata.namespace : object.metadata.namespace === undefined) return object;
  const metadata: Kube.ObjectMeta = { ...object.metadata, namespace: fallback };
  if (!namespaced) delete metadata.namespace;
  return { ...object, metadata };
}

const withLabel = <T extends KubeObject>(object: T, key: string): T => ({
  ...object,
  metadata: { ...object.metadata, labels: { [key]: object.metadata.name, ...object.metadata.labels } },
});

/** Every kubelet reports a hostname and a number of pods. */
function defaultNode(node: Kube.Node): Kube.Node {
  const allocatable = node.status?.allocatable ?? node.status?.capacity;
  const status = { ...node.status, allocatable: { pods: KUBELET_MAX_PODS, ...allocatable } };
  return withLabel({ ...node, status }, HOSTNAME);
}

function defaultEvent(event: Kube.KubeEvent): Kube.KubeEvent {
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
