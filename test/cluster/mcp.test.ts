import { createServer } from 'node:http';
import { afterEach, expect, test } from '@jest/globals';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { LAUNCHER } from '../../scripts/lib/paths.js';
import { node, pod } from '../support/builders.js';
import { cleanEnv } from '../support/run.js';
import { workload } from '../support/workloads.js';
import { describeCluster, waitFor } from './support/index.js';

const clients = [];
afterEach(() => Promise.all(clients.splice(0).map((client) => client.close())));

async function connect(...flags) {
  const client = new Client({ name: 'test', version: '1' });
  clients.push(client);
  const args = [LAUNCHER, '--mcp', ...flags];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env: cleanEnv() }));
  return client;
}

describeCluster('--mcp', (cluster) => {
  const open = async () => {
    const client = await connect('--kubeconfig', cluster.kubeconfig, '-n', 'shop');
    return { client, call: (name, input) => client.callTool({ name, arguments: input }) };
  };

  test('lists four tools that only read, and none takes a file, a server or a credential', async () => {
    const { client, call } = await open();
    const { tools } = await client.listTools();
    expect(tools.map(({ name, annotations }) => [name, annotations.readOnlyHint])).toEqual(
      ['diagnose', 'try_manifests', 'forecast_drain', 'audit'].map((name) => [name, true]),
    );
    for (const input of [{ from: ['a.yaml'] }, { save: 'a.json' }, { connection: { token: 'x' } }])
      expect(await call('diagnose', input)).toMatchObject({
        isError: true,
        content: [{ text: expect.stringContaining(Object.keys(input)[0]) }],
      });
  });

  test('diagnoses a live pod and its pasted description, and the fix gets it bound', async () => {
    const { call } = await open();
    await cluster.create(node('worker', { taints: [{ key: 'batch', effect: 'NoSchedule' }] }), pod('web'));
    await cluster.refusedPod('web');
    const { stdout: pasted } = await cluster.kubectl(['describe', 'pod', 'web', '-n', 'shop']);
    const [live, fromText] = await Promise.all([call('diagnose', { names: ['web'] }), call('diagnose', { pasted })]);

    expect(live.content[0].text).toContain('does not tolerate the taint batch');
    expect(fromText.structuredContent.pods[0].causes[0].code).toBe('UntoleratedTaint');
    const { exitCode, pods } = live.structuredContent;
    expect([exitCode, pods[0].nodes, pods[0].nodeGroups]).toEqual([1, undefined, undefined]);
    await cluster.runFix(pods[0].fixes[0]);
    await cluster.boundPods('web');
  });

  test('foresees a deploy, a drain and a loss, and goes on after an error', async () => {
    const { call } = await open();
    const nodeSelector = { disk: 'ssd' };
    await cluster.create(
      node('a', { labels: nodeSelector }),
      node('b'),
      workload('Deployment', 'db', { nodeSelector }),
    );
    await cluster.boundPods('app=db');
    expect(await call('diagnose', { names: ['nothing'] })).toMatchObject({ isError: true });

    const { apiVersion, kind, spec } = workload('Deployment', 'big', { requests: { cpu: '64' } });
    const manifests = JSON.stringify({ apiVersion, kind, metadata: { name: 'big' }, spec });
    const reportOf = async (name, input) => (await call(name, input)).structuredContent;
    expect(await reportOf('try_manifests', { manifests })).toMatchObject({ exitCode: 1, pods: [{ name: 'big' }] });
    expect((await reportOf('forecast_drain', { nodes: ['a'] })).drain.stuck).toEqual(['shop/Deployment/db']);
    expect((await reportOf('audit', {})).audit.losses).toMatchObject([{ kind: 'node', names: ['a'] }]);
  });
});

test('a cancelled call drops its requests', async () => {
  const open = new Set();
  const silent = createServer(({ socket }) => {
    open.add(socket.once('close', () => open.delete(socket)));
  });
  await new Promise((resolve) => silent.listen(0, '127.0.0.1', resolve));
  try {
    const client = await connect('--server', `http://127.0.0.1:${silent.address().port}`, '--request-timeout', '0');
    const cancel = new AbortController();
    const call = client.callTool({ name: 'diagnose', arguments: {} }, { signal: cancel.signal });
    await waitFor('a request', () => open.size > 0);
    cancel.abort();
    await expect(call).rejects.toThrow();
    await waitFor('its end', () => open.size === 0);
  } finally {
    silent.close().closeAllConnections();
  }
}, 60_000);
