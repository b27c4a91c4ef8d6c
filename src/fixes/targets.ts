import type { Case } from '../explain/case.js';
import type { Explanation } from '../explain/explanation.js';
import { isReservedAgainst } from '../knowledge/node-roles.js';
import { groupBy, sortBy } from '../model/collections.js';
import type { NodeInfo } from '../model/snapshot.js';
import { problemKey, type NodeProblems } from './problems.js';

/** Nodes that fail alike can still differ in who runs there, so more than one stands for them. */
const TRIED_OF_A_KIND = 3;
const MOST_TARGETS = 40;

/** The share of the pod's requests that the node lacks, summed over resources. */
export const shortfall = ({ problems }: NodeProblems): number =>
  problems.reduce(
    (sum, problem) =>
      problem.reason === 'insufficient'
        ? sum + Number(problem.requested + problem.used - problem.allocatable) / Math.max(1, Number(problem.requested))
        : sum,
    0,
  );

const dependsOnNeighbours = ({ problems }: NodeProblems): boolean =>
  problems.some((problem) => problem.reason === 'insufficient' || 'holder' in problem || 'holders' in problem);

/** The nodes worth trying to open, nearest first. */
export function targetsAmong(nodes: readonly NodeProblems[], intended: ReadonlySet<string>): NodeProblems[] {
  const rank = ({ node }: NodeProblems): number => (intended.has(node.name) ? 0 : 1);
  const kinds = groupBy(nodes, (target) =>
    [rank(target), ...target.problems.map((problem) => problemKey(problem, target.node)), ...target.unchecked].join(),
  );
  const chosen = [...kinds.values()].flatMap((alike) =>
    dependsOnNeighbours(alike[0]) ? sortBy(alike, shortfall).slice(0, TRIED_OF_A_KIND) : [alike[0]],
  );
  return sortBy(chosen, rank, ({ problems }) => problems.length, shortfall).slice(0, MOST_TARGETS);
}

/** No fix sends a pod to the control plane or to a virtual node, unless it was meant for that. */
export const mayGoTo = (node: NodeInfo, { pod, snapshot }: Case, { intended }: Explanation): boolean =>
  intended.has(node.name) || !isReservedAgainst(pod, node, snapshot);
