// An API server is often 100 ms away, so what counts is how many reads wait on each other.
import http from 'node:http';
import { afterEach, expect, jest, test } from '@jest/globals';
import { diagnose } from '../../src/library/index.js';
import { sendStatus } from '../cluster-source/support/servers.js';
import { waitFor } from '../cluster/support/wait.js';
import { node, object, pod, refused } from '../support/builders.js';
import { smallApi } from '../support/small-api.js';
import { bound, mounting, pinnedTo, storageClass, ZONE, zonalNode } from '../support/volumes.js';
import { deployed, workload } from '../support/workloads.js';
import { tainted } from './fixtures.js';

afterEach(() => jest.restoreAllMocks());

/** The requests of each round. The server answers none until the plugin can do nothing but wait for them. */
async function roundsOf(objects, names) {
  const api = await smallApi(objects);
  const [{ handle }, sent] = [api, jest.spyOn(http, 'request')];
  const [held, rounds] = [[], []];
  let [ended, isOver] = [0, false];
  api.handle = (request, response) => held.push({ request, response });
  const connection = { server: api.url, kubeconfig: '/dev/null', namespace: 'shop' };
  const report = diagnose({ names, connection, terminal: { log: () => ended++ } }).finally(() => (isOver = true));
  const isStalled = () => {
    const open = held.filter(({ response }) => !response.destroyed).length;
    return open > 0 && open === sent.mock.calls.length - ended;
  };
  try {
    while (await waitFor('a round', () => isOver || isStalled(), { interval: 2 }).then(() => !isOver)) {
      rounds.push(held.map(({ request }) => decodeURIComponent(request.url)));
      for (const { request, response } of held.splice(0))
        if (request.path.includes('karpenter.sh')) sendStatus(response, 404);
        else handle(request, response);
    }
    return { rounds, requests: rounds.flat(), ...(await report) };
  } finally {
    await api.stop();
  }
}

const asRefused = (objects) =>
  objects.map((each) =>
    each.kind === 'Pod' && !each.spec.nodeName ? { ...each, status: { phase: 'Pending', ...refused() } } : each,
  );
const deployment = (name, cpu, nodes?) =>
  asRefused(deployed(workload('Deployment', name, { requests: { cpu } }), nodes));
const untolerated = [tainted('a'), ...deployment('web', '1')];
const crowdedOut = [node('a'), node('b'), ...deployment('api', '2', ['a', 'b']), ...deployment('web', '3')];
const autoscaled = [
  ...untolerated,
  object('Event', 'web.1', {
    involvedObject: { kind: 'Pod', namespace: 'shop', name: 'web-r1-0' },
    reason: 'NotTriggerScaleUp',
    source: { component: 'cluster-autoscaler' },
    message: "pod didn't trigger scale-up: 1 max node group size reached",
  }),
];
const withClaim = [
  ...zonalNode('a', 'east', { unschedulable: true }),
  ...zonalNode('b', 'west'),
  storageClass(),
  ...bound('data', pinnedTo(ZONE, 'east')),
  ...asRefused(deployed(workload('StatefulSet', 'db', mounting('data')))),
];
const isEveryPod = (url) => url.startsWith('/api/v1/pods');

test.each([
  ["a Deployment's pod", untolerated, ['web-r1-0']],
  ["a Deployment's pod for which others leave no room", crowdedOut, ['web-r1-0']],
  ["a Deployment's pod under the Cluster Autoscaler", autoscaled, ['web-r1-0']],
  ['a Deployment', untolerated, ['deploy/web']],
  ["a StatefulSet's pod with a claim", withClaim, ['db-0']],
  ['a namespace', [...withClaim, ...deployment('web', '9')], []],
])('%s is answered in three rounds, and nothing is read twice', async (_title, objects, names) => {
  const { rounds, requests, pods, unread } = await roundsOf(objects, names);
  expect(rounds.slice(3)).toEqual([]);
  expect(new Set(requests).size).toBe(requests.length);
  expect(requests.filter(isEveryPod)).toHaveLength(1);
  expect([pods[0].verdict, unread]).toEqual(['blocked', []]);
  expect([...pods[0].fixes, ...pods[0].scaleUps].some(({ proven }) => proven)).toBe(true);
});

test.each([
  ['a running pod', ['web']],
  ['a namespace in which nothing is stuck', []],
])('%s is answered in one round, without the nodes or all pods', async (_title, names) => {
  const { rounds, requests } = await roundsOf([node('a'), pod('web', { nodeName: 'a' })], names);
  expect(rounds.slice(1)).toEqual([]);
  expect(requests.filter((url) => isEveryPod(url) || url.startsWith('/api/v1/nodes'))).toEqual([]);
});
