import { describe, expect, test } from '@jest/globals';
import { minutesAgo, node, pod } from '../../support/builders.js';
import { explained, taint } from '../explained.js';

describe('a taint that sets a pool apart', () => {
  test('is named from the node', () => {
    const { codes, summary, waitHelps } = explained(pod('web'), [node('a', { taints: [taint('team', 'ml')] })]);
    expect(codes).toEqual(['UntoleratedTaint']);
    expect(summary).toBe('it does not tolerate the taint team=ml:NoSchedule on a');
    expect(waitHelps).toBe(false);
  });

  test('is one cause for several pools, and spares the control plane', () => {
    const { codes, summary, intended } = explained(pod('web'), [
      node('a', { taints: [taint('team', 'ml')] }),
      node('b', { taints: [taint('team', 'db')] }),
      node('cp', { taints: [taint('node-role.kubernetes.io/control-plane')] }),
    ]);
    expect(codes).toEqual(['UntoleratedTaint']);
    expect(summary).toBe('both nodes meant for it (a and b) have taints that it does not tolerate');
    expect([...intended]).toEqual(['a', 'b']);
  });

  test.each([
    [{ key: 'team' }, taint('team', 'ml'), /no operator, which means Equal.*"ml".*Exists/],
    [{ key: 'team', value: 'db' }, taint('team', 'ml'), /value "db"; the taint's is "ml"/],
    [taint('team', 'ml'), taint('team', 'ml', 'NoExecute'), /effect NoSchedule; the taint's is NoExecute/],
    [taint('dedciated'), taint('dedicated'), /dedciated.*mistyping/],
    [taint('node-role.kubernetes.io/master'), taint('node-role.kubernetes.io/control-plane'), /master.*retired name/],
  ])('is told from the toleration %j that nearly matches it', (toleration, nodeTaint, why) => {
    const { codes, evidence, intended } = explained(pod('web', { tolerations: [toleration] }), [
      node('meant', { taints: [nodeTaint] }),
      node('other', { taints: [taint('gpu')] }),
    ]);
    expect(codes).toEqual(['TolerationMismatch']);
    expect(evidence).toMatch(why);
    expect([...intended]).toEqual(['meant']);
  });

  test('is not blamed when a toleration without an operator matches it', () => {
    const subject = pod('web', { tolerations: [{ key: 'team' }], nodeSelector: { team: 'ml' } });
    expect(explained(subject, [node('a', { taints: [taint('team')] })]).codes).toEqual(['NodeSelectorUnmatched']);
  });
});

describe("a node's state", () => {
  const notReady = (minutes) =>
    node('a', {
      taints: [taint('node.kubernetes.io/not-ready'), taint('node.kubernetes.io/not-ready', '', 'NoExecute')],
      status: {
        conditions: [
          {
            type: 'Ready',
            status: 'False',
            reason: 'KubeletNotReady',
            message: 'cni plugin\n not initialized',
            lastTransitionTime: minutesAgo(minutes),
          },
        ],
      },
    });

  test('is read from the condition behind the taint', () => {
    const { codes, summary, evidence, advice } = explained(pod('web'), [notReady(30)]);
    expect(codes).toEqual(['NodeUnhealthy']);
    expect(summary).toBe('a is not ready');
    expect(evidence).toBe('a has had Ready=False (KubeletNotReady) for 30m: "cni plugin not initialized"');
    expect(advice).toMatch(/network plugin/);
  });

  test('may right itself only while it is recent', () => {
    expect([1, 30].map((minutes) => explained(pod('web'), [notReady(minutes)]).waitHelps)).toEqual([null, false]);
  });

  test.each([
    ['node.kubernetes.io/disk-pressure', 'NodeUnhealthy', 'a is under disk pressure'],
    [
      'node.cloudprovider.kubernetes.io/uninitialized',
      'NodeNotInitialized',
      'a is still waiting to be set up by the cloud controller manager',
    ],
    [
      'node.cilium.io/agent-not-ready',
      'NodeNotInitialized',
      'a is still waiting to be set up by the agent behind node.cilium.io',
    ],
    ['ToBeDeletedByClusterAutoscaler', 'NodeBeingRemoved', 'a is being shut down or removed'],
  ])('%s is %s', (key, code, summary) => {
    expect(explained(pod('web'), [node('a', { taints: [taint(key)] })])).toMatchObject({ codes: [code], summary });
  });

  test('a cordon is two blockers but said once, and hides no taint', () => {
    const taints = [taint('node.kubernetes.io/unschedulable'), taint('team')];
    const { codes, summary, nodes, nodeGroups, waitHelps } = explained(pod('web'), [
      node('a', { unschedulable: true, taints }),
    ]);
    expect(codes).toEqual(['NodeCordoned', 'UntoleratedTaint']);
    expect(summary).toBe('a is cordoned; it does not tolerate the taint team:NoSchedule on a');
    expect(nodes[0].blockers).toHaveLength(3);
    expect(nodeGroups[0].blockers.map(({ message }) => message)).toEqual([
      'is cordoned',
      'has the untolerated taint team:NoSchedule',
    ]);
    expect(waitHelps).toBe(false);
  });
});
