import { gzipSync } from 'node:zlib';
import { beforeEach, describe, expect, test } from '@jest/globals';
import { limitsFor } from '../../../src/cluster/live/limits.js';
import { isSlim } from '../../../src/model/pods.js';
import { UNFINISHED_PODS } from '../../../src/model/snapshot.js';
import { waitFor } from '../../cluster/support/wait.js';
import { node, object, pod } from '../../support/builders.js';
import { listOf, sendJson, sendPage, sendStatus } from '../support/servers.js';
import { emptyCluster, useSite } from '../support/site.js';
import { failureOf, useSources } from '../support/source.js';

const site = useSite();
const open = useSources(site);
beforeEach(() => void site.setUp());

const ALL_PODS = { kind: 'Pod', fieldSelector: UNFINISHED_PODS };
const WEB = { kind: 'Pod', namespace: 'shop', name: 'web' };
const NODES = { kind: 'Node' };
const PROTOBUF = 'application/vnd.kubernetes.protobuf';

const at = (resourceVersion) => ({ metadata: { resourceVersion } });
const asked = () => site.servers.main.requests.filter(({ path }) => path !== '/version');
const names = (source, kind) =>
  source
    .snapshot()
    .list(kind)
    .map(({ metadata }) => metadata.name);

/** Answers all but `/version` with the handlers in turn; the last one goes on. */
function answer(...handlers) {
  site.servers.main.handle = (request, response) =>
    request.path === '/version'
      ? emptyCluster(request, response)
      : (handlers.length > 1 ? handlers.shift() : handlers[0])(response, request);
}

const json = (body) => (response) => sendJson(response, body);
const list = (items, metadata?) => json(listOf(items, metadata));
const status = (code, fields?) => (response) => sendStatus(response, code, fields);
const raw =
  (body, headers = {}) =>
  (response) =>
    response.writeHead(200, headers).end(body);
const stall = () => {};

async function read(need, given?) {
  const source = open(given);
  await source.read([need]);
  return { source, ...source.snapshot().facts.reads[0] };
}

