// Forecasts against the real `kubectl drain`.
import { expect, test } from '@jest/globals';
import { parseReport, scratchFolder } from '../commands/support.js';
import { apart, budget, nodes, POOL } from '../drain/support.js';
import { node, pod } from '../support/builders.js';
import { workload } from '../support/workloads.js';
import { describeCluster, waitFor } from './support/index.js';

const WEB = 'shop/Deployment/web';
const scratch = scratchFolder();

const web = (replicas, cpu, spec = {}) => workload('Deployment', 'web', { requests: { cpu }, ...spec }, { replicas });

describeCluster('--drain', (cluster) => {
  const forecastOf = async (target, args = [], options?) =>
    parseReport((await cluster.plugin(['--drain', target, '-o', 'json', ...args], options)).stdout).drain;

  const allReady = (count) =>
    waitFor(`${count} pods to run`, async () => {
      const pods = await cluster.pods('app=web');
      return pods.length === count && pods.every(({ status }) => status.phase === 'Running');
    });

  /** The eviction API goes by the budget's status. */
  const budgetsCounted = (healthy) =>
    waitFor('the budgets to be counted', async () =>
      (await cluster.api.list('PodDisruptionBudget')).every(
        ({ metadata, status }) =>
          status.observedGeneration === metadata.generation && status.currentHealthy === healthy,
      ),
    );

  /** Budgets come last: of two over one pod, the controller counts only one again when that pod changes. */
  async function stage(replicas, ...objects) {
    const isBudget = ({ kind }) => kind === 'PodDisruptionBudget';
    await cluster.create(objects.flat().filter((each) => !isBudget(each)));
    await allReady(replicas);
    await cluster.create(objects.flat().filter(isBudget));
    await budgetsCounted(replicas);
  }

  /** A refused eviction is asked for again after five seconds. */
  const drain = ({ command }, seconds = 30) =>
    cluster.kubectl([...command.split(' ').slice(1), `--timeout=${seconds}s`]);

  async function takeSteps({ steps, left }, replicas) {
    expect(left).toEqual([]);
    for (const step of steps) {
      if (!step.nodes) await cluster.runFix(step);
      for (const { like, count } of step.nodes ?? []) {
        const [{ metadata }] = await cluster.api.list('Node', { fieldSelector: `metadata.name=${like}` });
        const labels = Object.fromEntries(
          Object.entries(metadata.labels).filter(([key]) => !key.endsWith('/hostname')),
        );
        await cluster.create(Array.from({ length: count }, (_, index) => node(`${like}-copy-${index}`, { labels })));
      }
    }
    await allReady(replicas);
    await budgetsCounted(replicas);
  }

  async function expectToFinish(forecast, replicas) {
    expect(await drain(forecast)).toMatchObject({ code: 0 });
    await allReady(replicas);
    expect((await cluster.pods('app=web')).filter(({ spec }) => forecast.nodes.includes(spec.nodeName))).toEqual([]);
  }

  test('a safe drain needs exactly the flags foretold, and a saved file gives the same forecast', async () => {
    const scratchSpace = { volumes: [{ name: 'scratch', emptyDir: {} }], ...apart('web') };
    await stage(2, nodes('a', 'b'), workload('DaemonSet', 'agent'), web(2, '1', scratchSpace));
    await cluster.create(nodes('c'), pod('bare', { nodeName: 'a' }));
    await cluster.boundPods('app=agent', 3);

    const forecast = await forecastOf('a', ['--context', 'test', '--save', scratch.path('saved.json')]);
    expect(forecast).toMatchObject({ verdict: 'safe', finishes: true });
    expect(await forecastOf('a', ['--from', scratch.path('saved.json')])).toEqual(forecast);
    const { stderr } = await cluster.kubectl(['drain', 'a', '--dry-run=client']);
    expect(new Set(stderr.match(/(?<=use )--[\w-]+/g))).toEqual(new Set(forecast.flags));
    await expectToFinish(forecast, 2);
  });

  test('it hangs as foretold, is explained while it does, and finishes after the steps', async () => {
    await stage(4, nodes('a', 'b'), web(4, '2'), budget('web', { maxUnavailable: 1 }));
    const hang = { finishes: false, stuck: [WEB], atRisk: [], hangs: [{ budgets: ['shop/web'] }] };
    const before = await forecastOf('a');
    expect(before).toMatchObject(hang);

    expect(await drain(before, 6)).toMatchObject({ code: 1, stderr: expect.stringMatching(/disruption budget/) });
    await cluster.refusedPod('app=web');
    const during = await forecastOf('a');
    expect(during).toMatchObject({ ...hang, steps: before.steps });

    await takeSteps(during, 4);
    await expectToFinish(during, 4);
  });

  test('a single replica under two budgets is refused, until one is deleted and it is scaled up', async () => {
    await stage(
      1,
      nodes('a'),
      web(1, '1'),
      budget('web', { minAvailable: 1 }),
      budget('web', { minAvailable: 0 }, 'lax'),
    );
    await cluster.create(nodes('b'));
    const forecast = await forecastOf('a');
    expect(forecast).toMatchObject({ finishes: false, stuck: [], hangs: [{ code: 'SeveralBudgets' }] });
    expect(await drain(forecast)).toMatchObject({ code: 1, stderr: expect.stringMatching(/more than one/) });

    await takeSteps(forecast, 2);
    await expectToFinish(forecast, 2);
  });

  test('a pool is drained once its selector has moved to the new one', async () => {
    const inPool = (name) => node(name, { labels: { [POOL]: name } });
    await stage(2, inPool('old'), inPool('new'), web(2, '1', { nodeSelector: { [POOL]: 'old' } }));
    const forecast = await forecastOf(`${POOL}=old`);
    expect(forecast).toMatchObject({ finishes: true, stuck: [WEB] });

    await takeSteps(forecast, 2);
    await expectToFinish(forecast, 2);
  });

  test('a pod that was shrunk in place is not promised a node that its replacement does not fit', async () => {
    await stage(1, nodes('a'), web(1, '3'));
    await cluster.create(node('b', { allocatable: { cpu: '1' } }));
    const [{ metadata }] = await cluster.pods('app=web');
    const patch = JSON.stringify([{ op: 'replace', path: '/spec/containers/0/resources/requests/cpu', value: '100m' }]);
    const resize = ['-n', 'shop', 'patch', 'pod', metadata.name, '--subresource=resize', '--type=json', '-p', patch];
    const canResize = cluster.minor >= 33;
    expect((await cluster.kubectl(resize)).code === 0).toBe(canResize);

    const { code } = await cluster.plugin(['--drain', 'a']);
    expect(code).toBe(canResize ? 3 : 1);
    expect(await cluster.kubectl(['drain', 'a', '--timeout=30s'])).toMatchObject({ code: 0 });
    await cluster.refusedPod('app=web');
  });

  test('without the right to read budgets it cannot tell', async () => {
    await stage(1, nodes('a', 'b'), web(1, '1'));
    const rules = [{ apiGroups: ['', 'apps'], resources: ['*'], verbs: ['get', 'list'] }];
    const user = await cluster.user({ rules });
    const [{ spec }] = await cluster.pods('app=web');
    expect(await cluster.plugin(['--drain', spec.nodeName], { user })).toMatchObject({
      code: 3,
      stdout: expect.stringMatching(/cannot be forecast.*Forbidden: .*poddisruptionbudgets/s),
    });
  });
});
