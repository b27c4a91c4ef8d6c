// Whether a provisioner could make a claim's volume on a node.
import { csiDriverOf, isNamedAsCsi, mayBeCsi, migrationOfProvisioner } from '../knowledge/drivers.js';
import { memoize, unique } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type {
  CSINode,
  DaemonSet,
  PersistentVolumeClaim,
  Pod,
  StorageClass,
  TopologyTerm,
} from '../model/kube/index.js';
import { claimNamesOf } from '../model/pods.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { classNameOf, provisions, waitsForConsumer } from '../model/storage.js';
import { ANNOTATION, BETA_ZONE, ZONE } from '../model/well-known.js';
import { allowsTopology } from '../predicates/volume-binding/provisioning.js';
import { volumePicker } from '../predicates/volume-binding/static-volumes.js';

const registeredIn = memoize(
  (csiNodes: readonly CSINode[]) =>
    new Set(csiNodes.flatMap(({ spec }) => spec?.drivers?.map(({ name }) => name) ?? [])),
);

/** The drivers that at least one node has. */
export const registeredDrivers = (snapshot: Snapshot): ReadonlySet<string> => registeredIn(snapshot.list('CSINode'));

export const isRegisteredAnywhere = (driver: string, snapshot: Snapshot): boolean =>
  registeredDrivers(snapshot).has(driver);

/** The topology keys that the driver reports on a node; undefined if it is not registered there. */
export function topologyKeysOn(nodeName: string, driver: string, snapshot: Snapshot): readonly string[] | undefined {
  const entry = snapshot.get('CSINode', nodeName)?.spec?.drivers?.find(({ name }) => name === driver);
  return entry && (entry.topologyKeys ?? []);
}

/** The DaemonSets that run the driver's node plugin, known by the socket that they give the kubelet. */
export const nodePluginsOf = (driver: string, snapshot: Snapshot): DaemonSet[] =>
  snapshot
    .list('DaemonSet')
    .filter(
      ({ metadata, spec }) =>
        metadata.annotations?.[ANNOTATION.registersDriver] === driver ||
        spec.template.spec.volumes?.some(({ hostPath }) => `${hostPath?.path ?? ''}/`.includes(`/plugins/${driver}/`)),
    );

/** Whether there is a sign that the provisioner is a CSI driver, and so must be registered on the nodes. */
export const isCsi = (driver: string, snapshot: Snapshot): boolean =>
  mayBeCsi(driver) &&
  (isNamedAsCsi(driver) ||
    isRegisteredAnywhere(driver, snapshot) ||
    snapshot.get('CSIDriver', driver) !== undefined ||
    nodePluginsOf(driver, snapshot).length > 0);

type Trouble =
  | { reason: 'topologyKeyNotReported'; reportedKeys: readonly string[]; unreportedKeys: readonly string[] }
  | { reason: 'driverNotOnNode' }
  | { reason: 'unchecked' };

/** Why a claim would get no volume on a node, though the scheduler's filters pass. */
export type Obstacle = { claim: PersistentVolumeClaim; storageClass: StorageClass; driver: string } & Trouble;

/**
 * The scheduler holds `allowedTopologies` against all of a node's labels, the provisioner against only those that the
 * driver reports. These are the keys for which it refuses; none if some term will do.
 */
function unreportedKeysOf(storageClass: StorageClass, node: NodeInfo, reported: readonly string[]): string[] {
  const terms = storageClass.allowedTopologies ?? [];
  const known = migrationOfProvisioner(storageClass.provisioner)?.zoneKey ? [...reported, ZONE, BETA_ZONE] : reported;
  const unreportedIn = ({ matchLabelExpressions = [] }: TopologyTerm): string[] =>
    matchLabelExpressions.map(({ key }) => key).filter((key) => !known.includes(key));
  const here = terms.filter((term) => allowsTopology({ ...storageClass, allowedTopologies: [term] }, node.labels));
  const unreported = (here.length > 0 ? here : terms).map(unreportedIn);
  return unreported.every((keys) => keys.length > 0) ? unique(unreported.flat()) : [];
}

function troubleOn(
  node: NodeInfo,
  storageClass: StorageClass,
  driver: string,
  snapshot: Snapshot,
): Trouble | undefined {
  if (!mayBeCsi(driver)) return undefined;
  const reportedKeys = topologyKeysOn(node.name, driver, snapshot);
  if (!reportedKeys) {
    if (!snapshot.knows('CSINode', undefined, node.name)) return { reason: 'unchecked' };
    return isCsi(driver, snapshot) ? { reason: 'driverNotOnNode' } : undefined;
  }
  // For a driver without topology, the provisioner makes no such check.
  const unreportedKeys = reportedKeys.length > 0 ? unreportedKeysOf(storageClass, node, reportedKeys) : [];
  return unreportedKeys.length > 0 ? { reason: 'topologyKeyNotReported', reportedKeys, unreportedKeys } : undefined;
}

const pickers = memoize((snapshot: Snapshot) =>
  memoize((claim: PersistentVolumeClaim) => volumePicker(claim, snapshot)),
);

const findsVolumeOn = (node: NodeInfo, claim: PersistentVolumeClaim, snapshot: Snapshot): boolean =>
  claim.metadata.annotations?.[ANNOTATION.selectedNode] === undefined &&
  pickers(snapshot)(claim)(node.labels, []) !== undefined;

/** Undefined if nothing stands in the way, or if the claim would not be provisioned for this node. */
export function obstacleFor(claim: PersistentVolumeClaim, node: NodeInfo, snapshot: Snapshot): Obstacle | undefined {
  const storageClass = snapshot.get('StorageClass', classNameOf(claim) ?? '');
  if (claim.spec.volumeName || !storageClass || !waitsForConsumer(storageClass) || !provisions(storageClass))
    return undefined;
  const driver = csiDriverOf(storageClass.provisioner);
  const trouble = troubleOn(node, storageClass, driver, snapshot);
  return trouble && !findsVolumeOn(node, claim, snapshot) ? { claim, storageClass, driver, ...trouble } : undefined;
}

/** For the pod's claims that would have to be provisioned on the node. */
export const provisioningObstacles = (pod: Pod, node: NodeInfo, snapshot: Snapshot): Obstacle[] =>
  claimNamesOf(pod).flatMap((name) => {
    const claim = snapshot.get('PersistentVolumeClaim', name, namespaceOf(pod));
    return (claim && obstacleFor(claim, node, snapshot)) ?? [];
  });