describe('requests', () => {
  test.each([
    [WEB, '/api/v1/namespaces/shop/pods/web'],
    [{ kind: 'CSINode', namespace: 'shop', name: 'a' }, '/apis/storage.k8s.io/v1/csinodes/a'],
    [{ kind: 'Job', name: 'a,b' }, '/apis/batch/v1/jobs?fieldSelector=metadata.name%3Da%5C%2Cb'],
    [
      { kind: 'Event', namespace: 'shop', labelSelector: 'a=b&c' },
      '/api/v1/namespaces/shop/events?labelSelector=a%3Db%26c',
    ],
    [{ ...WEB, name: 'web?watch=1' }, '/api/v1/namespaces/shop/pods/web%3Fwatch%3D1'],
  ])('%j is GET %s', async (need, url) => {
    answer(status(403));
    await read(need);
    expect(asked()).toMatchObject([{ method: 'GET', url }]);
  });

  test.each([{ name: '../secrets/db' }, { name: '..' }, { name: '' }, { namespace: 'shop/secrets' }])(
    'a pod with %j cannot exist, and is not asked for',
    async (part) => {
      expect(await read({ ...WEB, ...part })).toMatchObject({ outcome: 'read' });
      expect(asked()).toEqual([]);
    },
  );

  test('what is covered, or under way, is not read again, and the version is read once', async () => {
    const source = open();
    const inShop = { kind: 'Job', namespace: 'shop' };
    await Promise.all([source.read([inShop, { kind: 'Job' }]), source.read([{ kind: 'Job' }])]);
    await source.read([{ ...inShop, name: 'a' }]);
    expect(site.servers.main.requests.map(({ url }) => url).sort()).toEqual(['/apis/batch/v1/jobs', '/version']);
    expect(source.snapshot().facts).toMatchObject({ serverVersion: 'v1.34.3', context: 'main' });
  });

  test('a narrower read is tried when the wider one is denied, and neither is tried twice', async () => {
    answer(status(403), list([]));
    const source = open();
    const needs = [{ kind: 'Job', namespace: 'shop' }, { kind: 'Job' }];
    await source.read(needs);
    await source.read(needs);
    expect([source.snapshot().knows('Job'), source.snapshot().knows('Job', 'shop')]).toEqual([false, true]);
    expect(asked()).toHaveLength(2);
  });

  test('what is read ahead shows only when it is asked for, and is not sent for twice', async () => {
    answer(list([node('a')]));
    const source = open();
    source.readAhead([NODES]);
    await waitFor('the request', () => asked()[0]);
    await source.read([]);
    expect(source.snapshot().facts.reads).toEqual([]);
    await source.read([NODES]);
    expect([names(source, 'Node'), asked().length]).toEqual([['a'], 1]);
  });

  test('a named pod is read whole, though the slim list holds it', async () => {
    const web = pod('web', { nodeName: 'a', ...at('5') });
    answer(list([web]), json(web));
    const { source } = await read({ kind: 'Pod' });
    const held = () => source.snapshot().get('Pod', 'web', 'shop');
    expect(isSlim(held())).toBe(true);
    await source.read([WEB]);
    expect(isSlim(held())).toBe(false);
  });

  test('the log has the status, the time and the bytes as sent', async () => {
    const body = gzipSync(JSON.stringify(listOf([node('a')])));
    answer(raw(body, { 'content-encoding': 'gzip' }));
    const lines = [];
    const { source } = await read(NODES, { log: (line) => lines.push(line) });
    expect(names(source, 'Node')).toEqual(['a']);
    expect(lines).toContainEqual(expect.stringMatching(`^GET /api/v1/nodes 200 \\d+ms ${body.length} bytes$`));
  });

  test('a long list reports its progress', async () => {
    answer(list(Array.from({ length: 2500 }, (_, i) => pod(`web-${i}`))));
    const texts = [];
    await read(ALL_PODS, { progress: (text) => texts.push(text) });
    expect(texts).toEqual(['Read 1,000 pods', 'Read 2,000 pods']);
  });

  test("ages go by the server's clock when this machine's is far off", async () => {
    const date = 'Mon, 02 Mar 2020 10:00:00 GMT';
    site.servers.main.handle = (_request, response) => sendJson(response, { gitVersion: 'v1.34.3' }, 200, { date });
    const source = open();
    await source.read([]);
    expect(new Date(source.snapshot().now).toISOString()).toMatch(/^2020-03-02T10:0/);
  });
});

describe('freshness', () => {
  test("pods come from the cache, no older than the newest pod seen, whatever other kinds' versions are", async () => {
    answer(
      json(pod('web', at('41'))),
      list([object('Job', 'a', { spec: { template: pod('x') }, ...at('77') })]),
      list([pod('web', at('41'))]),
    );
    const { source } = await read(WEB);
    await source.read([{ kind: 'Job' }]);
    await source.read([ALL_PODS]);
    const [, jobs, pods] = asked();
    expect([jobs.query, jobs.headers.accept]).toEqual([{}, 'application/json']);
    expect(pods.query).toEqual({
      fieldSelector: UNFINISHED_PODS,
      resourceVersion: '41',
      resourceVersionMatch: 'NotOlderThan',
    });
    expect(pods.headers.accept).toBe(`${PROTOBUF}, application/json`);
  });

  test("a list's own version is never demanded of the cache", async () => {
    answer(list([], { resourceVersion: '900' }));
    const { source } = await read({ kind: 'Pod', namespace: 'shop' });
    await source.read([ALL_PODS]);
    expect(asked().map(({ query }) => query.resourceVersion)).toEqual(['0', '0']);
  });

  test('a cache that lags is passed over', async () => {
    answer(status(504, { message: 'Timeout: Too large resource version: 41, current: 40' }), list([pod('web')]));
    expect(await read(ALL_PODS)).toMatchObject({ outcome: 'read' });
    expect(asked()[1].query).toEqual({ fieldSelector: UNFINISHED_PODS });
  });

  test('a pod that a later list lacks is looked up again', async () => {
    answer(json(pod('web')), list([]), status(404, { details: { name: 'web' } }));
    const { source } = await read(WEB);
    await source.read([ALL_PODS]);
    expect(names(source, 'Pod')).toEqual([]);
  });
});

