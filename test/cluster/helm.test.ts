import { mkdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, test } from '@jest/globals';
import { node, object } from '../support/builders.js';
import { run } from '../support/run.js';
import { workload } from '../support/workloads.js';
import { findHelm } from './support/binaries.js';
import { describeCluster } from './support/index.js';
import { atRest } from './support/workloads.js';

describeCluster('a Helm release that an upgrade has broken', (cluster) => {
  const env = () => ({
    PATH: [findHelm(), cluster.env().PATH].join(delimiter),
    ...Object.fromEntries(
      ['CACHE', 'CONFIG', 'DATA'].map((kind) => [`HELM_${kind}_HOME`, join(cluster.workspace.dir, 'helm')]),
    ),
  });
  const upgrade = (release, cpu) =>
    run(
      'helm',
      [
        'upgrade',
        '--install',
        release,
        join(cluster.workspace.dir, 'chart'),
        '-n',
        'shop',
        '--set-string',
        `cpu=${cpu}`,
      ],
      { env: { ...cluster.env(), ...env() } },
    );

  async function broken(release) {
    const { apiVersion, kind, spec } = workload(
      'Deployment',
      'web',
      { requests: { cpu: '{{ .Values.cpu }}' } },
      { replicas: 2 },
    );
    mkdirSync(join(cluster.workspace.dir, 'chart/templates'), { recursive: true });
    cluster.workspace.write('chart/Chart.yaml', { apiVersion: 'v2', name: 'web', version: '1.0.0' });
    cluster.workspace.write('chart/templates/web.yaml', { apiVersion, kind, metadata: { name: 'web' }, spec });
    await cluster.create(object('Namespace', 'shop'), node('a'));
    for (const cpu of ['400m', '5']) {
      expect(await upgrade(release, cpu)).toMatchObject({ code: 0 });
      await atRest(cluster);
    }
    return (await cluster.report(['deploy/web', '-n', 'shop'])).pods[0].fixes;
  }

  test('recovers by the first fix, and can be upgraded again', async () => {
    const [first] = await broken('store');
    expect(first.commands).toEqual(['helm rollback store -n shop']);
    await cluster.runFix(first, { env: env() });
    expect(await atRest(cluster)).toEqual({ 'shop/Deployment/web': { placed: 2, waiting: 0 } });
    expect(await upgrade('store', '600m')).toMatchObject({ code: 0 });
    expect(await atRest(cluster)).toEqual({ 'shop/Deployment/web': { placed: 2, waiting: 0 } });
  });

  test("recovers by kubectl too, and then Helm's next upgrade conflicts, as the fix says", async () => {
    const fix = (await broken('outlet')).find(({ proven }) => proven);
    expect(fix.notes.join()).toContain('fails with a conflict');
    await cluster.runFix(fix);
    expect(await atRest(cluster)).toEqual({ 'shop/Deployment/web': { placed: 2, waiting: 0 } });
    expect(await upgrade('outlet', '600m')).toMatchObject({ code: 1, stderr: expect.stringContaining('conflict') });
  });
});
