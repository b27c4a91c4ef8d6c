import { sortBy, unique } from '../../model/collections.js';
import { count } from '../../model/prose.js';
import type { NodeInfo } from '../../model/snapshot.js';
import type { NodeVerdict } from '../../predicates/verdicts.js';
import type { Case } from '../case.js';
import type { Finding } from '../finding.js';
import { nodesOf, type Rejection } from '../rejections.js';
import { nameNodes, type Verb } from '../wording.js';

export interface PlacementContext extends Case {
  /** The nodes that the pod was meant for, nearest misses first, with no blocker said twice. */
  meant: readonly NodeVerdict[];
}

/** Says which rules and nodes a finding is about. */
export const locate = (rejections: readonly Rejection[], finding: Finding): Finding =>
  finding.with({ rules: unique(rejections.map(({ blocker }) => blocker.rule)), nodes: nodesOf(rejections) });

const MOST_NAMED = 2;

/** `worker-1`, `12 nodes`, `all 40 nodes`. */
export function someNodes({ verdicts }: PlacementContext, nodes: readonly NodeInfo[]): string {
  if (nodes.length <= MOST_NAMED) return nameNodes(sortBy(nodes, ({ name }) => name));
  return `${nodes.length === verdicts.length ? 'all ' : ''}${count(nodes.length, 'node')}`;
}

/** The same, but says so where these are all the nodes that the pod was meant for, and there are others. */
export function theNodes(scope: PlacementContext, nodes: readonly NodeInfo[]): string {
  const some = someNodes(scope, nodes);
  if (nodes.length < scope.meant.length || nodes.length === scope.verdicts.length) return some;
  if (nodes.length > MOST_NAMED) return `all ${some} meant for it`;
  return `${nodes.length === 1 ? 'the only node' : 'both nodes'} meant for it (${some})`;
}

/** The nodes as the subject of a verb. */
export const nodesThat = (scope: PlacementContext, nodes: readonly NodeInfo[], [one, many]: Verb): string =>
  `${theNodes(scope, nodes)} ${nodes.length === 1 ? one : many}`;

/** `no node`, or a narrower phrase where other nodes were never meant. */
export const noNode = ({ meant, verdicts }: PlacementContext): string =>
  meant.length < verdicts.length ? 'no node meant for it' : 'no node';
