import { expect, test } from '@jest/globals';
import { project } from '../../src/cluster/objects/project.js';
import { revisionRestoredBy } from '../../src/simulate/successor.js';
import { snapshotOf } from '../support/builders.js';
import { replicaSet, workload } from '../support/workloads.js';

const web = (spec) => workload('Deployment', 'web', { dnsPolicy: 'ClusterFirst', ...spec });
const read = (object) => project(object, 'whole');
const FIRST = { requests: { cpu: '1' }, hostNetwork: true };

test.each([
  ['the same amount in another unit', { ...FIRST, requests: { cpu: '1000m' } }, 1],
  ['all but one field', { ...FIRST, hostNetwork: undefined }, undefined],
])('the revision that an edit leads back to, if it restores %s', (_, edited, expected) => {
  const present = web({ requests: { cpu: '9' } });
  const cluster = [present, replicaSet(web(FIRST), 1), replicaSet(present, 2)].map(read);
  expect(revisionRestoredBy(read(web(edited)), snapshotOf(cluster))?.number).toBe(expected);
});
