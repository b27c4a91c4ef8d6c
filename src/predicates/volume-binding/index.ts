import { uniqueBy } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { PersistentVolumeClaim, Pod, Volume } from '../../model/kube/index.js';
import { claimNameOf, controllerOf, isTerminating } from '../../model/pods.js';
import { classNameOf, isBound, waitsForConsumer } from '../../model/storage.js';
import { lookUp } from '../claims.js';
import { allOf, UNCHECKED, type Filter, type Judgement, type Predicate, type FilterInput } from '../predicate.js';
import { boundFilter } from './bound.js';
import { delayedFilter, type DelayedClaim } from './delayed.js';

export { allowsTopology } from './provisioning.js';
export { staticMismatch, staticMismatches, type StaticField } from './static-volumes.js';

const rule = 'VolumeBinding';

const everywhere =
  (judgement: Judgement<typeof rule>): Filter<typeof rule> =>
  () =>
    judgement;

function isOwnedBy(claim: PersistentVolumeClaim, { metadata }: Pod): boolean {
  const owner = controllerOf(claim);
  return owner?.uid && metadata.uid ? owner.uid === metadata.uid : owner?.name === metadata.name;
}

function whyUnusable(claim: PersistentVolumeClaim, volume: Volume, pod: Pod) {
  if (claim.status?.phase === 'Lost') return 'claimLost';
  if (isTerminating(claim)) return 'claimDeleting';
  return volume.ephemeral && !isOwnedBy(claim, pod) ? 'claimNotOwned' : undefined;
}

/** The filter for one claim, unless it waits for the pod: such claims compete for volumes, and are judged together. */
function examine(claimName: string, volume: Volume, subject: FilterInput): Filter<typeof rule> | DelayedClaim {
  const { pod, snapshot } = subject;
  const claim = lookUp(snapshot, 'PersistentVolumeClaim', claimName, namespaceOf(pod));
  if (claim === UNCHECKED) return everywhere(claim);
  if (!claim) return everywhere([{ rule, reason: 'claimMissing', claimName, volume }]);
  const reason = whyUnusable(claim, volume, pod);
  if (reason) return everywhere([{ rule, reason, claim }]);
  if (isBound(claim)) return boundFilter(claim, subject);

  const className = claim.spec.volumeName ? undefined : classNameOf(claim);
  const storageClass = className ? lookUp(snapshot, 'StorageClass', className) : undefined;
  if (storageClass === UNCHECKED) return everywhere(storageClass);
  if (storageClass && waitsForConsumer(storageClass)) return { claim, storageClass };
  return everywhere([{ rule, reason: 'claimUnbound', claim }]);
}

export const volumeBinding: Predicate<typeof rule> = (subject) => {
  const { pod } = subject;
  const parts = uniqueBy(pod.spec.volumes ?? [], (volume) => claimNameOf(pod, volume)).flatMap((volume) => {
    const claimName = claimNameOf(pod, volume);
    return claimName === undefined ? [] : examine(claimName, volume, subject);
  });
  const delayed = parts.filter((part) => typeof part !== 'function');
  return allOf([
    ...parts.filter((part) => typeof part === 'function'),
    delayed.length > 0 ? delayedFilter(delayed, subject) : undefined,
  ]);
};
