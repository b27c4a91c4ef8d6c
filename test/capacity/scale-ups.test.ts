import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { fewestNodes } from '../../src/capacity/fewest-nodes.js';
import { ask } from '../diagnose/ask.js';
import { node, object, pod, REQUIRED } from '../support/builders.js';
import { answerFor } from '../support/fixes.js';
import { said } from '../support/said.js';
import { terminating, unreachable } from '../support/terminating.js';
import { bound, DRIVER_ZONE, mounting, pinnedTo, storageClass, zonalNode, ZONE } from '../support/volumes.js';
import { deployed, workload } from '../support/workloads.js';

const cpu = (amount, more = {}) => ({ requests: { cpu: amount }, ...more });
const EKS = { 'eks.amazonaws.com/nodegroup': 'general' };
const web = deployed(workload('Deployment', 'web', cpu('3'), { replicas: 4 }), ['a', 'b', undefined, undefined]);
const marked = (labels, annotations?) =>
  [
    ['a', 'east'],
    ['b', 'west'],
  ].map(([name, zone]) => {
    const made = node(name, { labels: { ...labels, [ZONE]: zone } });
    return { ...made, metadata: { ...made.metadata, annotations } };
  });
const scaleUpFor = (objects) => answerFor(objects.flat()).scaleUps[0];

test('the nodes found are enough, and any one fewer is not, however far off the estimate is', () => {
  const needs = fc.record({
    byZone: fc.array(fc.nat(5), { minLength: 1, maxLength: 3 }),
    anywhere: fc.nat(12),
    error: fc.integer({ min: -3, max: 9 }),
  });
  fc.assert(
    fc.property(needs, ({ byZone, anywhere, error }) => {
      const samples = byZone.map((_, zone) => ({ name: String(zone) }));
      const shortfallWith = (edits) => {
        const left = byZone.map((need, zone) => (edits.find(({ like }) => like === String(zone))?.count ?? 0) - need);
        const sum = (numbers) => numbers.reduce((total, each) => total + Math.max(0, each), 0);
        return sum(left.map((spare) => -spare)) + Math.max(0, anywhere - sum(left));
      };
      const total = byZone.reduce((sum, need) => sum + need, anywhere);
      const counts = byZone.map((need, zone) => Math.max(1, need + (zone === 0 ? anywhere : 0) + error));
      const estimate = { samples, counts, lacking: 0, mindsZones: () => false };
      const found = fewestNodes(estimate, (edits) => ({ lacking: shortfallWith(edits) }));
      expect(found?.edits.reduce((sum, { count }) => sum + count, 0) ?? 0).toBe(total);
      expect(shortfallWith(found?.edits ?? [])).toBe(0);
    }),
    { seed: 20261227 },
  );
});

test.each([
  [
    EKS,
    undefined,
    'aws eks update-nodegroup-config --cluster-name CLUSTER_NAME --nodegroup-name general --scaling-config desiredSize=4 --region REGION --profile PROFILE',
  ],
  [
    { ...EKS, 'alpha.eksctl.io/nodegroup-name': 'ng', 'alpha.eksctl.io/cluster-name': 'prod' },
    undefined,
    'eksctl scale nodegroup --cluster prod --name ng --nodes 4 --region REGION --profile PROFILE',
  ],
  [
    { 'cloud.google.com/gke-nodepool': 'p' },
    undefined,
    'gcloud container clusters resize CLUSTER_NAME --node-pool p --num-nodes 2 --location LOCATION --project PROJECT',
  ],
  [
    { 'kubernetes.azure.com/agentpool': 'p' },
    undefined,
    'az aks nodepool scale --subscription SUBSCRIPTION --resource-group RESOURCE_GROUP --cluster-name CLUSTER_NAME --name p --node-count 4',
  ],
  [
    { 'doks.digitalocean.com/node-pool': 'p' },
    undefined,
    'doctl kubernetes cluster node-pool update CLUSTER_NAME p --count 4',
  ],
  [
    {},
    { 'machine.openshift.io/machine': 'openshift-machine-api/worker-x7k2p' },
    'oc scale machineset worker --replicas 4 -n openshift-machine-api',
  ],
  [
    {},
    { 'cluster.x-k8s.io/owner-name': 'md-0-x7k2p', 'cluster.x-k8s.io/cluster-namespace': 'prod' },
    'kubectl --context MANAGEMENT_CONTEXT -n prod scale machinedeployment md-0 --replicas 4',
  ],
  [
    {},
    { 'oci.oraclecloud.com/node-pool-id': 'ocid1; rm' },
    "oci ce node-pool update --node-pool-id 'ocid1; rm' --size 4",
  ],
])('nodes marked %j %j are grown by their own command', (labels, annotations, command) => {
  const { scaleUps, fixes } = answerFor([...marked(labels, annotations), ...web]);
  expect(scaleUps).toMatchObject([{ proven: true, nodes: [{ count: 2 }], commands: [command] }]);
  expect(fixes.flatMap(({ commands }) => commands)).not.toContain(command);
});

