import { sortBy } from '../model/collections.js';
import type { RuleName } from '../model/report.js';
import type { NodeInfo } from '../model/snapshot.js';
import type { NodeVerdict } from '../predicates/verdicts.js';
import { isPlacementBlocker } from './blocker-messages.js';
import type { Finding } from './finding.js';
import type { Located } from './placement/scope.js';

/** What the filters' rejections come to. */
export interface Ranking {
  /** Most important first. */
  findings: readonly Finding[];
  /** The one or two that together account for the most nodes. */
  leading: readonly Finding[];
  waitHelps: boolean | null;
}

/** A volume's or a device's finding names its rules, and so the nodes that it is about. */
export function locateByRules(finding: Finding, meant: readonly NodeVerdict[]): Located {
  const isAbout = (rule: RuleName): boolean => finding.rules?.includes(rule) ?? true;
  const nodes = meant
    .filter(({ blockers }) => blockers.some((blocker) => !isPlacementBlocker(blocker) && isAbout(blocker.rule)))
    .map(({ node }) => node);
  return { finding, nodes };
}

/** Waiting helps if it clears everything on some node. */
function outlookOf(located: readonly Located[]): boolean | null {
  const hopes = new Map<NodeInfo, boolean | null>();
  for (const { finding, nodes } of located) {
    const { waitHelps = false } = finding;
    for (const node of nodes) {
      const before = hopes.get(node);
      if (before !== false && !(before === null && waitHelps)) hopes.set(node, waitHelps);
    }
  }
  const outcomes = new Set(hopes.values());
  return outcomes.has(true) ? true : outcomes.has(null) ? null : false;
}

/**
 * Ranks by the number of nodes blocked. A placement finding that only adds to the troubles of nodes which are
 * ruled out already is left to the table, unless it is about the nearest miss.
 */
export function rank(placement: readonly Located[], others: readonly Located[], nearest?: NodeInfo): Ranking {
  const isDeadlock = ({ finding }: Located): boolean => finding.code === 'RolloutDeadlock';
  const ranked = sortBy(
    [...others, ...placement],
    (located) => (isDeadlock(located) ? 0 : 1),
    ({ nodes }) => -nodes.length,
  );
  const covered = new Set<NodeInfo>();
  const needed = ranked.filter((located) => {
    const before = covered.size;
    if (!isDeadlock(located)) for (const node of located.nodes) covered.add(node);
    return covered.size > before || isDeadlock(located);
  });
  const kept = ranked.filter(
    (located) => needed.includes(located) || others.includes(located) || located.nodes.some((node) => node === nearest),
  );
  const leading = needed.slice(0, needed.some(isDeadlock) ? 1 : 2);
  return {
    findings: kept.map(({ finding }) => finding),
    leading: leading.map(({ finding }) => finding),
    waitHelps: outlookOf(ranked),
  };
}
