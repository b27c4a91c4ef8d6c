import { migrationOfDisk, migrationOfProvisioner, type Migration } from '../knowledge/drivers.js';
import { groupBy, memoize, own, sumOf, unique } from '../model/collections.js';
import { namespaceOf, qualifiedName } from '../model/kinds.js';
import type { CSINode, PersistentVolumeClaim, Pod, Volume, VolumeAttachment } from '../model/kube/index.js';
import { claimNameOf } from '../model/pods.js';
import { amountOf } from '../model/quantity.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { classNameOf } from '../model/storage.js';
import type { Behaviour } from '../model/versions.js';
import { countsAsCsi, migratedDisk } from './csi-migration.js';
import { allOf, cannotJudge, combine, conclude, lookUp, PASSED, UNCHECKED } from './predicate.js';
import type { Filter, FilterInput, Judgement, Predicate } from './predicate.js';

/** A volume that takes one of a node's attachment slots. */
interface Attachable {
  driver: string;
  /** Tells the driver's volumes apart. */
  handle: string;
  /** Set for an in-tree volume, which does not count on every node. */
  migration?: Migration;
}

type Resolved = Attachable | undefined | typeof UNCHECKED;

/** A claim without a volume counts as one volume of its class's provisioner. */
function futureVolume(claim: PersistentVolumeClaim, snapshot: Snapshot): Resolved {
  const storageClass = lookUp(snapshot, 'StorageClass', classNameOf(claim));
  if (!storageClass || storageClass === UNCHECKED) return storageClass;
  const migration = migrationOfProvisioner(storageClass.provisioner);
  return { driver: migration?.driver ?? storageClass.provisioner, handle: `claim ${qualifiedName(claim)}`, migration };
}

function resolve(volume: Volume, pod: Pod, { snapshot, behaviour }: FilterInput): Resolved {
  const claimName = claimNameOf(pod, volume);
  if (claimName === undefined) return behaviour.inlineDisksCountAsAttached ? migratedDisk(volume) : undefined;
  const claim = lookUp(snapshot, 'PersistentVolumeClaim', claimName, namespaceOf(pod));
  if (!claim || claim === UNCHECKED) return claim;
  const bound = lookUp(snapshot, 'PersistentVolume', claim.spec.volumeName);
  if (!bound || bound === UNCHECKED) return bound ?? futureVolume(claim, snapshot);
  const { csi } = bound.spec;
  return csi ? { driver: csi.driver, handle: csi.volumeHandle } : migratedDisk(bound.spec);
}

/** Whether a volume could take a slot. Inline `csi` volumes never do. */
const mayAttach = (volume: Volume): boolean =>
  Boolean(volume.persistentVolumeClaim ?? volume.ephemeral ?? migrationOfDisk(volume));

const volumesOf = (pods: readonly Pod[], subject: FilterInput): Resolved[] =>
  pods.flatMap((pod) => (pod.spec.volumes ?? []).map((volume) => resolve(volume, pod, subject)));

const isKnown = (volume: Resolved): volume is Attachable => volume !== undefined && volume !== UNCHECKED;

/** The distinct volumes that count against one driver's limit on a node. */
function handlesOf(volumes: readonly Resolved[], driver: string, csiNode: CSINode | undefined, behaviour: Behaviour) {
  const counts = ({ migration }: Attachable): boolean => !migration || countsAsCsi(migration, csiNode, behaviour);
  const counted = volumes.filter(isKnown).filter((volume) => volume.driver === driver && counts(volume));
  return new Set(counted.map(({ handle }) => handle));
}

const rule = 'NodeVolumeLimits';

const mountsOf = memoize((pods: readonly Pod[]) =>
  sumOf(pods, ({ spec }) => spec.volumes?.filter(mayAttach).length ?? 0),
);

const byNode = memoize((attachments: readonly VolumeAttachment[]) => groupBy(attachments, ({ spec }) => spec.nodeName));

const attachmentsOn = ({ name }: NodeInfo, { snapshot, behaviour }: FilterInput): readonly VolumeAttachment[] =>
  (behaviour.attachmentsCountAsAttached ? byNode(snapshot.list('VolumeAttachment')).get(name) : undefined) ?? PASSED;

