import { describe, expect, test } from '@jest/globals';
import { object, pod, podSpec } from '../../support/builders.js';
import {
  bareNode,
  bound,
  claim,
  DRIVER,
  DRIVER_ZONE,
  mounting,
  pinnedTo,
  storageClass,
  zonalNode,
} from '../../support/volumes.js';
import { codesFor, only } from '../volume-findings.js';

const taint = { key: 'dedicated', value: 'db', effect: 'NoSchedule' };
const app = pod('app', { ...mounting('data'), tolerations: [taint] });
const plugin = (spec = {}) =>
  object('DaemonSet', 'kube-system/disk-plugin', {
    annotations: { 'why-pending/registers-csi-driver': DRIVER },
    spec: { template: { spec: podSpec(spec) } },
  });

describe('a driver that no node has', () => {
  test.each(['WaitForFirstConsumer', 'Immediate'])('is not installed (%s)', (volumeBindingMode) => {
    const objects = [app, bareNode('a', 'east-1'), claim(), storageClass('fast', { volumeBindingMode })];
    expect(only('CSIDriverNotInstalled', objects).holdsPod).toBe(true);
  });

  test('is found behind an in-tree class, beside the drivers that are there', () => {
    const inTree = storageClass('fast', { provisioner: 'kubernetes.io/gce-pd' });
    const { text } = only('CSIDriverNotInstalled', [app, zonalNode('a', 'east-1'), claim(), inTree]);
    expect(text).toMatch(
      /pd\.csi\.storage\.gke\.io is not installed[^]*they list disk\.csi\.example\.com[^]*kubernetes\.io\/gce-pd/,
    );
  });

  test.each(['rancher.io/local-path', 'nfs-client'])('is no fault for %s, which is not CSI', (provisioner) => {
    expect(codesFor([app, bareNode('a', 'east-1'), claim(), storageClass('fast', { provisioner })])).toEqual([]);
  });

  test('is not called absent when CSINodes could not be read', () => {
    expect(codesFor([app, bareNode('a', 'east-1')[0], claim(), storageClass()], { unread: ['CSINode'] })).toEqual([]);
  });
});

describe('a node plugin missing from the node that matters', () => {
  const tied = [zonalNode('web', 'east-2'), bound('data', pinnedTo(DRIVER_ZONE, 'east-1')), storageClass()];
  const db = bareNode('db', 'east-1', { taints: [taint] });
  const toleration = '{"key":"dedicated","operator":"Equal","value":"db","effect":"NoSchedule"}';
  const testOf = (list) => `{"op":"test","path":"/spec/template/spec/tolerations","value":${list}}`;

  test.each([
    [[], `${testOf('null')},{"op":"add","path":"/spec/template/spec/tolerations","value":[${toleration}]}`],
    [
      [{ key: 'other' }],
      `${testOf('[{"key":"other"}]')},{"op":"add","path":"/spec/template/spec/tolerations/-","value":${toleration}}`,
    ],
  ])('is given the toleration that it lacks, beside %j', (tolerations, operation) => {
    const { commands, text } = only('CSIDriverNotOnNode', [app, db, ...tied, plugin({ tolerations })]);
    expect(commands).toEqual([`patch daemonset disk-plugin --type=json -p [${operation}]`]);
    expect(text).toContain('Adding the label by hand');
  });

  test('is not told to tolerate a taint that a controller manages', () => {
    const booting = bareNode('db', 'east-1', {
      taints: [{ key: 'node.cilium.io/agent-not-ready', effect: 'NoSchedule' }],
    });
    const { commands } = only('CSIDriverNotOnNode', [
      pod('app', { ...mounting('data'), nodeSelector: { 'kubernetes.io/hostname': 'db' } }),
      booting,
      ...tied,
      plugin(),
    ]);
    expect(commands).toEqual(['why-pending daemonset/disk-plugin']);
  });

  test('may select other nodes', () => {
    expect(only('CSIDriverNotOnNode', [app, db, ...tied, plugin({ nodeSelector: { pool: 'web' } })]).text).toContain(
      'leaves out db',
    );
  });

  test('may have a pod there that is not ready', () => {
    const owner = plugin({ tolerations: [{ operator: 'Exists' }] });
    const crashing = pod('kube-system/disk-plugin-x', { owner, nodeName: 'db', status: { conditions: [] } });
    expect(only('CSIDriverNotOnNode', [app, db, ...tied, owner, crashing]).commands).toEqual([
      'describe pod disk-plugin-x',
    ]);
  });

  test('is known by its socket directory too', () => {
    const volumes = [{ name: 'socket', hostPath: { path: `/var/lib/kubelet/plugins/${DRIVER}` } }];
    const unmarked = object('DaemonSet', 'kube-system/other', { spec: { template: { spec: podSpec({ volumes }) } } });
    expect(only('CSIDriverNotOnNode', [app, db, ...tied, unmarked]).text).toContain(
      'kube-system/other does not tolerate',
    );
  });

  test('is not blamed on a node that is in another zone anyway', () => {
    expect(codesFor([app, bareNode('db', 'east-3'), ...tied])).toEqual(['VolumeNodeAffinityConflict']);
  });

  test('holds a claim that is to be provisioned there, but not one that can go elsewhere', () => {
    const nodes = [db, zonalNode('web', 'east-2'), storageClass()];
    expect(only('CSIDriverNotOnNode', [app, ...nodes, claim('data', { selected: 'db' })]).holdsPod).toBe(true);
    expect(codesFor([app, ...nodes, claim()])).toEqual([]);
  });
});

