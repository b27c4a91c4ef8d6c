import { isDefined } from '../model/collections.js';
import type { NodeInfo, Snapshot, SnapshotFacts } from '../model/snapshot.js';
import { questionCache } from './question-cache.js';

interface Scan<T> {
  nodes: readonly NodeInfo[];
  byPosition: (T | undefined)[];
  results: readonly T[];
}

/**
 * Derives something from every node, and keeps what is defined. A changed snapshot is compared with the one scanned
 * last, so only the nodes that differ are looked at. If none of those has or had a result, the list is the same
 * object as before, which makes it a good cache key. `question` holds all that `derive` depends on besides the node.
 */
export function nodeScan<T>(): (
  snapshot: Pick<Snapshot, 'nodes' | 'facts' | 'nodeStep'>,
  question: unknown,
  derive: (node: NodeInfo) => T | undefined,
) => readonly T[] {
  // All the changed copies of a snapshot share its facts, and these are dropped with the last of them.
  const scans = questionCache<SnapshotFacts, Scan<T>>();
  return ({ nodes, facts, nodeStep }, question, derive) => {
    const scan = scans(question, () => ({ nodes: [], byPosition: [], results: [] }))(facts);
    if (scan.nodes === nodes) return scan.results;
    const { nodes: before, byPosition } = scan;
    let changed = before.length > nodes.length;
    byPosition.length = nodes.length;
    const suspects = nodeStep?.from === before ? nodeStep.changed : undefined;
    for (let turn = 0; turn < (suspects ?? nodes).length; turn++) {
      const position = suspects?.[turn] ?? turn;
      const node = nodes[position];
      if (node === before[position] || !node) continue;
      const result = derive(node);
      changed ||= result !== byPosition[position];
      byPosition[position] = result;
    }
    scan.nodes = nodes;
    if (changed) scan.results = byPosition.filter(isDefined);
    return scan.results;
  };
}
