import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { node, object, ownedBy, pod } from '../support/builders.js';
import { custom } from '../support/operators.js';
import { workload } from '../support/workloads.js';
import { describeCluster, waitFor } from './support/index.js';

const GROUP = 'db.example.com';

const definitionOf = (kind, plural, shortNames) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `${plural}.${GROUP}` },
  spec: {
    group: GROUP,
    names: { kind, plural, shortNames },
    scope: 'Namespaced',
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
});

describeCluster('beyond the pod', (cluster) => {
  async function created(manifest) {
    const apply = () => cluster.kubectl(['create', '-f', '-', '-o', 'json'], { input: JSON.stringify(manifest) });
    return JSON.parse(await waitFor(`${manifest.kind} to be served`, async () => (await apply()).stdout));
  }

  test('a scan finds a workload that a quota refuses, and passes once the quota is raised', async () => {
    const quota = object('ResourceQuota', 'team', {
      spec: { hard: { pods: '0' } },
      status: { hard: { pods: '0' }, used: { pods: '0' } },
    });
    await cluster.create(node('a'), quota, workload('Deployment', 'web'));
    await cluster.kubectl(['wait', 'deploy/web', '--for=condition=ReplicaFailure', '-n', 'shop']);
    const { pods } = await cluster.report(['-A']);
    expect(pods).toMatchObject([{ kind: 'Deployment', name: 'web', causes: [{ code: 'QuotaExceeded' }] }]);

    await cluster.runFix(pods[0].fixes[0]);
    expect((await cluster.plugin(['-A', '-w', '--timeout', '60s'])).code).toBe(0);
    expect(await cluster.boundPods('app=web')).toHaveLength(1);
  });

  test('a custom resource is a target by its short name, also in a saved file, which holds none of its spec', async () => {
    await cluster.create(node('a'), pod('bystander'));
    await created(definitionOf('Database', 'databases', ['db']));
    await created(definitionOf('Shard', 'shards', []));
    const database = await created(custom(`Database.${GROUP}`, 'orders', { spec: { password: 'hunter2' } }));
    const shard = await created(custom(`Shard.${GROUP}`, 'orders-a', { owner: database }));
    await created(workload('StatefulSet', 'orders-a', { requests: { cpu: '6' } }, { metadata: ownedBy(shard) }));
    await cluster.refusedPod('orders-a-0');

    const saved = join(cluster.workspace.dir, 'saved.json');
    const { pods } = await cluster.report(['db/orders', '-n', 'shop', '--context', 'test', '--save', saved]);
    expect(pods).toMatchObject([{ name: 'orders-a-0', verdict: 'blocked' }]);
    expect(pods[0].causes[0].evidence.at(-1)).toContain('It is made for Database orders');
    expect((await cluster.report(['db/orders', '--from', saved])).pods).toEqual(pods);
    expect(readFileSync(saved, 'utf8')).not.toContain('hunter2');
    expect(await cluster.plugin(['db/ordres', '-n', 'shop'])).toMatchObject({
      code: 3,
      stderr: expect.stringContaining('Did you mean orders?'),
    });
    expect((await cluster.plugin(['nothing/orders', '-n', 'shop'])).code).toBe(2);
  });
});
