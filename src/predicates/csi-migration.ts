import { migrationOfDisk, type Migration } from '../knowledge/drivers.js';
import type { CSINode, InTreeDisks, NodeSelector, PersistentVolume, Requirement } from '../model/kube/index.js';
import { affinityTerms } from '../model/selectors.js';
import type { Behaviour } from '../model/versions.js';
import { ANNOTATION, BETA_REGION, BETA_ZONE, REGION, ZONE } from '../model/well-known.js';

const isCloudDisk = ({ source }: Migration): boolean => source !== undefined && source !== 'portworxVolume';

/** Whether, on this node, the scheduler treats the plugin's volumes as its CSI driver's. */
export const isTranslated = (migration: Migration, csiNode: CSINode | undefined, behaviour: Behaviour): boolean =>
  (isCloudDisk(migration) || (migration.source === 'portworxVolume' && behaviour.portworxMigration)) &&
  (csiNode?.metadata.annotations?.[ANNOTATION.migratedPlugins]?.split(',').includes(migration.plugin) ?? false);

/** Whether, on this node, the plugin's volumes count against its CSI driver's attach limit. */
export function countsAsCsi(migration: Migration, csiNode: CSINode | undefined, behaviour: Behaviour): boolean {
  const always = migration.source === 'cinder' || (behaviour.cloudDisksAlwaysCounted && isCloudDisk(migration));
  return (always && csiNode !== undefined) || isTranslated(migration, csiNode, behaviour);
}

/** An in-tree volume's node affinity once the driver's own key stands in for the well-known zone key. */
export function translatedAffinity({ metadata, spec }: PersistentVolume, driverKey: string): NodeSelector | undefined {
  const terms = spec.nodeAffinity?.required?.nodeSelectorTerms ?? [];
  const expressions = affinityTerms(spec.nodeAffinity?.required).flat();
  const zoneKey =
    [ZONE, BETA_ZONE].find((candidate) => expressions.some(({ key }) => key === candidate)) ??
    [ZONE, BETA_ZONE].find((candidate) => metadata.labels?.[candidate] !== undefined);
  if (!zoneKey) return spec.nodeAffinity?.required;

  const listsZones = expressions.some(({ key, values }) => key === zoneKey && values?.length);
  const labelled = listsZones ? undefined : metadata.labels?.[zoneKey]?.split('__');
  const added: Requirement[] = labelled ? [{ key: driverKey, operator: 'In', values: labelled }] : [];
  const rename = (key: string): string => {
    if (key === zoneKey && listsZones) return driverKey;
    return key === BETA_REGION && zoneKey === BETA_ZONE ? REGION : key;
  };
  return {
    nodeSelectorTerms: (terms.length > 0 ? terms : [{}]).map((term) => ({
      ...term,
      matchExpressions: [...(term.matchExpressions ?? []).map((old) => ({ ...old, key: rename(old.key) })), ...added],
    })),
  };
}

/** An in-tree disk as its CSI driver knows it. */
export function migratedDisk(disk: InTreeDisks) {
  const migration = migrationOfDisk(disk);
  const handle =
    disk.awsElasticBlockStore?.volumeID.split('/').at(-1) ??
    disk.gcePersistentDisk?.pdName ??
    disk.azureDisk?.diskURI ??
    (disk.cinder ?? disk.portworxVolume)?.volumeID;
  return migration && handle !== undefined ? { driver: migration.driver, handle, migration } : undefined;
}
