import { expect, test } from '@jest/globals';
import { parseTargets } from '../../src/diagnose/query.js';
import { UsageFailure } from '../../src/model/failure.js';

test.each([
  ['web', 'Pod'],
  ['po/web', 'Pod'],
  ['pods/web', 'Pod'],
  ['pod web', 'Pod'],
  ['deploy/web', 'Deployment'],
  ['Deployment/web', 'Deployment'],
  ['deployment.apps/web', 'Deployment'],
  ['deployments.v1.apps/web', 'Deployment'],
  ['deploy web', 'Deployment'],
  ['sts/web', 'StatefulSet'],
  ['ds/web', 'DaemonSet'],
  ['rs/web', 'ReplicaSet'],
  ['job.batch/web', 'Job'],
  ['cj/web', 'CronJob'],
  ['web pod/web', 'Pod'],
])('%s is the %s', (words, kind) => {
  expect(parseTargets(words.split(' '))).toEqual([{ kind, name: 'web' }]);
});

test.each(['es', 'job.batch.volcano.sh'])('%s is left for the cluster to know', (type) => {
  expect(parseTargets([`${type}/web`])).toEqual([{ kind: 'CustomResource', type, name: 'web' }]);
});

test('a type word alone is the name of a pod', () => {
  expect(parseTargets(['job'])).toEqual([{ kind: 'Pod', name: 'job' }]);
});

test.each(['secret/web', 'svc/web', 'a b/web', 'pod/', '/web', 'pod/../x', 'a,b=c'])('%s is refused', (word) => {
  expect(() => parseTargets([word])).toThrow(UsageFailure);
});
