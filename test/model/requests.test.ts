import { expect, test } from '@jest/globals';
import { NodeInfo } from '../../src/model/node-info.js';
import { placedRequests, podRequests } from '../../src/model/requests.js';
import { behaviourOf } from '../../src/model/versions.js';
import { pod } from '../support/builders.js';

const CURRENT = behaviourOf('v1.34.3');

const asking = (cpu, name = 'app') => ({ name, resources: { requests: { cpu } } });
const sidecar = (cpu) => ({ ...asking(cpu, 'proxy'), restartPolicy: 'Always' });
const containers = [asking('1')];

test.each(
  [
    ['containers add up', { containers: [asking('1'), asking('250m')] }, 1250n],
    ['the largest init container', { containers, initContainers: [asking('3'), asking('2')] }, 3000n],
    ['a sidecar runs beside the app', { containers, initContainers: [sidecar('1')] }, 2000n],
    ['and beside later init containers', { containers, initContainers: [sidecar('1'), asking('3')] }, 4000n],
    ['but not earlier ones', { containers, initContainers: [asking('3'), sidecar('1')] }, 3000n],
    ['and not before 1.29', { containers, initContainers: [sidecar('1')] }, 1000n, 'v1.28.9'],
    ['overhead is added', { containers, overhead: { cpu: '250m' } }, 1250n],
    [
      "the pod's own request replaces the containers'",
      { containers, resources: { requests: { cpu: '2' } }, overhead: { cpu: '1m' } },
      2001n,
    ],
    ['for that resource only', { containers, resources: { requests: { memory: '1Gi' } } }, 1000n],
    ['and not before 1.34', { containers, resources: { requests: { cpu: '2' } } }, 1000n, 'v1.33.4'],
  ].map(([title, ...row]) => [title, row]),
)('%s', (_title, [spec, millicores, version = 'v1.34.3']) => {
  expect(podRequests(spec, behaviourOf(version)).get('cpu')).toBe(millicores);
});

test('a pod is summed exactly and rounded once; a node sums the rounded pods', () => {
  const half = { name: 'half', resources: { requests: { memory: '400m' } } };
  const pods = ['one', 'two'].map((name) => pod(name, { containers: [half, half] }));
  expect(Object.fromEntries(new NodeInfo({ metadata: { name: 'a' } }, pods).room(CURRENT).used)).toEqual({
    memory: 2n,
    pods: 2n,
  });
});

const reported = (allocated, actual, name = 'app') => ({
  ...asking(actual, name),
  allocatedResources: { cpu: allocated },
});
const pending = (reason) => [{ type: 'PodResizePending', status: 'True', reason }];
const moving = {
  containers: [asking('3'), asking('1', 'log')],
  status: { containerStatuses: [reported('1', '1'), reported('3', '3', 'log')] },
};
const podLevel = { containers, resources: { requests: { cpu: '2' } }, status: reported('5', '4') };

test.each(
  [
    ['shrinking, it holds what it has', { containers, status: { containerStatuses: [reported('1', '2')] } }, 2000n],
    ['or what it was granted', { containers, status: { containerStatuses: [reported('3', '2')] } }, 3000n],
    ['but not before 1.33', { containers, status: { containerStatuses: [reported('3', '2')] } }, 1000n, 'v1.32.3'],
    [
      'growing, it holds what it asks for',
      { containers, status: { containerStatuses: [reported('0.5', '0.5')], conditions: pending('Deferred') } },
      1000n,
    ],
    [
      'unless that is infeasible',
      { containers, status: { containerStatuses: [reported('0.5', '0.5')], conditions: pending('Infeasible') } },
      500n,
    ],
    [
      'a sidecar too',
      { containers, initContainers: [sidecar('1')], status: { initContainerStatuses: [reported('2', '2', 'proxy')] } },
      3000n,
    ],
    ['CPU that moves between containers counts twice', moving, 6000n],
    ['until 1.37', moving, 4000n, 'v1.37.0'],
    ["the pod's own status counts from 1.36", podLevel, 5000n, 'v1.36.0'],
    ['and not before', podLevel, 2000n],
  ].map(([title, ...row]) => [title, row]),
)('a pod being resized: %s', (_title, [fields, millicores, version = 'v1.34.3']) => {
  expect(placedRequests(pod('web', { nodeName: 'a', ...fields }), behaviourOf(version)).get('cpu')).toBe(millicores);
});
