import { sortBy } from '../model/collections.js';
import { count, listOf, withCommas } from '../model/prose.js';
import type { NodeInfo } from '../model/snapshot.js';
import type { Blocker, NodeVerdict } from '../predicates/blockers.js';
import { isPlacementBlocker } from './blocker-messages.js';
import { isOpen, nodesOf, type Case } from './case.js';
import { waitHelpsAll, waitHelpsAny, waitHelpsOf, type WaitHelps } from './explanation.js';
import type { Finding } from './finding.js';
import { intentOf, type Intent } from './intended.js';
import { LARGE_CLUSTER } from './node-table.js';
import { placementContextOf, placementFindings } from './placement/index.js';
import { noNodesFinding } from './placement/node-count.js';
import { followTies } from './ties/evidence.js';

/** What the filters' rejections come to. */
export interface Ranking {
  /** Most important first. */
  findings: readonly Finding[];
  /** The one or two that make the summary: each accounts for further nodes, or blocks them all by itself. */
  leading: readonly Finding[];
  waitHelps: WaitHelps;
}

/** A volume's or a device's finding names its rules, and so the nodes that it is about. */
function locateByRules(finding: Finding, meant: readonly NodeVerdict[]): Finding {
  const isAbout = (blocker: Blocker): boolean =>
    !isPlacementBlocker(blocker) && (finding.rules?.includes(blocker.rule) ?? true);
  return finding.with({ nodes: nodesOf(meant.filter(({ blockers }) => blockers.some(isAbout))) });
}

/**
 * Ranks by the number of nodes where a finding is the only trouble, then by all that it blocks. A placement finding
 * that only adds to the troubles of nodes ruled out already is left to the table, unless it is about the nearest miss.
 */
function rank(placement: readonly Finding[], others: readonly Finding[], nearest?: NodeInfo): Ranking {
  const all = [...others, ...placement];
  const troubles = new Map<NodeInfo, Finding[]>();
  for (const finding of all)
    for (const node of finding.nodes ?? []) troubles.set(node, [...(troubles.get(node) ?? []), finding]);
  const hasOneTrouble = (node: NodeInfo): boolean =>
    troubles.get(node)?.filter((it) => !it.traits.deadlock).length === 1;
  const ranked = sortBy(
    all,
    ({ traits }) => Number(!traits.deadlock),
    ({ nodes = [] }) => -nodes.filter(hasOneTrouble).length,
    ({ nodes = [] }) => -nodes.length,
    ({ waitHelps }) => Number(waitHelps === true),
  );
  const covered = new Set<NodeInfo>();
  const needed = ranked.filter(({ traits, nodes = [] }) => {
    if (traits.deadlock) return true;
    const before = covered.size;
    for (const node of nodes) covered.add(node);
    return covered.size > before;
  });
  const blocksAll = ({ nodes }: Finding): boolean => nodes?.length === covered.size;
  const findings = ranked.filter(
    (finding) => needed.includes(finding) || others.includes(finding) || (nearest && finding.nodes?.includes(nearest)),
  );
  const decisive = findings.filter((finding) => needed.includes(finding) || blocksAll(finding));
  const [first] = decisive;
  const isEnough = first && (first.traits.standsAlone ?? (first.traits.volumeOutOfReach && blocksAll(first)));
  // Waiting helps if it clears everything on some node.
  const waitHelps = waitHelpsAny([...troubles.values()].map((onNode) => waitHelpsAll(onNode.map(waitHelpsOf))));
  return { findings, leading: decisive.slice(0, isEnough ? 1 : 2), waitHelps };
}

/** On a large cluster the table cannot show every pool, so the first cause says which nodes it is about. */
function sayWhichNodes(finding: Finding, { meant, criteria }: Intent, total: number): Finding {
  if (total < LARGE_CLUSTER || criteria.length === 0 || finding.rules?.includes('NodeAffinity')) return finding;
  const share = `${withCommas(meant.length)} of ${count(total, 'node')}`;
  const which = `The pod is meant for ${share}: those that ${listOf(criteria, criteria.length)}.`;
  return finding.with({ evidence: () => [which, ...(finding.evidence ?? [])] });
}

export const isRejectedEverywhere = ({ snapshot, verdicts }: Case): boolean =>
  snapshot.knows('Node') && !verdicts.some(isOpen);

/** For a pod that is rejected everywhere. `attached` is what was found about its volumes and devices. */
export function replayedRanking(podCase: Case, intent: Intent, attached: readonly Finding[]): Ranking {
  const scope = placementContextOf(podCase, intent.meant);
  if (scope.meant.length === 0) {
    const noNodes = noNodesFinding(scope);
    return { findings: [noNodes, ...attached], leading: [noNodes], waitHelps: false };
  }
  const located = attached.map((finding) => locateByRules(finding, intent.meant));
  const { findings, ...ranking } = rank(followTies(placementFindings(scope), podCase), located, scope.meant[0]?.node);
  const first = findings.slice(0, 1).map((finding) => sayWhichNodes(finding, intent, podCase.verdicts.length));
  return { ...ranking, findings: [...first, ...findings.slice(1)] };
}

/** What the nodes say to a pod that has no volumes or devices, and that none of them takes. */
export function rankRejections(podCase: Case) {
  if (!isRejectedEverywhere(podCase)) return undefined;
  const intent = intentOf(podCase);
  return { verdicts: podCase.verdicts, intent, ranking: replayedRanking(podCase, intent, []) };
}

export type RankedRejections = NonNullable<ReturnType<typeof rankRejections>>;
