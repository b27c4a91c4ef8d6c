import { csiDriverOf, isCsi, mayBeCsi, migrationOfProvisioner, topologyKeysOn } from '../knowledge/drivers.js';
import { memoize, unique } from '../model/collections.js';
import type { PersistentVolumeClaim, Pod, StorageClass } from '../model/kube/index.js';
import { affinityTerms, meetsLabels } from '../model/selectors.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { allowedNodes, claimsOf, classOf, provisions, waitsForConsumer } from '../model/storage.js';
import { ANNOTATION, BETA_ZONE, ZONE } from '../model/well-known.js';
import { volumePicker, type ClaimOfClass } from '../predicates/volume-binding/supply.js';

type Trouble =
  | { reason: 'topologyKeyNotReported'; reportedKeys: readonly string[]; unreportedKeys: readonly string[] }
  | { reason: 'driverNotOnNode' }
  | { reason: 'unchecked' };

/** Why a claim would get no volume on a node, though the scheduler's filters pass. */
export type Obstacle = ClaimOfClass & { driver: string } & Trouble;

/**
 * The scheduler holds `allowedTopologies` against all of a node's labels, the provisioner against only those that the
 * driver reports. These are the keys for which it refuses; none if some term will do.
 */
function unreportedKeysOf(storageClass: StorageClass, node: NodeInfo, reported: readonly string[]): string[] {
  const terms = affinityTerms(allowedNodes(storageClass));
  const known = migrationOfProvisioner(storageClass.provisioner)?.zoneKey ? [...reported, ZONE, BETA_ZONE] : reported;
  const here = terms.filter((term) => term.length > 0 && term.every((it) => meetsLabels(it, node.labels)));
  const keys = (here.length > 0 ? here : terms).map((term) => term.map(({ key }) => key));
  const unreported = keys.map((ofTerm) => ofTerm.filter((key) => !known.includes(key)));
  return unreported.every(({ length }) => length > 0) ? unique(unreported.flat()) : [];
}

function troubleOn(node: NodeInfo, storageClass: StorageClass, snapshot: Snapshot): Trouble | undefined {
  const driver = csiDriverOf(storageClass.provisioner);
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
  const storageClass = classOf(claim, snapshot);
  if (claim.spec.volumeName || !storageClass || !waitsForConsumer(storageClass) || !provisions(storageClass))
    return undefined;
  const driver = csiDriverOf(storageClass.provisioner);
  const trouble = troubleOn(node, storageClass, snapshot);
  return trouble && !findsVolumeOn(node, claim, snapshot) ? { claim, storageClass, driver, ...trouble } : undefined;
}

/** For the pod's claims that would have to be provisioned on the node. */
export const provisioningObstacles = (pod: Pod, node: NodeInfo, snapshot: Snapshot): Obstacle[] =>
  claimsOf(pod, snapshot).flatMap((claim) => obstacleFor(claim, node, snapshot) ?? []);
