// Claims and all that stands behind them, in states that no controller needs to complete.
import { MIGRATIONS } from '../../src/knowledge/drivers.js';
import { ANNOTATION, BETA_REGION, BETA_ZONE, HOSTNAME, REGION, ZONE } from '../../src/model/well-known.js';
import { object } from './builders.js';
import { between, listOf, merged, pick, shape, someOf, sometimes } from './chance.js';
import { NODE_NAMES, ZONES } from './pod-arbitraries.js';

const DRIVER = 'block.csi.example.com';
const CLAIM_NAMES = ['c1', 'c2', 'c3', 'c4', 'c5'];
const CLAIMS = [...CLAIM_NAMES.map((name) => `shop/${name}`), 'ops/c1', 'ops/c2'];
const IN_TREE = MIGRATIONS.filter(({ source, zoneKey }) => source && zoneKey);
const SIZES = ['1Gi', '10G', '10Gi', '40Gi'];

export const DRIVER_ZONE_KEYS = IN_TREE.map(({ zoneKey }) => zoneKey);

const made = (kind, name, fields) => shape(fields).map((values) => object(kind, name, values));
const volumeNameOf = (claim) => `pv-${claim.replace('/', '-')}`;
const within = (key, values) => shape({ key, operator: 'In', values: someOf(values) });

const volumeTerm = pick(
  shape({ matchExpressions: listOf(within(ZONE, ZONES)) }),
  shape({ matchExpressions: listOf(within(ZONE, ZONES), sometimes(30, within('rack', ['r1', 'r2']))) }),
  shape({ matchExpressions: listOf(within(BETA_ZONE, ZONES), sometimes(40, within(BETA_REGION, ['eu']))) }),
  shape({ matchExpressions: listOf(within(HOSTNAME, NODE_NAMES)) }),
  shape({ matchFields: [{ key: 'metadata.name', operator: 'In', values: ['n1'] }] }),
);

const nodeAffinity = sometimes(60, shape({ required: shape({ nodeSelectorTerms: between(1, 2, volumeTerm) }) }));

const csiSource = (name) => ({ csi: { driver: DRIVER, volumeHandle: name } });

const inTreeSource = (name) =>
  pick(
    { awsElasticBlockStore: { volumeID: `aws://east/vol-${name}` } },
    { awsElasticBlockStore: { volumeID: `vol-${name}` } },
    { gcePersistentDisk: { pdName: name } },
    { cinder: { volumeID: name } },
    {
      azureDisk: {
        diskName: name,
        diskURI: `/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/disks/${name}`,
        kind: 'Managed',
      },
    },
  );

const claimSpec = (fields) =>
  shape({
    accessModes: ['ReadWriteOnce'],
    resources: shape({ requests: shape({ storage: pick(...SIZES) }) }),
    ...fields,
  });

function boundClaim(claim, minor) {
  const name = volumeNameOf(claim);
  const zones = someOf(ZONES).map((list) => list.join('__'));
  const labels = sometimes(40, pick(shape({ [ZONE]: zones }), shape({ [BETA_ZONE]: zones }), { [REGION]: 'eu' }));
  const spec = merged(
    shape({ capacity: { storage: '40Gi' }, accessModes: ['ReadWriteOnce'], nodeAffinity }),
    pick(csiSource(name), inTreeSource(name)),
  );
  return listOf(
    sometimes(97, made('PersistentVolume', name, { labels, spec, status: { phase: 'Bound' } })),
    made('PersistentVolumeClaim', claim, {
      annotations: sometimes(97, { [ANNOTATION.bindCompleted]: 'yes' }),
      spec: claimSpec({
        volumeName: name,
        accessModes: listOf(pick('ReadWriteOnce', minor >= 27 ? 'ReadWriteOncePod' : 'ReadWriteOnce')),
      }),
      status: { phase: 'Bound' },
    }),
  );
}

const unboundClaim = (claim) =>
  made('PersistentVolumeClaim', claim, {
    annotations: sometimes(15, shape({ [ANNOTATION.selectedNode]: pick(...NODE_NAMES) })),
    metadata: sometimes(2, { deletionTimestamp: '2026-03-02T10:00:00Z' }),
    spec: claimSpec({
      storageClassName: pick(...Array(4).fill(['block', 'manual', 'in-tree']).flat(), pick('eager', 'gone', '')),
      volumeMode: sometimes(10, 'Block'),
      selector: sometimes(15, { matchLabels: { speed: 'fast' } }),
    }),
  });

