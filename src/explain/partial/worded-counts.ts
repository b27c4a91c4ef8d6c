import type { CountedReason } from '../../events/scheduler.js';
import { count } from '../../model/prose.js';
import type { Verb } from '../wording.js';

/** One of the scheduler's counted reasons, with its number in words. */
export interface WordedCount {
  reason: CountedReason;
  /** `2 of 3 nodes`, `every node`. */
  nodes: string;
  /** `2 of 3 nodes have`. */
  nodesThat: (verb: Verb) => string;
  /** `2 of 3 nodes do not have`, `no node has`. */
  nodesThatDoNot: (verb: Verb) => string;
  /** Whether some node got past the pod's selector, and failed a later rule. */
  selectorIsMet: boolean;
}

export function wordCount(reason: CountedReason, total: number, selectorIsMet: boolean): WordedCount {
  const isAll = reason.count === total;
  const isOne = isAll || reason.count === 1;
  const nodes = isAll ? 'every node' : `${reason.count} of ${count(total, 'node')}`;
  return {
    reason,
    nodes,
    nodesThat: ([one, many]) => `${nodes} ${isOne ? one : many}`,
    nodesThatDoNot: ([one, many]) => (isAll ? `no node ${one}` : `${nodes} ${isOne ? 'does' : 'do'} not ${many}`),
    selectorIsMet,
  };
}
