import { node, pod } from '../support/builders.js';
import { bound, mounting } from '../support/volumes.js';
import { FINISHED, PASSES, ruleTable, UNCHECKED } from './outcomes.js';

const OPEN = { a: PASSES, b: PASSES };
const IN_USE = { a: ['diskInUse'], b: PASSES };
const HELD = { a: ['claimHeldByOnePod'], b: ['claimHeldByOnePod'] };
const DOUBTFUL = { a: UNCHECKED, b: UNCHECKED };

const disk = (source, fields) => ({ volumes: [{ name: 'disk', [source]: fields }] });
const holder = (fields, name = 'holder') => pod(name, { nodeName: 'a', ...fields });
const sharing = (source, ours, theirs = ours) => [disk(source, ours), [holder(disk(source, theirs))]];
const rbd = { image: 'data', monitors: ['m1', 'm2'] };
const exclusive = bound('data', {}, { accessModes: ['ReadWriteOncePod'] });

ruleTable(
  'VolumeRestrictions',
  [node('a'), node('b')],
  [
    [
      'an EBS volume, even between readers',
      ...sharing('awsElasticBlockStore', { volumeID: 'v', readOnly: true }),
      IN_USE,
    ],
    ['another EBS volume', ...sharing('awsElasticBlockStore', { volumeID: 'v' }, { volumeID: 'w' }), OPEN],
    ['a GCE disk between readers', ...sharing('gcePersistentDisk', { pdName: 'v', readOnly: true }), OPEN],
    ['with a writer', ...sharing('gcePersistentDisk', { pdName: 'v', readOnly: true }, { pdName: 'v' }), IN_USE],
    ['an iSCSI target', ...sharing('iscsi', { iqn: 'iqn.v' }), IN_USE],
    [
      'an RBD image with a monitor in common',
      ...sharing('rbd', rbd, { ...rbd, pool: 'rbd', monitors: ['m2'] }),
      IN_USE,
    ],
    ['with none', ...sharing('rbd', rbd, { ...rbd, monitors: ['m3'] }), OPEN],
    ['ReadWriteOncePod in use closes every node', mounting('data'), [...exclusive, holder(mounting('data'))], HELD],
    [
      'not once the holder has finished',
      mounting('data'),
      [...exclusive, holder({ ...mounting('data'), ...FINISHED })],
      OPEN,
    ],
    [
      'nor for a namesake in another namespace',
      mounting('data'),
      [...exclusive, holder(mounting('data'), 'ops/holder')],
      OPEN,
    ],
    ['ReadWriteOnce is not enforced', mounting('data'), [...bound('data'), holder(mounting('data'))], OPEN],
    ['claims unread', mounting('data'), [], DOUBTFUL, { unread: ['PersistentVolumeClaim'] }],
    ['pods unread', mounting('data'), exclusive, DOUBTFUL, { unread: ['Pod'] }],
    ['pods unread, for a claim that can be shared', mounting('data'), bound('data'), OPEN, { unread: ['Pod'] }],
  ],
);