/** No two have the same size, since the scheduler chooses among equals at random. */
const spareVolume = (index) =>
  made('PersistentVolume', `spare-${index}`, {
    labels: sometimes(50, { speed: 'fast' }),
    spec: shape({
      ...csiSource(`spare-${index}`),
      capacity: { storage: ['5Gi', '10Gi', '20Gi', '40Gi', '80Gi'][index] },
      storageClassName: pick('manual', 'manual', 'block'),
      accessModes: pick(['ReadWriteOnce'], ['ReadWriteOnce', 'ReadOnlyMany'], ['ReadWriteOnce'], ['ReadWriteMany']),
      volumeMode: sometimes(10, 'Block'),
      claimRef: sometimes(20, { namespace: 'shop', name: CLAIM_NAMES[index] }),
      nodeAffinity,
    }),
    status: shape({ phase: pick('Available', 'Available', 'Available', 'Released') }),
  });

const storageClass = (name, provisioner, volumeBindingMode = 'WaitForFirstConsumer') =>
  made('StorageClass', name, {
    provisioner,
    volumeBindingMode,
    allowedTopologies: sometimes(
      50,
      listOf(shape({ matchLabelExpressions: listOf(shape({ key: ZONE, values: someOf(ZONES) })) })),
    ),
  });

const capacityReport = (name) =>
  made('CSIStorageCapacity', `ops/${name}`, {
    storageClassName: pick('block', 'block', 'block', 'manual'),
    nodeTopology: sometimes(90, pick(...ZONES.map((zone) => ({ matchLabels: { [ZONE]: zone } })), {})),
    capacity: sometimes(90, pick(...SIZES)),
    maximumVolumeSize: sometimes(25, pick(...SIZES)),
  });

const csiNode = (name) =>
  made('CSINode', name, {
    annotations: sometimes(70, { [ANNOTATION.migratedPlugins]: IN_TREE.map(({ plugin }) => plugin).join() }),
    spec: shape({
      drivers: listOf(
        ...[DRIVER, ...IN_TREE.map(({ driver }) => driver)].map((driver) =>
          sometimes(
            85,
            shape({ name: driver, nodeID: name, allocatable: sometimes(85, shape({ count: pick(0, 1, 1, 2, 3) })) }),
          ),
        ),
      ),
    }),
  });

const attachment = (name) =>
  made('VolumeAttachment', name, {
    spec: shape({
      attacher: DRIVER,
      nodeName: pick(...NODE_NAMES),
      source: shape({ persistentVolumeName: pick(...CLAIMS.map(volumeNameOf), 'spare-0') }),
    }),
  });

export const storageObjects = (minor) =>
  listOf(
    storageClass('block', DRIVER),
    storageClass('manual', 'kubernetes.io/no-provisioner'),
    storageClass('in-tree', 'kubernetes.io/aws-ebs'),
    storageClass('eager', DRIVER, 'Immediate'),
    sometimes(60, made('CSIDriver', DRIVER, { spec: shape({ storageCapacity: pick(true, true, false) }) })),
    ...['a', 'b', 'c'].map((name) => sometimes(70, capacityReport(`room-${name}`))),
    ...NODE_NAMES.map((name) => sometimes(85, csiNode(name))),
    ...[0, 1, 2, 3, 4].map((index) => sometimes(60, spareVolume(index))),
    ...CLAIMS.map((claim) => sometimes(97, pick(boundClaim(claim, minor), unboundClaim(claim)))),
    ...['a', 'b', 'c', 'd'].map((name) => sometimes(60, attachment(`attachment-${name}`))),
  );

const readOnly = pick(true, false);

const rawDisk = pick(
  shape({ awsElasticBlockStore: shape({ volumeID: pick('vol-raw', 'vol-pv-shop-c1'), readOnly }) }),
  shape({ gcePersistentDisk: shape({ pdName: 'raw', readOnly }) }),
  shape({ iscsi: shape({ targetPortal: '10.0.0.9', iqn: 'iqn.2026-01.com.example:raw', lun: 0, readOnly }) }),
  shape({ rbd: shape({ monitors: someOf(['m1', 'm2', 'm3']), image: 'raw', pool: sometimes(20, 'other'), readOnly }) }),
);

/** A pod's volumes, which name the claims of `storageObjects`. */
export const volumes = listOf(
  sometimes(
    60,
    someOf(CLAIM_NAMES).map((names) =>
      names.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } })),
    ),
  ),
  sometimes(30, merged({ name: 'raw' }, rawDisk)),
);
