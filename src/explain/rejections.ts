import { groupBy, unique } from '../model/collections.js';
import type { NodeInfo } from '../model/snapshot.js';
import type { Blocker, BlockerOf } from '../predicates/blockers.js';
import type { NodeVerdict } from '../predicates/verdicts.js';

export type BlockerReason = Blocker['reason'];

/** One blocker on one node. */
export interface Rejection<R extends BlockerReason = BlockerReason> {
  node: NodeInfo;
  blocker: Blocker & { reason: R };
}

/** Rejections that have one explanation. */
export type Alike<R extends BlockerReason = BlockerReason> = readonly [Rejection<R>, ...Rejection<R>[]];

export const blockersOf = <R extends BlockerReason>({ blockers }: NodeVerdict, reason: R): BlockerOf<R>[] =>
  blockers.filter((blocker): blocker is BlockerOf<R> => blocker.reason === reason);

export function rejectionsOf<R extends BlockerReason>(verdicts: readonly NodeVerdict[], reason: R): Rejection<R>[] {
  const rejections: Rejection<R>[] = [];
  for (const verdict of verdicts) {
    for (const blocker of blockersOf(verdict, reason)) rejections.push({ node: verdict.node, blocker });
  }
  return rejections;
}

/** The rejections for one reason, split by what else must be equal for them to be told together. */
export const alikeRejections = <R extends BlockerReason>(
  verdicts: readonly NodeVerdict[],
  reason: R,
  keyOf: (blocker: Rejection<R>['blocker']) => unknown = () => reason,
): Alike<R>[] => [...groupBy(rejectionsOf(verdicts, reason), ({ blocker }) => keyOf(blocker)).values()];

export const nodesOf = (rejections: readonly { node: NodeInfo }[]): NodeInfo[] =>
  unique(rejections.map(({ node }) => node));

/** No rule rejects the node, though some may be unchecked. */
export const isOpen = ({ blockers }: NodeVerdict): boolean => blockers.length === 0;

/** The node meets the pod's nodeSelector and node affinity. */
export const isSelected = ({ blockers }: NodeVerdict): boolean => blockers.every(({ rule }) => rule !== 'NodeAffinity');

export const freeOf = ({ allocatable, used }: BlockerOf<'insufficient'>): bigint =>
  allocatable > used ? allocatable - used : 0n;

/** The node that a term's `matchFields` names, as in every DaemonSet pod, if this is another node. */
export function pinOf(blocker: Blocker): string | undefined {
  if (blocker.reason !== 'noTermMatches') return undefined;
  const names = blocker.terms.map(
    (unmet) =>
      unmet.find(({ list, requirement }) => list === 'matchFields' && requirement.operator === 'In')?.requirement
        .values?.[0],
  );
  return names.every((name) => name === names[0]) ? names[0] : undefined;
}
