import type * as Kube from '../../model/kube/index.js';
import { csiDriverOf, migrationOfDisk } from '../../knowledge/drivers.js';
import { ANNOTATION } from '../../model/annotations.js';
import { uniqueBy } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import { claimNameOf, claimNamesOf, isPlaced, isSamePod } from '../../model/pods.js';
import { describeAmount } from '../../model/quantity.js';
import { classNameOf, requestedBytes } from '../../model/storage.js';
import type { Case } from '../case.js';

/** One of the pod's claims, followed to its class and its volume. A link is absent if missing or unread. */
export interface Chain {
  name: string;
  claim: Kube.PersistentVolumeClaim;
  /** The pod's volume that names the claim. */
  source: Kube.Volume;
  storageClass?: Kube.StorageClass;
  volume?: Kube.PersistentVolume;
  /** The claim's, newest first. */
  events: readonly Kube.KubeEvent[];
}

export interface AbsentClaim extends Pick<Chain, 'name' | 'source'> {
  claim?: undefined;
}

export function chainsOf({ pod, snapshot }: Pick<Case, 'pod' | 'snapshot'>): (Chain | AbsentClaim)[] {
  const chains = (pod.spec.volumes ?? []).flatMap((source): (Chain | AbsentClaim)[] => {
    const name = claimNameOf(pod, source);
    if (name === undefined) return [];
    const claim = snapshot.get('PersistentVolumeClaim', name, namespaceOf(pod));
    if (!claim) return [{ name, source }];
    const storageClass = snapshot.get('StorageClass', classNameOf(claim) ?? '');
    const volume = snapshot.get('PersistentVolume', claim.spec.volumeName ?? '');
    return [{ name, claim, source, storageClass, volume, events: snapshot.eventsAbout(claim) }];
  });
  return uniqueBy(chains, ({ name }) => name);
}

export const classCulprit = ({ claim }: Chain): string => `StorageClass/${classNameOf(claim) ?? ''}`;

export const selectedNodeOf = ({ metadata }: Kube.PersistentVolumeClaim): string | undefined =>
  metadata.annotations?.[ANNOTATION.selectedNode];

/** Who is to make the volume. The claim records it too, for those who may not read classes. */
export function provisionerOf({ claim, storageClass }: Chain): string | undefined {
  const { annotations = {} } = claim.metadata;
  if (storageClass) return csiDriverOf(storageClass.provisioner);
  return annotations[ANNOTATION.storageProvisioner] ?? annotations[ANNOTATION.betaStorageProvisioner];
}

export const driverOfVolume = ({ spec }: Kube.PersistentVolume): string | undefined =>
  spec.csi?.driver ?? migrationOfDisk(spec)?.driver;

export const describeRequest = (claim: { spec: Kube.ClaimSpec }): string =>
  describeAmount('storage', requestedBytes(claim));

/** `Claim data (10Gi, class gp3)`. */
export const describeNeed = ({ name, claim }: Chain): string =>
  `Claim ${name} (${describeRequest(claim)}, class ${classNameOf(claim) ?? ''})`;

/** The other pods with a node that mount the claim. */
export const otherUsersOf = (claim: Kube.PersistentVolumeClaim, { pod, snapshot }: Case): Kube.Pod[] =>
  snapshot
    .list('Pod', namespaceOf(claim))
    .filter((other) => other.spec.volumes && isPlaced(other) && !isSamePod(other, pod))
    .filter((other) => claimNamesOf(other).includes(claim.metadata.name));
