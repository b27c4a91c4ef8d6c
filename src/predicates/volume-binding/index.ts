// The filter for a pod's claims: each must be bound to a volume that reaches the node, or be able to get one there.
import { migrationOfDisk } from '../../knowledge/drivers.js';
import { groupBy, sortBy, unlessEmpty } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { PersistentVolume, PersistentVolumeClaim, Pod, Volume } from '../../model/kube/index.js';
import { claimNameOf, controllerOf, isTerminating } from '../../model/pods.js';
import { affinityTerms, matchesNodeSelector } from '../../model/selectors.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import { classNameOf, isBound, requestedBytes, waitsForConsumer } from '../../model/storage.js';
import type { Behaviour } from '../../model/versions.js';
import { ANNOTATION, HOSTNAME } from '../../model/well-known.js';
import { isTranslated, translatedAffinity } from '../csi-migration.js';
import { commonValues, fatalName } from '../node-affinity.js';
import { allOf, cannotJudge, combine, lookUp, PASSED, UNCHECKED } from '../predicate.js';
import type { Filter, FilterInput, Judgement, Predicate } from '../predicate.js';
import { provisioningFilter, volumePicker, type ClaimOfClass } from './supply.js';

const rule = 'VolumeBinding';

/** The volume's node affinity as each node sees it. */
function affinityOn(volume: PersistentVolume, { snapshot, behaviour }: FilterInput) {
  const written = volume.spec.nodeAffinity?.required;
  const migration = migrationOfDisk(volume.spec);
  // Migration leaves an Azure disk's affinity as it is.
  if (!migration?.zoneKey || migration.source === 'azureDisk') return () => written;
  const translated = translatedAffinity(volume, migration.zoneKey);
  return ({ name }: NodeInfo) => {
    const csiNode = lookUp(snapshot, 'CSINode', name);
    if (csiNode === UNCHECKED) return translated === written ? written : csiNode;
    return isTranslated(migration, csiNode, behaviour) ? translated : written;
  };
}

/** The only nodes that the scheduler looks at for this volume, in releases that take hostnames for node names. */
export function nodesNamedBy({ spec }: PersistentVolume, behaviour: Behaviour): string[] | undefined {
  if (!behaviour.volumesNarrowNodes || behaviour.volumeHostnamesAreLabels) return undefined;
  const hostnames = affinityTerms(spec.nodeAffinity?.required).flatMap((term) => commonValues(term, HOSTNAME) ?? []);
  return unlessEmpty(hostnames);
}

function boundFilter(claim: PersistentVolumeClaim, subject: FilterInput): Filter<typeof rule> {
  const volume = lookUp(subject.snapshot, 'PersistentVolume', claim.spec.volumeName);
  if (volume === UNCHECKED) return cannotJudge;
  if (!volume) return () => [{ rule, reason: 'volumeMissing', claim }];
  const requiredOn = affinityOn(volume, subject);
  const hostnames = nodesNamedBy(volume, subject.behaviour);
  const failsAttempt = fatalName(hostnames ?? [], subject) !== undefined;

  return (node) => {
    const required = requiredOn(node);
    if (required === UNCHECKED) return required;
    if (required && !matchesNodeSelector(required, node.labels))
      return [{ rule, reason: 'volumeElsewhere', claim, volume, required }];
    return hostnames && (failsAttempt || !hostnames.includes(node.name))
      ? [{ rule, reason: 'hostnameNotNodeName', claim, volume, hostnames }]
      : PASSED;
  };
}

/** Judges one claim on a node, and adds the existing volume that it would take to `taken`. */
type ClaimFilter = (node: NodeInfo, taken: PersistentVolume[]) => Judgement<typeof rule>;

function claimFilter(delayed: ClaimOfClass, snapshot: Snapshot): ClaimFilter {
  const { claim } = delayed;
  const provision = provisioningFilter(delayed, snapshot);
  const selectedNode = claim.metadata.annotations?.[ANNOTATION.selectedNode];
  if (selectedNode !== undefined)
    return (node) =>
      node.name === selectedNode ? provision(node) : [{ rule, reason: 'otherNodeSelected', claim, selectedNode }];

  const pick = volumePicker(claim, snapshot);
  const knowsVolumes = snapshot.knows('PersistentVolume');
  return (node, taken) => {
    const volume = pick(node.labels, taken);
    if (volume) taken.push(volume);
    const judgement = volume ? PASSED : provision(node);
    return knowsVolumes || judgement.length === 0 ? judgement : UNCHECKED;
  };
}

/** Claims choose among existing volumes in order of size, and never give one back. The rest must be provisioned. */
function delayedFilter(claims: readonly ClaimOfClass[], { snapshot }: FilterInput): Filter<typeof rule> {
  const filters = sortBy(claims, ({ claim }) => requestedBytes(claim)).map((each) => claimFilter(each, snapshot));
  return (node) => {
    const taken: PersistentVolume[] = [];
    return filters.reduce<Judgement<typeof rule>>((all, filter) => combine(all, filter(node, taken)), PASSED);
  };
}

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
function examine(claimName: string, volume: Volume, subject: FilterInput): Filter<typeof rule> | ClaimOfClass {
  const { pod, snapshot } = subject;
  const claim = lookUp(snapshot, 'PersistentVolumeClaim', claimName, namespaceOf(pod));
  if (claim === UNCHECKED) return cannotJudge;
  if (!claim) return () => [{ rule, reason: 'claimMissing', claimName, volume }];
  const reason = whyUnusable(claim, volume, pod);
  if (reason) return () => [{ rule, reason, claim }];
  if (isBound(claim)) return boundFilter(claim, subject);
  const storageClass = claim.spec.volumeName ? undefined : lookUp(snapshot, 'StorageClass', classNameOf(claim));
  if (storageClass === UNCHECKED) return cannotJudge;
  if (storageClass && waitsForConsumer(storageClass)) return { claim, storageClass };
  return () => [{ rule, reason: 'claimUnbound', claim }];
}

export const volumeBinding: Predicate<typeof rule> = (subject) => {
  const byClaim = groupBy(subject.pod.spec.volumes ?? [], (volume) => claimNameOf(subject.pod, volume));
  const parts = [...byClaim].flatMap(([name, [volume]]) => (name === undefined ? [] : examine(name, volume, subject)));
  const filters = parts.filter((part) => typeof part === 'function');
  const delayed = parts.filter((part) => typeof part !== 'function');
  return allOf([...filters, delayed.length > 0 ? delayedFilter(delayed, subject) : undefined]);
};
