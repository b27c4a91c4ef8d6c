import { describe, expect, test } from '@jest/globals';
import { behaviourOf } from '../../src/model/versions.js';
import { ANNOTATION, BETA_ZONE, HOSTNAME, ZONE } from '../../src/model/well-known.js';
import { staticMismatches } from '../../src/predicates/volume-binding/supply.js';
import { node, object, ownedBy, pod } from '../support/builders.js';
import {
  bound,
  claim,
  DRIVER,
  EBS_DISK,
  MIGRATED,
  mounting,
  pinnedTo,
  storageClass,
  volume,
} from '../support/volumes.js';
import { PASSES, ruleTable, TERMINATING, UNCHECKED } from './outcomes.js';

const NODES = [node('a', { labels: { [ZONE]: 'east' } })];
const data = mounting('data');
const table = (title, rows) => describe(title, () => ruleTable('VolumeBinding', NODES, rows));

const UNBOUND = ['claimUnbound'];
const ephemeral = { volumes: [{ name: 'tmp', ephemeral: {} }] };

table('a claim that no node can serve', [
  ['is missing', data, [], ['claimMissing']],
  ['is lost', data, bound('data', {}, { phase: 'Lost' }), ['claimLost']],
  ['is being deleted', data, bound('data', {}, TERMINATING), ['claimDeleting']],
  ['has lost its volume', data, bound('data').slice(0, 1), ['volumeMissing']],
  ['has an Immediate class', data, [claim('data'), storageClass('fast', { volumeBindingMode: 'Immediate' })], UNBOUND],
  ['has a class that does not exist', data, [claim('data')], UNBOUND],
  [
    'names a volume but is not bound yet',
    data,
    [claim('data', { volumeName: 'pv' }), volume('pv'), storageClass()],
    UNBOUND,
  ],
  [
    'has a beta annotation that overrides its class',
    data,
    [claim('data', { annotations: { [ANNOTATION.betaStorageClass]: '' } }), storageClass()],
    UNBOUND,
  ],
  ["is not the pod's own ephemeral one", ephemeral, bound('web-tmp'), ['claimNotOwned']],
  ['unlike one that is', ephemeral, bound('web-tmp', {}, { metadata: ownedBy(pod('web')) }), PASSES],
  [
    'does not hide the others',
    mounting('gone', 'data'),
    bound('data', pinnedTo(ZONE, 'west')),
    ['claimMissing', 'volumeElsewhere'],
  ],
  ['claims unread', data, [], UNCHECKED, { unread: ['PersistentVolumeClaim'] }],
  ['classes unread', data, [claim('data')], UNCHECKED, { unread: ['StorageClass'] }],
]);

const ELSEWHERE = ['volumeElsewhere'];
const migrated = object('CSINode', 'a', { annotations: MIGRATED });
const withDriverKey = node('a', { labels: { 'topology.ebs.csi.aws.com/zone': 'east' } });
const byField = {
  nodeAffinity: {
    required: { nodeSelectorTerms: [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: ['b'] }] }] },
  },
};
const renamedHost = [node('a', { labels: { [HOSTNAME]: 'host' } }), ...bound('data', pinnedTo(HOSTNAME, 'host'))];
const ebsIn = (key) => bound('data', { ...EBS_DISK, ...pinnedTo(key, 'east') });

table('a bound claim', [
  ['in the zone', data, bound('data', pinnedTo(ZONE, 'east')), PASSES],
  ['in another', data, bound('data', pinnedTo(ZONE, 'west')), ELSEWHERE],
  ['whose volume selects by field, which is ignored', data, bound('data', byField), PASSES],
  ['in-tree, on a node that is not migrated', data, ebsIn(ZONE), PASSES],
  ["migrated, needs the driver's key", data, [...ebsIn(ZONE), migrated], ELSEWHERE],
  ['which also stands in for the beta one', data, [...ebsIn(BETA_ZONE), migrated, withDriverKey], PASSES],
  [
    'and is made from a zone label',
    data,
    [...bound('data', { ...EBS_DISK, labels: { [ZONE]: 'west' } }), migrated, withDriverKey],
    ELSEWHERE,
  ],
  [
    'but not for an Azure disk',
    data,
    [...bound('data', { csi: undefined, azureDisk: {}, ...pinnedTo(ZONE, 'east') }), migrated],
    PASSES,
  ],
  ['on a host whose label is not its name', data, renamedHost, PASSES],
  ['which some releases mistake', data, renamedHost, ['hostnameNotNodeName'], { version: 'v1.30.5' }],
  ['volumes unread', data, bound('data').slice(0, 1), UNCHECKED, { unread: ['PersistentVolume'] }],
  ['CSINodes unread', data, ebsIn(ZONE), UNCHECKED, { unread: ['CSINode'] }],
  ['CSINodes unread, for a CSI volume', data, bound('data'), PASSES, { unread: ['CSINode'] }],
]);

