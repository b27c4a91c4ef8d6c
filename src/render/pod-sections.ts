import { isReplicaSetKind } from '../model/kinds.js';
import { capitalised, count, describeDuration, listOf, withCommas } from '../model/prose.js';
import { isStuck, nameOf } from '../model/report.js';
import type { Cause, Focus, NodeReport, Placement, PodReport, Report, ResourceBar, Verdict } from '../model/report.js';
import { fullStop, prose, type Block, type Gauge, type NodeRow, type Section, type Tone } from './document.js';
import { fixSections } from './fix-sections.js';

/** Up to this many nodes, every one is named and every cause has its evidence. */
const SMALL_CLUSTER = 12;
const MOST_GROUPS = 5;
const MOST_NAMES = 2;
const FEWEST_NODES_FOR_FUNNEL = 8;

const isSmallCluster = (pod: PodReport): boolean => (pod.nodes?.length ?? 0) <= SMALL_CLUSTER;

function rowOf(nodes: string, { blockers, unchecked }: Omit<NodeReport, 'name'>): NodeRow {
  const reasons: { rule: string; why: string }[] = blockers.map(({ rule, message }) => ({ rule, why: message }));
  if (unchecked.length > 0) reasons.push({ rule: 'unchecked', why: unchecked.join(', ') });
  return { nodes, reasons: reasons.length > 0 ? reasons : [{ rule: '-', why: 'passes every filter' }] };
}

function funnelSection({ funnel = [], nodes = [] }: PodReport): Section[] {
  if (nodes.length < FEWEST_NODES_FOR_FUNNEL || funnel.length < 2) return [];
  const all = nodes.length;
  const gauge = (label: string, left: number) => ({ label, taken: left / all, wanted: 0, caption: withCommas(left) });
  const gauges = [gauge('All nodes', all), ...funnel.map(({ rule, left }) => gauge(`after ${rule}`, left))];
  return [{ blocks: [{ kind: 'gauges', gauges }] }];
}

/** The funnel, and the table of nodes that fail alike. `wide` gives each node its own row. */
function nodeSections(pod: PodReport, { settledBy }: Report, wide: boolean): Section[] {
  const groups = pod.nodeGroups ?? [];
  if (groups.length === 0) return [];
  if (wide) {
    const byName = new Map(pod.nodes?.map((node) => [node.name, node]));
    const rows = groups.flatMap((group) => group.nodes.map((name) => rowOf(name, byName.get(name) ?? group)));
    return [...funnelSection(pod), { blocks: [{ kind: 'nodes', rows }] }];
  }
  const small = isSmallCluster(pod);
  const shown = small || groups.length === MOST_GROUPS + 1 ? groups : groups.slice(0, MOST_GROUPS);
  const label = (names: string[]): string =>
    small || names.length <= MOST_NAMES
      ? names.join(', ')
      : `${names[0] ?? ''} and ${count(names.length - 1, 'other')}`;
  // Pasted text leaves the same rules open on every node, which matters only where none rejects the pod.
  const rows = shown.map((group) =>
    rowOf(label(group.nodes), settledBy && group.blockers.length > 0 ? { ...group, unchecked: [] } : group),
  );
  const hidden = groups.slice(shown.length).reduce((sum, group) => sum + group.nodes.length, 0);
  const rest = hidden > 0 ? `${count(hidden, 'more node')} not shown; -o wide lists all.` : undefined;
  return [...funnelSection(pod), { blocks: [{ kind: 'nodes', rows }, ...prose([rest], 'quiet')] }];
}

export const contextOf = ({ context }: Report): string => (context ? ` (context ${context})` : '');

/** How bad it is, for the workload. Undefined for a pod that has none. */
function describeImpact({ impact, owner, kind, namespace, name }: PodReport, report: Report): string | undefined {
  const workload = kind ? { kind, name } : owner;
  if (!impact || !workload) return undefined;
  const subject = `${workload.kind} ${nameOf({ namespace, name: workload.name })}${contextOf(report)}`;
  const isBatch = workload.kind === 'Job' || workload.kind === 'CronJob';
  const state = {
    down: isBatch ? 'is not running' : 'is down',
    degraded: isBatch ? 'is slowed' : 'is degraded',
    serving: 'cannot roll out',
  }[impact.state];
  const hasReplicas = ['Deployment', 'StatefulSet'].includes(workload.kind) || isReplicaSetKind(workload.kind);
  return `${subject} ${state}: ${impact.ready} of ${count(impact.wanted, hasReplicas ? 'replica' : 'pod')} ready.`;
}

