import { expect, test } from '@jest/globals';
import { node, pod } from '../../support/builders.js';
import { event } from '../../support/said.js';
import { claim, mounting, storageClass } from '../../support/volumes.js';
import { explained } from '../explained.js';

function sharing(provisioner, said?, spec = {}) {
  const data = claim('data', { accessModes: ['ReadWriteMany'], ...spec });
  const classes = [
    storageClass('fast', { provisioner, volumeBindingMode: 'Immediate' }),
    storageClass('files', { provisioner: 'nfs.csi.k8s.io' }),
  ];
  const events = [said ? event(data, 'ProvisioningFailed', said) : event(data, 'Provisioning')];
  return explained(pod('web', mounting('data')), [node('a'), data, ...classes, ...events]);
}

test.each([
  ['ebs.csi.aws.com', undefined],
  ['rancher.io/local-path', 'NodePath only supports ReadWriteOnce and ReadWriteOncePod (1.22+) access modes'],
  [
    'disk.example.com',
    'rpc error: code = InvalidArgument desc = Volume capabilities MULTI_NODE_MULTI_WRITER not supported',
  ],
])('a shared claim of %s is told that its class cannot share', (provisioner, said) => {
  const { summary, advice, waitHelps, findings } = sharing(provisioner, said);
  expect([summary, waitHelps]).toEqual(['its claim data asks for ReadWriteMany, which class fast cannot give', false]);
  expect(advice).toContain('in class files');
  // Fixes tell by the culprit that no node helps while the claim is in this class.
  expect(findings[0].culprit).toBe('StorageClass/fast');
});

test.each([
  ['a driver that is not known', 'disk.example.com', {}],
  ['a raw block device', 'ebs.csi.aws.com', { volumeMode: 'Block' }],
])('%s may be shared', (_, provisioner, spec) => {
  expect(sharing(provisioner, undefined, spec).summary).not.toContain('cannot give');
});