describe('outcomes', () => {
  const POOLS = { kind: 'NodePool' };
  const notFound = (response) => response.writeHead(404).end('404 page not found');
  const served = (...versions) => json({ versions: versions.map((version) => ({ version })) });
  const page = (code) => (response) => sendPage(response, code);

  test.each([
    ['403', NODES, [status(403)], 'forbidden'],
    ['a named object that does not exist', WEB, [status(404, { details: { name: 'web' } })], 'read'],
    ['a 404 that names no object', WEB, [notFound], 'failed'],
    ['an add-on that is not installed', POOLS, [notFound], 'notServed'],
    ['a named object of such an add-on', { ...POOLS, name: 'a' }, [notFound], 'notServed'],
    ['an add-on that is denied, and not installed', POOLS, [status(403)], 'notServed'],
    ['an add-on that is denied', POOLS, [status(403)], 'forbidden', served('v1')],
    ['an add-on at its second version', POOLS, [notFound, list([])], 'read', served('v1beta1')],
    ['the same, where its group may not be read', POOLS, [notFound, list([])], 'read', status(403)],
    ['a group without that resource', POOLS, [notFound], 'notServed', served('v1')],
    ['a group served only in another version', { kind: 'DeviceClass' }, [notFound], 'failed', served('v1beta1')],
    ['404 for a group that every cluster has', { kind: 'StorageClass' }, [notFound], 'failed'],
    ['an HTML 404', POOLS, [page(404)], 'failed'],
    ['an HTML 403', NODES, [page(403)], 'failed'],
    ['an HTML 200', NODES, [page(200)], 'failed'],
    ['a redirect', NODES, [status(302, { headers: { location: '/login' } })], 'failed'],
    ['JSON that is no list', NODES, [json({ ok: true })], 'failed'],
    ['JSON that is no pod', WEB, [json(node('web'))], 'failed'],
    ['an empty body', NODES, [raw('')], 'failed'],
  ])('%s', async (_title, need, handlers, outcome, group = notFound) => {
    answer(...handlers);
    const { handle } = site.servers.main;
    site.servers.main.handle = (request, response) =>
      /^\/apis\/[^/]+$/.test(request.path) ? group(response) : handle(request, response);
    expect(await read(need)).toMatchObject({ outcome });
  });

  test('an unknown version does not stop the reads', async () => {
    site.servers.main.handle = ({ path }, response) =>
      (path === '/version' ? status(403) : list([node('a')]))(response);
    const { source } = await read(NODES);
    expect([source.snapshot().facts.serverVersion, names(source, 'Node')]).toEqual([undefined, ['a']]);
  });
});

describe('faults', () => {
  const TEXT = JSON.stringify(listOf(Array.from({ length: 300 }, (_, i) => node(`stale-${i}`))));
  const half = (bytes) => bytes.slice(0, bytes.length / 2);
  const breakAfter = (bytes) => (response) => response.writeHead(200).write(bytes, () => response.destroy());

  const FAULTS = [
    ['429', status(429)],
    ['500', status(500)],
    ['503 as a page', (response) => sendPage(response, 503)],
    ['a reset before the answer', (response) => response.destroy()],
    ['a reset in mid-list', breakAfter(half(TEXT))],
    ['a reset after the last item', breakAfter(TEXT)],
    ['a body that ends early', raw(half(TEXT))],
    ['gzip that ends early', raw(gzipSync(TEXT).subarray(0, -4), { 'content-encoding': 'gzip' })],
    ['gzip that is none', raw(TEXT, { 'content-encoding': 'gzip' })],
    ['damaged protobuf', raw('k8s\0\x12\x7f', { 'content-type': PROTOBUF })],
  ];

  test.each(FAULTS)('%s, once, leaves no trace', async (_title, fault) => {
    answer(fault, list([node('a')]));
    const { source, outcome } = await read(NODES);
    expect([outcome, names(source, 'Node')]).toEqual(['read', ['a']]);
  });

  test.each(FAULTS)('%s, every time, is a failed read without objects', async (_title, fault) => {
    answer(fault);
    const { source, outcome, detail } = await read(NODES);
    expect([outcome, names(source, 'Node'), detail]).toEqual(['failed', [], expect.any(String)]);
    // Five attempts, and one more for the change from protobuf to JSON.
    expect([5, 6]).toContain(asked().length);
  });

  test.each([
    ['refused', status(406)],
    ['damaged', raw('k8s\0\x12\x7f', { 'content-type': PROTOBUF })],
  ])('when protobuf is %s, JSON is asked for', async (_title, fault) => {
    answer(fault, list([node('a')]));
    await read(NODES);
    expect(asked()[1].headers.accept).toBe('application/json');
  });

  test('pages are followed, and an expired token starts the list again', async () => {
    const first = (name) => list([node(name)], { continue: `after-${name}` });
    answer(first('gone'), status(410), first('a'), list([node('b')]));
    const { source } = await read(NODES);
    expect(names(source, 'Node')).toEqual(['a', 'b']);
    expect(asked().map(({ query }) => query.continue)).toEqual([undefined, 'after-gone', undefined, 'after-a']);
  });

  test('pages that never end are a failed read', async () => {
    answer(list([node('a')], { continue: 'again' }));
    expect(await read(NODES)).toMatchObject({ outcome: 'failed', detail: expect.stringContaining('circle') });
  });

  test('Retry-After is waited for', async () => {
    const times = [];
    const noting = (handler) => (response) => times.push(performance.now()) && handler(response);
    answer(noting(status(429, { headers: { 'retry-after': '1' } })), noting(list([])));
    await read(NODES);
    expect(times[1] - times[0]).toBeGreaterThan(990);
  });

  test.each(['3600', 'Fri, 01 Jan 2100 00:00:00 GMT'])(
    'Retry-After: %s is past the limit, and ends the read',
    async (wait) => {
      answer(status(429, { headers: { 'retry-after': wait } }));
      expect(await read(NODES)).toMatchObject({ outcome: 'failed', detail: '429 Too Many Requests' });
      expect(asked()).toHaveLength(1);
    },
  );
});

