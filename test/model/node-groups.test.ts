import { expect, test } from '@jest/globals';
import { project } from '../../src/cluster/objects/project.js';
import { nodeGroupsOf } from '../../src/model/node-groups.js';
import { autoscalerStatus, statusOfGroups } from '../support/autoscaler-status.js';
import { snapshotOf } from '../support/builders.js';

const groupsIn = (status) => nodeGroupsOf(snapshotOf([autoscalerStatus(status)]));

test('reads sizes and the error of a back-off', () => {
  const backOff = { errorCode: 'QUOTA_EXCEEDED', errorMessage: 'Quota "CPUS": 24' };
  const status = statusOfGroups({ name: 'https://cloud.test/groups/gke-c-web-1a-grp', target: 2, max: 9, backOff });
  expect(nodeGroupsOf(snapshotOf([status]))).toEqual([
    { name: 'gke-c-web-1a-grp', minSize: 0, maxSize: 9, targetSize: 2, isHealthy: true, backOff },
  ]);
});

test('reads the plain text of releases up to 1.29', () => {
  const group = (name, health, scaleUp) => `  Name:        ${name}
  Health:      ${health} (ready=3 unready=0 (resourceUnready=0) registered=3 cloudProviderTarget=3 (minSize=1, maxSize=4))
               LastProbeTime:      2024-01-02 09:59:55.1 +0000 UTC m=+5.1
  ScaleUp:     ${scaleUp} (ready=3 cloudProviderTarget=3)
  ScaleDown:   NoCandidates (candidates=0)
`;
  const head =
    'Cluster-autoscaler status at 2024-01-02:\nCluster-wide:\n  Health:      Healthy (ready=6)\n\nNodeGroups:\n';
  const sizes = { minSize: 1, maxSize: 4, targetSize: 3 };
  expect(groupsIn(`${head}${group('a', 'Healthy', 'Backoff')}\n${group('b', 'Unhealthy', 'NoActivity')}`)).toEqual([
    { name: 'a', ...sizes, isHealthy: true, backOff: {} },
    { name: 'b', ...sizes, isHealthy: false },
  ]);
});

test.each(['', 'autoscalerStatus: Initializing', 'nodeGroups: [', 'nodeGroups: [7]'])(
  'finds no group in %j',
  (status) => {
    expect(groupsIn(status)).toEqual([]);
  },
);

test('keeps no other ConfigMap, and no other key of this one', () => {
  const data = { status: 'a', password: 'b' };
  const kept = (name) => project({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data }, 'whole')?.data;
  expect([kept('settings'), kept('cluster-autoscaler-status')]).toEqual([undefined, { status: 'a' }]);
});
