// Work that is kept across pods and across changed copies of a snapshot.
import { isDefined, memoize, memoizeByValue } from '../model/collections.js';
import type { Pod } from '../model/kube/index.js';
import type { NodeInfo, Snapshot, SnapshotFacts } from '../model/snapshot.js';

const MAX_QUESTIONS = 256;

/**
 * `memoize` for a function that is made anew for each pod. Functions given the same `question` share their results,
 * so it must hold, as JSON, everything that `compute` depends on besides its argument.
 */
export function questionCache<K extends object, V>(): (question: unknown, compute: (key: K) => V) => (key: K) => V {
  const cacheFor = memoizeByValue(() => new WeakMap<K, V>(), String, MAX_QUESTIONS);
  return (question, compute) => memoize(compute, cacheFor(JSON.stringify(question)));
}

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
  snapshot: Pick<Snapshot, 'nodes' | 'facts'>,
  question: unknown,
  derive: (node: NodeInfo) => T | undefined,
) => readonly T[] {
  // All the changed copies of a snapshot share its facts, and these are dropped with the last of them.
  const scans = questionCache<SnapshotFacts, Scan<T>>();
  return ({ nodes, facts }, question, derive) => {
    const scan = scans(question, () => ({ nodes: [], byPosition: [], results: [] }))(facts);
    if (scan.nodes === nodes) return scan.results;
    const { nodes: before, byPosition } = scan;
    let changed = before.length > nodes.length;
    byPosition.length = nodes.length;
    for (let position = 0; position < nodes.length; position++) {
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

/** Some pods of one node, and its value of a topology key. */
export interface PodsInDomain {
  domain: string;
  pods: readonly Pod[];
}

const NO_PODS: readonly Pod[] = [];
const searches = questionCache<readonly Pod[], readonly Pod[]>();

/**
 * Finds a node's placed pods that pass a test. A changed snapshot repeats the search only on the nodes whose pods
 * changed. `question` names the test and holds all that it depends on.
 */
export function placedPodSearch(question: unknown, test: (pod: Pod) => boolean): (node: NodeInfo) => readonly Pod[] {
  const search = searches(question, (pods) => {
    const found = pods.filter(test);
    return found.length > 0 ? found : NO_PODS;
  });
  return ({ pods }) => search(pods);
}
