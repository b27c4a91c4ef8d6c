import { node, object, pod } from '../support/builders.js';
import { bound, claim, DRIVER, EBS_DISK, MIGRATED, mounting, storageClass } from '../support/volumes.js';
import { nominatedTo, PASSES, ruleTable, UNCHECKED } from './outcomes.js';

const FULL = ['attachLimit'];
const EBS = 'ebs.csi.aws.com';
const limit = (count, name = DRIVER, annotations?) =>
  object('CSINode', 'a', { annotations, spec: { drivers: [{ name, allocatable: { count } }] } });
const user = (names, fields?) => pod('user', { nodeName: 'a', ...mounting(...names), ...fields });
const attachment = (name) =>
  object('VolumeAttachment', name, {
    spec: { attacher: DRIVER, nodeName: 'a', source: { persistentVolumeName: `pv-${name}` } },
  });
const data = mounting('data');
const CLAIMS = [...bound('data'), ...bound('logs')];
const legacyNode = node('a', { allocatable: { [`attachable-volumes-csi-${DRIVER}`]: '0' } });
const insistent = object('CSIDriver', DRIVER, { spec: { preventPodSchedulingIfMissing: true } });
const inlineDisk = { volumes: [{ name: 'disk', awsElasticBlockStore: { volumeID: 'vol-1' } }] };

ruleTable(
  'NodeVolumeLimits',
  [node('a')],
  [
    ['the last slot', data, [...CLAIMS, limit(2), user(['logs'])], PASSES],
    ['no slot', data, [...CLAIMS, limit(1), user(['logs'])], FULL],
    ["a nominated pod's volume takes one", data, [...CLAIMS, limit(1), user(['logs'], nominatedTo('a'))], FULL],
    ['a volume in use there is not new', data, [...CLAIMS, limit(1), user(['data', 'logs'])], PASSES],
    ['no CSINode, no limit', data, CLAIMS, PASSES],
    ["another driver's limit", data, [...CLAIMS, limit(0, EBS)], PASSES],
    ["an unbound claim counts under its class's provisioner", data, [claim('data'), storageClass(), limit(0)], FULL],
    ['and not without a class', data, [claim('data'), limit(0)], PASSES],
    ['an inline CSI volume does not count', { volumes: [{ name: 'v', csi: { driver: DRIVER } }] }, [limit(0)], PASSES],
    ['a leftover attachment does', data, [...CLAIMS, limit(1), attachment('logs')], FULL],
    ["even of the pod's own volume", data, [...CLAIMS, limit(1), attachment('data')], FULL],
    ['but only once with its user', data, [...CLAIMS, limit(2), attachment('logs'), user(['logs'])], PASSES],
    ['and not before 1.32', data, [...CLAIMS, limit(1), attachment('logs')], PASSES, { version: 'v1.31.4' }],
    ['an in-tree disk counts under its driver', data, [...bound('data', EBS_DISK), limit(0, EBS)], FULL],
    ['before 1.27 not on any node', data, [...bound('data', EBS_DISK), limit(0, EBS)], PASSES, { version: 'v1.25.3' }],
    ['but on one that is migrated', inlineDisk, [limit(0, EBS, MIGRATED)], FULL, { version: 'v1.25.3' }],
    [
      'and a Cinder disk on any',
      data,
      [...bound('data', { csi: undefined, cinder: { volumeID: 'v' } }), limit(0, 'cinder.csi.openstack.org')],
      FULL,
      { version: 'v1.24.3' },
    ],
    [
      'both spellings of an EBS volume are one',
      inlineDisk,
      [...bound('logs', EBS_DISK), limit(1, EBS), user(['logs'])],
      PASSES,
    ],
    ["the node's allocatable is a limit through 1.31", data, [...CLAIMS, legacyNode], FULL, { version: 'v1.31.4' }],
    ['and not later', data, [...CLAIMS, legacyNode], PASSES],
    [
      'a driver that insists on being present',
      data,
      [...CLAIMS, insistent],
      ['driverNotOnNode'],
      { version: 'v1.37.0' },
    ],
    ['and is', data, [...CLAIMS, insistent, limit(1)], PASSES, { version: 'v1.37.0' }],
    ['CSINodes unread', data, CLAIMS, UNCHECKED, { unread: ['CSINode'] }],
    ['attachments unread', data, [...CLAIMS, limit(9)], UNCHECKED, { unread: ['VolumeAttachment'] }],
    [
      "others' claims unread",
      data,
      [...CLAIMS, limit(1), user(['other'])],
      UNCHECKED,
      { unread: ['PersistentVolumeClaim'] },
    ],
    [
      'but too few to matter',
      data,
      [...CLAIMS, limit(2), user(['other'])],
      PASSES,
      { unread: ['PersistentVolumeClaim'] },
    ],
  ],
);