test("an autoscaler's maximum is raised, and by how much is said", () => {
  const status = JSON.stringify({
    nodeGroups: [{ name: 'eks-general-1a', health: { cloudProviderTarget: 2, minSize: 1, maxSize: 2 } }],
  });
  const { commands, notes } = scaleUpFor([
    marked(EKS),
    web,
    object('ConfigMap', 'kube-system/cluster-autoscaler-status', { data: { status } }),
  ]);
  expect([commands[0], notes[0]]).toEqual([
    expect.stringContaining('maxSize=4'),
    expect.stringContaining('by 2, from 2'),
  ]);
});

test("a Karpenter pool's limit is raised by what the nodes need", () => {
  const pool = object('NodePool', 'p', { spec: { limits: { cpu: '10' } }, status: { resources: { cpu: '8' } } });
  expect(scaleUpFor([marked({ 'karpenter.sh/nodepool': 'p' }), web, pool]).commands).toEqual([
    `kubectl patch nodepool p --type=merge -p '{"spec":{"limits":{"cpu":"16"}}}'`,
  ]);
});

test('a volume says in which zone', () => {
  const nodes = [zonalNode('a', 'east', { labels: EKS }), zonalNode('b', 'west', { labels: EKS })].flat();
  const objects = [
    nodes,
    storageClass(),
    bound('data', pinnedTo(DRIVER_ZONE, 'west')),
    pod('big', cpu('4', { nodeName: 'b' })),
    pod('db', cpu('1', mounting('data'))),
  ];
  expect(scaleUpFor(objects).title).toBe('add 1 node to pool general, in west');
});

test.each([
  ['is larger than a node', cpu('5')],
  ['selects a label that the pool lacks', { nodeSelector: { disk: 'ssd' } }],
  ['is gated', cpu('3', { schedulingGates: [{ name: 'hold' }] })],
])('no node is offered for a pod that %s', (_, spec) => {
  expect(answerFor([...marked(EKS), ...web.slice(0, -2), pod('late', spec)]).scaleUps ?? []).toEqual([]);
});

test.each([
  ['2->4', '2 new nodes place all of its pods'],
  ['2->3', 'It needs 2'],
])('while the pool grows %s, the first fix is to wait', (sizes, words) => {
  const asked = said(
    web.at(-2),
    'cluster-autoscaler',
    'TriggeredScaleUp',
    `pod triggered scale-up: [{general ${sizes} (max: 9)}]`,
    { minutes: 3 },
  );
  const { fixes } = answerFor([...marked(EKS), ...web, asked]);
  expect(fixes).toMatchObject([{ title: expect.stringMatching(/^do nothing until 10:12 UTC/), commands: [] }]);
  expect(fixes[0].notes.join()).toContain(words);
});

test('a node that is coming is not said to place all pods where a quota refuses some', () => {
  const short = deployed(workload('Deployment', 'web', cpu('3'), { replicas: 5 }), ['a', 'b', undefined]);
  const quota = object('ResourceQuota', 'team', { spec: { hard: { pods: '3' } }, status: { used: { pods: '3' } } });
  const message = 'pod triggered scale-up: [{general 2->3 (max: 9)}]';
  const asked = said(short.at(-1), 'cluster-autoscaler', 'TriggeredScaleUp', message);
  const [wait] = answerFor([...marked(EKS), ...short, quota, asked]).fixes;
  expect(wait.title).toMatch(/^do nothing/);
  expect(wait.notes.join()).not.toContain('all of its pods');
});

test('requests are shown against use where the metrics API has every pod', () => {
  const metrics = web
    .slice(2, 4)
    .map(({ metadata }) => object('PodMetrics', metadata.name, { containers: [{ usage: { cpu: '150000000n' } }] }));
  const evidenceWith = (more) => answerFor([...marked(EKS), ...web, ...more]).causes[0].evidence.join();
  expect(evidenceWith(metrics)).toContain('Deployment shop/web holds 6 of the 8 cpu there (in 2 pods, using 300m)');
  expect(evidenceWith(metrics.slice(1))).toContain('(in 2 pods)');
});

test('a node that was never set up is no model for a new one', () => {
  const taints = [{ key: 'node.cloudprovider.kubernetes.io/uninitialized', effect: 'NoSchedule' }];
  const stuck = deployed(workload('Deployment', 'web', cpu('3')));
  expect(answerFor([node('a', { taints }), ...stuck]).scaleUps).toEqual([]);
  expect(scaleUpFor([node('a', { taints }), node('b', { unschedulable: true }), stuck]).nodes).toMatchObject([
    { like: 'b' },
  ]);
});

