import { migrationOfDisk } from '../../knowledge/drivers.js';
import type {
  NodeSelector,
  NodeSelectorTerm,
  PersistentVolume,
  PersistentVolumeClaim,
} from '../../model/kube/index.js';
import { matchesNodeSelector } from '../../model/selectors.js';
import type { NodeInfo } from '../../model/snapshot.js';
import type { Behaviour } from '../../model/versions.js';
import { HOSTNAME } from '../../model/well-known-labels.js';
import { lookUp } from '../claims.js';
import { isTranslated, translatedAffinity } from '../csi-migration.js';
import { commonValues, fatalName } from '../narrowing.js';
import { PASSED, UNCHECKED, type Filter, type FilterInput } from '../predicate.js';

const rule = 'VolumeBinding';

/** The volume's node affinity as each node sees it. */
function affinityOn(
  volume: PersistentVolume,
  { snapshot, behaviour }: FilterInput,
): (node: NodeInfo) => NodeSelector | undefined | typeof UNCHECKED {
  const written = volume.spec.nodeAffinity?.required;
  const migration = migrationOfDisk(volume.spec);
  // Migration leaves an Azure disk's affinity as it is.
  if (!migration?.zoneKey || migration.source === 'azureDisk') return () => written;
  const translated = translatedAffinity(volume, migration.zoneKey);
  return ({ name }) => {
    const csiNode = lookUp(snapshot, 'CSINode', name);
    if (csiNode === UNCHECKED) return translated === written ? written : csiNode;
    return isTranslated(migration, csiNode, behaviour) ? translated : written;
  };
}

const hostnamesIn = ({ matchExpressions = [] }: NodeSelectorTerm): readonly string[] =>
  commonValues(matchExpressions, HOSTNAME) ?? [];

/** The only nodes that the scheduler looks at for this volume, in releases that take hostnames for node names. */
export function nodesNamedBy({ spec }: PersistentVolume, behaviour: Behaviour): string[] | undefined {
  if (!behaviour.volumesNarrowNodes || behaviour.volumeHostnamesAreLabels) return undefined;
  const hostnames = spec.nodeAffinity?.required?.nodeSelectorTerms?.flatMap(hostnamesIn);
  return hostnames?.length ? hostnames : undefined;
}

export function boundFilter(claim: PersistentVolumeClaim, subject: FilterInput): Filter<typeof rule> {
  const volume = lookUp(subject.snapshot, 'PersistentVolume', claim.spec.volumeName ?? '');
  if (volume === UNCHECKED) return () => volume;
  if (!volume) return () => [{ rule, reason: 'volumeMissing', claim }];
  const requiredOn = affinityOn(volume, subject);
  const hostnames = nodesNamedBy(volume, subject.behaviour);
  const failsAttempt = fatalName(hostnames ?? [], subject) !== undefined;

  return (node) => {
    const required = requiredOn(node);
    if (required === UNCHECKED) return required;
    if (required && !matchesNodeSelector(required, node.labels))
      return [{ rule, reason: 'volumeElsewhere', claim, volume, required }];
    return hostnames && (failsAttempt || !hostnames.includes(node.name))
      ? [{ rule, reason: 'hostnameNotNodeName', claim, volume, hostnames }]
      : PASSED;
  };
}
