import { groupBy, memoize, own, unique } from '../../model/collections.js';
import type { CSINode, Pod, VolumeAttachment } from '../../model/kube/index.js';
import { amountOf } from '../../model/quantity.js';
import type { NodeInfo } from '../../model/snapshot.js';
import { lookUp } from '../claims.js';
import {
  allOf,
  conclude,
  PASSED,
  UNCHECKED,
  type Filter,
  type Judgement,
  type Predicate,
  type FilterInput,
} from '../predicate.js';
import { attachablesOf, handlesOf, mayAttach, type Attachables } from './attachable.js';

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