/** The driver's volumes that are still attached to the node, whether or not a pod there uses them. */
const attachedVolumes = (driver: string, node: NodeInfo, subject: FilterInput): Resolved[] =>
  attachmentsOn(node, subject).map(({ spec: { attacher, source } }) => {
    if (attacher !== driver) return undefined;
    const volume = lookUp(subject.snapshot, 'PersistentVolume', source?.persistentVolumeName);
    return volume === UNCHECKED ? volume : volume?.spec.csi && { driver, handle: volume.spec.csi.volumeHandle };
  });

function driverFilter(driver: string, ours: readonly Attachable[], subject: FilterInput): Filter<typeof rule> {
  const { snapshot, behaviour, nominatedAhead } = subject;
  const knowsPods = snapshot.knows('Pod');
  const knowsUsers = knowsPods && (!behaviour.attachmentsCountAsAttached || snapshot.knows('VolumeAttachment'));
  const csiDriver = behaviour.driverPresenceChecked ? lookUp(snapshot, 'CSIDriver', driver) : undefined;
  const resource = `attachable-volumes-csi-${driver}`;

  /** The only check that a driver is on the node, and one that the driver must opt in to. */
  function whereAbsent(csiNode: CSINode | undefined): Judgement<typeof rule> {
    if (csiDriver !== UNCHECKED && !csiDriver?.spec?.preventPodSchedulingIfMissing) return PASSED;
    if (handlesOf(ours, driver, csiNode, behaviour).size === 0) return PASSED;
    return csiDriver === UNCHECKED ? csiDriver : [{ rule, reason: 'driverNotOnNode', driver }];
  }

  function withinLimit(node: NodeInfo, csiNode: CSINode | undefined, limit: number): Judgement<typeof rule> {
    // Most nodes are so far from the limit that their pods' claims need not be looked up.
    const atMost = ours.length + mountsOf(node.pods) + mountsOf(node.nominated) + attachmentsOn(node, subject).length;
    if (knowsUsers && atMost <= limit) return PASSED;
    const theirs = volumesOf([...(mountsOf(node.pods) > 0 ? node.pods : PASSED), ...nominatedAhead(node)], subject);
    const inUse = handlesOf(theirs, driver, csiNode, behaviour);
    const wanted = [...handlesOf(ours, driver, csiNode, behaviour)].filter((handle) => !inUse.has(handle)).length;
    if (wanted === 0) return PASSED;
    // An attachment of the pod's own volume is counted twice, as the scheduler counts it.
    const all = [...theirs, ...attachedVolumes(driver, node, subject)];
    const attached = handlesOf(all, driver, csiNode, behaviour).size;
    const unread = all.filter((volume) => volume === UNCHECKED).length;
    if (attached + wanted <= limit) return conclude(PASSED, knowsUsers && attached + wanted + unread <= limit);
    return knowsPods ? [{ rule, reason: 'attachLimit', driver, limit, attached, wanted }] : UNCHECKED;
  }

  return (node) => {
    const csiNode = lookUp(snapshot, 'CSINode', node.name);
    if (csiNode === UNCHECKED) return csiNode;
    const entry = csiNode?.spec?.drivers?.find(({ name }) => name === driver);
    const presence = entry ? PASSED : whereAbsent(csiNode);
    const legacy = behaviour.attachLimitsOnlyInCsiNode ? undefined : own(node.node.status?.allocatable, resource);
    const limit = entry?.allocatable?.count ?? (legacy ? Number(amountOf(resource, legacy)) : undefined);
    return limit === undefined ? presence : combine(presence, withinLimit(node, csiNode, limit));
  };
}

export const nodeVolumeLimits: Predicate<typeof rule> = (subject) => {
  const volumes = volumesOf([subject.pod], subject);
  const ours = volumes.filter(isKnown);
  const filters = unique(ours.map(({ driver }) => driver)).map((driver) => driverFilter(driver, ours, subject));
  return allOf<typeof rule>([...filters, volumes.includes(UNCHECKED) ? cannotJudge : undefined]);
};
