import { expect, test } from '@jest/globals';
import { condense } from '../../src/events/condense.js';
import { provisioningHistory } from '../../src/events/provisioner.js';
import { NOW } from '../support/builders.js';
import { event } from '../support/said.js';
import { claim } from '../support/volumes.js';

const failed = (message, minutes) => event(claim(), 'ProvisioningFailed', message, { minutes });

test.each([
  ['storageclass.storage.k8s.io "gp9" not found', 'classMissing'],
  ['topology [{a b}] from selected node "n" is not in requisite: [[{c b}]]', 'topology'],
  [`selected node '"n"' topology 'map[a:b]' is not in allowed topologies: [map[c:b]]`, 'topology'],
  ['error generating accessibility requirements: no topology key found for node n', 'driverNotOnNode'],
  ['failed to get selected CSINode n: csinode.storage.k8s.io "n" not found', 'driverNotOnNode'],
  ['rpc error: code = Aborted desc = Could not create volume "pvc-1": api error InvalidZone.NotFound', 'other'],
  ['rpc error: code = Aborted desc = Create volume request for pvc-1 is already in progress', 'timeout'],
  ['failed to get target node: node "n" not found', 'nodeGone'],
  ['WebIdentityErr: failed to retrieve credentials', 'permission'],
  ["googleapi: Error 403: Required 'compute.disks.create' permission", 'permission'],
  ['Code="AuthorizationFailed" Message="The client may not"', 'permission'],
  ["googleapi: Error 403: Quota 'SSD_TOTAL_GB' exceeded", 'quota'],
  ['api error VolumeLimitExceeded: You have exceeded your maximum gp3 storage limit', 'quota'],
  ['api error RequestLimitExceeded: Request limit exceeded', 'timeout'],
  ['rpc error: code = ResourceExhausted desc = pool is full', 'capacity'],
  ['rpc error: code = InvalidArgument desc = Volume capabilities MULTI_NODE_MULTI_WRITER not supported', 'parameters'],
  ['rpc error: code = InvalidArgument desc = Invalid parameter key quotas for CreateVolume', 'parameters'],
  ['claim Selector is not supported', 'parameters'],
  ['rpc error: code = Aborted desc = an operation with the given Volume ID pvc-1 already exists', 'timeout'],
  ['failed to provision volume with StorageClass "quota-forbidden": it broke', 'other'],
])('%s is %s', (message, kind) => {
  expect(provisioningHistory([failed(message)]).failures[0].kind).toBe(kind);
});

test('a timeout does not hide the failure before it', () => {
  const { failures, askedAt } = provisioningHistory([
    failed('context deadline exceeded', 1),
    failed('AccessDenied', 5),
  ]);
  expect(failures.map(({ kind }) => kind)).toEqual(['permission', 'timeout']);
  expect(askedAt).toBe(NOW - 5 * 60_000);
});

test('a missing class is no answer from the provisioner', () => {
  expect(provisioningHistory([failed('storageclass.storage.k8s.io "x" not found')]).answered).toBe(false);
});

test('the gist drops the wrapping and the request id', () => {
  const message =
    'failed to provision volume with StorageClass "gp3": rpc error: code = Internal desc = Could not create volume "pvc-1": UnauthorizedOperation: No. Encoded authorization failure message: AbC\n\tstatus code: 403, request id: 1-2';
  expect(condense(message)).toBe('UnauthorizedOperation: No.');
});

test('a long gist keeps both ends, and cuts no word', () => {
  const condensed = condense(`first ${'middle '.repeat(200)}last`);
  expect(condensed.length).toBeLessThan(330);
  expect(new Set(condensed.split(' '))).toEqual(new Set(['first', 'middle', '...', 'last']));
});
