import { describe, expect, test } from '@jest/globals';
import { minutesAgo, node, object, pod } from '../../support/builders.js';
import { event } from '../../support/said.js';
import {
  bareNode,
  bound,
  claim,
  DRIVER,
  mounting,
  rollout,
  storageClass,
  TENANT,
  zonalNode,
} from '../../support/volumes.js';
import { codesFor, only } from '../volume-findings.js';

const status = { phase: 'Pending', conditions: [] };
const app = pod('app', { nodeName: 'a', status, ...mounting('data') });
const nodes = [...zonalNode('a', 'east-1'), ...zonalNode('b', 'east-1')];

describe('nodeName with a claim that waits for the scheduler', () => {
  test('can have its volume made without a new pod', () => {
    const { commands, text } = only('NodeNameBypassesBinding', [app, nodes, claim(), storageClass()]);
    expect(commands).toEqual(['annotate pvc data volume.kubernetes.io/selected-node=a']);
    expect(text).toContain('kubernetes.io/hostname: "a"');
  });

  test('is given no annotation where nothing would act on it', () => {
    const local = storageClass('fast', { provisioner: 'kubernetes.io/no-provisioner' });
    expect(only('NodeNameBypassesBinding', [app, nodes, claim(), local]).commands).toEqual([]);
  });

  test("is known to a tenant by the claim's event", () => {
    expect(codesFor([app, claim(), event(claim(), 'WaitForFirstConsumer')], TENANT)).toEqual([
      'NodeNameBypassesBinding',
    ]);
  });

  test('is over once the claim has a node', () => {
    const asked = event(claim(), 'ExternalProvisioning');
    expect(codesFor([app, nodes, claim('data', { selected: 'a' }), storageClass(), asked])).toEqual([
      'ProvisioningInProgress',
    ]);
  });
});

test('a missing claim is said once, without the mount timeout', () => {
  expect(
    codesFor([app, nodes, event(app, 'FailedMount', 'Unable to attach or mount volumes: unmounted volumes=[disk-0]')]),
  ).toEqual(['ClaimMissing']);
});

describe('a volume attached elsewhere', () => {
  const holder = (rest) => pod('other', { nodeName: 'b', ...mounting('data'), ...rest });
  const attachment = object('VolumeAttachment', 'va', {
    spec: { attacher: DRIVER, nodeName: 'b', source: { persistentVolumeName: 'pv-data' } },
    status: { attached: true },
  });

  test('deadlocks a rolling update, also after the event has expired', () => {
    const finding = only('VolumeAttachedElsewhere', [
      rollout(mounting('data'), { from: 'b', to: 'a', status }),
      nodes,
      bound(),
    ]);
    expect(finding.message).toContain('attached to b, for pod web-old');
    expect(finding.commands).toEqual([
      'patch deployment web -p {"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}',
    ]);
    expect(finding.waitHelps).toBeUndefined();
  });

  test("is known to a tenant by the pod's event", () => {
    const said = event(
      app,
      'FailedAttachVolume',
      'Multi-Attach error for volume "pv-data" Volume is already used by pod(s) other',
    );
    expect(only('VolumeAttachedElsewhere', [app, holder(), bound()[0], said], TENANT).headline).toContain(
      'another pod uses',
    );
  });

  test('may come free when its holder is terminating', () => {
    const leaving = holder({ metadata: { deletionTimestamp: minutesAgo(0) } });
    expect(only('VolumeAttachedElsewhere', [app, leaving, nodes, bound()]).waitHelps).toBeNull();
  });

  test('on a dead node is not detached by force', () => {
    const dead = node('b', { status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } });
    const { headline, commands } = only('VolumeAttachedElsewhere', [
      app,
      zonalNode('a', 'east-1'),
      dead,
      bound(),
      attachment,
    ]);
    expect(headline).toContain('b, which is down');
    expect(commands).toEqual([]);
  });

  test.each([
    ['may be shared', [holder(), ...bound('data', { accessModes: ['ReadWriteMany'] })]],
    ['is never attached', [holder(), ...bound(), object('CSIDriver', DRIVER, { spec: { attachRequired: false } })]],
    [
      'has come to its node since',
      [holder(), ...bound(), { ...attachment, spec: { ...attachment.spec, nodeName: 'a' } }],
    ],
    ['is used on the same node', [holder({ nodeName: 'a' }), ...bound()]],
  ])('is no fault if it %s', (_, objects) => {
    expect(codesFor([app, nodes, objects])).toEqual(['StartStalled']);
  });
});

