// A dump written by hand describes a running cluster: this adds what admission and the controllers would have.
import { ANNOTATION } from '../../model/annotations.js';
import { namespaceOf, type KubeObject } from '../../model/kinds.js';
import type * as Kube from '../../model/kube/index.js';
import { Snapshot } from '../../model/snapshot.js';
import { classNameOf, defaultClasses } from '../../model/storage.js';
import { isHandWritten, withApiDefaults } from './api-defaults.js';

/** Gives a pod as the API server would store it. */
export type Admit = (pod: Kube.Pod, cluster: Snapshot) => Kube.Pod;

function settleStatus({ spec, status }: Kube.Pod): Kube.PodStatus {
  const statuses = [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])];
  const waits = !spec.nodeName || statuses.some(({ state }) => state?.waiting);
  const phase = status?.phase ?? (waits ? 'Pending' : 'Running');
  return { ...(phase === 'Running' && { conditions: [{ type: 'Ready', status: 'True' }] }), ...status, phase };
}

const isReservedFor = ({ spec: { claimRef } }: Kube.PersistentVolume, claim: Kube.PersistentVolumeClaim): boolean =>
  claimRef?.name === claim.metadata.name && (claimRef.namespace ?? 'default') === namespaceOf(claim);

/** Without a phase, a claim that names a volume, or that one names, is bound unless the volume is another's. */
function volumeBoundTo(claim: Kube.PersistentVolumeClaim, world: Snapshot): string | undefined {
  const { volumeName } = claim.spec;
  const phase = claim.status?.phase;
  if (phase !== undefined && phase !== 'Bound') return undefined;
  const volume = volumeName
    ? world.get('PersistentVolume', volumeName)
    : world.list('PersistentVolume').find((candidate) => isReservedFor(candidate, claim));
  const isTaken = volume?.spec.claimRef && (!isReservedFor(volume, claim) || volume.status?.phase === 'Released');
  return isTaken && !phase ? undefined : volumeName || volume?.metadata.name;
}

function markBound(claim: Kube.PersistentVolumeClaim): Kube.PersistentVolumeClaim {
  const annotations = { [ANNOTATION.bindCompleted]: 'yes', ...claim.metadata.annotations };
  return { ...claim, metadata: { ...claim.metadata, annotations }, status: { phase: 'Bound' } };
}

function settleClaim(claim: Kube.PersistentVolumeClaim, world: Snapshot): Kube.PersistentVolumeClaim {
  const spec = { volumeMode: 'Filesystem', ...claim.spec };
  const volumeName = volumeBoundTo(claim, world);
  if (volumeName) return markBound({ ...claim, spec: { ...spec, volumeName } });
  const isClassless = classNameOf(claim) === undefined && !claim.status;
  const storageClassName = isClassless ? defaultClasses(world)[0]?.metadata.name : undefined;
  return {
    ...claim,
    spec: { ...spec, ...(storageClassName && { storageClassName }) },
    status: { phase: 'Pending', ...claim.status },
  };
}

function bindVolume(
  volume: Kube.PersistentVolume,
  claim: Kube.PersistentVolumeClaim | undefined,
): Kube.PersistentVolume {
  if (!claim) return volume;
  const claimRef = { namespace: namespaceOf(claim), name: claim.metadata.name, ...volume.spec.claimRef };
  return { ...volume, spec: { ...volume.spec, claimRef }, status: { phase: 'Bound', ...volume.status } };
}

/** Objects that an API server wrote come back as they are, but that a bound claim regains a stripped annotation. */
export function completeHandWritten(
  objects: readonly KubeObject[],
  admit: Admit,
  serverVersion?: string,
): KubeObject[] {
  const world = Snapshot.of(
    objects.filter(({ kind }) => kind !== 'Pod'),
    { now: 0, serverVersion, reads: [] },
  );
  const claims = new Map(world.list('PersistentVolumeClaim').map((claim) => [volumeBoundTo(claim, world), claim]));
  return objects.map((object) => {
    if (!isHandWritten(object))
      return object.kind === 'PersistentVolumeClaim' && object.status?.phase === 'Bound' ? markBound(object) : object;
    if (object.kind === 'Pod') return { ...admit(object, world), status: settleStatus(object) };
    if (object.kind === 'PersistentVolumeClaim') return settleClaim(object, world);
    return withApiDefaults(
      object.kind === 'PersistentVolume' ? bindVolume(object, claims.get(object.metadata.name)) : object,
    );
  });
}
