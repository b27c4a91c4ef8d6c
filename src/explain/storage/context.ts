import type { Blocker } from '../../predicates/blockers.js';
import type { NodeVerdict } from '../../predicates/verdicts.js';
import type { Case } from '../case.js';
import type { Finding } from '../finding.js';
import { rejectionsOf, type BlockerReason, type Rejection } from '../rejections.js';
import type { AbsentClaim, Chain } from './chain.js';

export interface StorageContext extends Case {
  /** The nodes that the pod was meant for. A volume blocker on any other is no cause. */
  meant: readonly NodeVerdict[];
  /** The nodes without a blocker. While there is one, no blocker is a cause. */
  open: readonly NodeVerdict[];
  /** Each of the pod's claims, and what is wrong with it on any node. */
  chains: readonly { chain: Chain | AbsentClaim; faults: readonly Finding[] }[];
  /** The claims with which nothing is. */
  usable: readonly Chain[];
}

export const isAbout = (blocker: Blocker, { name }: Chain): boolean =>
  'claim' in blocker && blocker.claim.metadata.name === name;

export const claimRejections = <R extends BlockerReason>(
  verdicts: readonly NodeVerdict[],
  reason: R,
  chain: Chain,
): Rejection<R>[] => rejectionsOf(verdicts, reason).filter(({ blocker }) => isAbout(blocker, chain));
