import { sortBy, unique } from '../../model/collections.js';
import { count } from '../../model/prose.js';
import type { NodeInfo } from '../../model/snapshot.js';
import type { NodeVerdict } from '../../predicates/predicate.js';
import type { Case } from '../case.js';
import type { Finding } from '../finding.js';
import { alikeRejections, nodesOf, type Alike, type BlockerReason, type Rejection } from '../rejections.js';
import { requirementTypo } from '../typos.js';
import { nameNodes, type Verb } from '../wording.js';

export interface PlacementContext extends Case {
  /** The nodes that the pod was meant for, nearest misses first, with no blocker said twice. */
  meant: readonly NodeVerdict[];
}

/** Nodes that reject the pod in the same way. `node` and `blocker` are those of the nearest miss. */
export interface Rejected<R extends BlockerReason = BlockerReason> extends PlacementContext, Rejection<R> {
  alike: Alike<R>;
  nodes: readonly NodeInfo[];
}

/** What `explain` finds about some rejections, with the rules and the nodes that it is about. */
export function explainAlike<R extends BlockerReason>(
  scope: PlacementContext,
  alike: Alike<R>,
  explain: (rejected: Rejected<R>) => Finding,
): Finding {
  const nodes = nodesOf(alike);
  const rules = unique(alike.map(({ blocker }: Rejection) => blocker.rule));
  return explain({ ...scope, ...alike[0], alike, nodes }).with({ rules, nodes });
}

/** One finding for each set of rejections that have this reason and an equal key. */
export const explainEach = <R extends BlockerReason>(
  scope: PlacementContext,
  reason: R,
  explain: (rejected: Rejected<R>) => Finding,
  keyOf?: (blocker: Rejection<R>['blocker']) => unknown,
): Finding[] => alikeRejections<R>(scope.meant, reason, keyOf).map((alike) => explainAlike(scope, alike, explain));

const MOST_NAMED = 2;

/** `worker-1`, `12 nodes`, `all 40 nodes`. */
export function someNodes(nodes: readonly NodeInfo[], { verdicts }: Case): string {
  if (nodes.length <= MOST_NAMED) return nameNodes(sortBy(nodes, ({ name }) => name));
  return `${nodes.length === verdicts.length ? 'all ' : ''}${count(nodes.length, 'node')}`;
}

/** The same, but says so where these are all the nodes that the pod was meant for, and there are others. */
export function theNodes(rejected: Rejected): string {
  const [some, { length }] = [someNodes(rejected.nodes, rejected), rejected.nodes];
  if (length < rejected.meant.length || length === rejected.verdicts.length) return some;
  if (length > MOST_NAMED) return `all ${some} meant for it`;
  return `${length === 1 ? 'the only node' : 'both nodes'} meant for it (${some})`;
}

/** The nodes as the subject of a verb. */
export const nodesThat = (rejected: Rejected, [one, many]: Verb): string =>
  `${theNodes(rejected)} ${rejected.nodes.length === 1 ? one : many}`;

/** Names the label that nodes have, where a topologyKey misses it by a typo. */
export function nearTopologyKey({ snapshot }: Case, key: string): string | undefined {
  const typo = requirementTypo({ key, operator: 'Exists' }, snapshot.nodes);
  return typo && `Nodes have ${typo.meant}, which is probably the key that was meant.`;
}