const TONES: Readonly<Record<Verdict, Tone>> = {
  blocked: 'bad',
  starting: 'caution',
  unknown: 'caution',
  schedulable: 'good',
  running: 'good',
};

const MOST_CHANGES = 2;

export const ageOf = (since: string | undefined, report: Report): string | undefined =>
  since === undefined ? undefined : describeDuration(Date.parse(report.time) - Date.parse(since));

export const workloadNameOf = (pod: PodReport): string => nameOf({ ...pod, ...pod.owner });

export const wasNotTried = ({ causes }: PodReport): boolean => causes[0]?.code === 'NotTried';

function stateOf(pod: PodReport, report: Report): string {
  if (wasNotTried(pod))
    return { blocked: 'would be refused', unknown: 'was not tried' }[pod.verdict as string] ?? 'stays as it is';
  if (pod.placement) {
    if (pod.verdict === 'unknown') return 'could not be fully checked';
    if (pod.verdict === 'schedulable') return 'would be scheduled';
    return pod.placement.fit > 0 && pod.placement.fit < pod.placement.wanted
      ? 'would fit only in part. For the first pod left over'
      : 'would not start';
  }
  if (pod.kind)
    return pod.verdict === 'running' ? 'has no pod' : pod.verdict === 'unknown' ? 'may lack pods' : 'lacks pods';
  if (pod.verdict === 'running') return 'is not Pending';
  if (pod.node && pod.verdict === 'blocked') return 'is not ready';
  const age = ageOf(pod.pendingSince, report);
  if (age) return `has been Pending for ${age}`;
  return pod.node && pod.verdict === 'unknown' ? 'may be Pending' : 'is Pending';
}

function headline(pod: PodReport, report: Report): Block {
  const owner = pod.owner && `${pod.owner.kind} ${pod.owner.name}`;
  const about = [owner, report.context && `context ${report.context}`].filter(Boolean).join(', ');
  const subject = [pod.kind, nameOf(pod), about && `(${about})`].filter(Boolean).join(' ');
  return { kind: 'headline', subject, state: `${stateOf(pod, report)}:` };
}

export function waitingAdvice(pod: PodReport): string | undefined {
  if (!isStuck(pod) || pod.placement || wasNotTried(pod)) return undefined;
  if (pod.waitHelps === null) return 'Waiting may help.';
  return pod.waitHelps ? 'Waiting should help.' : 'Waiting will not help.';
}

function placementText({ wanted, fit, nodes }: Placement, { verdict }: PodReport, wide: boolean): string {
  const wouldFit = verdict === 'blocked' && fit === wanted ? 'would pass the filters' : 'would fit';
  const passing = verdict === 'unknown' ? `${wanted === 1 ? 'is' : 'are'} known to fit` : wouldFit;
  const places = nodes.map(({ name, replicas }) => `${replicas} on ${name}`);
  const where = places.length > 0 ? `: ${listOf(places, wide ? Infinity : 8)}` : '';
  return `${fit} of ${count(wanted, 'replica')} ${passing}${where}.`;
}

const gaugeOf = (bar: ResourceBar): Gauge => ({
  label: `${bar.node} ${bar.resource}`,
  taken: bar.usedShare,
  wanted: bar.requestedShare,
  caption: `${bar.free} of ${bar.allocatable} free, wants ${bar.requested}: ${bar.short} short`,
});

export const messageUnlessIn = ({ message }: Cause, summary: string): string[] =>
  summary.toLowerCase().includes(message.toLowerCase().replace(/\.$/, '')) ? [] : [message];

