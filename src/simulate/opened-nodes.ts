import { memoize, unique } from '../model/collections.js';
import { ANY_NODE, POD_PLACED, type Simulation } from './simulation.js';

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
