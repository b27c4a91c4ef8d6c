import { count, withCommas } from '../model/prose.js';
import type { NodeReport, PodReport } from '../model/report.js';
import { prose, type NodeRow, type Section } from './document.js';

/** Up to this many nodes, every one is named and every cause has its evidence. */
const SMALL_CLUSTER = 12;
const MOST_GROUPS = 5;
const MOST_NAMES = 2;
const FEWEST_NODES_FOR_FUNNEL = 8;

export const isSmallCluster = (pod: PodReport): boolean => (pod.nodes?.length ?? 0) <= SMALL_CLUSTER;

export function rowOf(nodes: string, { blockers, unchecked }: Omit<NodeReport, 'name'>): NodeRow {
  const reasons: { rule: string; why: string }[] = blockers.map(({ rule, message }) => ({ rule, why: message }));
  if (unchecked.length > 0) reasons.push({ rule: 'unchecked', why: unchecked.join(', ') });
  return { nodes, reasons: reasons.length > 0 ? reasons : [{ rule: '-', why: 'passes every filter' }] };
}

function funnelSection({ funnel = [], nodes = [] }: PodReport): Section[] {
  if (nodes.length < FEWEST_NODES_FOR_FUNNEL || funnel.length < 2) return [];
  const steps = [{ rule: 'All nodes', left: nodes.length }, ...funnel];
  const gauges = steps.map(({ rule, left }, index) => ({
    label: index === 0 ? rule : `after ${rule}`,
    taken: left / nodes.length,
    wanted: 0,
    caption: withCommas(left),
  }));
  return [{ blocks: [{ kind: 'gauges', gauges }] }];
}

function everyNode({ nodes = [], nodeGroups = [] }: PodReport): NodeRow[] {
  const byName = new Map(nodes.map((node) => [node.name, node]));
  return nodeGroups.flatMap((group) => group.nodes.map((name) => rowOf(name, byName.get(name) ?? group)));
}

/** The funnel, and the table of nodes that fail alike. `wide` gives each node its own row. */
export function nodeSections(pod: PodReport, wide: boolean): Section[] {
  const groups = pod.nodeGroups ?? [];
  if (groups.length === 0) return [];
  if (wide) return [...funnelSection(pod), { blocks: [{ kind: 'nodes', rows: everyNode(pod) }] }];

  const small = isSmallCluster(pod);
  const shown = small || groups.length === MOST_GROUPS + 1 ? groups : groups.slice(0, MOST_GROUPS);
  const label = (names: string[]): string =>
    small || names.length <= MOST_NAMES
      ? names.join(', ')
      : `${names[0] ?? ''} and ${count(names.length - 1, 'other')}`;
  const rows = shown.map((group) => rowOf(label(group.nodes), group));
  const hidden = groups.slice(shown.length).reduce((sum, group) => sum + group.nodes.length, 0);
  const rest = hidden > 0 ? `${count(hidden, 'more node')} not shown; -o wide lists all.` : undefined;
  return [...funnelSection(pod), { blocks: [{ kind: 'nodes', rows }, ...prose([rest], 'quiet')] }];
}
