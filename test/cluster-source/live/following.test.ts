import { setTimeout as sleep } from 'node:timers/promises';
import { beforeEach, expect, test } from '@jest/globals';
import { waitFor } from '../../cluster/support/wait.js';
import { pod } from '../../support/builders.js';
import { listOf, sendJson, sendStatus } from '../support/servers.js';
import { emptyCluster, useSite } from '../support/site.js';
import { failureOf, useSources } from '../support/source.js';

const site = useSite();
const open = useSources(site);

const PODS = { kind: 'Pod', namespace: 'shop' };
const podAt = (name, resourceVersion, rest = {}) =>
  pod(name, { metadata: { resourceVersion }, labels: { revision: resourceVersion }, ...rest });
const line = (type, object) => `${JSON.stringify({ type, object })}\n`;

/** What lists and gets answer, and the watches that have been opened and not yet taken by the test. */
let server;

beforeEach(() => {
  site.setUp();
  server = { pods: [podAt('web', '10')], version: '20', watches: [], refusal: undefined };
  site.servers.main.handle = (request, response) => {
    if (!request.path.includes('/pods')) emptyCluster(request, response);
    else if (request.path.endsWith('/web')) sendJson(response, server.pods[0]);
    else if (!request.query.watch) sendJson(response, listOf(server.pods, { resourceVersion: server.version }));
    else if (server.refusal) sendStatus(response, server.refusal);
    else server.watches.push(Object.assign(response, { query: request.query }));
  };
});

const nextWatch = () => waitFor('a watch', () => server.watches.shift(), { interval: 5 });

function follow(needs = [PODS]) {
  const stopper = new AbortController();
  const source = open({ signal: stopper.signal });
  const change = () => {
    const changed = source.watches.change();
    // The last one is ended by the closing of the source.
    changed.catch(() => {});
    return changed;
  };
  let next = source.follow(needs).then(change);
  next.catch(() => {});
  const pods = () =>
    source
      .snapshot()
      .list('Pod')
      .map(({ metadata }) => `${metadata.name}@${metadata.resourceVersion}`);
  async function afterChange() {
    await next;
    next = change();
    return pods();
  }
  return { source, stopper, pods, afterChange, next: () => next };
}

test('shows added, changed and deleted objects, a burst at a time', async () => {
  const { afterChange } = follow();
  const watch = await nextWatch();
  expect(watch.query).toMatchObject({ resourceVersion: '20', allowWatchBookmarks: 'true' });
  watch.write(line('ADDED', podAt('db', '21')) + line('MODIFIED', podAt('web', '22')));
  expect(await afterChange()).toEqual(['db@21', 'web@22']);
  watch.write(line('DELETED', podAt('web', '23')));
  expect(await afterChange()).toEqual(['db@21']);
});

test('is not woken by a write that changes no field that is kept', async () => {
  const { pods, next } = follow();
  const watch = await nextWatch();
  watch.write(line('MODIFIED', podAt('web', '21', { labels: { revision: '10' } })));
  const outcome = await Promise.race([next().then(() => 'woken'), sleep(400, 'idle')]);
  expect([outcome, pods()]).toEqual(['idle', ['web@10']]);
});

test.each([
  ['ends', (watch) => watch.end()],
  ['breaks in mid-event', (watch) => watch.write('{"type":"ADD', () => watch.destroy())],
  ['sends nonsense', (watch) => watch.write('<html>\n')],
])('resumes from the last bookmark when the watch %s', async (_title, end) => {
  const { afterChange } = follow();
  const watch = await nextWatch();
  watch.write(line('BOOKMARK', { metadata: { resourceVersion: '35' } }) + line('ADDED', podAt('db', '36')));
  await afterChange();
  watch.write(line('BOOKMARK', { metadata: { resourceVersion: '50' } }), () => setTimeout(() => end(watch), 100));
  expect((await nextWatch()).query.resourceVersion).toBe('50');
});

test.each([
  ['an event', (watch) => watch.end(line('ERROR', { kind: 'Status', code: 410 }))],
  ['a status', (watch) => sendStatus(watch, 410)],
])('lists again after 410 as %s, and drops what has gone meanwhile', async (_title, expire) => {
  const { afterChange } = follow();
  const watch = await nextWatch();
  Object.assign(server, { pods: [podAt('db', '70')], version: '80' });
  expire(watch);
  expect(await afterChange()).toEqual(['db@70']);
  expect((await nextWatch()).query.resourceVersion).toBe('80');
});

test("watches a named pod from a list's version, as its own may be long gone", async () => {
  const { afterChange } = follow([{ ...PODS, name: 'web' }]);
  const watch = await nextWatch();
  expect(watch.query).toMatchObject({ fieldSelector: 'metadata.name=web', resourceVersion: '20' });
  watch.write(line('DELETED', podAt('web', '21')));
  expect(await afterChange()).toEqual([]);
});

test('polls for a user who may not watch', async () => {
  server.refusal = 403;
  const { afterChange } = follow();
  await waitFor('the refusal', () => site.servers.main.requests.some(({ query }) => query.watch));
  server.pods = [podAt('web', '30')];
  expect(await afterChange()).toEqual(['web@30']);
});

test('gives up on a server that stays away', async () => {
  server.refusal = 503;
  expect(await failureOf(follow().next)).toMatch(/^Lost the watch of pods: 503 Service Unavailable\.\nRun it again/);
  expect(site.servers.main.requests.filter(({ query }) => query.watch)).toHaveLength(10);
});

test('ends on abort, and closes the watch', async () => {
  const { stopper, next } = follow();
  const watch = await nextWatch();
  stopper.abort(new Error('interrupted'));
  await expect(next()).rejects.toThrow('interrupted');
  await waitFor('the watch to close', () => watch.destroyed);
});

test('keeps the snapshot current while nobody waits for a change', async () => {
  const { next, pods } = follow();
  const watch = await nextWatch();
  watch.write(line('MODIFIED', podAt('web', '21')));
  await next();
  watch.write(line('MODIFIED', podAt('web', '22')));
  expect(await waitFor('the second change', () => pods().find((name) => name !== 'web@21'))).toBe('web@22');
});

test('refresh keeps only what is still being followed', async () => {
  const { source, next } = follow();
  const kinds = () => source.snapshot().facts.reads.map(({ kind }) => kind);
  await source.read([{ kind: 'Job' }]);
  (await nextWatch()).write(line('MODIFIED', podAt('web', '21')));
  await next();
  source.refresh();
  expect(kinds()).toEqual(['Pod']);
  await source.follow([]);
  source.refresh();
  expect(kinds()).toEqual([]);
});

test('a watch that is still wanted goes on when the others change', async () => {
  const { source, afterChange } = follow();
  const watch = await nextWatch();
  await source.follow([PODS, { kind: 'Pod', namespace: 'data' }]);
  const other = await nextWatch();
  await source.follow([PODS]);
  await waitFor('the other watch to close', () => other.destroyed);
  watch.write(line('MODIFIED', podAt('web', '21')));
  expect(await afterChange()).toEqual(['web@21']);
});
