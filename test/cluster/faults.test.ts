import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { faultProxy } from '../cluster-source/support/fault-proxy.js';
import { sendPage, sendStatus } from '../cluster-source/support/servers.js';
import { node, object, pod } from '../support/builders.js';
import { describeCluster, waitFor } from './support/index.js';

const ALL_PODS = '/api/v1/pods';
const HOGS = ['hog-1', 'hog-2', 'hog-3', 'hog-4'];

const status = (code, fields?) => (_request, response) => sendStatus(response, code, fields);
const page = (code) => (_request, response) => sendPage(response, code);
const stall = () => {};

const cutBy = (end) => async (_request, response, upstream) => {
  const { headers, body } = await upstream.fetch();
  response.writeHead(200, headers).write(body.subarray(0, body.length / 2), () => end(response));
};

/** A gateway that pages, and whose tokens have always expired. */
const expiredToken = ({ query }, response, upstream) =>
  query.continue ? sendStatus(response, 410, { reason: 'Expired' }) : upstream.pass(`${ALL_PODS}?limit=2`);

const FAULTS = [
  ['429 with Retry-After', status(429, { headers: { 'retry-after': '1' } })],
  ['500', status(500)],
  ['503', status(503)],
  ['an HTML error page', page(502)],
  ['an HTML page with status 200', page(200)],
  ['a reset before the answer', (_request, response) => response.destroy()],
  ['a reset in mid-list', cutBy((response) => response.destroy())],
  ['a body cut in mid-list', cutBy((response) => response.end())],
  ['an expired continue token', expiredToken],
];

function expectFullAnswer({ pods: [answer], unread }) {
  expect(unread).toEqual([]);
  expect(answer).toMatchObject({
    verdict: 'blocked',
    nodes: [{ blockers: [{ rule: 'NodeResourcesFit' }], unchecked: [] }],
  });
}

function expectPartialAnswer({ pods: [answer], unread }) {
  expect(unread).toMatchObject([{ resource: 'pods', reason: 'failed', detail: expect.any(String) }]);
  expect(answer.nodes).toMatchObject([{ blockers: [], unchecked: expect.arrayContaining(['NodeResourcesFit']) }]);
  expect(['blocked', 'unknown']).toContain(answer.verdict);
  expect(answer.fixes.filter(({ proven }) => proven)).toEqual([]);
}

function expectError({ code, stdout, stderr }, message) {
  expect({ code, stdout, stderr }).toEqual({ code: 3, stdout: '', stderr: expect.stringMatching(message) });
  expect(stderr.trim().split('\n').length).toBeLessThanOrEqual(2);
}