describe('time limits', () => {
  function trickle(response) {
    const timer = setInterval(() => response.write(' '), 20);
    response.on('close', () => clearInterval(timer));
    response.write('{');
  }

  test.each([
    ['silence before the answer', stall, { limits: { silence: 1000 } }, 'nothing arrived for 1s'],
    [
      'silence in mid-list',
      (response) => response.write('{"items":['),
      { limits: { silence: 1000 } },
      'nothing arrived for 1s',
    ],
    ['a trickle, by --request-timeout', trickle, { flags: { 'request-timeout': '1s' } }, 'no whole answer within 1s'],
    ["a trickle, by the run's limit", trickle, { limits: { run: 1000 } }, 'no whole answer within'],
  ])('%s', async (_title, handler, given, detail) => {
    answer(handler);
    expect(await read(NODES, given)).toMatchObject({ outcome: 'failed', detail: expect.stringContaining(detail) });
    expect(asked()).toHaveLength(1);
  });

  test("nothing is sent once the run's time is up, until a refresh", async () => {
    answer(stall, list([]));
    const { source } = await read(NODES, { limits: { run: 1000 } });
    await source.read([{ kind: 'Job' }]);
    expect(source.snapshot().facts.reads[0].detail).toBe('the 1s allowed for reading ran out');
    source.refresh();
    await source.read([NODES]);
    expect(source.snapshot().facts.reads).toEqual([{ ...NODES, outcome: 'read' }]);
  });

  test('a server that answers nothing at all is unreachable', async () => {
    site.servers.main.handle = stall;
    const failure = await failureOf(() => read(NODES, { limits: { silence: 200 } }));
    expect(failure).toMatch(/^Cannot reach .*: nothing arrived for 0.2s\.\n.*--request-timeout/);
  });

  test('an interruption ends a read at once', async () => {
    const controller = new AbortController();
    answer(() => controller.abort(new Error('interrupted')));
    await expect(read(NODES, { signal: controller.signal })).rejects.toThrow('interrupted');
  });

  test.each([
    ['5', 5000],
    ['1m30s', 90_000],
    ['1.5h', 5_400_000],
    ['250ms', 250],
    ['0', Infinity],
    ['0s', Infinity],
  ])('--request-timeout=%s is %d ms', (text, request) => {
    expect(limitsFor(text)).toMatchObject({ request, run: Math.max(60_000, 3 * request) });
  });

  test.each(['', 'soon', '-1s', '1.5', '5 s', '1d'])('--request-timeout=%s is refused', (text) => {
    expect(() => limitsFor(text)).toThrow('--request-timeout takes a duration');
  });
});
