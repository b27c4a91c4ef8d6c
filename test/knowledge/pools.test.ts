import { describe, expect, test } from '@jest/globals';
import { answerCase } from '../../src/diagnose/answer.js';
import { tryOut } from '../../src/diagnose/what-if.js';
import { caseOf } from '../../src/explain/case.js';
import { groupsByPool, statesAFact } from '../../src/knowledge/pools.js';
import { PROVIDERS } from '../../src/knowledge/providers.js';
import { Snapshot } from '../../src/model/snapshot.js';
import { REGION } from '../../src/model/well-known.js';
import { statusOfGroups } from '../support/autoscaler-status.js';
import { node, refused, snapshotOf } from '../support/builders.js';
import { deployed, workload } from '../support/workloads.js';

const EKS = 'eks.amazonaws.com/nodegroup';
const GKE = 'cloud.google.com/gke-nodepool';
const AKS = 'kubernetes.azure.com/agentpool';
const UUID = '0a1b2c3d-1111-2222-3333-4e5f6a7b8c9d';
const web = workload('Deployment', 'web', { requests: { cpu: '3' } }, { replicas: 2 });

const inContext = (objects, context?) => Snapshot.of(objects, { ...snapshotOf([]).facts, context });

/** For a full pool of one node. */
function scaleUpOf({ name = 'a', labels = {}, annotations = undefined, context = undefined, groups = [], args = [] }) {
  const made = node(name, { labels });
  const objects = deployed(web, [name, undefined]);
  const waiting = { ...objects.pop(), status: refused() };
  const marked = { ...made, metadata: { ...made.metadata, annotations } };
  const snapshot = inContext([marked, ...objects, waiting, statusOfGroups(...groups)], context);
  return answerCase(caseOf(waiting, snapshot), { spelling: { connectionArgs: args } }).report.scaleUps[0];
}

test.each([
  [
    { labels: { [EKS]: 'p' }, context: 'arn:aws:eks:us-east-2:123456789012:cluster/prod' },
    /^aws sts .* \| grep -x 123456789012 && aws eks .* --cluster-name prod .* --region us-east-2$/,
  ],
  [{ labels: { [EKS]: 'p', [REGION]: 'us-east-2' } }, /CLUSTER_NAME .* --region us-east-2 --profile PROFILE$/],
  [
    { labels: { 'alpha.eksctl.io/nodegroup-name': 'p' }, context: 'ann@prod.us-east-2.eksctl.io' },
    /--cluster prod .* --region us-east-2 /,
  ],
  [{ labels: { [GKE]: 'p' }, context: 'gke_acme_us-east1_prod' }, /resize prod .* --location us-east1 --project acme$/],
  [
    { labels: { [AKS]: 'p', [REGION]: 'eastus', 'kubernetes.azure.com/cluster': 'MC_team_prod_eastus' } },
    /--subscription SUBSCRIPTION --resource-group team --cluster-name prod /,
  ],
  [
    { labels: { [AKS]: 'p', [REGION]: 'eastus', 'kubernetes.azure.com/cluster': 'MC_my_team_prod_eastus' } },
    /--resource-group RESOURCE_GROUP --cluster-name CLUSTER_NAME /,
  ],
  [
    { labels: { 'kops.k8s.io/instancegroup': 'p' }, context: 'prod.k8s.local' },
    /^(kops .* --name prod\.k8s\.local.*\n?){2}$/,
  ],
  [{ labels: { 'kops.k8s.io/instancegroup': 'p' }, context: 'prod' }, /^(kops .* --name CLUSTER_NAME.*\n?){2}$/],
  [
    {
      labels: { 'doks.digitalocean.com/node-pool': 'p', 'doks.digitalocean.com/node-pool-id': UUID },
      context: 'do-fra1-prod',
    },
    new RegExp(`update prod ${UUID} `),
  ],
  [
    {
      annotations: { 'machine.openshift.io/machine': 'openshift-machine-api/p-x7k2p' },
      args: ['--context', 'my prod'],
    },
    /^oc --context 'my prod' scale machineset p /,
  ],
  [
    { annotations: { 'cluster.x-k8s.io/owner-kind': 'MachinePool', 'cluster.x-k8s.io/owner-name': 'mp-0' } },
    /-n NAMESPACE scale machinepool mp-0 /,
  ],
  [
    { labels: { 'hypershift.openshift.io/nodePool': 'p' }, annotations: { 'cluster.x-k8s.io/owner-name': 'p-x7k2p' } },
    /^oc --context MANAGEMENT_CONTEXT .* scale nodepool\S* p /,
  ],
])('the command for %j is aimed', (site, command) => {
  expect(scaleUpOf(site).commands.join('\n')).toMatch(command);
});

test('every placeholder is named', () => {
  expect(scaleUpOf({ labels: { [EKS]: 'p' } }).notes.at(-1)).toContain('Fill in CLUSTER_NAME, REGION and PROFILE,');
});

