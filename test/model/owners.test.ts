import { expect, test } from '@jest/globals';
import { isNamedAfter } from '../../src/model/owners.js';

const LONG = 'a'.repeat(52);

test.each([
  ['web-7c78b764bc-x2k9p', 'Deployment', 'web', true],
  ['web-worker-7c78b764bc-x2k9p', 'Deployment', 'web', false],
  ['web-db-0', 'Deployment', 'web', false],
  ['db-12', 'StatefulSet', 'db', true],
  ['db-replica-0', 'StatefulSet', 'db', false],
  ['agent-x2k9p', 'DaemonSet', 'agent', true],
  ['agent-gpu-x2k9p', 'DaemonSet', 'agent', false],
  ['sum-3-x2k9p', 'Job', 'sum', true],
  ['nightly-29381760-x2k9p', 'CronJob', 'nightly', true],
  ['debug', 'Pod', 'debug', true],
  ['debug-2', 'Pod', 'debug', false],
  [`${LONG}-7c78bx2k9p`, 'Deployment', LONG, true],
])('pod %s is named after %s %s: %s', (pod, kind, name, expected) => {
  expect(isNamedAfter(pod, { kind, namespace: 'shop', name })).toBe(expected);
});