test('an attach limit is given with its numbers and its users', () => {
  const user = pod('billing', { nodeName: 'a', ...mounting('wal') });
  const { text } = only('AttachLimitReached', [
    app,
    zonalNode('a', 'east-1', { count: 1 }),
    user,
    bound('wal'),
    claim(),
    storageClass(),
  ]);
  expect(text).toContain('a limit of 1 on a, with 1 in use; the pod needs 1 more');
  expect(text).toContain('shop/billing');
});

describe('reported capacity', () => {
  const tracked = [
    app,
    zonalNode('a', 'east-1'),
    zonalNode('b', 'east-2'),
    claim(),
    storageClass(),
    object('CSIDriver', DRIVER, { spec: { storageCapacity: true } }),
  ];
  const room = (zone, capacity) =>
    object('CSIStorageCapacity', zone, {
      storageClassName: 'fast',
      capacity,
      nodeTopology: { matchLabels: { [DRIVER_ZONE]: zone } },
    });

  test('that is too small names the largest', () => {
    expect(
      only('InsufficientStorageCapacity', [...tracked, room('east-1', '3Gi'), room('east-2', '8Gi')]).text,
    ).toContain('is 8Gi, on b');
  });

  test('that is absent is not called full', () => {
    expect(only('InsufficientStorageCapacity', tracked).headline).toContain('reports no capacity');
  });
});

test('an inline disk names the pod that has it', () => {
  const volumes = [{ name: 'disk', gcePersistentDisk: { pdName: 'one' } }];
  const objects = [pod('app', { volumes }), pod('ops/other', { nodeName: 'a', volumes }), zonalNode('a', 'east-1')];
  expect(only('DiskInUse', objects).message).toContain('ops/other');
});

test.each([
  ['ebs.csi.aws.com', 'auto', "does not run on EKS Auto Mode's nodes"],
  ['ebs.csi.eks.amazonaws.com', 'ec2', "runs only on EKS Auto Mode's nodes"],
])('%s is not to be installed on a node of type %s', (provisioner, type, words) => {
  const nodes = bareNode('a', 'east-1', { labels: { 'eks.amazonaws.com/compute-type': type } });
  const { text } = only('CSIDriverNotInstalled', [app, nodes, claim(), storageClass('fast', { provisioner })]);
  expect(text).toContain(words);
  expect(text).not.toContain('administrator install');
});
