import { describe, expect, test } from '@jest/globals';
import { pod } from '../../support/builders.js';
import { listOf, recordingServer, sendJson, sendStatus } from '../support/servers.js';
import { emptyCluster, useSite } from '../support/site.js';
import { failureOf, useSources } from '../support/source.js';
import { expectedOf, EXPIRED_JWT, FAILING, FRESH_JWT, observe, oidcUser, SECRET, WORKING } from './scenarios.js';

const site = useSite();
const open = useSources(site);

const manyNeeds = (count) => Array.from({ length: count }, (_, i) => ({ kind: 'Pod', namespace: `team-${i}` }));

async function listPods(given?) {
  const source = open(given);
  await source.read([{ kind: 'Pod', namespace: source.connection.target.namespace }]);
  return source;
}

test.each(WORKING)('connects with %s', async (_title, setUp, sees) => {
  const source = await listPods(setUp(site));
  expect(observe(site)).toEqual(expectedOf(sees, site));
  expect(source.snapshot().facts.reads).toMatchObject([{ outcome: 'read' }]);
});

test.each(FAILING)('explains %s in two lines, without a credential', async (_title, setUp, message) => {
  const log = [];
  const failure = await failureOf(() => listPods({ ...setUp(site), log: (line) => log.push(line) }));
  expect(failure).toMatch(message);
  expect(failure.split('\n')).toHaveLength(2);
  expect(failure + log.join()).not.toContain(SECRET);
});

describe('without a server', () => {
  test('says where it looked for a kubeconfig, before any read', async () => {
    expect(await failureOf(open)).toMatch(`No kubeconfig was found at ${site.home}/.kube/config.\nSet KUBECONFIG`);
  });

  test.each([
    [{ 'current-context': '' }, /no current context\.\nPass --context/],
    [{ clusters: [] }, /Context "main" names no cluster that has a server/],
  ])('says what %j lacks', async (parts, message) => {
    site.setUp(parts);
    expect(await failureOf(open)).toMatch(message);
  });

  test('tries a closed port only once', async () => {
    const gone = await recordingServer(emptyCluster);
    await gone.stop();
    site.setUp({ cluster: { server: gone.url } });
    const log = [];
    const failure = await failureOf(() => listPods({ log: (line) => log.push(line) }));
    expect(failure).toMatch(`Cannot reach ${gone.url} (context main): the connection was refused.\nCheck your network`);
    expect(log).toHaveLength(2);
  });
});

describe('in a pod', () => {
  function mountServiceAccount() {
    const files = { token: 'mounted\n', 'ca.crt': site.ca.cert, namespace: 'tools\n' };
    for (const [name, text] of Object.entries(files)) site.write(`serviceaccount/${name}`, text);
    return { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: String(site.servers.other.port) };
  }

  test('uses the service account and its namespace', async () => {
    await listPods({ env: mountServiceAccount() });
    const path = '/api/v1/namespaces/tools/pods';
    expect(observe(site)).toMatchObject({ server: 'other', authorization: 'Bearer mounted', path });
  });

  test("prefers a kubeconfig, but keeps the pod's namespace if that names none", async () => {
    site.setUp();
    await listPods({ env: { ...mountServiceAccount(), POD_NAMESPACE: 'ci' } });
    expect(observe(site)).toMatchObject({ server: 'main', path: '/api/v1/namespaces/ci/pods' });
  });

  test('does not send the token to another --server', async () => {
    const flags = { server: site.servers.main.url, 'certificate-authority': site.ca.certFile };
    await listPods({ env: mountServiceAccount(), flags });
    expect(observe(site)).toMatchObject({ server: 'main', authorization: undefined });
  });

  test.each(['KUBERNETES_SERVICE_HOST', 'KUBERNETES_SERVICE_PORT'])('needs %s as well as the token', async (name) => {
    const env = { ...mountServiceAccount(), [name]: undefined };
    expect(await failureOf(() => open({ env }))).toMatch('No kubeconfig was found');
  });
});