test('a pool of Autopilot is not resized', () => {
  expect(scaleUpOf({ name: 'gk3-prod-p-0a1b2c3d-wxyz', labels: { [GKE]: 'p' } })).toMatchObject({
    commands: [],
    notes: [expect.stringContaining('GKE Autopilot adds nodes')],
  });
});

test('a node of Fargate is no sample for new ones: each pod there gets its own', () => {
  const labels = { 'eks.amazonaws.com/compute-type': 'fargate' };
  const taints = [{ key: 'eks.amazonaws.com/compute-type', value: 'fargate', effect: 'NoSchedule' }];
  expect(scaleUpOf({ labels })).toBeUndefined();
  const snapshot = snapshotOf([
    node('a', { labels, taints }),
    node('b', { labels, taints }),
    ...deployed(web, ['a', 'b']).map((one) =>
      one.kind === 'Pod' ? { ...one, spec: { ...one.spec, schedulerName: 'fargate-scheduler' } } : one,
    ),
  ]);
  const verdictOf = (name, cpu) =>
    tryOut([workload('Deployment', name, { requests: { cpu } })], snapshot, { spelling: { connectionArgs: [] } })[0]
      .report.verdict;
  expect([verdictOf('web', '9'), verdictOf('web', '64'), verdictOf('new', '9')]).toEqual([
    'schedulable',
    'blocked',
    'unknown',
  ]);
});

test.each([
  ['gk3-prod-p-0a1b2c3d-wxyz', {}, 'unknown'],
  ['gk3-prod-p-0a1b2c3d-wxyz', { nodeSelector: { disk: 'ssd' } }, 'blocked'],
  ['gke-prod-p-0a1b2c3d-wxyz', {}, 'blocked'],
])('a manifest too large for %s, with %j, is %s', (name, spec, verdict) => {
  const manifest = workload('Deployment', 'big', { requests: { cpu: '9' }, ...spec });
  const snapshot = snapshotOf([node(name, { labels: { [GKE]: 'p' } })]);
  expect(tryOut([manifest], snapshot, { spelling: { connectionArgs: [] } })[0].report.verdict).toBe(verdict);
});

test("no fix may make up any provider's pool label", () => {
  const keys = Object.values(PROVIDERS).flatMap(({ labels = [] }) => labels);
  expect(keys).toContain('hcloud/node-group');
  expect(keys.filter((key) => !statesAFact(key))).toEqual([]);
});

describe("the autoscaler's groups of pool web", () => {
  const groupsOf = (nodes, names, context?) => {
    const snapshot = inContext([...nodes, statusOfGroups(...names.map((name) => ({ name })))], context);
    const { groups, isKnown } = groupsByPool(snapshot).get('web');
    return { names: groups.map(({ name }) => name), isKnown };
  };
  const of = (key, pool = 'web', name = pool) => node(name, { labels: { [key]: pool } });

  test.each([
    ['an empty pool with a longer name', [of(EKS)], [`eks-web-${UUID}`], [`eks-web-db-${UUID}`, `eks-webhook-${UUID}`]],
    ['only such a pool', [of(EKS)], [], [`eks-web-arm-${UUID}`]],
    ['a cluster of its name', [of(GKE)], ['gke-web-web-1a-grp', 'gke-web-web-2b-grp'], ['gke-web-db-3c-grp']],
    ['a pool whose name ends in it', [of(GKE), of(GKE, 'big-web')], ['gke-c-web-1a-grp'], ['gke-c-big-web-2b-grp']],
    [
      'names cut short',
      [of(GKE, 'web', 'gke-long-w-0a1b2c3d-wxyz')],
      ['gke-long-w-0a1b2c3d-grp'],
      ['gke-long-d-1a-grp'],
    ],
    ['Windows', [of(AKS)], ['aksweb'], ['aksweb2', 'aks-db-12345678-vmss']],
    [
      'eksctl',
      [of('alpha.eksctl.io/nodegroup-name')],
      ['eksctl-c-nodegroup-web-NodeGroup-1A'],
      ['eksctl-web-nodegroup-db-NodeGroup-2B'],
    ],
  ])('are told apart with %s', (_, nodes, its, others) => {
    expect(groupsOf(nodes, [...its, ...others])).toEqual({ names: its, isKnown: true });
  });

  test('are not known where several remain, unless the context tells', () => {
    const names = ['gke-c-web-1a-grp', 'gke-c-big-web-2b-grp'];
    expect(groupsOf([of(GKE)], names)).toEqual({ names, isKnown: false });
    expect(groupsOf([of(GKE)], names, 'gke_acme_us-east1_c')).toEqual({ names: [names[0]], isKnown: true });
  });

  test('give no command where one only resembles it', () => {
    const { commands, notes } = scaleUpOf({ labels: { [EKS]: 'web' }, groups: [{ name: 'prod-web-asg' }] });
    expect([commands, notes[0]]).toEqual([[], expect.stringContaining('prod-web-asg is not known')]);
  });
});
