// What the autoscalers have in common.
import type { Blocker } from '../../predicates/blockers.js';
import { fits } from '../../predicates/verdicts.js';
import type { Case } from '../case.js';
import { gatesOf } from './controller.js';

/** Both autoscalers give up on a node that has not joined after this long. */
export const PROVISION_TIME = 15 * 60_000;

const ON_ANY_NODE = new Set<Blocker['reason']>([
  'claimMissing',
  'claimLost',
  'claimDeleting',
  'claimNotOwned',
  'claimUnbound',
  'volumeMissing',
  'claimHeldByOnePod',
  'deviceClaimMissing',
  'deviceTemplateMissing',
  'deviceClaimNotMade',
  'deviceClaimUnusable',
  'deviceClassMissing',
]);

/** Whether the pod lacks a node that fits, and not something that a new node would lack too. */
export const wantsNewNode = ({ pod, verdicts }: Case): boolean =>
  gatesOf(pod).length === 0 &&
  !verdicts.some(fits) &&
  !verdicts[0]?.blockers.some(({ reason }) => ON_ANY_NODE.has(reason));
