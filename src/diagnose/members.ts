// A StatefulSet's members differ in name, and in the volume that each has. Those whose volumes lie in one place are alike.
import { groupBy, memoize } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { PersistentVolume, Pod } from '../model/kube/index.js';
import { claimNamesOf, controllerOf, isFinished, isTerminating } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';
import { isBound } from '../model/storage.js';
import { repellingSelectors } from '../predicates/inter-pod-affinity/others-terms.js';

const OWN_LABELS = ['statefulset.kubernetes.io/pod-name', 'apps.kubernetes.io/pod-index'];

const mentionsOwnLabel = (value: object): boolean => OWN_LABELS.some((key) => JSON.stringify(value).includes(key));
const anyPodRepelsOneMember = memoize((snapshot: Snapshot) => mentionsOwnLabel(repellingSelectors(snapshot)));

const usersByClaim = memoize((pods: readonly Pod[]) =>
  groupBy(pods.filter((pod) => !isFinished(pod)).flatMap(claimNamesOf), (name) => name),
);

const attachedVolumes = memoize(
  (snapshot: Snapshot) =>
    new Set(snapshot.list('VolumeAttachment').map(({ spec }) => spec.source?.persistentVolumeName)),
);

function volumeBehind(claimName: string, namespace: string, snapshot: Snapshot): PersistentVolume | undefined {
  const claim = snapshot.get('PersistentVolumeClaim', claimName, namespace);
  const volume = claim && snapshot.get('PersistentVolume', claim.spec.volumeName ?? '');
  const isSound =
    claim?.status?.phase === 'Bound' && isBound(claim) && !isTerminating(claim) && volume && !isTerminating(volume);
  return isSound && volume.spec.claimRef?.name === claimName ? volume : undefined;
}

/** Undefined unless the claim is bound to a CSI volume that nothing else uses. */
function placeOf(claimName: string, namespace: string, snapshot: Snapshot): unknown {
  const volume = volumeBehind(claimName, namespace, snapshot);
  const isShared = usersByClaim(snapshot.list('Pod', namespace)).get(claimName)?.length !== 1;
  if (!volume?.spec.csi || isShared || attachedVolumes(snapshot).has(volume.metadata.name)) return undefined;
  return [volume.metadata.labels, volume.status, { ...volume.spec, claimRef: undefined, csi: volume.spec.csi.driver }];
}

/** The pod without what is each member's own, or the pod itself if that may matter. */
export function asAnyMember(pod: Pod, snapshot: Snapshot): Pod {
  if (controllerOf(pod)?.kind !== 'StatefulSet' || mentionsOwnLabel(pod.spec) || anyPodRepelsOneMember(snapshot))
    return pod;
  const volumes = pod.spec.volumes?.map((volume) => {
    const claim = volume.persistentVolumeClaim;
    const place = claim && placeOf(claim.claimName, namespaceOf(pod), snapshot);
    return claim && place
      ? { ...volume, persistentVolumeClaim: { ...claim, claimName: JSON.stringify(place) } }
      : volume;
  });
  const labels = Object.entries(pod.metadata.labels ?? {}).filter(([key]) => !OWN_LABELS.includes(key));
  return { ...pod, metadata: { ...pod.metadata, labels: Object.fromEntries(labels) }, spec: { ...pod.spec, volumes } };
}