describeCluster(
  'on a sick cluster',
  (cluster) => {
    const proxies = [];

    // The node is full only if every other pod is counted: a part of the list would let `web` fit.
    beforeAll(async () => {
      const hogs = HOGS.map((name) => pod(`batch/${name}`, { nodeName: 'worker', requests: { cpu: '1' } }));
      await cluster.create(node('worker'), hogs, pod('web', { requests: { cpu: '1' } }));
      await cluster.refusedPod('web');
    });
    afterAll(() => Promise.all(proxies.map((proxy) => proxy.stop())));

    /** A way to the cluster on which `fault` meets the first `times` requests whose path starts with `path`. */
    async function through(path, fault, times = Infinity) {
      const proxy = await faultProxy(cluster);
      proxies.push(proxy);
      proxy.fault = async (request, ...rest) => {
        if (!request.path.startsWith(path) || times-- <= 0) return false;
        await fault(request, ...rest);
        return true;
      };
      const argsFor = (args) => [...args, '-n', 'shop', ...proxy.flags];
      return Object.assign(proxy, {
        plugin: (args = ['web'], options?) => cluster.plugin(argsFor(args), options),
        report: (args = ['web']) => cluster.report(argsFor(args)),
      });
    }

    // These spend their time waiting, so they run side by side.
    describe('in the list of pods', () => {
      test.concurrent('a stall ends by itself, in a partial answer', async () => {
        const answer = await (await through(ALL_PODS, cutBy(stall))).report();
        expectPartialAnswer(answer);
        expect(answer.unread[0].detail).toBe('nothing arrived for 20s');
      });

      test.concurrent('--request-timeout ends a stall sooner', async () => {
        const { unread } = await (await through(ALL_PODS, stall)).report(['web', '--request-timeout=8s']);
        expect(unread).toMatchObject([{ resource: 'pods', detail: expect.stringContaining('within 8s') }]);
      });

      test.concurrent.each(FAULTS)('%s is got over if it passes', async (_title, fault) => {
        expectFullAnswer(await (await through(ALL_PODS, fault, 2)).report());
      });

      test.concurrent.each(FAULTS)('%s gives a partial answer that says so if it lasts', async (_title, fault) => {
        const proxy = await through(ALL_PODS, fault);
        expectPartialAnswer(await proxy.report());
        expect(proxy.requests.filter(({ path }) => path === ALL_PODS).length).toBeLessThanOrEqual(10);
      });
    });

    test.each([
      ['stalls', stall, /Cannot reach https:.*within 1s/, ['--request-timeout=1s']],
      ['gives only error pages', page(404), /Could not read Pod web.*HTML page/, []],
      ['rejects the credentials', status(401), /rejected the credentials/, []],
    ])('a server that %s is a clear error', async (_title, fault, message, flags) => {
      expectError(await (await through('/', fault)).plugin(['web', ...flags]), message);
    });

    test('after a 401 in mid-run the exec plugin runs again, and its prompt is seen', async () => {
      const apiVersion = 'client.authentication.k8s.io/v1';
      const credential = JSON.stringify({ apiVersion, kind: 'ExecCredential', status: { token: cluster.token } });
      const args = ['-c', 'echo "Open your browser" >&2; echo "$0"', credential];
      const exec = { apiVersion, command: 'sh', args, interactiveMode: 'Never' };
      const proxy = await through(ALL_PODS, status(401), 1);
      const user = { kubeconfig: cluster.writeKubeconfig('login', { exec }) };
      const { stdout, stderr } = await proxy.plugin(['web', '-o', 'json'], { user });
      expectFullAnswer(JSON.parse(stdout));
      expect(stderr).toBe('Open your browser\n'.repeat(2));
    });

    test('a 401 in mid-run that lasts is a clear error', async () => {
      const proxy = await through(ALL_PODS, status(401));
      expectError(await proxy.plugin(), /rejected the credentials.*expired/);
    });

    test('a group that is not served is not taken for one without objects', async () => {
      const spec = {
        storageClassName: 'fast',
        accessModes: ['ReadWriteOnce'],
        resources: { requests: { storage: '1Gi' } },
      };
      await cluster.create(
        object('StorageClass', 'fast', { provisioner: 'disk.example.com', volumeBindingMode: 'WaitForFirstConsumer' }),
        object('PersistentVolumeClaim', 'data', { spec }),
        pod('db', {
          requests: { cpu: '1' },
          volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }],
        }),
      );
      await cluster.refusedPod('db');
      const proxy = await through('/apis/storage.k8s.io', (_request, response) =>
        response.writeHead(404).end('404 page not found'),
      );
      const { pods, unread } = await proxy.report(['db']);
      expect(unread).toContainEqual(expect.objectContaining({ resource: 'storageclasses', reason: 'failed' }));
      expect(pods[0].nodes).toMatchObject([
        { blockers: [{ rule: 'NodeResourcesFit' }], unchecked: expect.arrayContaining(['VolumeBinding']) },
      ]);
    });

    describe('a pod that changes while the cluster is read', () => {
      async function stuckPod(name, change) {
        const [created] = await cluster.create(pod(name, { nodeSelector: { pool: 'none' } }));
        await cluster.refusedPod(name);
        return through(ALL_PODS, async (_request, _response, upstream) => {
          await change(created);
          // The list may be as old as the pod that was read. This test is about one that is newer.
          await upstream.pass(ALL_PODS);
        });
      }

      test('is reported on its node if it was scheduled', async () => {
        const proxy = await stuckPod('late', async (created) => {
          const binding = { metadata: { name: 'late' }, target: { name: 'worker' } };
          await cluster.api.call('POST', `${await cluster.api.pathOf(created)}/binding`, binding);
          await waitFor('it to run', async () => (await cluster.api.reread(created)).status.phase === 'Running');
        });
        expect((await proxy.report(['late'])).pods).toMatchObject([{ verdict: 'running', node: 'worker', fixes: [] }]);
      });

      test('is not found if it was deleted', async () => {
        const proxy = await stuckPod('brief', (created) => cluster.api.remove(created));
        expectError(await proxy.plugin(['brief']), /brief was not found/);
      });
    });

    test('-v logs every request with its status, time and size, and no credential', async () => {
      const proxy = await through(ALL_PODS, status(503), 1);
      const { stderr } = await proxy.plugin(['web', '-v']);
      const logged = [...stderr.matchAll(/^GET (\S+) \d{3} \d+ms \d+ bytes/gm)].map(([, url]) => url);
      expect(logged.sort()).toEqual(proxy.requests.map(({ url }) => url).sort());
      expect(stderr).toMatch(/^GET \/api\/v1\/pods\S+ 503 /m);
      expect(stderr).not.toContain(cluster.token);
    });

    test('-w outlives a broken watch and a 410, and ends when the pod starts', async () => {
      await cluster.create(pod('waiter', { nodeSelector: { pool: 'new' } }));
      await cluster.refusedPod('waiter');
      const faults = [(_request, response) => response.destroy(), status(410)];
      const isItsWatch = ({ query }) => query.watch && query.fieldSelector === 'metadata.name=waiter';
      const proxy = await through('/', (request, response, upstream) =>
        isItsWatch(request) && faults.length > 0 ? faults.shift()(request, response) : upstream.pass(),
      );
      const watching = proxy.plugin(['waiter', '-w', '-o', 'json']);
      await waitFor('a third watch', () => proxy.requests.filter(isItsWatch).length >= 3);
      await cluster.create(node('new', { labels: { pool: 'new' }, allocatable: { cpu: '100m' } }));
      const { code, stdout } = await watching;
      const verdicts = stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).pods[0].verdict);
      expect([code, verdicts[0], verdicts.at(-1)]).toEqual([0, 'blocked', 'running']);
    });
  },
  { keepObjects: true },
);
