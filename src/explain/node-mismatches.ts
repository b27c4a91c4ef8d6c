import type { RuleName } from '../model/cause.js';
import { unique } from '../model/collections.js';
import { isExtendedResource } from '../model/quantity.js';
import { CORDON_TAINT, managedTaintPurpose } from '../model/taints.js';
import type { Blocker } from '../predicates/blockers.js';
import type { NodeVerdict } from '../predicates/verdicts.js';
import { hasNoSuchDevices } from './devices/describe.js';
import { freeOf } from './rejections.js';

/** Whether it sets a pool apart, as a label or a taint that someone chose does, rather than a node's state. */
export const isPoolBlocker = (blocker: Blocker): boolean =>
  blocker.rule === 'NodeAffinity' ||
  (blocker.reason === 'untoleratedTaint' && managedTaintPurpose(blocker.taint.key) === undefined);

/** A resource that only some nodes have. */
export const isSpecialResource = (resource: string): boolean =>
  isExtendedResource(resource) || resource.startsWith('hugepages-');

/** Whether the node has none of a device that the pod asks for, as opposed to none free. */
export const lacksDevice = (blocker: Blocker): boolean =>
  blocker.reason === 'insufficient'
    ? blocker.allocatable === 0n && isSpecialResource(blocker.resource)
    : hasNoSuchDevices(blocker);

function repeats(blocker: Blocker, other: Blocker): boolean {
  if (blocker.reason === 'untoleratedTaint')
    return other.reason === 'cordoned' && blocker.taint.key === CORDON_TAINT.key;
  if (blocker.reason !== 'repelled' || other.reason !== 'antiAffinity') return false;
  return blocker.holders.length === other.holders.length && blocker.holders[0] === other.holders[0];
}

/** The blockers without those that say one thing twice: a cordon's taint, and an anti-affinity that is mutual. */
export const tellingBlockers = ({ blockers }: NodeVerdict): readonly Blocker[] =>
  blockers.length < 2 ? blockers : blockers.filter((blocker) => !blockers.some((other) => repeats(blocker, other)));

export const failedRules = (verdicts: readonly NodeVerdict[]): RuleName[] =>
  unique(verdicts.flatMap(tellingBlockers).map(({ rule }) => rule));

/** Up to a half, so that no shortage outweighs a second blocker. */
function gapOf(blocker: Blocker): number {
  if (blocker.reason !== 'insufficient') return 0;
  return (1 - Number(freeOf(blocker)) / Math.max(1, Number(blocker.requested))) / 2;
}

/** How far a node is from fitting: the number of its blockers, then how large its worst shortage is. */
export function distanceOf(verdict: NodeVerdict): number {
  const blockers = tellingBlockers(verdict);
  if (blockers.length === 0) return verdict.unchecked.length > 0 ? 0.5 : 0;
  return blockers.length + Math.max(...blockers.map(gapOf));
}
