import { memoize, sortBy, unique } from '../model/collections.js';
import type { NodeInfo } from '../model/snapshot.js';
import type { ClusterState } from './cluster-state.js';
import { ANY_NODE, POD_PLACED, type Simulation } from './simulation.js';

/** Nodes in the order that a pod tries them. Most pods take the first, so the list is not copied to be turned. */
export class NodeOrder {
  readonly length: number;

  /**
   * `positions` are those of the nodes to try, if not all. It starts `offset` nodes in, and goes round. Nodes of a
   * lower `rankOf`, which is never below 0, come before all others.
   */
  constructor(
    private readonly cluster: ClusterState,
    private readonly positions?: readonly number[],
    private readonly offset = 0,
    private readonly isReversed = false,
    private readonly rankOf: (node: NodeInfo) => number = () => 0,
  ) {
    this.length = (positions ?? cluster.nodes).length;
  }

  find(test: (node: NodeInfo) => boolean): NodeInfo | undefined {
    let [best, bestRank]: [NodeInfo | undefined, number] = [undefined, Infinity];
    for (let turn = 0, node = this.at(0); node && bestRank > 0; node = this.at(++turn))
      if ((!best || this.rankOf(node) < bestRank) && test(node)) [best, bestRank] = [node, this.rankOf(node)];
    return best;
  }

  filter(test: (node: NodeInfo) => boolean): NodeInfo[] {
    const kept: NodeInfo[] = [];
    for (let turn = 0, node = this.at(0); node; node = this.at(++turn)) if (test(node)) kept.push(node);
    return sortBy(kept, this.rankOf);
  }

  /** Whatever its rank. -1 if the node is not among them. */
  turnOf({ node }: NodeInfo): number {
    for (let turn = 0; turn < this.length; turn++) if (this.at(turn)?.node === node) return turn;
    return -1;
  }

  private at(turn: number): NodeInfo | undefined {
    if (turn >= this.length) return undefined;
    const place = (this.offset + turn) % this.length;
    const index = this.isReversed ? this.length - 1 - place : place;
    return this.cluster.nodes[this.positions ? (this.positions[index] ?? -1) : index];
  }
}

/** Reads `Simulation.changes` for the many pods that ask the same of it. */
export class OpenedNodes {
  private readonly bySeen = new Map<number, readonly number[] | undefined>();
  private read = 0;
  /** Past the last change that was more than a placement. */
  private end = 0;

  /** Whether any of some opened nodes was there from the start. */
  readonly hasOldNode = memoize((positions: readonly number[]) => {
    const { start, cluster } = this.simulation;
    return positions.some((position) => start.node(cluster.nodes[position]?.name ?? ''));
  });

  constructor(private readonly simulation: Simulation) {}

  /** How many of the changes had happened when a node last had more to offer. */
  get latest(): number {
    const { changes } = this.simulation;
    for (; this.read < changes.length; this.read++)
      if (changes[this.read] !== POD_PLACED) {
        this.end = this.read + 1;
        this.bySeen.clear();
      }
    return this.end;
  }

  /** Their positions, in order of name. Undefined if any node may have more to offer. */
  since(seen: number): readonly number[] | undefined {
    const { changes, cluster } = this.simulation;
    const end = this.latest;
    if (!this.bySeen.has(seen)) {
      const names = changes.includes(ANY_NODE, seen) ? undefined : unique(changes.slice(seen, end)).sort();
      this.bySeen.set(seen, names && cluster.positionsOf(names));
    }
    return this.bySeen.get(seen);
  }
}
