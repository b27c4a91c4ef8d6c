import { expect, test } from '@jest/globals';
import { node, pod } from '../support/builders.js';
import { workload } from '../support/workloads.js';
import { explained } from './explained.js';

function outdated(was, is, fields = {}) {
  const set = workload('StatefulSet', 'db', is, { status: { updateRevision: 'new' }, ...fields });
  const member = pod('db-0', { owner: set, labels: { app: 'db', 'controller-revision-hash': 'old' }, ...was });
  return explained(member, [set, node('a', { labels: { pool: 'general' } })]);
}

const HUGE = { requests: { memory: '200Gi' } };

test.each([
  [HUGE, { requests: { memory: '2Gi' } }, '2Gi memory in place of 200Gi'],
  [{ nodeSelector: { pool: 'genral' } }, {}, 'no node labels'],
  [
    {
      nodeName: 'a',
      status: {
        phase: 'Pending',
        containerStatuses: [{ name: 'app', state: { waiting: { reason: 'ImagePullBackOff' } } }],
      },
    },
    { containers: [{ name: 'app', image: 'app:2' }] },
    'image app:2',
  ],
])('a member with %j whose template is corrected is outdated, and nothing is guessed', (was, is, change) => {
  const { codes, evidence, advice } = outdated(was, is);
  expect([codes[0], codes.filter((code) => code.endsWith('Mistyped'))]).toEqual(['PodOutdated', []]);
  expect(evidence).toContain(change);
  expect(advice).toMatch(/^delete the pod, so that it is made from the current template\n.*db-0.*$/);
});

test('a template that keeps the fault is not called corrected', () => {
  expect(outdated(HUGE, HUGE).codes).toEqual(['RequestMistyped']);
});

test('nor is one that a partition keeps from the pod', () => {
  const partitioned = { updateStrategy: { rollingUpdate: { partition: 1 } } };
  expect(outdated(HUGE, { requests: { memory: '2Gi' } }, partitioned).codes).toEqual(['RequestExceedsNodeSize']);
});
