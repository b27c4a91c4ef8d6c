import type { NodeInfo } from '../model/snapshot.js';
import type { ClusterState } from './cluster-state.js';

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
