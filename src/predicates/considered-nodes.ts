import { isDefined } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { claimNamesOf } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';
import { isBound } from '../model/storage.js';
import { behaviourOf } from '../model/versions.js';
import { namedNodes } from './node-affinity.js';
import { nodesNamedBy } from './volume-binding/bound.js';

/** Which nodes the scheduler filters at all. It drops those that the pod or its volumes rule out by name. */
export function consideredNodes(pod: Pod, snapshot: Snapshot): (nodeName: string) => boolean {
  const byVolumes = claimNamesOf(pod).map((name) => {
    const claim = snapshot.get('PersistentVolumeClaim', name, namespaceOf(pod));
    const volume = claim && isBound(claim) ? snapshot.get('PersistentVolume', claim.spec.volumeName ?? '') : undefined;
    return volume && nodesNamedBy(volume, behaviourOf(snapshot.facts.serverVersion));
  });
  const lists = [namedNodes(pod), ...byVolumes].filter(isDefined);
  return (nodeName) => lists.every((names) => names.includes(nodeName));
}
