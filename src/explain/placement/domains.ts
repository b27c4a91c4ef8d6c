import type { BlockerOf } from '../../predicates/blockers.js';
import { requirementSlip } from '../slips.js';
import type { Scope } from './scope.js';

export type Skew = BlockerOf<'skewExceeded'>;

export const hasTooFewDomains = ({ behaviour }: Scope, { counts, constraint }: Skew): boolean =>
  behaviour.minDomains && counts.size < (constraint.minDomains ?? 0);

export const emptiestDomains = ({ counts, minimum }: Skew): string[] =>
  [...counts].filter(([, pods]) => pods === minimum).map(([domain]) => domain);

/** Names the label that nodes have, where a topologyKey misses it by a slip. */
export function nearTopologyKey({ snapshot }: Scope, key: string): string[] {
  const slip = requirementSlip({ key, operator: 'Exists' }, snapshot.nodes);
  return slip ? [`Nodes have ${slip.meant}, which is probably the key that was meant.`] : [];
}
