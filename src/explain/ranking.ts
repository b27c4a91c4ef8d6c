import { groupBy, sortBy } from '../model/collections.js';
import type { RuleName } from '../model/cause.js';
import type { NodeInfo } from '../model/snapshot.js';
import type { NodeVerdict } from '../predicates/verdicts.js';
import { isPlacementBlocker } from './blocker-messages.js';
import type { CauseCode, Finding } from './finding.js';
import type { Located } from './placement/context.js';
import { waitHelpsAll, waitHelpsAny, waitHelpsOf, type WaitHelps } from './wait-helps.js';

/** What the filters' rejections come to. */
export interface Ranking {
  /** Most important first. */
  findings: readonly Finding[];
  /** The one or two that the summary tells: each accounts for further nodes, or blocks them all by itself. */
  leading: readonly Finding[];
  waitHelps: WaitHelps;
}

/** After the first, what follows is its detail. After the second, no node is known to be the one that was meant. */
const SAYS_IT_ALL: readonly (CauseCode | undefined)[] = ['RolloutDeadlock', 'NodeSelectorUnmatched'];

/** What else ails nodes that cannot reach the pod's volume is of no account. */
const VOLUME_ELSEWHERE: readonly CauseCode[] = ['VolumeNodeAffinityConflict', 'VolumeZoneConflict', 'VolumeNodeGone'];

/** A volume's or a device's finding names its rules, and so the nodes that it is about. */
export function locateByRules(finding: Finding, meant: readonly NodeVerdict[]): Located {
  const isAbout = (rule: RuleName): boolean => finding.rules?.includes(rule) ?? true;
  const nodes = meant
    .filter(({ blockers }) => blockers.some((blocker) => !isPlacementBlocker(blocker) && isAbout(blocker.rule)))
    .map(({ node }) => node);
  return { finding, nodes };
}

/** Waiting helps if it clears everything on some node. */
function waitHelpsOnNodes(located: readonly Located[]): WaitHelps {
  const answers = new Map<NodeInfo, WaitHelps>();
  for (const { finding, nodes } of located) {
    const helps = waitHelpsOf(finding);
    for (const node of nodes) {
      const before = answers.get(node);
      answers.set(node, before === undefined ? helps : waitHelpsAll([before, helps]));
    }
  }
  return waitHelpsAny([...answers.values()]);
}

/**
 * Ranks by the number of nodes where a finding is the only trouble, then by all that it blocks. A placement finding
 * that only adds to the troubles of nodes ruled out already is left to the table, unless it is about the nearest miss.
 */
export function rank(placement: readonly Located[], others: readonly Located[], nearest?: NodeInfo): Ranking {
  const isDeadlock = ({ finding }: Located): boolean =>
    finding.code === 'RolloutDeadlock' || finding.code === 'MutualWait';
  const all = [...others, ...placement];
  const troubles = groupBy(
    all.flatMap((located) => (isDeadlock(located) ? [] : located.nodes)),
    (node) => node,
  );
  const ranked = sortBy(
    all,
    (located) => (isDeadlock(located) ? 0 : 1),
    ({ nodes }) => -nodes.filter((node) => troubles.get(node)?.length === 1).length,
    ({ nodes }) => -nodes.length,
    ({ finding }) => Number(finding.waitHelps === true),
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
  const decisive = kept.filter((located) => needed.includes(located) || located.nodes.length === covered.size);
  const [first] = decisive;
  const isOutOfReach = first?.nodes.length === covered.size && VOLUME_ELSEWHERE.includes(first.finding.code);
  const leading = decisive.slice(0, isOutOfReach || SAYS_IT_ALL.includes(first?.finding.code) ? 1 : 2);
  return {
    findings: kept.map(({ finding }) => finding),
    leading: leading.map(({ finding }) => finding),
    waitHelps: waitHelpsOnNodes(ranked),
  };
}
