// Whether a class can make a new volume for a node, by its topology and its reported capacity.
import { groupBy, memoize } from '../../model/collections.js';
import type { CSIStorageCapacity, Labels, PersistentVolumeClaim, StorageClass } from '../../model/kube/index.js';
import { amountOf } from '../../model/quantity.js';
import { matchesNodeSelector, matchesSelector, requirementsOf } from '../../model/selectors.js';
import type { Snapshot } from '../../model/snapshot.js';
import { allowedNodes, provisions, requestedBytes } from '../../model/storage.js';
import { lookUp, PASSED, UNCHECKED, type Filter } from '../predicate.js';
import { indexByLabels } from './label-index.js';

const rule = 'VolumeBinding';

export interface ClaimOfClass {
  claim: PersistentVolumeClaim;
  storageClass: StorageClass;
}

export const allowsTopology = (storageClass: StorageClass, labels: Labels): boolean =>
  matchesNodeSelector(allowedNodes(storageClass), labels);

const reportsByClass = memoize((reports: readonly CSIStorageCapacity[]) => {
  const termsOf = ({ nodeTopology }: CSIStorageCapacity) => (nodeTopology ? [requirementsOf(nodeTopology)] : []);
  const classes = [...groupBy(reports, ({ storageClassName }) => storageClassName)];
  return new Map(classes.map(([className, ofClass]) => [className, indexByLabels(ofClass, termsOf)]));
});

/** The size of the largest volume of the class that its driver offers to make for a node. */
function largestOffer(className: string, labels: Labels, snapshot: Snapshot): bigint | undefined {
  const reports = reportsByClass(snapshot.list('CSIStorageCapacity')).get(className)?.(labels).flat() ?? [];
  let largest: bigint | undefined;
  for (const { nodeTopology, maximumVolumeSize, capacity } of reports) {
    const room = maximumVolumeSize ?? capacity;
    if (room === undefined || !matchesSelector(nodeTopology, labels)) continue;
    const bytes = amountOf('storage', room);
    if (largest === undefined || bytes > largest) largest = bytes;
  }
  return largest;
}

/** Whether the scheduler would ask for a new volume on a node. Whether the provisioner then makes one is another matter. */
export function provisioningFilter({ claim, storageClass }: ClaimOfClass, snapshot: Snapshot): Filter<typeof rule> {
  if (!provisions(storageClass)) return () => [{ rule, reason: 'noStaticVolume', claim, storageClass }];
  const driver = lookUp(snapshot, 'CSIDriver', storageClass.provisioner);
  const mayReportCapacity = driver === UNCHECKED || driver?.spec?.storageCapacity;
  const allRead = driver !== UNCHECKED && snapshot.knows('CSIStorageCapacity');
  const requested = requestedBytes(claim);
  return ({ labels }) => {
    if (!allowsTopology(storageClass, labels)) return [{ rule, reason: 'topologyNotAllowed', claim, storageClass }];
    if (!mayReportCapacity) return PASSED;
    const largest = largestOffer(storageClass.metadata.name, labels, snapshot);
    if (largest !== undefined && largest >= requested) return PASSED;
    return allRead ? [{ rule, reason: 'noCapacity', claim, storageClass, largest }] : UNCHECKED;
  };
}
