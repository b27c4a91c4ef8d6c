import { describe, expect, test } from '@jest/globals';
import { detectAll, needsOfAll } from '../../../src/explain/finding.js';
import { isMissed } from '../../../src/explain/outside/autoscaling.js';
import { OUTSIDE_STAGE } from '../../../src/explain/registry.js';
import { ZONE } from '../../../src/model/well-known.js';
import { minutesAgo, node, object, pod, snapshotOf } from '../../support/builders.js';
import { callsOf, said } from '../../support/said.js';
import { bound, mounting, pinnedTo } from '../../support/volumes.js';
import { nodeAffinity, situationOf } from '../explained.js';

const requirement = (key, operator, ...values) => ({ key, operator, values });
const requiring = (...terms) => ({ affinity: nodeAffinity(...terms.map((term) => ({ matchExpressions: term }))) });

const nodePool = (name, { labels, requirements, taints, nodeClassRef, status, ...spec } = {}) =>
  object('NodePool', name, {
    spec: { template: { metadata: { labels }, spec: { requirements, taints, nodeClassRef } }, ...spec },
    status,
  });

const loader = (spec) => pod('loader', { requests: { cpu: '6' }, ...spec });
const says = (reason, message, times) => said(loader(), 'karpenter', reason, message, times);
const findingOf = (objects, subject = loader(), options = {}) =>
  detectAll(OUTSIDE_STAGE, situationOf(subject, [node('small'), ...objects], options))[0];

describe('a pod against a NodePool', () => {
  const arch = { requirements: [requirement('kubernetes.io/arch', 'In', 'amd64')] };
  const generation = (operator) => ({
    requirements: [requirement('karpenter.k8s.aws/instance-generation', operator, '5')],
  });
  const taints = [{ key: 'gpu', effect: 'NoSchedule' }];
  const auto = { nodeClassRef: { group: 'eks.amazonaws.com', kind: 'NodeClass', name: 'private' } };

  test.each([
    [{ nodeSelector: { workload: 'batch' } }, {}, 'does not set the label workload; the pod wants workload=batch'],
    [
      { nodeSelector: { tier: 'db' } },
      { labels: { tier: 'apps' } },
      'makes only nodes with tier=apps; the pod wants tier=db',
    ],
    [{ nodeSelector: { 'beta.kubernetes.io/arch': 'arm64' } }, arch, 'makes only nodes with kubernetes.io/arch=amd64'],
    [
      { nodeSelector: { 'karpenter.sh/nodepool': 'other' } },
      {},
      'makes only nodes with karpenter.sh/nodepool=everyday',
    ],
    [
      { nodeSelector: { 'eks.amazonaws.com/nodegroup': 'old' } },
      {},
      'does not set the label eks.amazonaws.com/nodegroup',
    ],
    [{ nodeSelector: { 'karpenter.k8s.aws/instance-generation': '5' } }, generation('Gt'), 'instance-generation>5'],
    [requiring([requirement('tier', 'DoesNotExist')]), { labels: { tier: 'apps' } }, 'the pod wants !tier'],
    [
      { nodeSelector: { 'eks.amazonaws.com/nodeclass': 'public' } },
      auto,
      'only nodes with eks.amazonaws.com/nodeclass=private',
    ],
    [{ nodeSelector: { 'eks.amazonaws.com/nodegroup': 'old' } }, auto, 'does not set the label'],
    [{}, { taints }, 'has the taint gpu:NoSchedule'],
    [{}, { replicas: 2 }, 'has a fixed number of nodes'],
  ])('%j is ruled out by %j', (spec, pool, why) => {
    expect(findingOf([nodePool('everyday', pool)], loader(spec))).toMatchObject({
      code: 'NoNodePoolMatches',
      evidence: [expect.stringContaining(why)],
    });
  });

  test('that would suit it, but is not ready, is heard in its most telling condition', () => {
    const conditions = [
      { type: 'Ready', status: 'False', message: 'NodeClassReady=False' },
      { type: 'NodeClassReady', status: 'False', message: 'the role is gone' },
    ];
    expect(findingOf([nodePool('everyday', { status: { conditions } })], loader({}))).toMatchObject({
      code: 'NoNodePoolMatches',
      headline: 'Karpenter adds no node, as NodePool everyday is not ready',
      heard: { source: { says: 'NodeClassReady=False: the role is gone' } },
    });
  });

  test.each([
    [{ nodeSelector: { [ZONE]: 'b', 'karpenter.sh/capacity-type': 'spot' } }, arch],
    [{ nodeSelector: { 'eks.amazonaws.com/nodeclass': 'private' } }, auto],
    [{ nodeSelector: { 'cloud.example/shape': 'big' } }, { nodeClassRef: { group: 'cloud.example' } }],
    [{ nodeSelector: { team: 'ml' } }, { requirements: [requirement('team', 'Exists')] }],
    [{ nodeSelector: { 'karpenter.k8s.aws/instance-generation': '5' } }, generation('Gte')],
    [requiring([requirement('karpenter.k8s.aws/instance-generation', 'Lt', '7')]), generation('Gt')],
    [requiring([requirement('workload', 'NotIn', 'batch')]), {}],
    [requiring([requirement('workload', 'Exists')], [requirement('kubernetes.io/arch', 'NotIn', 'arm64')]), arch],
    [{ tolerations: [{ key: 'gpu', operator: 'Exists' }] }, { taints }],
    [{}, { limits: { cpu: '10', 'nvidia.com/gpu': '0' }, status: { resources: { cpu: '4' } } }],
  ])('%j is not ruled out by %j', (spec, pool) => {
    expect(findingOf([nodePool('everyday', pool)], loader(spec))).toMatchObject({
      code: 'NodePoolMayLaunch',
      waitHelps: null,
    });
  });

  test("a label on the pool's nodes does not rule it out", () => {
    const own = node('own', { labels: { 'karpenter.sh/nodepool': 'everyday', shape: 'small' } });
    expect(findingOf([nodePool('everyday'), own], loader({ nodeSelector: { shape: 'big' } })).code).toBe(
      'NodePoolMayLaunch',
    );
  });

  test("Auto Mode's built-in pool is not offered for editing", () => {
    expect(findingOf([nodePool('general-purpose', { ...auto, taints })]).advice).toMatchObject([
      { title: 'change the pod, or add a NodePool of your own' },
    ]);
  });

  test("a bound volume's zone counts", () => {
    const objects = [
      nodePool('everyday', { requirements: [requirement(ZONE, 'In', 'a', 'b')] }),
      ...bound('data', pinnedTo('topology.ebs.csi.aws.com/zone', 'c')),
    ];
    const subject = loader(mounting('data'));
    expect(findingOf(objects, subject).evidence).toEqual([
      `NodePool everyday makes only nodes with ${ZONE} in (a, b); claim data wants ${ZONE}=c.`,
    ]);
  });

  test('a limit leads when only it stands in the way, and the advice makes room', () => {
    const pools = [
      nodePool('gpu', { taints }),
      nodePool('everyday', { limits: { cpu: '8' }, status: { resources: { cpu: '4' } } }),
    ];
    const finding = findingOf(pools);
    expect(finding).toMatchObject({ code: 'NodePoolLimitReached', culprit: 'NodePool/everyday' });
    expect(callsOf(finding)).toEqual(['patch nodepool everyday --type=merge -p {"spec":{"limits":{"cpu":"20"}}}']);
  });

  test('no pool is blamed for a pod whose claim is missing', () => {
    const subject = loader(mounting('data'));
    expect(findingOf([nodePool('everyday')], subject)).toBeUndefined();
  });
});

