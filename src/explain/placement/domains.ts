import type { BlockerOf } from '../../predicates/blockers.js';
import { requirementTypo } from '../typos.js';
import type { PlacementContext } from './context.js';

export type Skew = BlockerOf<'skewExceeded'>;

export const hasTooFewDomains = ({ behaviour }: PlacementContext, { counts, constraint }: Skew): boolean =>
  behaviour.minDomains && counts.size < (constraint.minDomains ?? 0);

export const emptiestDomains = ({ counts, minimum }: Skew): string[] =>
  [...counts].filter(([, pods]) => pods === minimum).map(([domain]) => domain);

/** Names the label that nodes have, where a topologyKey misses it by a typo. */
export function nearTopologyKey({ snapshot }: PlacementContext, key: string): string[] {
  const typo = requirementTypo({ key, operator: 'Exists' }, snapshot.nodes);
  return typo ? [`Nodes have ${typo.meant}, which is probably the key that was meant.`] : [];
}
