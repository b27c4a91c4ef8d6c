import { memoize, sortBy } from '../model/collections.js';
import type { Pod } from '../model/kube/index.js';
import { allocatableOf, podRequests } from '../model/requests.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { isAboutOtherPods } from '../predicates/blockers.js';
import { prepareFilters } from '../predicates/index.js';

/**
 * Scoring is not replayed, and pods of one priority are tried in no set order. So a replay runs their extremes:
 * - `spread`: each pod on the next node in turn, and the watched pods last;
 * - `pack`: all on one node until it is full, and the watched pods first;
 * - `contend`: other pods go first, to the nodes that the watched ones could use, and leave those last.
 *
 * Pods of many sizes can also fare worst in between. With `fragment` the small go first, and just enough of them to each
 * node that the largest watched pods no longer fit. `chance` draws their order and nodes, the watched ones last.
 */
export interface Scenario {
  order: 'spread' | 'pack' | 'contend' | 'fragment' | 'chance';
  /** The less, the earlier a pod's turn among its equals. */
  turnOf: (pod: Pod) => number;
  /** For a pod that aims for the nodes where a watched one has room, and then for those where it could have. */
  preferenceOf: (pod: Pod, isWatched: boolean) => ((node: NodeInfo) => number) | undefined;
  /** In an order drawn by chance, or else as they are. */
  shuffled: <T>(items: readonly T[]) => readonly T[];
  /** Whether only other pods keep a watched one off the node. */
  isContested: (node: NodeInfo | undefined) => boolean;
}

const unbound = (pod: Pod): Pod => (pod.spec.nodeName ? { ...pod, spec: { ...pod.spec, nodeName: undefined } } : pod);

/** Lehmer's generator: the same seed gives the same replay. */
function shuffler(seed: number): Scenario['shuffled'] {
  let state = 123_456_789 + seed * 7_654_321;
  return (items) => sortBy(items, () => (state = (state * 48_271) % 2_147_483_647));
}

/** A pod's largest share of the cpu or memory of a node. */
export const sizesIn = memoize(({ nodes: [sample], behaviour }: Snapshot) =>
  memoize((pod: Pod): number => {
    const requests = podRequests(pod.spec, behaviour);
    const shareOf = (resource: string): number =>
      Number(requests.get(resource) ?? 0n) / (Number(sample ? allocatableOf(sample.node, resource) : 0n) || Infinity);
    return Math.max(shareOf('cpu'), shareOf('memory'));
  }),
);

export function scenarioOf(order: Scenario['order'], watched: readonly Pod[], snapshot: Snapshot, seed = 0): Scenario {
  const sizeOf = sizesIn(snapshot);
  const largest = order === 'fragment' ? watched.reduce((most, pod) => Math.max(most, sizeOf(pod)), 0) : 0;
  const aimedAt =
    order === 'contend' ? watched : order === 'fragment' ? watched.filter((pod) => sizeOf(pod) === largest) : [];
  const filters = aimedAt.map((pod) => prepareFilters(unbound(pod), snapshot));
  const isUsable = memoize((node: NodeInfo) =>
    filters.some((each) => each.judge(node).blockers.every(isAboutOtherPods)),
  );
  const isContested: Scenario['isContested'] = (node) =>
    node !== undefined && isUsable(snapshot.node(node.name) ?? node);
  const mostWantedFirst = memoize((node: NodeInfo) =>
    filters.some((each) => each.accepts(node)) ? 0 : isContested(node) ? 1 : 2,
  );
  const contends = (pod: Pod, isWatched: boolean): boolean =>
    order === 'fragment' ? sizeOf(pod) < largest : order === 'contend' && !isWatched;
  return {
    order,
    shuffled: order === 'chance' ? shuffler(seed) : (items) => items,
    turnOf: order === 'fragment' ? sizeOf : () => 0,
    preferenceOf: (pod, isWatched) => (contends(pod, isWatched) ? mostWantedFirst : undefined),
    isContested,
  };
}
