// What only a whole process can show: its streams, and that it ends.
import net from 'node:net';
import { expect, test } from '@jest/globals';
import { runPlugin } from '../../support/run.js';
import { listen } from '../support/servers.js';
import { base64, useSite } from '../support/site.js';
import { SECRET } from './scenarios.js';

const site = useSite();
const plugin = (args, env = {}) => runPlugin(args, { env: site.env(env) });

test('with no kubeconfig it says so in two lines', async () => {
  const stderr = expect.stringMatching(/^.*No kubeconfig was found at .*\n.*--kubeconfig.*\n$/);
  expect(await plugin(['web'])).toEqual({ code: 3, stdout: '', stderr });
});

test('a bad --request-timeout is a usage error', async () => {
  site.setUp();
  expect(await plugin(['--request-timeout=soon'])).toMatchObject({ code: 2, stderr: expect.stringContaining('30s') });
});

test("a credential plugin's prompt goes to stderr, and its credential nowhere", async () => {
  site.setUp({ user: { exec: site.plugin({ token: SECRET }, { script: 'echo "Visit the login page" >&2' }) } });
  const { code, stdout, stderr } = await plugin(['-o', 'json', '-v']);
  expect([code, JSON.parse(stdout).pods]).toEqual([0, []]);
  expect(stderr).toMatch(/^Visit the login page\nGET /);
  expect(stdout + stderr).not.toContain(SECRET);
});

test.each(['main', 'plain'])(
  "DEBUG=* shows neither a token nor a proxy's password, for the %s server",
  async (name) => {
    const cluster = { 'proxy-url': `http://ann:${SECRET}@127.0.0.1:${site.proxies.http.port}` };
    site.setUp({ name, cluster, user: { token: SECRET } });
    const { code, stderr } = await plugin(['-v'], { DEBUG: '*' });
    expect([code, site.proxies.http.seen[0]]).toEqual([0, `ann:${SECRET}@127.0.0.1`]);
    expect([SECRET, base64(`ann:${SECRET}`)].filter((secret) => stderr.includes(secret))).toEqual([]);
  },
);

test('it ends though a proxy never answers', async () => {
  const silent = await listen(net.createServer());
  site.setUp({ cluster: { 'proxy-url': `http://127.0.0.1:${silent.port}` } });
  const { code, stderr } = await plugin(['--request-timeout=200ms']).finally(silent.stop);
  expect({ code, stderr }).toEqual({ code: 3, stderr: expect.stringMatching(/through the proxy .* within 0\.2s/) });
});