describe("Karpenter's events", () => {
  const nominated = (times) => says('Nominated', 'Pod should schedule on: nodeclaim/everyday-x1', times);
  const refused = (cause, times) => says('FailedScheduling', `Failed to schedule pod, ${cause}`, times);
  const claim = (launched) =>
    object('NodeClaim', 'everyday-x1', {
      metadata: { creationTimestamp: minutesAgo(1) },
      status: { conditions: [{ type: 'Launched', ...launched }] },
    });

  const own = node('new', { labels: { 'karpenter.sh/nodepool': 'everyday' } });
  const again = [
    says('Nominated', 'Pod should schedule on: nodeclaim/everyday-a1', { minutes: 40 }),
    says('Nominated', 'Pod should schedule on: nodeclaim/everyday-b2', { minutes: 10 }),
  ];
  function stockOut(id) {
    const event = said(
      object('NodeClaim', `everyday-${id}`),
      'karpenter',
      'InsufficientCapacityError',
      `NodeClaim everyday-${id} event: no m5 left`,
    );
    return { ...event, metadata: { ...event.metadata, namespace: 'default' } };
  }

  test.each([
    [
      'a node on its way',
      [nominated(), claim({ status: 'True' }), refused('x', { minutes: 5 })],
      'ScaleUpUnderWay',
      true,
    ],
    [
      'a launch under way',
      [nominated(), claim({ status: 'Unknown', reason: 'AwaitingReconciliation' })],
      'ScaleUpUnderWay',
      true,
    ],
    ['a launch that fails', [nominated(), claim({ status: 'Unknown', reason: 'Unauthorized' })], 'ScaleUpFailed', null],
    ['a node long overdue', [nominated({ minutes: 30 })], 'ScaleUpOverdue', undefined],
    [
      'its own node that is starting',
      [own, says('Nominated', 'Pod should schedule on: node/new')],
      'ScaleUpUnderWay',
      true,
    ],
    ["another's node", [says('Nominated', 'Pod should schedule on: node/small')], 'NodeExpectedToFit', null],
    [
      'a node that it insists on',
      [says('Nominated', 'Pod should schedule on: node/small', { first: 20 })],
      'NodeExpectedToFit',
      false,
    ],
    [
      'a node that it made long ago',
      [
        says('Nominated', 'Pod should schedule on: nodeclaim/everyday-x1, node/small'),
        claim({ type: 'Initialized', status: 'True' }),
      ],
      'NodeExpectedToFit',
      null,
    ],
    ['a third claim in 40 minutes', [...again, nominated(), claim({ status: 'True' })], 'ScaleUpOverdue', null],
    [
      'a launch that works after a stock-out',
      [again[1], stockOut('b2'), nominated(), claim({ status: 'True' })],
      'ScaleUpUnderWay',
      null,
    ],
    [
      'device claims',
      [nodePool('everyday'), refused('pod has Dynamic Resource Allocation requirements that are not yet supported')],
      'NoNodePoolMatches',
      undefined,
    ],
    [
      'no instance large enough',
      [nodePool('everyday'), refused('no instance type has enough resources')],
      'NoNodePoolMatches',
      undefined,
    ],
    [
      'limits, with the pools unseen',
      [refused('all available instance types exceed limits for nodepool')],
      'NodePoolLimitReached',
      undefined,
    ],
  ])('%s', (_, objects, code, waitHelps) => {
    const finding = findingOf(objects);
    expect([finding.code, finding.waitHelps]).toEqual([code, waitHelps]);
  });

  test('claims that found no capacity are counted from the first', () => {
    expect(findingOf([nodePool('everyday'), ...again, stockOut('a1'), stockOut('b2'), nominated()])).toMatchObject({
      headline:
        'Karpenter has asked for a new node 3 times, first 40m ago, and the cloud had no capacity for 2 of them',
      evidence: ['Karpenter says: "no m5 left"'],
      advice: [{ title: 'allow more instance types, zones or capacity types in NodePool everyday' }],
    });
  });

  test('a pool whose nodes do not register is quoted', () => {
    const conditions = [{ type: 'NodeRegistrationHealthy', status: 'False', message: 'Failed to register node' }];
    const finding = findingOf([
      nodePool('everyday', { status: { conditions } }),
      ...again,
      nominated(),
      claim({ status: 'True' }),
    ]);
    expect(finding).toMatchObject({ code: 'ScaleUpFailed', waitHelps: false });
    expect(finding.evidence[0]).toContain('Failed to register node');
  });

  test.each([
    ['gpu', 'NoNodePoolMatches'],
    ['everyday', 'NodePoolLimitReached'],
  ])('a limit of %s is blamed only if that pool suits the pod', (limited, code) => {
    const pools = [nodePool('everyday'), nodePool('gpu', { taints: [{ key: 'gpu', effect: 'NoSchedule' }] })];
    const cause = `no instance type has enough resources; all available instance types exceed limits for nodepool (NodePool=${limited})`;
    expect(findingOf([...pools, refused(cause)])).toMatchObject({ code, culprit: 'NodePool/everyday' });
  });

  test("the scheduler's event of the same reason is not taken for Karpenter's", () => {
    expect(
      findingOf([said(loader(), 'default-scheduler', 'FailedScheduling', '0/1 nodes are available')]),
    ).toBeUndefined();
  });

  test('only the nominated NodeClaim is read', () => {
    expect(needsOfAll(OUTSIDE_STAGE, loader(), snapshotOf([nominated(), claim({})]))).toEqual([
      { kind: 'NodePool' },
      { kind: 'NodeClaim', name: 'everyday-x1' },
    ]);
  });

  test('NodePools are missed only where something shows Karpenter', () => {
    const missed = (objects) => isMissed({ kind: 'NodePool' }, snapshotOf(objects));
    expect(missed([node('a')])).toBe(false);
    expect(missed([node('a', { labels: { 'karpenter.sh/nodepool': 'everyday' } })])).toBe(true);
    expect(missed([refused('x')])).toBe(true);
  });
});
