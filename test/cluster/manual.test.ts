// The examples of the README, the help and the manual that need a cluster, as they are printed there.
import { mkdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { load } from 'js-yaml';
import { readPage } from '../../scripts/lib/generated-docs.js';
import { ROOT } from '../../scripts/lib/paths.js';
import { exampleWith } from '../docs/blocks.js';
import { node, object, pod } from '../support/builders.js';
import { outputOf, run } from '../support/run.js';
import { workload } from '../support/workloads.js';
import { findHelm } from './support/binaries.js';
import { describeCluster } from './support/index.js';
import { serveLog } from './support/kubelet.js';
import { atRest } from './support/workloads.js';

const TOO_LARGE = { requests: { cpu: '5' } };
const CAUSE = 'it requests 5 cpu';
const answer = (code, text) => ({ code, stderr: '', stdout: expect.stringMatching(text.replaceAll(' ', '\\s+')) });

describeCluster(
  'the examples',
  (cluster) => {
    const folder = (...path) => join(cluster.workspace.dir, ...path);

    function sh(script, { cwd = folder(), env } = {}) {
      const PATH = [findHelm(), cluster.env().PATH].join(delimiter);
      return run('sh', ['-ec', script], { cwd, env: { ...cluster.env(), PATH, HOME: folder(), ...env } });
    }

    /** Each line in turn, from inside the chart. */
    async function answersTo(lines) {
      const answers = [];
      for (const line of lines) answers.push(await sh(line, { cwd: folder('chart') }));
      return answers;
    }

    beforeAll(async () => {
      const { apiVersion, kind, spec } = workload('Deployment', 'web');
      mkdirSync(folder('chart/templates'), { recursive: true });
      cluster.workspace.write('chart/Chart.yaml', { apiVersion: 'v2', name: 'web', version: '1.0.0' });
      cluster.workspace.write('chart/templates/web.yaml', { apiVersion, kind, metadata: { name: 'web' }, spec });
      await cluster.create(
        object('Namespace', 'ci'),
        ...['shop', 'data'].map((namespace) => object('Namespace', namespace)),
        node('n1', { labels: { pool: 'old' } }),
        ...['n3', 'gpu-1'].map((name) => node(name, { taints: [{ key: 'gpu', effect: 'NoSchedule' }] })),
        workload('Deployment', 'web'),
        pod('web-0', TOO_LARGE),
        pod('data/pg-0', TOO_LARGE),
      );
      await Promise.all([cluster.boundPods('app=web'), cluster.refusedPod('web-0'), cluster.refusedPod('data/pg-0')]);
      // Only now, so that the Deployment's pod is in the old pool.
      await cluster.create(node('n2'));
      await atRest(cluster);
      await outputOf(cluster.kubectl(['config', 'set-context', '--current', '--namespace=shop']));
    });

    test('in the README', async () => {
      await outputOf(sh('{ echo Please help:; kubectl describe pod web-0; } > chart/ticket.md'));
      expect(await answersTo(exampleWith('README.md', '--drain').split('\n'))).toEqual([
        answer(1, CAUSE),
        answer(1, '2 pods are stuck'),
        answer(0, 'n3 is ruled out'),
        answer(0, 'is not Pending'),
        answer(0, 'would be scheduled'),
        answer(0, 'would finish'),
        answer(0, 'Audit of 1 running workload'),
        answer(1, 'web-0[^]*5 cpu'),
      ]);
    });

    test('in the help', async () => {
      const [, examples] = /^EXAMPLES\n([^]*?)\n\n/m.exec(await outputOf(cluster.plugin(['--help'])));
      const answers = await answersTo(examples.split('\n').map((line) => line.trim().split('  ')[0]));
      expect(answers).toEqual([
        answer(1, CAUSE),
        answer(1, '2 pods are stuck'),
        answer(0, 'gpu-1 is ruled out'),
        answer(0, 'is not Pending'),
        answer(0, 'would be scheduled'),
        answer(0, 'would finish'),
        answer(0, 'Audit of 1 running workload'),
        answer(1, CAUSE),
        answer(1, CAUSE),
      ]);
    });

    test('of saving and of pasting', async () => {
      const [live, saved] = await answersTo(exampleWith('docs/dumps.md', '--save').split('\n'));
      expect(live).toEqual(answer(1, CAUSE));
      expect({ ...saved, stdout: saved.stdout.replaceAll(/ --context \S+/g, '') }).toEqual(live);
      expect(await sh(exampleWith('docs/dumps.md', 'describe'))).toEqual(answer(1, 'web-0[^]*5 cpu'));
    });

    test('of turning a saved file into a test', async () => {
      mkdirSync(folder('test/reported/fixtures'), { recursive: true });
      expect(await sh(exampleWith('CONTRIBUTING.md', '--save'))).toEqual(answer(1, CAUSE));
      const offline = 'kubectl why-pending web-0 -n shop --from test/reported/fixtures/NAME.yaml';
      expect(await sh(offline, { env: { KUBECONFIG: '/dev/null' } })).toEqual(answer(1, CAUSE));
    });

    test('of the role, and of a gate with an account that has it', async () => {
      await outputOf(sh(exampleWith('docs/access.md', 'clusterrolebinding'), { cwd: ROOT }));
      expect(await sh('kubectl why-pending web-0 --as someone --as-group on-call')).toEqual(answer(1, CAUSE));

      const gate = exampleWith('docs/deploys.md', 'helm template');
      expect(await sh(`${gate} --as system:serviceaccount:ci:gate`)).toEqual(answer(0, 'would be scheduled'));
    });

    test('of a gate without access to the cluster', async () => {
      await outputOf(sh(exampleWith('docs/dumps.md', '> dump.yaml')));
      expect(await sh(exampleWith('docs/deploys.md', '--save'))).toEqual(answer(1, '2 pods are stuck'));
      const gate = 'helm template web ./chart | kubectl why-pending -f - -n shop --from cluster.json.gz';
      expect(await sh(gate, { env: { KUBECONFIG: '/dev/null' } })).toEqual(answer(0, 'would be scheduled'));
    });

    test('of a report from inside the cluster', async () => {
      await outputOf(sh(exampleWith('docs/on-call.md', 'report-job.yaml'), { cwd: ROOT }));
      const [reporter] = await cluster.boundPods('why-pending/job-name=report');
      const [, , script] = reporter.spec.containers[0].command;
      const asItself = `kubectl why-pending --as system:serviceaccount:why-pending:${reporter.spec.serviceAccountName}`;
      const ran = await sh(script.replace('kubectl-why-pending', asItself));
      expect(ran).toEqual(answer(0, CAUSE));

      await cluster.api.patch(reporter, { status: { phase: 'Succeeded' } }, 'status');
      const kubelet = await serveLog(cluster, reporter, ran.stdout);
      const fetched = await sh(exampleWith('docs/on-call.md', 'wait job/report')).finally(() => kubelet.close());
      expect(fetched).toEqual(answer(0, 'condition met'));
      expect(readFileSync(folder('ticket.md'), 'utf8')).toBe(ran.stdout);
    });

    test('of the keys for k9s', async () => {
      const { plugins } = load(readPage('deploy/k9s-plugins.yaml'));
      const CONTEXT = (await outputOf(cluster.kubectl(['config', 'current-context']))).trim();
      const press = ({ command, args }, selection) => {
        const values = { KUBECONFIG: cluster.kubeconfig, CONTEXT, ...selection };
        const filled = args.map((arg) =>
          arg.replace(/\$([A-Z_]+)/g, (_, name) => values[name]).replace(/less .*/, 'cat'),
        );
        return outputOf(run(command, filled, { env: { PATH: cluster.env().PATH } }));
      };
      const row = { NAMESPACE: 'data', RESOURCE_NAME: 'pods', NAME: 'pg-0' };
      expect(await press(plugins['why-pending'], row)).toContain(CAUSE);
      expect(await press(plugins['why-pending-drain'], { NAME: 'n1' })).toContain('Draining n1');
    });

    test('of a gate before each drain', async () => {
      const drain = (name) => sh(exampleWith('docs/maintenance.md', 'kubectl drain'), { env: { node: name } });
      expect(await drain('n1')).toMatchObject({ code: 0, stdout: expect.stringContaining('node/n1 drained') });
      await atRest(cluster);
      expect(await drain('n2')).toEqual(answer(1, 'strand Deployment shop/web'));
      expect((await cluster.api.list('Node')).filter(({ spec }) => spec.unschedulable)).toHaveLength(1);
    });
  },
  { keepObjects: true },
);