describe('over many requests', () => {
  const acceptOnly = (token) => (request, response) =>
    request.headers.authorization === `Bearer ${token}` ? emptyCluster(request, response) : sendStatus(response, 401);

  test.each([
    ['directly', () => ({})],
    ['through a proxy', () => ({ 'proxy-url': `http://127.0.0.1:${site.proxies.http.port}` })],
  ])('reuses a few connections %s', async (_title, cluster) => {
    site.setUp({ cluster: cluster() });
    const { sockets, requests } = site.servers.main;
    const before = sockets.size;
    await open().read(manyNeeds(160));
    expect(requests).toHaveLength(161);
    // The limit that docs/access.md states.
    expect(sockets.size - before).toBeLessThanOrEqual(24);
  });

  test('runs the plugin once, with the spinner stopped first', async () => {
    site.setUp({ user: { exec: site.plugin({ token: 't$RUN' }) } });
    const runsAtPrompt = [];
    await open({ beforePrompt: () => runsAtPrompt.push(site.pluginRuns.length) }).read(manyNeeds(12));
    expect([runsAtPrompt, site.pluginRuns.length]).toEqual([[0], 1]);
  });

  test('runs the plugin once more after a 401', async () => {
    site.setUp({ user: { exec: site.plugin({ token: 't$RUN' }) } });
    const source = await listPods();
    site.servers.main.handle = acceptOnly('t2');
    await source.read(manyNeeds(12));
    expect(site.pluginRuns).toHaveLength(2);
    expect(source.snapshot().facts.reads.map(({ outcome }) => outcome)).toEqual(Array(13).fill('read'));
  });

  test('does not keep running a plugin whose tokens are all rejected', async () => {
    site.setUp({ user: { exec: site.plugin({ token: 't$RUN' }) } });
    site.servers.main.handle = acceptOnly('none');
    const source = open();
    expect(await failureOf(() => source.read(manyNeeds(30)))).toMatch('rejected the credentials');
    expect(await failureOf(() => source.read(manyNeeds(31)))).toMatch('rejected the credentials');
    expect(site.pluginRuns).toHaveLength(2);
  });

  test('reads a rotated token file again after a 401', async () => {
    site.setUp({ user: { tokenFile: site.write('token', 'old') } });
    const source = await listPods();
    site.write('token', 'new');
    site.servers.main.handle = acceptOnly('new');
    await source.read(manyNeeds(1));
    expect(observe(site).authorization).toBe('Bearer new');
  });

  test('presents a renewed certificate on a new connection', async () => {
    const install = ({ cert, key }) => [site.write('.kube/crt', cert), site.write('.kube/key', key)];
    install(site.alice);
    site.setUp({ user: { 'client-certificate': 'crt', 'client-key': 'key' } });
    const source = await listPods();
    install(site.bob);
    site.servers.main.handle = ({ client }, response) =>
      client === 'bob' ? sendJson(response, listOf([pod('team-0/web')])) : sendStatus(response, 401);
    await source.read(manyNeeds(1));
    expect(source.snapshot().list('Pod')).toHaveLength(1);
  });

  test("does not count a slow login against the run's time", async () => {
    site.setUp({ user: { exec: site.plugin({ token: 't$RUN' }, { script: '[ $RUN = 1 ] || sleep 2.5' }) } });
    const source = await listPods({ limits: { run: 2000 } });
    site.servers.main.handle = acceptOnly('t2');
    await source.read(manyNeeds(1));
    expect(source.snapshot().knows('Pod', 'team-0')).toBe(true);
  });
});

test('hides a token that the server echoes', async () => {
  site.setUp({ user: { token: SECRET } });
  site.servers.main.handle = ({ headers }, response) => sendStatus(response, 400, { message: headers.authorization });
  const { reads } = (await listPods()).snapshot().facts;
  expect(reads).toMatchObject([{ outcome: 'failed', detail: '400 Bad Request: Bearer ***' }]);
});

test('takes --as-user-extra as key=value', async () => {
  site.setUp();
  await listPods({ flags: { as: 'ann', 'as-user-extra': ['scope=a=b', 'scope=c'] } });
  expect(observe(site)['impersonate-extra-scope']).toBe('a=b, c');
  expect(await failureOf(() => open({ flags: { 'as-user-extra': ['scope'] } }))).toMatch('takes key=value');
});

test('lets --token beat a tokenFile, which kubectl 1.34 does not', async () => {
  site.setUp({ user: { tokenFile: site.write('token', 'filed') } });
  await listPods({ flags: { token: 'flag' } });
  expect(observe(site).authorization).toBe('Bearer flag');
});

test("lets --proxy-url beat the kubeconfig's", async () => {
  const proxy = (user) => `http://${user}:x@127.0.0.1:${site.proxies.http.port}`;
  site.setUp({ cluster: { 'proxy-url': proxy('stranger') } });
  await listPods({ flags: { 'proxy-url': proxy('ann') } });
  expect(observe(site).proxied).toBe('ann:x@127.0.0.1');
});

test.each([
  [
    'to another server',
    () => `${site.servers.other.url}/login?state=${SECRET}`,
    /redirects to https:[/\d.:]+\.\n.*--server/,
  ],
  ['in a circle', () => '/again', /it redirects without end/],
])('does not follow a redirect %s', async (_title, location, message) => {
  site.setUp();
  site.servers.main.handle = (_request, response) => response.writeHead(302, { location: location() }).end();
  expect(await failureOf(listPods)).toMatch(message);
  expect(site.servers.other.requests).toEqual([]);
});

test('renews an OIDC token with the kubectl in KUBECTL_PATH', async () => {
  const file = site.setUp({ user: oidcUser(EXPIRED_JWT) });
  const renewed = site.write('renewed', site.config({ user: oidcUser(FRESH_JWT) }));
  await listPods({ env: { KUBECTL_PATH: site.write('kubectl-1.37', `#!/bin/sh\ncp '${renewed}' '${file}'`) } });
  expect(observe(site).authorization).toBe(`Bearer ${FRESH_JWT}`);
});
