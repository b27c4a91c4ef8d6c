import { expect, test } from '@jest/globals';
import { replay } from '../../src/predicates/index.js';
import { node, object, pod, snapshotOf } from '../support/builders.js';
import { FINISHED, nominatedTo, PASSES, ruleTable, TERMINATING, UNCHECKED } from './outcomes.js';

const SHORT = ['insufficient'];
const GPU = 'example.com/gpu';
const asks = (requests) => ({ requests });
const other = (requests, fields?) => [pod('ops/other', { nodeName: 'a', requests, ...fields })];
const gpuClass = [object('DeviceClass', 'gpu', { spec: { extendedResourceName: GPU } })];

ruleTable(
  'NodeResourcesFit',
  [node('a')],
  [
    ['an exact fit', asks({ cpu: '1' }), other({ cpu: '3' }), PASSES],
    ['one millicore more', asks({ cpu: '1001m' }), other({ cpu: '3' }), SHORT],
    [
      'every short resource is listed',
      asks({ cpu: '5', memory: '17Gi', [GPU]: '1' }),
      [],
      [...SHORT, ...SHORT, ...SHORT],
    ],
    ['a pod that asks for nothing needs a slot', {}, [node('a', { allocatable: { pods: '1' } }), ...other({})], SHORT],
    ['a terminating pod counts', asks({ cpu: '2' }), other({ cpu: '3' }, TERMINATING), SHORT],
    ['a finished one does not', asks({ cpu: '2' }), other({ cpu: '3' }, FINISHED), PASSES],
    ['a nominated one of equal priority does', asks({ cpu: '2' }), other({ cpu: '3' }, nominatedTo('a')), SHORT],
    [
      'one of lower priority does not',
      { priority: 1, ...asks({ cpu: '2' }) },
      other({ cpu: '3' }, nominatedTo('a')),
      PASSES,
    ],
    ['a resource not asked for is not tested', asks({ cpu: '1' }), other({ memory: '17Gi' }), PASSES],
    ['but was before 1.28', asks({ cpu: '1' }), other({ memory: '17Gi' }), SHORT, { version: 'v1.27.3' }],
    ['unless the pod asked for nothing', {}, other({ memory: '17Gi' }), PASSES, { version: 'v1.27.3' }],
    ['no extended resource is asked for by zero', asks({ [GPU]: '0' }), other({ [GPU]: '1' }), PASSES],
    ['but was before 1.26', asks({ [GPU]: '0' }), other({ [GPU]: '1' }), SHORT, { version: 'v1.25.3' }],
    ['a DeviceClass takes over an extended resource', asks({ [GPU]: '1' }), gpuClass, PASSES, { version: 'v1.36.0' }],
    ['but not before 1.36', asks({ [GPU]: '1' }), gpuClass, SHORT],
    ['device classes unread', asks({ [GPU]: '1' }), [], UNCHECKED, { version: 'v1.36.0', unread: ['DeviceClass'] }],
    ['pods unread', asks({ cpu: '4' }), [], UNCHECKED, { unread: ['Pod'] }],
    ['pods unread, but the node is too small anyway', asks({ cpu: '5' }), [], SHORT, { unread: ['Pod'] }],
  ],
);

test('counts a nominated pod in what is used, and names it', () => {
  const nominee = pod('nominee', { requests: { cpu: '1' }, ...nominatedTo('a') });
  const [{ blockers }] = replay(
    pod('web', asks({ cpu: '2' })),
    snapshotOf([node('a'), nominee, ...other({ cpu: '1500m' })]),
  );
  expect(blockers).toEqual([
    {
      rule: 'NodeResourcesFit',
      reason: 'insufficient',
      resource: 'cpu',
      requested: 2000n,
      used: 2500n,
      allocatable: 4000n,
      nominated: [nominee],
    },
  ]);
});
