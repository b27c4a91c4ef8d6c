import { expect, test } from '@jest/globals';
import { node, object, pod } from '../support/builders.js';
import { describeCluster, HANDS_OFF, waitFor } from './support/index.js';

const DRIVER = 'disk.csi.example.com';
const DRIVER_ZONE = 'disk.csi.example.com/zone';
const COMMON_ZONE = 'topology.kubernetes.io/zone';

const podWithClaimLimitedBy = (key) => [
  node('worker', { labels: { [DRIVER_ZONE]: 'a', [COMMON_ZONE]: 'a' } }),
  object('CSINode', 'worker', { spec: { drivers: [{ name: DRIVER, nodeID: 'i-1', topologyKeys: [DRIVER_ZONE] }] } }),
  object('StorageClass', 'disk', {
    provisioner: DRIVER,
    volumeBindingMode: 'WaitForFirstConsumer',
    allowedTopologies: [{ matchLabelExpressions: [{ key, values: ['a'] }] }],
  }),
  object('PersistentVolumeClaim', 'data', {
    spec: { storageClassName: 'disk', accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  }),
  pod('db', { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] }),
];

describeCluster('the test cluster', (cluster) => {
  test('runs a bound pod, unless told to keep its hands off', async () => {
    await cluster.create(node('worker'), pod('held', { annotations: HANDS_OFF }));
    await cluster.boundPods('held');
    await cluster.create(pod('web'));
    await waitFor('web to run', async () => (await cluster.api.get('Pod', 'web')).status.phase === 'Running');
    expect((await cluster.api.get('Pod', 'held')).status.phase).toBe('Pending');
  });

  test("provisions a claim whose class uses the driver's topology key", async () => {
    await cluster.create(podWithClaimLimitedBy(DRIVER_ZONE));
    await cluster.boundPods('db');
    const [volume] = await cluster.api.list('PersistentVolume');
    expect(volume.spec.nodeAffinity.required.nodeSelectorTerms).toEqual([
      { matchExpressions: [{ key: DRIVER_ZONE, operator: 'In', values: ['a'] }] },
    ]);
  });

  test('refuses a claim whose class uses another key', async () => {
    await cluster.create(podWithClaimLimitedBy(COMMON_ZONE));
    const failures = () => cluster.api.list('Event', { fieldSelector: 'reason=ProvisioningFailed' });
    const event = await waitFor('the refusal', async () => (await failures())[0]);
    expect(event.message).toContain(`"worker" is not in requisite: [map[${COMMON_ZONE}:a]]`);
    expect(await cluster.api.list('PersistentVolume')).toEqual([]);
  });

  test('gives a user the rights asked for and no others', async () => {
    const rules = [{ apiGroups: [''], resources: ['nodes'], verbs: ['list'] }];
    const user = await cluster.user({ rules, namespaces: { shop: 'view' } });
    const mayList = async (...args) => (await cluster.kubectl(['get', ...args], { user })).code === 0;
    expect(await mayList('nodes')).toBe(true);
    expect(await mayList('pods', '-n', 'shop')).toBe(true);
    expect(await mayList('pods', '-A')).toBe(false);
  });
});
