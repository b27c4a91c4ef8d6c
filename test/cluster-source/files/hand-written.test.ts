import { describe, expect, test } from '@jest/globals';
import { isReady } from '../../../src/model/pods.js';
import { isBound } from '../../../src/model/storage.js';
import { object, pod } from '../../support/builders.js';
import { json, openText, stored } from './dumps.js';

const WORLD = `
- { kind: Node, metadata: { name: a, namespace: stray }, status: { capacity: { cpu: 2 } } }
- { kind: PriorityClass, metadata: { name: high }, value: 1000 }
- kind: Pod
  metadata: { name: resident }
  spec:
    nodeName: a
    hostNetwork: true
    priorityClassName: high
    containers:
      - { name: app, ports: [{ containerPort: 80 }], resources: { requests: { cpu: 0 }, limits: { cpu: 1, memory: 1Gi } } }
- { kind: Pod, metadata: { name: stuck }, spec: { containers: [{ name: app }] } }
- { kind: Event, metadata: { name: e }, involvedObject: { kind: Pod, name: stuck }, reason: FailedScheduling }
- kind: StorageClass
  metadata: { name: standard, annotations: { storageclass.kubernetes.io/is-default-class: true } }
  provisioner: disk.example.com
- { kind: PersistentVolume, metadata: { name: free }, spec: {} }
- { kind: PersistentVolume, metadata: { name: named }, spec: {} }
- { kind: PersistentVolume, metadata: { name: reserved }, spec: { claimRef: { name: by-reference } } }
- { kind: PersistentVolumeClaim, metadata: { name: by-name }, spec: { volumeName: named }, status: { phase: Bound } }
- { kind: PersistentVolumeClaim, metadata: { name: by-reference }, spec: {} }
- { kind: PersistentVolumeClaim, metadata: { name: too-late }, spec: { volumeName: reserved, storageClassName: '' } }
- { kind: PersistentVolumeClaim, metadata: { name: new }, spec: {} }
`;

describe('a dump written by hand', () => {
  test('has nodes as a kubelet reports them', async () => {
    const { labels, node } = (await openText(WORLD)).node('a');
    expect(labels).toEqual({ 'kubernetes.io/hostname': 'a' });
    expect(node.status.allocatable).toEqual({ cpu: '2', pods: '110' });
    expect(node.metadata).not.toHaveProperty('namespace');
  });

  test('has pods as the API server stores them', async () => {
    const snapshot = await openText(WORLD);
    const [resident] = snapshot.node('a').pods;
    expect(resident.spec.priority).toBe(1000);
    expect(resident.spec.containers[0].ports).toEqual([{ containerPort: 80, hostPort: 80 }]);
    expect(resident.spec.containers[0].resources.requests).toEqual({ cpu: '0', memory: '1Gi' });
    expect([resident.status.phase, isReady(resident)]).toEqual(['Running', true]);
    expect(snapshot.get('Pod', 'stuck', 'default').status).toEqual({ phase: 'Pending' });
  });

  test('has events that are found by their pod', async () => {
    const snapshot = await openText(WORLD);
    expect(snapshot.eventsAbout(snapshot.get('Pod', 'stuck', 'default'))).toMatchObject([
      { reason: 'FailedScheduling' },
    ]);
  });

  test('has claims and volumes bound to each other', async () => {
    const snapshot = await openText(WORLD);
    const claims = snapshot.list('PersistentVolumeClaim');
    expect(
      claims.map((claim) => [claim.metadata.name, isBound(claim), claim.spec.volumeName, claim.spec.storageClassName]),
    ).toEqual([
      ['by-name', true, 'named', undefined],
      ['by-reference', true, 'reserved', undefined],
      ['new', false, undefined, 'standard'],
      ['too-late', false, 'reserved', ''],
    ]);
    expect(snapshot.list('PersistentVolume').map(({ spec, status }) => [spec.claimRef?.name, status.phase])).toEqual([
      [undefined, 'Available'],
      ['by-name', 'Bound'],
      ['by-reference', 'Bound'],
    ]);
    expect(snapshot.get('StorageClass', 'standard').volumeBindingMode).toBe('Immediate');
  });
});

test('nothing is made up for an object that a server stored', async () => {
  const objects = [object('Node', 'a', { status: {} }), pod('web', { limits: { cpu: '1' }, securitySettings: [] })].map(
    stored,
  );
  const snapshot = await openText(json(objects));
  expect([...snapshot.list('Node'), ...snapshot.list('Pod')]).toEqual(objects);
});