const NONE = ['noStaticVolume'];
const manual = storageClass('fast', { provisioner: 'kubernetes.io/no-provisioner' });
const among = (...volumes) => [data, [manual, claim('data'), ...volumes]];
const reserved = { claimRef: { namespace: 'shop', name: 'data' } };
const twoClaims = [manual, claim('data', { size: '20Gi' }), claim('logs'), volume('large', { size: '20Gi' })];

table('a claim that needs an existing volume', [
  ['finds one', ...among(volume('pv', pinnedTo(ZONE, 'west', 'east'))), PASSES],
  ['finds none here', ...among(volume('pv', pinnedTo(ZONE, 'west'))), NONE],
  ['takes one reserved for it in any phase', ...among(volume('pv', { ...reserved, phase: 'Released' })), PASSES],
  ['and then no other', ...among(volume('free'), volume('pv', { ...reserved, ...pinnedTo(ZONE, 'west') })), NONE],
  ['does not share one', mounting('data', 'logs'), twoClaims, NONE],
  ['leaves the larger one to a larger claim', mounting('data', 'logs'), [...twoClaims, volume('small')], PASSES],
  ['volumes unread', ...among(), UNCHECKED, { unread: ['PersistentVolume'] }],
]);

test.each([
  ['class', { storageClassName: 'other' }],
  ['claimRef', { claimRef: { ...reserved.claimRef, uid: 'an-earlier-claim' } }],
  ['capacity', { size: '10G' }],
  ['volumeMode', { volumeMode: 'Block' }],
  ['volumeAttributesClass', { volumeAttributesClassName: 'fast' }],
  ['deleting', TERMINATING],
  ['phase', { phase: 'Released' }],
  ['selector', { labels: {} }],
  ['accessModes', { accessModes: ['ReadOnlyMany'] }],
])('an existing volume can fail by %s', (field, fields) => {
  const labels = { speed: 'fast' };
  const picky = claim('data', { selector: { matchLabels: labels } });
  expect(staticMismatches(volume('pv', { labels, ...fields }), picky, behaviourOf('v1.34.3'))).toEqual([field]);
});

const NO_ROOM = ['noCapacity'];
const allowing = (...allowedTopologies) => [claim('data'), storageClass('fast', { allowedTopologies })];
const zone = (...values) => ({ matchLabelExpressions: [{ key: ZONE, values }] });
const selected = (name) => claim('data', { selected: name });
const reporting = (fields) => [
  ...allowing(),
  object('CSIDriver', DRIVER, { spec: { storageCapacity: true } }),
  object('CSIStorageCapacity', 'ops/room', {
    storageClassName: 'fast',
    nodeTopology: {},
    capacity: '10Gi',
    ...fields,
  }),
];

table('a claim that is to be provisioned', [
  ['anywhere', data, allowing(), PASSES],
  ['in an allowed zone', data, allowing(zone('west'), zone('east')), PASSES],
  ['in another', data, allowing(zone('west')), ['topologyNotAllowed']],
  ['under an empty term', data, allowing({}), ['topologyNotAllowed']],
  ['need not be if a volume exists', data, [...allowing(zone('west')), volume('pv')], PASSES],
  ['on another node, even one that is gone', data, [selected('gone'), storageClass()], ['otherNodeSelected']],
  ['on this node, where no existing volume will do', data, [selected('a'), manual, volume('pv')], NONE],
  ['with just enough capacity', data, reporting({}), PASSES],
  ['where maximumVolumeSize decides', data, reporting({ maximumVolumeSize: '5Gi' }), NO_ROOM],
  ['with capacity elsewhere', data, reporting({ nodeTopology: { matchLabels: { [ZONE]: 'west' } } }), NO_ROOM],
  ['with capacity for no topology', data, reporting({ nodeTopology: undefined }), NO_ROOM],
  ['drivers unread', data, allowing(), UNCHECKED, { unread: ['CSIDriver'] }],
  ['capacities unread, of a driver that reports none', data, allowing(), PASSES, { unread: ['CSIStorageCapacity'] }],
  ['volumes unread', data, allowing(), PASSES, { unread: ['PersistentVolume'] }],
]);
