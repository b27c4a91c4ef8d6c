import { expect, test } from '@jest/globals';
import { crossCheck } from '../../../src/explain/scheduler/cross-check.js';
import { node, pod, refused } from '../../support/builders.js';
import { mounting } from '../../support/volumes.js';
import { nodeAffinity, oneOf, situationOf } from '../explained.js';

const NODES = [node('a', { taints: [{ key: 'spot', effect: 'NoSchedule' }] }), node('b')];
const TAINT = '1 node(s) had untolerated taint {spot: }';
const large = { requests: { cpu: '5' } };
const pinnedTo = (name) => ({ affinity: nodeAffinity({ matchFields: [oneOf('metadata.name', name)] }) });
const noFit = (reasons, nodes = 2) => `0/${nodes} nodes are available: ${reasons}.`;
const check = (said, fields, options?, nodes = NODES) =>
  crossCheck(situationOf(pod('web', { ...fields, status: refused(said, { minutes: 10 }) }), nodes, options));
const rows = (list) => list.map(([title, ...row]) => [title, row]);

test('says that the two agree, and how old the attempt is', () => {
  const said = noFit(`1 Insufficient cpu, ${TAINT}`);
  const message = "The scheduler's last attempt (10m ago) agrees with this replay.";
  expect(check(said, large)).toEqual({ agreement: 'agrees', message, said });
});

test.each(
  rows([
    [
      'a node with two short resources',
      noFit(`1 Insufficient cpu, 1 Insufficient memory, ${TAINT}`),
      { requests: { cpu: '5', memory: '1Ti' } },
    ],
    ['a release that reports every failure', noFit(`2 Insufficient cpu, ${TAINT}`), large, { version: 'v1.24.3' }],
    [
      'nodes that were narrowed out',
      noFit("1 Insufficient cpu, 1 node(s) didn't satisfy plugin(s) [NodeAffinity]"),
      { ...large, ...pinnedTo('b') },
    ],
    ['or left uncounted', noFit('1 Insufficient cpu'), { ...large, ...pinnedTo('b') }, { version: 'v1.31.4' }],
    ['a named node that is gone', 'nodeinfo not found for node name "gone"', pinnedTo('gone'), { version: 'v1.29.4' }],
    ['a pod-wide rejection', `${noFit('persistentvolumeclaim "data" not found')} not found`, mounting('data')],
    ['a message that was cut', '0/2 nodes are available: 1 Insufficient cpu, 1 node(s) ha ...', large],
    ['a cluster without nodes', 'no nodes available to schedule pods', {}, {}, []],
  ]),
)('agrees on %s', (_title, row) => {
  expect(check(...row).agreement).toBe('agrees');
});

test.each(
  rows([
    [
      'another count',
      /counted 2 nodes under "Insufficient cpu", where the replay finds 1\. The cluster may/,
      noFit('2 Insufficient cpu'),
      large,
    ],
    [
      'another resource',
      /"Insufficient memory", where the replay finds none/,
      noFit(`1 Insufficient memory, ${TAINT}`),
      large,
    ],
    ['a reason that is new', /did not report a shortage of cpu, which the replay finds on 1 node/, noFit(TAINT), large],
    ['a node that fits', /the replay accepts b\. .* profile or an extender/, noFit(`1 Insufficient cpu, ${TAINT}`), {}],
    [
      'other nodes',
      /saw 3 nodes, and the cluster now has 2\. The cluster has changed/,
      noFit('3 Insufficient cpu', 3),
      large,
    ],
    ['a claim that has come', /which is not so now/, noFit('persistentvolumeclaim "data" not found'), large],
    [
      "an extender's reason",
      /no default filter gives, "no licence"\. It probably has a custom profile/,
      noFit(`1 no licence, ${TAINT}`),
      {},
    ],
    [
      'another scheduler',
      /packer is not the default scheduler/,
      noFit('2 Insufficient cpu'),
      { schedulerName: 'packer' },
    ],
    [
      'a reason that no unchecked rule could give',
      /were unschedulable/,
      noFit(`1 node(s) were unschedulable, ${TAINT}`),
      {},
      { unread: ['Pod'] },
    ],
  ]),
)('differs on %s', (_title, [message, ...row]) => {
  expect(check(...row)).toMatchObject({ agreement: 'differs', message: expect.stringMatching(message) });
});

test.each(
  rows([
    ['nodes unread', /nodes were not read/, noFit('2 Insufficient cpu'), large, { unread: ['Node'] }, []],
    [
      'pods unread',
      /only in part, since NodeResourcesFit/,
      noFit(`1 Insufficient cpu, ${TAINT}`),
      {},
      { unread: ['Pod'] },
    ],
    [
      'claims unread',
      /only in part, since VolumeBinding/,
      noFit('persistentvolumeclaim "data" not found'),
      mounting('data'),
      { unread: ['PersistentVolumeClaim'] },
    ],
    [
      'a wait for volumes',
      /chose a node/,
      'running PreBind plugin "VolumeBinding": binding volumes: context deadline exceeded',
      {},
    ],
    ['unknown words', /not in the words of kube-scheduler/, 'queue resource quota insufficient', {}],
  ]),
)('does not pretend to compare: %s', (_title, [message, ...row]) => {
  expect(check(...row)).toEqual({ agreement: 'notCompared', message: expect.stringMatching(message), said: row[0] });
});

test('says nothing of a pod that the scheduler has not tried', () => {
  expect(crossCheck(situationOf(pod('web'), NODES))).toBeUndefined();
  expect(check('Scheduling is blocked due to non-empty scheduling gates', {})).toBeUndefined();
});
