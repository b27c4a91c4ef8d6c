import { isNamedAsCsi, mayBeCsi } from '../knowledge/drivers.js';
import { ANNOTATION } from '../model/annotations.js';
import { memoize } from '../model/collections.js';
import type { CSINode, DaemonSet } from '../model/kube/index.js';
import type { Snapshot } from '../model/snapshot.js';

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
