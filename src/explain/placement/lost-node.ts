// A pod that asks for one machine, which the cluster no longer has.
import { knownOperator } from '../../knowledge/owners.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Requirement } from '../../model/kube/index.js';
import { customOwnerOf } from '../../model/owners.js';
import { listOf } from '../../model/prose.js';
import { HOSTNAME } from '../../model/well-known-labels.js';
import { defineCauses, type Advice, type Finding } from '../finding.js';
import { describeCall, nameOwner } from '../operators.js';
import type { PlacementContext } from './context.js';

export const LOST_NODE_CAUSES = defineCauses('scheduling', {
  /**
   * The pod asks by name or hostname for a node that is not in the cluster. A DaemonSet's pod is removed without
   * help, and an operator's is left to that operator. Else bring the machine back, or name another; what is in a
   * `hostPath` stays behind.
   */
  PinnedNodeMissing: {},
});

/** Paths that every node has, and that hold nothing of the pod's own. */
const SYSTEM_PATH = /^\/($|(dev|proc|sys|run|etc|lib|usr|boot|var\/(run|log|lib\/kubelet))(\/|$))/;

/** For a requirement that no node meets: the machines that it names, unless one is there under another label. */
export function lostHostOf(
  { key, operator, values = [] }: Requirement,
  { snapshot }: PlacementContext,
): string | undefined {
  const isLost = key === HOSTNAME && operator === 'In' && !values.some((value) => snapshot.node(value));
  return isLost ? listOf(values, 3, 'or') : undefined;
}

export function pinnedToNothing({ pod, owners, snapshot }: PlacementContext, host: string): Finding {
  const draft = {
    headline: `it is pinned to ${host}, which is not in the cluster`,
    culprit: `Node/${host}`,
  };
  if (owners.top?.kind === 'DaemonSet') {
    const evidence = [
      'The DaemonSet made this pod for that node. The control plane removes it, and it needs no replacement.',
    ];
    return LOST_NODE_CAUSES.PinnedNodeMissing({ ...draft, evidence, waitHelps: true });
  }
  const paths = (pod.spec.volumes ?? [])
    .flatMap(({ hostPath }) => hostPath?.path ?? [])
    .filter((path) => !SYSTEM_PATH.test(path));
  const evidence = [
    'The node was probably removed or replaced.',
    ...(paths.length > 0
      ? [`What the pod kept in hostPath ${listOf(paths)} is on that machine, and on no other.`]
      : []),
  ];
  const rejoin: Advice = {
    title: `if the machine still exists, have it join again as ${host}`,
    lastResort: paths.length === 0,
  };
  const owner = customOwnerOf(pod, snapshot);
  if (!owner) return LOST_NODE_CAUSES.PinnedNodeMissing({ ...draft, evidence, advice: [rejoin] });
  const { afterLostNode } = knownOperator(owner);
  const leave: Advice = {
    title: afterLostNode
      ? `deal with the lost node through ${nameOwner(owner)}, not through the pod`
      : `see whether ${nameOwner(owner)} names that node, or its operator chose it`,
    calls: [describeCall(owner, namespaceOf(pod))],
    notes: [
      afterLostNode ?? "If the operator chose it, follow the operator's own steps for a lost node.",
      'A selector that is edited by hand is put back.',
    ],
  };
  return LOST_NODE_CAUSES.PinnedNodeMissing({
    ...draft,
    evidence,
    waitHelps: afterLostNode ? null : false,
    needsNoChange: true,
    advice: [leave, rejoin],
  });
}
