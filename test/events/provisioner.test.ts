import { expect, test } from '@jest/globals';
import { condense } from '../../src/events/condense.js';
import { provisioningHistory } from '../../src/events/provisioner.js';
import { interpret } from '../../src/knowledge/signatures/match.js';
import { PROVISIONER } from '../../src/knowledge/signatures/storage.js';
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
  [
    'rpc error: code = Aborted desc = Could not create volume "pvc-1": api error InvalidZone.NotFound',
    'ProvisioningFailed',
  ],
  ['rpc error: code = Aborted desc = Create volume request for pvc-1 is already in progress', 'timeout'],
  ['failed to get target node: node "n" not found', 'nodeGone'],
  ['WebIdentityErr: failed to retrieve credentials', 'ProvisioningDenied'],
  ["googleapi: Error 403: Required 'compute.disks.create' permission", 'ProvisioningDenied'],
  ['Code="AuthorizationFailed" Message="The client may not"', 'ProvisioningDenied'],
  ["googleapi: Error 403: Quota 'SSD_TOTAL_GB' exceeded", 'ProvisioningQuotaExceeded'],
  ['api error VolumeLimitExceeded: You have exceeded your maximum gp3 storage limit', 'ProvisioningQuotaExceeded'],
  ['api error RequestLimitExceeded: Request limit exceeded', 'timeout'],
  [
    'rpc error: code = InvalidArgument desc = Volume capabilities MULTI_NODE_MULTI_WRITER not supported',
    'ProvisioningRequestInvalid',
  ],
  [
    'rpc error: code = InvalidArgument desc = Invalid parameter key quotas for CreateVolume',
    'ProvisioningRequestInvalid',
  ],
  ['claim Selector is not supported', 'ProvisioningRequestInvalid'],
  ['rpc error: code = Aborted desc = an operation with the given Volume ID pvc-1 already exists', 'timeout'],
  ['failed to provision volume with StorageClass "quota-forbidden": it broke', 'ProvisioningFailed'],
])('%s is %s', (message, kind) => {
  expect(provisioningHistory([failed(message)]).failures[0].kind ?? interpret(PROVISIONER, message).code).toBe(kind);
});

test('a full backend is told from an unknown failure', () => {
  const { details } = interpret(PROVISIONER, 'rpc error: code = ResourceExhausted desc = pool is full');
  expect(details).toMatchObject({ headline: expect.stringContaining('has no room'), waitHelps: null });
});

test('a timeout does not hide the failure before it', () => {
  const { failures, askedAt } = provisioningHistory([
    failed('context deadline exceeded', 1),
    failed('AccessDenied', 5),
  ]);
  expect(failures.map(({ event }) => event.message)).toEqual(['AccessDenied', 'context deadline exceeded']);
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
