import type { Blocker } from '../../predicates/blockers.js';
import type { NodeVerdict } from '../../predicates/verdicts.js';
import type { Situation } from '../finding.js';
import { isOpen, rejectionsOf, type BlockerReason, type Rejection } from '../rejections.js';
import type { Chain } from './chain.js';

export interface StorageContext extends Situation {
  /** The nodes that the pod was meant for. A volume blocker on any other is no cause. */
  meant: readonly NodeVerdict[];
  /** The nodes without a blocker. While there is one, no blocker is a cause. */
  open: readonly NodeVerdict[];
}

export const storageContextOf = (situation: Situation, intended: ReadonlySet<string>): StorageContext => ({
  ...situation,
  meant: situation.verdicts.filter(({ node }) => intended.has(node.name)),
  open: situation.verdicts.filter(isOpen),
});

export const isAbout = (blocker: Blocker, { name }: Chain): boolean =>
  'claim' in blocker && blocker.claim.metadata.name === name;

export const claimRejections = <R extends BlockerReason>(
  verdicts: readonly NodeVerdict[],
  reason: R,
  chain: Chain,
): Rejection<R>[] => rejectionsOf(verdicts, reason).filter(({ blocker }) => isAbout(blocker, chain));
