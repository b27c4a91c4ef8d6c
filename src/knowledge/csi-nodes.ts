// Where CSI drivers run, by the CSINodes and the DaemonSets.
import { memoize, own, unique } from '../model/collections.js';
import type { CSINode, DaemonSet, StorageClass } from '../model/kube/index.js';
import type { NodeInfo } from '../model/node-info.js';
import type { Snapshot } from '../model/snapshot.js';
import { ANNOTATION } from '../model/well-known.js';
import { csiDriverOf, isNamedAsCsi, mayBeCsi } from './drivers.js';

const registeredIn = memoize((csiNodes: readonly CSINode[]) =>
  unique(csiNodes.flatMap(({ spec }) => spec?.drivers?.map(({ name }) => name) ?? [])),
);

/** The drivers that at least one node has. */
export const registeredDrivers = (snapshot: Snapshot): readonly string[] => registeredIn(snapshot.list('CSINode'));

/** The topology keys that the driver reports on a node; undefined if it is not registered there. */
export function topologyKeysOn(nodeName: string, driver: string, snapshot: Snapshot): readonly string[] | undefined {
  const entry = snapshot.get('CSINode', nodeName)?.spec?.drivers?.find(({ name }) => name === driver);
  return entry && (entry.topologyKeys ?? []);
}

/** The labels by which a class's driver describes a node. Undefined if the driver is not on it. */
export function topologyOf({ name, labels }: NodeInfo, { provisioner }: StorageClass, snapshot: Snapshot) {
  const keys = topologyKeysOn(name, csiDriverOf(provisioner), snapshot);
  return keys && Object.fromEntries(keys.map((key) => [key, own(labels, key) ?? '']));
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
    registeredDrivers(snapshot).includes(driver) ||
    snapshot.get('CSIDriver', driver) !== undefined ||
    nodePluginsOf(driver, snapshot).length > 0);