describe('a failed attach or mount', () => {
  const attach = event(
    app,
    'FailedAttachVolume',
    'AttachVolume.Attach failed for volume "pv-data" : rpc error: code = NotFound desc = no such disk',
    { minutes: 5 },
  );
  const timeout = event(app, 'FailedMount', 'Unable to attach or mount volumes: timed out', { minutes: 3 });

  test('is quoted in place of the later timeout', () => {
    expect(only('VolumeAttachFailed', [app, nodes, bound(), attach, timeout])).toMatchObject({
      headline: 'volume pv-data of claim data cannot be attached to a; the attacher says: "no such disk"',
      message: 'FailedAttachVolume: no such disk',
    });
  });

  test('is forgotten once the volume is attached, or a later step is reached', () => {
    const attached = event(app, 'SuccessfulAttachVolume', 'AttachVolume.Attach succeeded for volume "pv-data"');
    expect(codesFor([app, nodes, bound(), attach, attached])).toEqual(['StartStalled']);
    expect(codesFor([app, nodes, bound(), attach, timeout, event(app, 'Pulling', 'Pulling image "app:1"')])).toEqual([
      'StartingNormally',
    ]);
  });

  test('for want of the driver says so, unless it has registered since', () => {
    const said = event(
      app,
      'FailedMount',
      `MountVolume.MountDevice failed for volume "pv-data" : driver name ${DRIVER} not found in the list of registered CSI drivers`,
    );
    expect(codesFor([app, bareNode('a', 'east-1'), bound(), said])).toEqual(['CSIDriverNotOnNode']);
    expect(codesFor([app, nodes, bound(), said])).toEqual(['VolumeMountFailed']);
    const unread = only('CSIDriverNotOnNode', [app, node('a'), bound(), said], { unread: ['CSINode'] });
    expect(unread.message).toContain(`The kubelet of a does not list ${DRIVER}`);
  });

  test("of a hostPath is the pod's to mend", () => {
    const said = event(
      app,
      'FailedMount',
      'MountVolume.SetUp failed for volume "logs" : hostPath type check failed: /x is not a directory',
    );
    expect(only('VolumeMountFailed', [app, nodes, bound(), said]).text).toContain('correct the hostPath');
  });
});

test("1.37's words for Multi-Attach are no second fault", () => {
  const said = event(
    app,
    'FailedAttachVolume',
    'Waiting for detach for volume "pv-data" Volume is already used by pod(s) old',
  );
  expect(codesFor([app, claim('data', { volumeName: 'pv-data', phase: 'Bound' }), said], TENANT)).toEqual([
    'VolumeAttachedElsewhere',
  ]);
});

test('an SELinux conflict names the pod that has the volume on the node', () => {
  const said = event(
    app,
    'FailedMount',
    'Unable to attach or mount volumes: conflicting SELinux labels of volume pv-data: "c1" and "c2"',
  );
  const writer = pod('writer', { nodeName: 'a', ...mounting('data') });
  expect(only('VolumeMountFailed', [app, nodes, bound(), writer, said])).toMatchObject({
    headline: 'pod writer has volume pv-data of claim data mounted on a under another SELinux label',
    waitHelps: false,
  });
});

describe('a volume whose files are being given to the fsGroup', () => {
  const plain = pod('app', { nodeName: 'a', status });
  const progress = (minutes) =>
    event(
      plain,
      'VolumePermissionChangeInProgress',
      'Setting volume ownership for /var/lib/kubelet/pods/1/volumes/kubernetes.io~csi/pvc-7/mount, processed 91000 files',
      { minutes },
    );

  test('is the cause, and not the mount timeout beside it', () => {
    const timeout = event(plain, 'FailedMount', 'Unable to attach or mount volumes: unmounted volumes=[data]');
    const { text, waitHelps } = only('VolumeOwnershipChanging', [plain, nodes, progress(1), timeout]);
    expect(text).toMatch(/volume pvc-7[^]*91000 files 60s ago[^]*OnRootMismatch/);
    expect(waitHelps).toBe(true);
  });

  test('promises nothing once the reports have stopped', () => {
    expect(only('VolumeOwnershipChanging', [plain, nodes, progress(30)]).waitHelps).toBeNull();
  });

  test('is over once an image is pulled', () => {
    expect(codesFor([plain, nodes, progress(3), event(plain, 'Pulling')])).not.toContain('VolumeOwnershipChanging');
  });
});