test("a label that one node has by hand is not counted on, nor the pool's largest machine", () => {
  const pool = [node('a', { labels: { ...EKS, role: 'edge' }, allocatable: { cpu: '8' } }), node('b', { labels: EKS })];
  const filling = (spec, ...on) => deployed(workload('Deployment', 'web', spec, { replicas: on.length }), on);
  const edge = filling(cpu('3', { nodeSelector: { role: 'edge' } }), 'a', 'a', undefined);
  expect(answerFor([...pool, ...edge]).scaleUps).toEqual([]);
  expect(scaleUpFor([pool, filling(cpu('3'), 'a', 'a', 'b', undefined, undefined)]).nodes).toMatchObject([
    { like: 'b', count: 2 },
  ]);
});

describe('a GKE pool', () => {
  const GKE = { 'cloud.google.com/gke-nodepool': 'general' };
  const inZones = (...zones) => zones.map((zone, index) => node(`n${index}`, { labels: { ...GKE, [ZONE]: zone } }));
  const filling = (nodes, spec) =>
    deployed(workload('Deployment', 'web', cpu('3', spec), { replicas: nodes.length + 1 }), [
      ...nodes.map(({ metadata }) => metadata.name),
      undefined,
    ]);

  test('gets the least count a zone that shrinks none, and says what that brings', () => {
    const nodes = inZones('east', 'east', 'east', 'west');
    const { commands, notes } = scaleUpFor([nodes, filling(nodes)]);
    expect([commands[0], notes[0]]).toEqual([
      expect.stringContaining('--num-nodes 3 '),
      expect.stringContaining('adds 2 nodes in all'),
    ]);
  });

  test('is at its maximum in the zone that matters, whatever room the others have', () => {
    const nodes = inZones('east', 'east', 'west');
    const group = (id, size) => ({
      name: `gke-c-general-${id}-grp`,
      health: { cloudProviderTarget: size, maxSize: 2 },
    });
    const status = object('ConfigMap', 'kube-system/cluster-autoscaler-status', {
      data: { status: JSON.stringify({ nodeGroups: [group(1, 2), group(2, 1)] }) },
    });
    const stuck = filling(nodes.slice(0, 2), { nodeSelector: { [ZONE]: 'east' } });
    expect(scaleUpFor([nodes, status, stuck]).commands).toEqual([expect.stringContaining('--max-nodes 3 ')]);
  });
});

describe('a volume that stays attached to another node', () => {
  const files = workload('Deployment', 'files', cpu('3', mounting('data')), { replicas: 2 });
  const [deployment, set, holder, waiting] = deployed(files, ['a', undefined]);

  test('rules out new nodes', () => {
    expect(answerFor([node('a'), ...bound('data'), deployment, set, holder, waiting]).scaleUps).toEqual([]);
  });

  test('is named where a pod that does not finish terminating holds it', () => {
    const objects = [unreachable('a'), ...bound('data'), deployment, set, terminating(holder), waiting];
    expect(answerFor(objects).summary).toMatch(/files-r1-0 still holds its volume, and is stuck Terminating/);
  });
});

test("a plan's nodes suffice even if small pods leave each too little for a large one", async () => {
  const waiting = (name, amount, replicas) =>
    deployed(workload('Deployment', name, cpu(amount), { replicas }), Array(replicas).fill(undefined));
  const full = [node('a', { labels: EKS }), pod('filler', cpu('4', { nodeName: 'a' }))];
  const { plan } = await ask([...full, ...waiting('large', '2500m', 3), ...waiting('small', '1', 4)], []);
  // Four nodes would do if the small pods were spread or packed. Two on each of two nodes leave only two.
  expect(plan.steps).toMatchObject([{ title: 'add 5 nodes to pool general' }]);
});

test.each([
  ['v1.36.3', true],
  ['v1.37.2', false],
])("on %s, a node for a pod that only another's anti-affinity keeps out is proven: %p", (version, proven) => {
  const term = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app: 'web' } } };
  const loner = pod('loner', { nodeName: 'a', affinity: { podAntiAffinity: { [REQUIRED]: [term] } } });
  const { scaleUps } = answerFor([node('a'), loner, ...deployed(workload('Deployment', 'web'))], { version });
  expect(scaleUps).toMatchObject([{ proven }]);
});

test('the zone is named if the pod needs it, though another pod is the first to ask for the node', () => {
  const full = ['a', 'b'].map((name) => pod(`on-${name}`, cpu('4', { nodeName: name })));
  const objects = [
    marked(EKS),
    full,
    pod('anywhere', cpu('1')),
    pod('web', cpu('1', { nodeSelector: { [ZONE]: 'east' } })),
  ];
  expect(answerFor(objects.flat(), { name: 'web' }).scaleUps[0].title).toBe('add 1 node to pool general, in east');
});
