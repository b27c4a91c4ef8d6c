import { describe, expect, test } from '@jest/globals';
import { HOSTNAME } from '../../src/model/well-known.js';
import { node, ownedBy, pod, refused } from '../support/builders.js';
import { custom } from '../support/operators.js';
import { callsOf } from '../support/said.js';
import { claim, mounting } from '../support/volumes.js';
import { deployed, workload } from '../support/workloads.js';
import { explained } from './explained.js';

const madeFor = (owner, spec) => deployed(workload('StatefulSet', 'db', spec, { metadata: ownedBy(owner) })).reverse();

test.each([
  ['Prometheus.monitoring.coreos.com', 'It is made for Prometheus main. Make any change there, in spec.resources:'],
  ['Widget.example.com', 'It is made for Widget main. Make any change there:'],
])('a pod of a %s says where to change it', (type, words) => {
  const [subject, set] = madeFor(custom(type, 'main'), { requests: { cpu: '6' } });
  expect(explained(subject, [set, node('a')]).evidence).toContain(words);
});

describe('a hostname that no node has', () => {
  const pinned = {
    nodeSelector: { [HOSTNAME]: 'pool-worker-abcd' },
    volumes: [{ name: 'store', hostPath: { path: '/data' } }],
  };

  test('is a lost node, and no typo for a name that is a letter away', () => {
    const { codes, evidence, advice } = explained(pod('db', pinned), [node('pool-worker-abcx')]);
    expect(codes).toEqual(['PinnedNodeMissing']);
    expect(evidence).toContain('hostPath /data is on that machine');
    expect(advice).not.toContain('add a node');
  });

  test('is left to the operator that chose it', () => {
    const [subject, set] = madeFor(custom('CephCluster.ceph.rook.io', 'vault'), pinned);
    expect(explained(subject, [set, node('b')]).advice).toMatch(/^deal with the lost node through CephCluster vault/);
  });

  test('is not lost if a node has that name under another label', () => {
    const { codes, evidence } = explained(pod('db', pinned), [
      node('pool-worker-abcd', { labels: { [HOSTNAME]: 'ip-1' } }),
    ]);
    expect([codes, evidence]).toEqual([['NodeSelectorUnmatched'], expect.stringContaining('its label is')]);
  });
});

describe("an operator's pod whose claim is gone", () => {
  const store = custom('Store.example.com', 'orders');
  const lookAlike = claim('orders-b-data', { metadata: ownedBy(store) });

  test('is to be deleted where the operator makes a claim for each pod, and never given a look-alike', () => {
    const subject = pod('orders-a', { owner: store, ...mounting('orders-a-data') });
    const { findings, evidence } = explained(subject, [node('a'), lookAlike]);
    expect(callsOf(findings[0])).toEqual([expect.stringMatching(/^delete pod .*orders-a/)]);
    expect(evidence).not.toContain('Did it mean');
  });

  test('is not, where the claim may be one that its owner names', () => {
    const { findings } = explained(pod('step', { owner: store, ...mounting('shared') }), [node('a'), lookAlike]);
    expect(callsOf(findings[0])).toEqual(['describe store.example.com orders']);
  });
});

test("a ServiceLB pod's port is its Service's", () => {
  const balancer = (name, fields) =>
    pod(`kube-system/svclb-${name}`, {
      labels: { 'svccontroller.k3s.cattle.io/svcname': name, 'svccontroller.k3s.cattle.io/svcnamespace': 'edge' },
      ports: [{ hostPort: 80 }],
      ...fields,
    });
  const { summary, advice } = explained(balancer('nginx', { status: refused() }), [
    node('a'),
    balancer('traefik', { nodeName: 'a' }),
  ]);
  expect(summary).toBe('host port 80/TCP is taken by Service edge/traefik on a');
  expect(advice).toContain('give Service edge/nginx another port or type');
});

test('a device in the capacity and not in the allocatable is unhealthy, and no typo for one that the pod has too', () => {
  const devices = { 'example.com/kvm': '1', 'example.com/kvms': '1' };
  const sick = node('a', { allocatable: { ...devices, 'example.com/kvm': '0' }, status: { capacity: devices } });
  expect(explained(pod('vm', { requests: devices }), [sick]).summary).toContain('only in an unhealthy state');
  const without = node('a', { allocatable: { 'example.com/kvms': '1' } });
  expect(explained(pod('vm', { requests: devices }), [without]).evidence).not.toContain('meant');
});

test('a label key that the pod selects too is not offered as the one meant', () => {
  const subject = pod('web', { nodeSelector: { gpu: 'true', 'example.com/gpu': 'true' } });
  expect(explained(subject, [node('a', { labels: { 'example.com/gpu': 'true' } })]).codes).toEqual([
    'NodeSelectorUnmatched',
  ]);
});
