import { memoize } from '../model/collections.js';
import type { Pod } from '../model/kube/index.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { prepareFilters } from '../predicates/index.js';
import { isAboutOtherPods } from './preemption.js';

/**
 * Scoring is not replayed, and pods of one priority are tried in no set order. So a replay runs their extremes:
 * - `spread`: each pod on the next node in turn, and the watched pods last;
 * - `pack`: all on one node until it is full, and the watched pods first;
 * - `contend`: other pods go first, to the nodes that the watched ones could use, and leave those last.
 */
export interface Scenario {
  habit: 'spread' | 'pack' | 'contend';
  /** Whether only other pods keep a watched one off the node. */
  isContested: (node: NodeInfo | undefined) => boolean;
}

export function scenarioOf(habit: Scenario['habit'], watched: readonly Pod[], snapshot: Snapshot): Scenario {
  const filters = habit === 'contend' ? watched.map((pod) => prepareFilters(pod, snapshot)) : [];
  const isUsable = memoize((node: NodeInfo) =>
    filters.some((each) => each.judge(node).blockers.every(isAboutOtherPods)),
  );
  return { habit, isContested: (node) => node !== undefined && isUsable(snapshot.node(node.name) ?? node) };
}