function causeBlocks(cause: Cause, summary: string): Block[] {
  const { evidence = [], bars = [], prevention } = cause;
  const gauges: Block[] = bars.length > 0 ? [{ kind: 'gauges', gauges: bars.map(gaugeOf) }] : [];
  return [...prose([...messageUnlessIn(cause, summary), ...evidence]), ...gauges, ...prose([prevention])];
}

/** The first cause in full. On a large cluster, the others get a sentence each. */
function causeSections(pod: PodReport, wide: boolean): Section[] {
  const [first, ...others] = pod.causes;
  if (!first) return [];
  const blockedBy = ({ rules = [] }: Cause): string | undefined =>
    rules.length > 0 && pod.verdict === 'blocked' ? `blocked by ${listOf(rules, Infinity)}` : undefined;
  const main = { title: capitalised(blockedBy(first) ?? 'why'), blocks: causeBlocks(first, pod.summary) };
  const inFull = (cause: Cause): Section => {
    const by = cause.rules?.every((rule) => first.rules?.includes(rule)) ? undefined : blockedBy(cause);
    return { title: by ? `Also ${by}` : 'Also', blocks: causeBlocks({ ...cause, prevention: undefined }, pod.summary) };
  };
  const inBrief = { title: 'Also', blocks: prose(others.flatMap((cause) => messageUnlessIn(cause, pod.summary))) };
  const sections = [main, ...(wide || isSmallCluster(pod) ? others.map(inFull) : [inBrief])];
  return sections.filter((section) => section.blocks.length > 0 || (section === main && blockedBy(first)));
}

function focusSections(focus: Focus | undefined): Section[] {
  if (!focus) return [];
  const hasReasons = focus.blockers.length + focus.unchecked.length > 0;
  const table: Section[] = hasReasons ? [{ blocks: [{ kind: 'nodes', rows: [rowOf(focus.name, focus)] }] }] : [];
  const summary = focus.summary.startsWith(focus.name) ? focus.summary : capitalised(focus.summary);
  return [
    { title: `Why not ${focus.name}?`, blocks: prose([fullStop(summary), ...focus.evidence]) },
    ...table,
    ...fixSections(focus, ` for ${focus.name}`),
  ];
}

function closingSection({ scheduler, preemption, notes = [] }: PodReport, wide: boolean): Section {
  const said = scheduler?.said && (wide || scheduler.agreement !== 'agrees') && `It said: ${scheduler.said}`;
  return { blocks: prose([preemption, scheduler?.message, said, ...notes]) };
}

/** The whole answer for one pod: how bad it is and why, what to do, and then the evidence. */
export function podSections(pod: PodReport, report: Report, wide: boolean): Section[] {
  const impact = describeImpact(pod, report);
  const blamed = (pod.changes ?? []).slice(0, wide ? Infinity : MOST_CHANGES);
  const changes = blamed.map(({ message }) => message);
  const workload = pod.impact?.state === 'serving' ? 'Its new revision' : 'It';
  const who = pod.kind ? workload : `Pod ${pod.name}`;
  const [summary, tone] = [fullStop(pod.summary), TONES[pod.verdict]];
  const lead =
    impact === undefined
      ? [headline(pod, report), ...prose([summary], tone), ...prose(changes)]
      : [
          ...prose([impact], 'strong'),
          ...prose(changes, 'bad'),
          ...prose([`${who} ${stateOf(pod, report)}: ${summary}`], changes.length > 0 ? undefined : tone),
        ];
  // A scale-up names the autoscaler that made it.
  const autoscaler = !blamed.some(({ code }) => code === 'ScaledUp') && pod.impact?.autoscaler;
  const remarks = [
    autoscaler && `HorizontalPodAutoscaler ${autoscaler} sets the replicas.`,
    pod.placement && placementText(pod.placement, pod, wide),
    waitingAdvice(pod),
  ];
  const showNodes = wide || pod.verdict !== 'schedulable' || !pod.placement;
  return [
    { blocks: [...lead, ...prose(remarks)] },
    ...focusSections(pod.focus),
    ...fixSections(pod),
    ...causeSections(pod, wide),
    ...(showNodes ? nodeSections(pod, report, wide) : []),
    closingSection(pod, wide),
  ];
}
