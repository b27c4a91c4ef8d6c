import { expect, test } from '@jest/globals';
import { rolloutBudget, stalledRollout } from '../../src/simulate/rollout-state.js';
import { deploy } from '../../src/simulate/what-if.js';
import { node, snapshotOf } from '../support/builders.js';
import { storageClass, volume } from '../support/volumes.js';
import { deployed, revision, workload } from '../support/workloads.js';

const NODES = [node('a'), node('b')];
const cpu = (amount) => ({ requests: { cpu: amount } });
const placementOf = (subject, objects = NODES) => deploy(subject, snapshotOf(objects)).placement;

test('replicas are placed until the nodes are full', () => {
  const nodes = ['a', 'b'].map((name) => ({ name, replicas: 2 }));
  expect(placementOf(workload('Deployment', 'web', cpu('2'), { replicas: 5 }))).toEqual({ wanted: 5, fit: 4, nodes });
});

test('a DaemonSet wants a pod on each node that it selects and tolerates', () => {
  const objects = [
    ...NODES,
    node('c', { taints: [{ key: 'gpu', effect: 'NoSchedule' }] }),
    node('d', { allocatable: { cpu: '1' } }),
  ];
  expect(placementOf(workload('DaemonSet', 'agent', cpu('2')), objects)).toMatchObject({ wanted: 3, fit: 2 });
});

test("each of a StatefulSet's members takes a volume of its own", () => {
  const spec = {
    storageClassName: 'fast',
    accessModes: ['ReadWriteOnce'],
    resources: { requests: { storage: '1Gi' } },
  };
  const set = workload(
    'StatefulSet',
    'db',
    {},
    { replicas: 3, volumeClaimTemplates: [{ metadata: { name: 'data' }, spec }] },
  );
  const storage = [storageClass('fast', { provisioner: 'kubernetes.io/no-provisioner' }), volume('one'), volume('two')];
  expect(placementOf(set, [...NODES, ...storage])).toMatchObject({ wanted: 3, fit: 2 });
});

test('a new version takes the room of the old one, if its strategy lets it', () => {
  const version = (strategy?) => workload('Deployment', 'web', cpu('3'), { replicas: 2, strategy });
  const cluster = [...NODES, ...deployed(version(), ['a', 'b'])];
  expect(placementOf(version({ type: 'Recreate' }), cluster).fit).toBe(2);
  expect(deploy(version(), snapshotOf(cluster))).toMatchObject({ stalled: true, placement: { fit: 0 } });
});

test.each([
  [3, undefined, { maxSurge: 1, maxUnavailable: 0 }],
  [10, undefined, { maxSurge: 3, maxUnavailable: 2 }],
  [3, { rollingUpdate: { maxSurge: 0, maxUnavailable: '10%' } }, { maxSurge: 0, maxUnavailable: 1 }],
  [3, { type: 'Recreate' }, { maxSurge: 0, maxUnavailable: 3 }],
])('%i replicas with strategy %j may be %j', (replicas, strategy, budget) => {
  expect(rolloutBudget(workload('Deployment', 'web', {}, { replicas, strategy }))).toEqual(budget);
});

test.each([
  [0, true],
  [1, false],
])('with maxUnavailable %i, a rollout that has lost no pod is stalled: %p', (maxUnavailable, isStalled) => {
  const deployment = workload(
    'Deployment',
    'web',
    {},
    { replicas: 2, strategy: { rollingUpdate: { maxUnavailable } } },
  );
  const [newSet, pending] = revision(deployment, 2, [undefined]);
  const snapshot = snapshotOf([...NODES, deployment, ...revision(deployment, 1, ['a', 'b']), newSet, pending]);
  expect(stalledRollout(pending, snapshot) !== undefined).toBe(isStalled);
});
