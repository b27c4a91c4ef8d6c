import { migrationOfDisk, migrationOfProvisioner, type Migration } from '../knowledge/drivers.js';
import { groupBy, memoize, own, unique } from '../model/collections.js';
import { namespaceOf, qualifiedName } from '../model/kinds.js';
import type {
  CSINode,
  InTreeDisks,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  Volume,
  VolumeAttachment,
} from '../model/kube/index.js';
import { claimNameOf } from '../model/pods.js';
import { amountOf } from '../model/quantity.js';
import type { NodeInfo } from '../model/snapshot.js';
import { classNameOf } from '../model/storage.js';
import { lookUp } from './claims.js';
import { countsAsCsi } from './csi-migration.js';
import {
  allOf,
  conclude,
  PASSED,
  UNCHECKED,
  type Filter,
  type FilterInput,
  type Judgement,
  type Predicate,
} from './predicate.js';

/** A volume that takes one of a node's attachment slots. */
interface Attachable {
  driver: string;
  /** Tells the driver's volumes apart. */
  handle: string;
  /** Set for an in-tree volume, which does not count on every node. */
  migration?: Migration;
}

type Resolved = Attachable | undefined | typeof UNCHECKED;

function migratedDisk(disk: InTreeDisks): Attachable | undefined {
  const migration = migrationOfDisk(disk);
  const handle =
    disk.awsElasticBlockStore?.volumeID.split('/').at(-1) ??
    disk.gcePersistentDisk?.pdName ??
    disk.azureDisk?.diskURI ??
    (disk.cinder ?? disk.portworxVolume)?.volumeID;
  return migration && handle !== undefined ? { driver: migration.driver, handle, migration } : undefined;
}

const existingVolume = ({ spec }: PersistentVolume): Attachable | undefined =>
  spec.csi ? { driver: spec.csi.driver, handle: spec.csi.volumeHandle } : migratedDisk(spec);

/** A claim without a volume counts as one volume of its class's provisioner. */
function futureVolume(claim: PersistentVolumeClaim, { snapshot }: FilterInput): Resolved {
  const className = classNameOf(claim);
  const storageClass = className ? lookUp(snapshot, 'StorageClass', className) : undefined;
  if (!storageClass || storageClass === UNCHECKED) return storageClass;
  const migration = migrationOfProvisioner(storageClass.provisioner);
  const handle = `claim ${qualifiedName(claim)}`;
  return { driver: migration?.driver ?? storageClass.provisioner, handle, migration };
}

function resolve(volume: Volume, pod: Pod, subject: FilterInput): Resolved {
  const { snapshot, behaviour } = subject;
  const claimName = claimNameOf(pod, volume);
  if (claimName === undefined) return behaviour.inlineDisksCountAsAttached ? migratedDisk(volume) : undefined;
  const claim = lookUp(snapshot, 'PersistentVolumeClaim', claimName, namespaceOf(pod));
  if (!claim || claim === UNCHECKED) return claim;
  const bound = claim.spec.volumeName ? lookUp(snapshot, 'PersistentVolume', claim.spec.volumeName) : undefined;
  if (bound === UNCHECKED) return bound;
  return bound ? existingVolume(bound) : futureVolume(claim, subject);
}

/** Whether a volume could take a slot. Inline `csi` volumes never do. */
const mayAttach = (volume: Volume): boolean =>
  Boolean(volume.persistentVolumeClaim ?? volume.ephemeral ?? migrationOfDisk(volume));

export interface Attachables {
  known: readonly Attachable[];
  /** How many more there may be, behind objects that were not read. */
  unread: number;
}

function attachablesOf(pods: readonly Pod[], subject: FilterInput): Attachables {
  const resolved = pods.flatMap((pod) => (pod.spec.volumes ?? []).map((volume) => resolve(volume, pod, subject)));
  return {
    known: resolved.filter((volume) => volume !== undefined && volume !== UNCHECKED),
    unread: resolved.filter((volume) => volume === UNCHECKED).length,
  };
}

/** The distinct volumes that count against one driver's limit on a node. */
function handlesOf(
  { known }: Attachables,
  driver: string,
  csiNode: CSINode | undefined,
  { behaviour }: FilterInput,
): Set<string> {
  const counted = known.filter(
    (volume) => volume.driver === driver && (!volume.migration || countsAsCsi(volume.migration, csiNode, behaviour)),
  );
  return new Set(counted.map(({ handle }) => handle));
}

const rule = 'NodeVolumeLimits';

const mountsOf = memoize((pods: readonly Pod[]) =>
  pods.reduce((total, { spec }) => total + (spec.volumes?.filter(mayAttach).length ?? 0), 0),
);

const byNode = memoize((attachments: readonly VolumeAttachment[]) => groupBy(attachments, ({ spec }) => spec.nodeName));

