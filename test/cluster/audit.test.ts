// Audits against what really becomes of the pods.
import { expect, test } from '@jest/globals';
import { zoned } from '../audit/support.js';
import { parseReport, scratchFolder } from '../commands/support.js';
import { object } from '../support/builders.js';
import { workload } from '../support/workloads.js';
import { describeCluster, waitFor } from './support/index.js';

const scratch = scratchFolder();
const app = (name, spec) => workload('Deployment', name, { requests: { cpu: '500m' }, ...spec }, { replicas: 2 });

describeCluster('--audit', (cluster) => {
  async function audit(...args) {
    const { stdout, code } = await cluster.plugin(['--audit', '-A', '-o', 'json', ...args]);
    return { ...parseReport(stdout).audit, code };
  }

  const running = (name) =>
    waitFor(`the pods of ${name} to run`, async () => {
      const pods = await cluster.pods(`app=${name}`);
      return pods.length === 2 && pods.every(({ status }) => status.phase === 'Running');
    });

  test('finds a removed label and a pruned class while all runs, and its remedies bring the pods back', async () => {
    await cluster.create(
      zoned(['a1', 'b1', 'c1'], { labels: { tier: 'online' } }),
      object('PriorityClass', 'gold', { value: 500 }),
    );
    await cluster.create(app('web', { nodeSelector: { tier: 'online' } }), app('api', { priorityClassName: 'gold' }));
    await Promise.all(['web', 'api'].map(running));
    expect(await audit()).toMatchObject({ verdict: 'safe', code: 0 });

    await cluster.kubectl(['label', 'node', '--all', 'tier-']);
    await cluster.kubectl(['delete', 'priorityclass', 'gold']);
    const found = await audit('--context', 'test', '--save', scratch.path('saved.json'));
    const restarts = found.losses.filter(({ kind }) => kind === 'restart');
    expect(restarts.map(({ stuck }) => stuck)).toEqual([['shop/Deployment/api'], ['shop/Deployment/web']]);
    expect(found.code).toBe(1);
    expect(await audit('--from', scratch.path('saved.json'))).toEqual(found);

    for (const { remedies } of restarts) {
      expect(remedies[0].proven).toBe(true);
      await cluster.runFix(remedies[0]);
    }
    await cluster.kubectl(['delete', 'pod', '--all', '-n', 'shop']);
    await Promise.all(['web', 'api'].map(running));
    expect((await audit()).losses.filter(({ kind }) => kind === 'restart')).toEqual([]);
  });
});
