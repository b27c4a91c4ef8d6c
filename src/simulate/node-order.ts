import type { NodeInfo } from '../model/snapshot.js';
import type { ClusterState } from './cluster-state.js';
import { memoize, unique } from '../model/collections.js';
import { ANY_NODE, POD_PLACED, type Simulation } from './simulation.js';

/** Nodes in the order that a pod tries them. Most pods take the first, so the list is not copied to be turned. */
export class NodeOrder {
  readonly length: number;

  /** It starts `offset` nodes in, and goes round. A name must be that of a node of the cluster. */
  constructor(
    private readonly cluster: ClusterState,
    private readonly nodes: readonly (NodeInfo | string)[],
    private readonly offset = 0,
    private readonly isReversed = false,
  ) {
    this.length = nodes.length;
  }

  at(turn: number): NodeInfo | undefined {
    if (turn >= this.length) return undefined;
    const position = (this.offset + turn) % this.length;
    const node = this.nodes[this.isReversed ? this.length - 1 - position : position];
    return typeof node === 'string' ? this.cluster.node(node) : node;
  }

  /** -1 if the node is not among them. */
  turnOf(name: string): number {
    for (let turn = 0; turn < this.length; turn++) if (this.at(turn)?.name === name) return turn;
    return -1;
  }

  filter(test: (node: NodeInfo) => boolean): NodeInfo[] {
    const kept: NodeInfo[] = [];
    for (let turn = 0, node = this.at(0); node; node = this.at(++turn)) if (test(node)) kept.push(node);
    return kept;
  }
}

/** Reads `Simulation.changes` for the many pods that ask the same of it. */
export class OpenedNodes {
  private readonly bySeen = new Map<number, readonly string[] | undefined>();
  private read = 0;
  /** Past the last change that was more than a placement. */
  private end = 0;

  /** Whether any of some opened nodes was there from the start. */
  readonly hasOldNode = memoize((names: readonly string[]) => names.some((name) => this.simulation.start.node(name)));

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

  /** In order of name. Undefined if any node may have more to offer. */
  since(seen: number): readonly string[] | undefined {
    const { changes, cluster } = this.simulation;
    const end = this.latest;
    if (!this.bySeen.has(seen)) {
      const names = unique(changes.slice(seen, end)).filter((name) => name !== POD_PLACED);
      this.bySeen.set(seen, names.includes(ANY_NODE) ? undefined : names.filter((name) => cluster.node(name)).sort());
    }
    return this.bySeen.get(seen);
  }
}