const attachmentsOn = ({ name }: NodeInfo, { snapshot, behaviour }: FilterInput): readonly VolumeAttachment[] =>
  (behaviour.attachmentsCountAsAttached ? byNode(snapshot.list('VolumeAttachment')).get(name) : undefined) ?? PASSED;

const entryOf = (csiNode: CSINode | undefined, driver: string) =>
  csiNode?.spec?.drivers?.find(({ name }) => name === driver);

function limitOf(
  driver: string,
  { node }: NodeInfo,
  csiNode: CSINode | undefined,
  subject: FilterInput,
): number | undefined {
  const resource = `attachable-volumes-csi-${driver}`;
  const legacy = subject.behaviour.attachLimitsOnlyInCsiNode ? undefined : own(node.status?.allocatable, resource);
  return entryOf(csiNode, driver)?.allocatable?.count ?? (legacy ? Number(amountOf(resource, legacy)) : undefined);
}

/** The driver's volumes that are still attached to the node, whether or not a pod there uses them. */
function attachedVolumes(driver: string, node: NodeInfo, subject: FilterInput): Attachables {
  const volumes = attachmentsOn(node, subject).flatMap(({ spec: { attacher, source } }) =>
    attacher === driver && source?.persistentVolumeName
      ? (lookUp(subject.snapshot, 'PersistentVolume', source.persistentVolumeName) ?? [])
      : [],
  );
  return {
    known: volumes.flatMap((volume) =>
      volume !== UNCHECKED && volume.spec.csi ? { driver, handle: volume.spec.csi.volumeHandle } : [],
    ),
    unread: volumes.filter((volume) => volume === UNCHECKED).length,
  };
}

function limitFilter(driver: string, ours: Attachables, subject: FilterInput): Filter<typeof rule> {
  const { snapshot, behaviour, nominatedAhead } = subject;
  const knowsPods = snapshot.knows('Pod');
  const knowsUsers = knowsPods && (!behaviour.attachmentsCountAsAttached || snapshot.knows('VolumeAttachment'));

  const count = (node: NodeInfo, csiNode: CSINode | undefined, limit: number): Judgement<typeof rule> => {
    const theirs = attachablesOf([...(mountsOf(node.pods) > 0 ? node.pods : PASSED), ...nominatedAhead(node)], subject);
    const leftOver = attachedVolumes(driver, node, subject);
    const inUse = handlesOf(theirs, driver, csiNode, subject);
    // An attachment of the pod's own volume is counted twice, as the scheduler counts it.
    const attached = new Set([...inUse, ...handlesOf(leftOver, driver, csiNode, subject)]).size;
    const wanted = [...handlesOf(ours, driver, csiNode, subject)].filter((handle) => !inUse.has(handle)).length;
    if (wanted === 0) return PASSED;
    if (attached + wanted <= limit)
      return conclude(PASSED, knowsUsers && attached + wanted + theirs.unread + leftOver.unread <= limit);
    return knowsPods ? [{ rule, reason: 'attachLimit', driver, limit, attached, wanted }] : UNCHECKED;
  };

  return (node) => {
    const csiNode = lookUp(snapshot, 'CSINode', node.name);
    if (csiNode === UNCHECKED) return csiNode;
    const limit = limitOf(driver, node, csiNode, subject);
    if (limit === undefined) return PASSED;
    // Most nodes are so far from the limit that their pods' claims need not be looked up.
    const atMost =
      ours.known.length + mountsOf(node.pods) + mountsOf(node.nominated) + attachmentsOn(node, subject).length;
    return knowsUsers && atMost <= limit ? PASSED : count(node, csiNode, limit);
  };
}

/** The only check that a driver is on the node, and one that the driver must opt in to. */
function presenceFilter(driver: string, ours: Attachables, subject: FilterInput): Filter<typeof rule> | undefined {
  const { snapshot, behaviour } = subject;
  const csiDriver = behaviour.driverPresenceChecked ? lookUp(snapshot, 'CSIDriver', driver) : undefined;
  if (csiDriver !== UNCHECKED && !csiDriver?.spec?.preventPodSchedulingIfMissing) return undefined;
  return (node) => {
    const csiNode = lookUp(snapshot, 'CSINode', node.name);
    if (csiNode === UNCHECKED) return csiNode;
    if (entryOf(csiNode, driver) || handlesOf(ours, driver, csiNode, subject).size === 0) return PASSED;
    return csiDriver === UNCHECKED ? csiDriver : [{ rule, reason: 'driverNotOnNode', driver }];
  };
}

export const nodeVolumeLimits: Predicate<typeof rule> = (subject) => {
  const ours = attachablesOf([subject.pod], subject);
  const drivers = unique(ours.known.map(({ driver }) => driver));
  return allOf<typeof rule>([
    ...drivers.flatMap((driver) => [presenceFilter(driver, ours, subject), limitFilter(driver, ours, subject)]),
    ours.unread > 0 ? () => UNCHECKED : undefined,
  ]);
};
