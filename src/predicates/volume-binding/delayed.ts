import { ANNOTATION } from '../../model/annotations.js';
import { sortBy } from '../../model/collections.js';
import type { PersistentVolume, PersistentVolumeClaim, StorageClass } from '../../model/kube/index.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import { requestedBytes } from '../../model/storage.js';
import { combine, PASSED, UNCHECKED, type Filter, type Judgement, type FilterInput } from '../predicate.js';
import { provisioningFilter } from './provisioning.js';
import { volumePicker } from './static-volumes.js';

const rule = 'VolumeBinding';

/** An unbound claim whose class waits for the pod to be given a node. */
export interface DelayedClaim {
  claim: PersistentVolumeClaim;
  storageClass: StorageClass;
}

/** Judges one claim on a node, and adds the existing volume that it would take to `taken`. */
type ClaimFilter = (node: NodeInfo, taken: PersistentVolume[]) => Judgement<typeof rule>;

function claimFilter({ claim, storageClass }: DelayedClaim, snapshot: Snapshot): ClaimFilter {
  const provision = provisioningFilter(claim, storageClass, snapshot);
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
export function delayedFilter(claims: readonly DelayedClaim[], { snapshot }: FilterInput): Filter<typeof rule> {
  const filters = sortBy(claims, ({ claim }) => requestedBytes(claim)).map((each) => claimFilter(each, snapshot));
  return (node) => {
    const taken: PersistentVolume[] = [];
    return filters.reduce<Judgement<typeof rule>>((all, filter) => combine(all, filter(node, taken)), PASSED);
  };
}
