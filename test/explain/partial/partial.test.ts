import { describe, expect, test } from '@jest/globals';
import { ZONE } from '../../../src/model/well-known.js';
import { minutesAgo, node, object, pod, refused } from '../../support/builders.js';
import { avoiding, explained, podTerm, rollout, taint } from '../explained.js';

const TENANT = { unread: ['Node', 'PersistentVolume', 'StorageClass', 'CSINode', 'Lease'] };
const SELECTOR = "node(s) didn't match Pod's node affinity/selector";
const told = (reasons, spec) => pod('web', { status: refused(`0/3 nodes are available: ${reasons}.`), ...spec });

describe('without the nodes', () => {
  test.each([
    ['3 node(s) were unschedulable', {}, 'NodeCordoned', 'every node is cordoned'],
    ['3 node(s) had untolerated taint(s)', {}, 'UntoleratedTaint', 'every node has a taint that it does not tolerate'],
    [
      '2 node(s) had untolerated taint {team: ml}',
      {},
      'UntoleratedTaint',
      '2 of 3 nodes have the taint team=ml, which it does not tolerate',
    ],
    [
      '3 node(s) had untolerated taint {node.kubernetes.io/not-ready: }',
      {},
      'NodeUnhealthy',
      'every node has the taint node.kubernetes.io/not-ready, which marks a node as unfit for pods',
    ],
    [`3 ${SELECTOR}`, { nodeSelector: { pool: 'ml' } }, 'NodeSelectorUnmatched', 'no node meets pool=ml'],
    [
      '3 Insufficient memory',
      { requests: { memory: '2Gi' } },
      'InsufficientResources',
      'it requests 2Gi memory, which no node has free',
    ],
    ['1 Too many pods', {}, 'PodLimitReached', '1 of 3 nodes is at the limit on pods per node'],
    [
      "3 node(s) didn't have free ports for the requested pod ports",
      { ports: [{ hostPort: 80 }] },
      'HostPortTaken',
      'host port 80 is taken on every node',
    ],
    [
      "3 node(s) didn't match pod topology spread constraints (missing required label)",
      { topologySpreadConstraints: [{ topologyKey: ZONE, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' }] },
      'SpreadKeyMissing',
      `it must spread over ${ZONE}, a label that no node has`,
    ],
    [
      "3 node(s) didn't satisfy existing pods anti-affinity rules",
      {},
      'RepelledByOtherPod',
      "other pods' anti-affinity keeps it off every node",
    ],
    ['3 node(s) lack a licence', {}, 'SchedulerRejected', 'the scheduler says of every node: "node(s) lack a licence"'],
  ])('"%s" becomes a cause', (reasons, spec, code, summary) => {
    expect(explained(told(reasons, spec), [], TENANT)).toMatchObject({
      verdict: 'blocked',
      codes: [code],
      summary,
      nodes: [],
    });
  });

  test('the nodes that got furthest lead, and a selector that some meet is not blamed', () => {
    const subject = told(`2 ${SELECTOR}, 1 Insufficient example.com/card`, {
      nodeSelector: { pool: 'ml' },
      requests: { 'example.com/card': '1' },
    });
    const { codes, summary, evidence, advice } = explained(subject, [], TENANT);
    expect(codes).toEqual(['InsufficientResources', 'NodeSelectorUnmatched']);
    expect(summary).toBe('it requests 1 example.com/card, which 1 of 3 nodes does not have free');
    expect(evidence).toMatch(/all are in use or the node offers none.*\n.*need not be at fault/);
    expect(advice).toContain('ask someone who can read the nodes');
  });

  test('a volume reason names the claim and its volume, once', () => {
    const volumes = [{ name: 'home', persistentVolumeClaim: { claimName: 'home' } }];
    const claim = object('PersistentVolumeClaim', 'home', {
      annotations: { 'pv.kubernetes.io/bind-completed': 'yes' },
      spec: { volumeName: 'pv-1' },
      status: { phase: 'Bound' },
    });
    const { findings, evidence } = explained(
      told('3 node(s) had volume node affinity conflict', { volumes }),
      [claim],
      TENANT,
    );
    expect(findings).toHaveLength(1);
    expect(`${findings[0].message} ${evidence}`).toMatch(/home.*pv-1/);
  });

  test('a stalled rollout is suspected, not asserted', () => {
    const status = refused("0/1 nodes are available: 1 node(s) didn't match pod anti-affinity rules.");
    const { subject, objects } = rollout(['a'], { affinity: avoiding(podTerm({ app: 'web' })) });
    const { codes, evidence } = explained({ ...subject, status }, objects, TENANT);
    expect(codes).toEqual(['PodAntiAffinityConflict']);
    expect(evidence).toMatch(/keeps shop\/web-r1-0.*If the old pods/);
  });

  test('and without a word from the scheduler, the cluster is not called empty', () => {
    const subject = pod('web', { metadata: { creationTimestamp: minutesAgo(0) } });
    expect(explained(subject, [], TENANT)).toMatchObject({ verdict: 'unknown', codes: ['RulesUnchecked'] });
  });
});

describe('without other pods', () => {
  const nodes = [node('a'), node('b', { taints: [taint('team')] }), node('c', { taints: [taint('team')] })];
  const requests = { cpu: '1' };

  test('the scheduler speaks only for the rules that are unchecked', () => {
    const subject = told('1 Insufficient cpu, 2 node(s) had untolerated taint(s)', { requests });
    expect(explained(subject, nodes, { unread: ['Pod'] })).toMatchObject({
      verdict: 'blocked',
      codes: ['InsufficientResources'],
    });
  });

  test('a refusal that the replay contradicts settles nothing', () => {
    const { verdict, summary } = explained(told('3 node(s) were unschedulable', { requests }), nodes, {
      unread: ['Pod'],
    });
    expect(verdict).toBe('unknown');
    expect(summary).toMatch(/^it may fit a, but NodeResourcesFit.* could not be checked$/);
  });
});
