// The recipes of docs/on-call.md, as they are printed there.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { marked } from 'marked';
import { readPage } from '../../scripts/lib/generated-docs.js';
import { node, object } from '../support/builders.js';
import { outputOf, run } from '../support/run.js';
import { workload } from '../support/workloads.js';
import { describeCluster, waitFor } from './support/index.js';

const [POD_NOT_READY, REPLICAS_MISMATCH, WAIT, START_JOB] = marked
  .lexer(readPage('docs/on-call.md'))
  .filter(({ lang }) => lang === 'sh')
  .map(({ text }) => text);

const TAINTED = node('worker', { taints: [{ key: 'dedicated', value: 'batch', effect: 'NoSchedule' }] });
const OWN_MOUNTS = ['--map-root-user', '--mount', 'sh', '-ec'];
const EMPTY_RUN = 'mount -t tmpfs tmpfs /var/run';

/** As the kubelet mounts a service account, but only for this process. */
const AS_IN_A_POD = `${EMPTY_RUN}
  account=/var/run/secrets/kubernetes.io/serviceaccount
  mkdir -p $account
  printf %s "$TOKEN" > $account/token
  printf %s "$CA" > $account/ca.crt
  printf %s "$NAMESPACE" > $account/namespace
  exec "$@"`;

const testIfMountable = spawnSync('unshare', [...OWN_MOUNTS, EMPTY_RUN]).status === 0 ? test : test.skip;

describeCluster('from an alert', (cluster) => {
  const sh = (script, labels?) => run('sh', ['-ec', script], { env: { ...cluster.env(), ...labels } });
  const stuckOn = (text) => ({ code: 1, stderr: '', stdout: expect.stringContaining(text) });

  test('KubePodNotReady and KubeDeploymentReplicasMismatch, until the pods have started', async () => {
    await cluster.create(TAINTED, workload('Deployment', 'web'));
    const { metadata } = await cluster.refusedPod('app=web');
    const labels = { namespace: 'shop', pod: metadata.name, deployment: 'web' };
    expect(await sh(POD_NOT_READY, labels)).toEqual(stuckOn('dedicated=batch'));
    expect(await sh(REPLICAS_MISMATCH, labels)).toEqual(stuckOn('dedicated=batch'));

    await cluster.runFix((await cluster.report(['deploy/web', '-n', 'shop'])).pods[0].fixes[0]);
    expect(await sh(WAIT, labels)).toMatchObject({ code: 0 });
  });

  test('KubeDeploymentReplicasMismatch without any pod', async () => {
    await cluster.create(object('ResourceQuota', 'team', { spec: { hard: { pods: '0' } } }));
    await waitFor('the quota to count', async () => (await cluster.api.list('ResourceQuota'))[0].status.hard);
    await cluster.create(node('worker'), workload('Deployment', 'web'));
    await waitFor('the refusal', async () => (await cluster.api.list('ReplicaSet'))[0]?.status.conditions);
    expect(await sh(REPLICAS_MISMATCH, { namespace: 'shop', deployment: 'web' })).toEqual(stuckOn('quota'));
  });

  testIfMountable(
    "the Job gets a node in a full cluster, and writes Markdown with only its pod's account",
    async () => {
      await cluster.create(node('worker'), workload('Deployment', 'web', { requests: { cpu: '4' } }, { replicas: 2 }));
      await cluster.refusedPod('app=web');
      await outputOf(sh(START_JOB));
      const [{ metadata, spec }] = await cluster.boundPods('why-pending/job-name=report');
      const token = await outputOf(
        cluster.kubectl(['-n', metadata.namespace, 'create', 'token', spec.serviceAccountName]),
      );
      const { hostname, port } = new URL(cluster.server);
      const env = {
        PATH: cluster.env().PATH,
        HOME: '/nonexistent',
        KUBECONFIG: undefined,
        KUBERNETES_SERVICE_HOST: hostname,
        KUBERNETES_SERVICE_PORT: port,
        TOKEN: token,
        CA: readFileSync(cluster.caFile, 'utf8'),
        NAMESPACE: metadata.namespace,
      };
      const ticket = await outputOf(
        run('unshare', [...OWN_MOUNTS, AS_IN_A_POD, 'sh', ...spec.containers[0].command], { env }),
      );
      expect(ticket).toMatch(/^\*\*Deployment shop\/web [^]*\(proven/);
      expect(ticket).not.toContain('Could not read');
    },
  );
});
