import { expect, test } from '@jest/globals';
import { hasAllItsPods } from '../../src/diagnose/watch.js';
import { snapshotOf } from '../support/builders.js';
import { deployed, revision, workload } from '../support/workloads.js';

const seen = (observedGeneration, status = {}) => ({
  metadata: { generation: 2 },
  status: { observedGeneration, ...status },
});

function deployment(observed, number, ...revisions) {
  const annotations = { 'deployment.kubernetes.io/revision': String(number) };
  const web = workload('Deployment', 'web', {}, { ...seen(observed), annotations });
  return [web, ...revisions.flatMap((nodes, index) => revision(web, index + 1, nodes))];
}

const statefulSet = (updateStrategy?) =>
  deployed(workload('StatefulSet', 'db', {}, { ...seen(2, { updateRevision: 'new' }), updateStrategy }), ['a'], {
    labels: { 'controller-revision-hash': 'old' },
  });

const daemonSet = (updatedNumberScheduled) =>
  deployed(workload('DaemonSet', 'agent', {}, seen(2, { desiredNumberScheduled: 1, updatedNumberScheduled })), ['a']);

test.each([
  ['a Deployment whose change the controller has not seen', deployment(1, 1, ['a']), false],
  ['a Deployment whose new revision has no pod yet', deployment(2, 2, ['a']), false],
  ['a Deployment that has rolled out', deployment(2, 2, [], ['a']), true],
  ['a StatefulSet with a member still to update', statefulSet(), false],
  ['a StatefulSet that spares that member', statefulSet({ rollingUpdate: { partition: 1 } }), true],
  ['a DaemonSet with a pod still to update', daemonSet(0), false],
  ['a DaemonSet that has rolled out', daemonSet(1), true],
])('%s', (_, objects, expected) => {
  expect(hasAllItsPods(objects[0], snapshotOf(objects))).toBe(expected);
});
