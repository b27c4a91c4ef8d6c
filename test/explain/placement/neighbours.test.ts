import { describe, expect, test } from '@jest/globals';
import { HOSTNAME, ZONE } from '../../../src/model/well-known.js';
import { minutesAgo, node, pod, REQUIRED } from '../../support/builders.js';
import { workload } from '../../support/workloads.js';
import { avoiding, explained, nodeAffinity, oneOf, podTerm, rollout, taint } from '../explained.js';

const labels = { app: 'web' };
const ports = [{ containerPort: 80, hostPort: 80 }];
const inZone = (name, zone, more) => node(name, { labels: { [ZONE]: zone }, ...more });
const spread = (topologyKey, more) => [
  { ...podTerm(labels, topologyKey), maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', ...more },
];

describe('a host port', () => {
  test('names its holder and how it comes to be one', () => {
    const { codes, summary, evidence } = explained(pod('web', { ports, hostNetwork: true }), [
      node('a'),
      pod('edge/proxy', { nodeName: 'a', ports }),
    ]);
    expect(codes).toEqual(['HostPortTaken']);
    expect(summary).toBe('host port 80/TCP is taken by edge/proxy on a');
    expect(evidence).toContain('hostNetwork');
  });

  test('comes free when its holder is terminating', () => {
    const holder = pod('old', { nodeName: 'a', ports, metadata: { deletionTimestamp: minutesAgo(0) } });
    expect(explained(pod('web', { ports }), [node('a'), holder]).waitHelps).toBe(true);
  });
});

describe('pod affinity', () => {
  const seeking = (terms, more) => pod('web', { affinity: { podAffinity: { [REQUIRED]: terms } }, ...more });
  const db = podTerm({ app: 'ledger' });
  const ledger = (name, more) => pod(name, { labels: { app: 'ledger' }, nodeName: 'b', ...more });
  const nodes = [node('a', { labels: { pool: 'web' } }), node('b')];

  test('names each term whose pods are in another namespace, and says once that no one pod meets them all', () => {
    const subject = seeking([db, podTerm({ app: 'cache' })]);
    const causesWith = (namespace) =>
      explained(subject, [
        ...nodes,
        ledger(`${namespace}/db`),
        pod(`${namespace}/cache`, { labels: { app: 'cache' }, nodeName: 'b' }),
      ]).codes;
    expect(causesWith('finance')).toEqual(['PodAffinityWrongNamespace', 'PodAffinityWrongNamespace']);
    expect(causesWith('shop')).toEqual(['PodAffinityUnmet']);
  });

  test.each([
    [
      'in another namespace',
      seeking([db]),
      [ledger('finance/db')],
      'PodAffinityWrongNamespace',
      /in namespace finance/,
    ],
    ['absent', seeking([db]), [], 'PodAffinityUnmet', /none runs in namespace shop/],
    [
      'Pending',
      seeking([db]),
      [ledger('db', { nodeName: undefined })],
      'PodAffinityUnmet',
      /none of those has a node yet/,
    ],
    [
      'out of reach',
      seeking([db], { nodeSelector: { pool: 'web' } }),
      [ledger('db')],
      'PodAffinityUnmet',
      /only where it may not go/,
    ],
    [
      'under a key that no node has',
      seeking([{ ...db, topologyKey: ZONE }]),
      [ledger('db')],
      'PodAffinityUnmet',
      /goes by the label/,
    ],
    [
      'two different pods',
      seeking([db, podTerm({ app: 'cache' })]),
      [ledger('db'), ledger('cache', { labels: { app: 'cache' } })],
      'PodAffinityUnmet',
      /^no one pod matches all the terms of its pod affinity$/,
    ],
  ])('whose target is %s', (_, subject, pods, code, summary) => {
    expect(explained(subject, [...nodes, ...pods])).toMatchObject({
      codes: [code],
      summary: expect.stringMatching(summary),
    });
  });

  test('says once in a row what two terms have in common', () => {
    const { nodeGroups } = explained(seeking([db, { ...db, namespaces: ['shop'] }]), nodes);
    expect(nodeGroups[0].blockers).toHaveLength(1);
  });

  test('offers a label that it nearly matches', () => {
    expect(explained(seeking([podTerm({ app: 'legder' })]), [...nodes, ledger('db')]).evidence).toContain(
      'shop/db has app=ledger',
    );
  });

  test("makes the target's node the one that was meant", () => {
    const { codes, intended } = explained(seeking([db], { requests: { cpu: '2' } }), [
      ...nodes,
      ledger('db', { requests: { cpu: '3' } }),
    ]);
    expect(codes).toEqual(['InsufficientResources']);
    expect([...intended]).toEqual(['b']);
  });
});

describe('anti-affinity', () => {
  const affinity = avoiding(podTerm(labels));

  test('between replicas is one cause, though it works both ways', () => {
    const owner = workload('StatefulSet', 'web');
    const replica = (name, nodeName) => pod(name, { owner, labels, affinity, nodeName });
    const { codes, summary, nodeGroups } = explained(replica('web-2'), [
      owner,
      node('a'),
      node('b'),
      replica('web-0', 'a'),
      replica('web-1', 'b'),
    ]);
    expect(codes).toEqual(['PodAntiAffinityConflict']);
    expect(summary).toBe(`its anti-affinity allows one replica per ${HOSTNAME}, and a and b have one already`);
    expect(nodeGroups[0].blockers).toEqual([
      { rule: 'InterPodAffinity', message: "runs shop/web-0 or shop/web-1, which the pod's anti-affinity avoids" },
    ]);
  });

  test('of another pod is put down to that pod', () => {
    const { codes, evidence } = explained(pod('web', { labels }), [
      node('a'),
      pod('loner', { nodeName: 'a', affinity }),
    ]);
    expect(codes).toEqual(['RepelledByOtherPod']);
    expect(evidence).toContain('The rule is on shop/loner, not on this pod. It repels pods with app=web');
  });
});

describe('spread', () => {
  const replica = (nodeName) => pod(`web-${nodeName}`, { labels, nodeName });

  test('names the unusable domain that holds the minimum', () => {
    const subject = pod('web', { labels, topologySpreadConstraints: spread(HOSTNAME) });
    const { codes, summary, evidence } = explained(subject, [
      node('a'),
      replica('a'),
      node('cp', { taints: [taint('system')] }),
    ]);
    expect(codes).toEqual(['SpreadSkewExceeded']);
    expect(summary).toBe(`its spread over ${HOSTNAME} sends it to cp, where it cannot run`);
    expect(evidence).toMatch(
      /0 in cp and 1 in a\.\ncp has the fewest \(0\).*system:NoSchedule.*\n.*nodeTaintsPolicy: Honor/,
    );
  });

  test('sees that its own affinity leaves fewer domains than minDomains', () => {
    const subject = pod('web', {
      labels,
      topologySpreadConstraints: spread(ZONE, { minDomains: 2 }),
      affinity: nodeAffinity({ matchExpressions: [oneOf(ZONE, 'east')] }),
    });
    const { codes, evidence, advice } = explained(subject, [inZone('a', 'east'), inZone('b', 'west'), replica('a')]);
    expect(codes).toEqual(['SpreadMinDomainsUnmet']);
    expect(evidence).toContain('Not counted, since the pod may use no node there: west.');
    expect(advice).toBe('');
  });

  test('over a key that no node has offers the key that they do have', () => {
    const subject = pod('web', { labels, topologySpreadConstraints: spread('zone') });
    const { codes, evidence } = explained(subject, [inZone('a', 'east')]);
    expect(codes).toEqual(['SpreadKeyMissing']);
    expect(evidence).toContain(`Nodes have ${ZONE}`);
  });

  test('says when old pods are counted, and in which zone a node is wanted', () => {
    const spec = { topologySpreadConstraints: spread(ZONE), requests: { cpu: '1' } };
    const { subject, objects } = rollout(['a', 'a', 'b'], spec);
    const { codes, evidence, advice } = explained(subject, [
      ...objects,
      inZone('a', 'east'),
      inZone('b', 'west', { allocatable: { cpu: '1' } }),
    ]);
    expect(codes).toEqual(['RolloutDeadlock', 'SpreadSkewExceeded', 'InsufficientResources']);
    expect(evidence).toContain('That counts 3 pods of an earlier revision');
    expect(advice).toContain(`${ZONE}=west`);
  });
});

describe('a rollout', () => {
  test.each([
    [
      { affinity: avoiding(podTerm(labels)) },
      undefined,
      'PodAntiAffinityConflict',
      '25% of 1 replica, which rounds down to 0',
    ],
    [{ ports }, { maxUnavailable: 0 }, 'HostPortTaken', '0'],
    [{ requests: { cpu: '3' } }, { maxUnavailable: '0%' }, 'InsufficientResources', '0'],
  ])('deadlocks on its own %j', (spec, rollingUpdate, detail, budget) => {
    const { subject, objects } = rollout(['a'], spec, rollingUpdate);
    const { codes, evidence, waitHelps } = explained(subject, [...objects, node('a')]);
    expect(codes).toEqual(['RolloutDeadlock', detail]);
    expect(evidence).toContain(`It would fit without shop/web-r1-0, but maxUnavailable is ${budget}.`);
    expect(waitHelps).toBe(false);
  });

  test('is not blamed when the pod would not fit without the old pods either', () => {
    const { subject, objects } = rollout(['a'], { ports });
    expect(explained(subject, [...objects, node('a', { taints: [taint('team')] })]).codes).not.toContain(
      'RolloutDeadlock',
    );
  });
});
