import { sortBy, unique } from '../../model/collections.js';
import { count, type Verb } from '../../model/prose.js';
import type { NodeInfo } from '../../model/snapshot.js';
import type { NodeVerdict } from '../../predicates/blockers.js';
import { matterOf } from '../blocker-messages.js';
import { alikeRejections, nodesOf, type Alike, type BlockerReason, type Case, type Rejection } from '../case.js';
import type { Finding } from '../finding.js';
import { requirementTypo } from '../typos.js';
import { nameNodes } from '../wording.js';

export interface PlacementContext extends Case {
  /** The nodes that the pod was meant for, nearest misses first, with no blocker said twice. */
  meant: readonly NodeVerdict[];
}

/** Nodes that reject the pod in the same way. `node` and `blocker` are those of the nearest miss. */
export interface Rejected<R extends BlockerReason = BlockerReason>
  extends PlacementContext, Rejection<R>, NodesInWords {
  alike: Alike<R>;
  nodes: readonly NodeInfo[];
}

export interface NodesInWords {
  /** `worker-1`, `12 nodes`, `both nodes meant for it (a and b)`, `every node`. */
  theNodes: string;
  /** The same as the subject of a verb: `12 nodes have`. */
  nodesThat: (verb: Verb) => string;
}

export const inWords = (theNodes: string, isOne: boolean): NodesInWords => ({
  theNodes,
  nodesThat: ([one, many]) => `${theNodes} ${isOne ? one : many}`,
});

/** Says so where these are all the nodes that the pod was `meant` for, and there are others. */
export function describeNodes(nodes: readonly NodeInfo[], { verdicts }: Case, meant = verdicts): NodesInWords {
  const { length } = nodes;
  const names = length <= 2 && nameNodes(sortBy(nodes, ({ name }) => name));
  const some = names || `${length === verdicts.length ? 'all ' : ''}${count(length, 'node')}`;
  if (length < meant.length || length === verdicts.length) return inWords(some, length === 1);
  if (!names) return inWords(`all ${some} meant for it`, false);
  return inWords(`${length === 1 ? 'the only node' : 'both nodes'} meant for it (${names})`, length === 1);
}

type Explainer<R extends BlockerReason> = (rejected: Rejected<R>) => Finding;

/** What `explain` finds about some rejections, with the rules and the nodes that it is about. */
export function explainAlike<R extends BlockerReason>(scope: PlacementContext, alike: Alike<R>, explain: Explainer<R>) {
  const nodes = nodesOf(alike);
  const rules = unique(alike.map(({ blocker }: Rejection) => blocker.rule));
  const rejected = { ...scope, ...alike[0], alike, nodes, ...describeNodes(nodes, scope, scope.meant) };
  return explain(rejected).with({ rules, nodes });
}

/** Finds one cause for each thing that the nodes object to for this reason, such as each port or each resource. */
export function explainEach<R extends BlockerReason>(reason: R, explain: Explainer<R>, keyOf = matterOf) {
  return (scope: PlacementContext): Finding[] =>
    alikeRejections<R>(scope.meant, reason, keyOf).map((alike) => explainAlike(scope, alike, explain));
}

/** Names the label that nodes have, where a topologyKey misses it by a typo. */
export function nearTopologyKey({ snapshot }: Case, key: string): string | undefined {
  const typo = requirementTypo({ key, operator: 'Exists' }, snapshot.nodes);
  return typo && `Nodes have ${typo.meant}, which is probably the key that was meant.`;
}
