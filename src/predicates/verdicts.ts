import type { RuleName } from '../model/cause.js';
import type { NodeInfo } from '../model/snapshot.js';
import type { Blocker } from './blockers.js';

export interface NodeVerdict {
  node: NodeInfo;
  /** Every reason of every rule, in the scheduler's order of rules. */
  blockers: readonly Blocker[];
  /** Rules that could not be judged here. */
  unchecked: readonly RuleName[];
}

/** Every filter, prepared for one pod in one snapshot. */
export interface PreparedFilters {
  judge(node: NodeInfo): NodeVerdict;
  /** Whether `judge` would find no blocker and nothing unchecked. Stops at the first. */
  accepts(node: NodeInfo): boolean;
  /** Like `accepts`, but undefined where there is no blocker and something is unchecked. */
  mayAccept(node: NodeInfo): boolean | undefined;
}

export const fits = (verdict: NodeVerdict): boolean => verdict.blockers.length === 0 && verdict.unchecked.length === 0;
