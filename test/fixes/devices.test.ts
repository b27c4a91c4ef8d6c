import { beforeAll, expect, test } from '@jest/globals';
import { loadDeviceSelectors } from '../../src/predicates/dynamic-resources/selectors.js';
import { node, object, ownedBy } from '../support/builders.js';
import { claimSpec, deviceClaim, deviceClass, resourceSlice, shareable } from '../support/devices.js';
import { provenFor } from '../support/fixes.js';
import { deployed, workload } from '../support/workloads.js';

beforeAll(loadDeviceSelectors);

/** Three Pending replicas, each with a claim for this much of a 40Gi device, on a node that they do not tolerate. */
function cluster(memory) {
  const requests = [{ capacity: { requests: { memory } } }];
  const resourceClaims = [{ name: 'gpu', resourceClaimTemplateName: 'share' }];
  const owner = workload('Deployment', 'infer', { resourceClaims }, { replicas: 3, strategy: { type: 'Recreate' } });
  const withClaim = (pod) => {
    const name = `${pod.metadata.name}-gpu`;
    const status = { ...pod.status, resourceClaimStatuses: [{ name: 'gpu', resourceClaimName: name }] };
    return [{ ...pod, status }, deviceClaim(name, requests, { metadata: ownedBy(pod) })];
  };
  return [
    node('a', { taints: [{ key: 'gpu', effect: 'NoSchedule' }] }),
    deviceClass('gpu'),
    resourceSlice('a', [shareable('40Gi')]),
    object('ResourceClaimTemplate', 'share', { spec: { spec: claimSpec(requests) } }),
    ...deployed(owner, Array(3).fill(undefined)).flatMap((each) => (each.kind === 'Pod' ? withClaim(each) : each)),
  ];
}

test.each([
  ['10Gi', [{ opens: ['a'], places: undefined }]],
  ['20Gi', [{ opens: ['a'], places: { placed: 2, pending: 3 } }]],
  ['50Gi', []],
])('a fix for replicas that each take %s of a device places as many as it holds', (memory, expected) => {
  const fixes = provenFor(cluster(memory), { version: 'v1.37.2' });
  expect(fixes.map(({ opens, places }) => ({ opens, places }))).toEqual(expected);
});
