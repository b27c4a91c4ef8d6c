import { count, describeDuration, listOf } from '../model/prose.js';
import { nameOf, type Focus, type Placement, type PodReport, type Report, type Verdict } from '../model/report.js';
import type { Cause, ResourceBar } from '../model/cause.js';
import { capitalised, fullStop, prose, type Block, type Gauge, type Section, type Tone } from './document.js';
import { fixSections } from './fix-sections.js';
import { isSmallCluster, nodeSections, rowOf } from './node-sections.js';
import { describeImpact } from './recovery-sections.js';

const TONES: Readonly<Record<Verdict, Tone>> = {
  blocked: 'bad',
  starting: 'caution',
  unknown: 'caution',
  schedulable: 'good',
  running: 'good',
};

const MOST_CHANGES = 2;

const isStuck = ({ verdict }: PodReport): boolean => verdict === 'blocked' || verdict === 'starting';

export const ageOf = (since: string | undefined, report: Report): string | undefined =>
  since === undefined ? undefined : describeDuration(Date.parse(report.time) - Date.parse(since));

export const wasNotTried = ({ causes }: PodReport): boolean => causes[0]?.code === 'NotTried';

function stateOf(pod: PodReport, report: Report): string {
  if (wasNotTried(pod)) return 'was not tried';
  if (pod.placement) {
    if (pod.verdict === 'unknown') return 'may not be scheduled';
    if (pod.verdict === 'schedulable') return 'would be scheduled';
    return pod.placement.fit > 0 && pod.placement.fit < pod.placement.wanted
      ? 'would fit only in part'
      : 'would not start';
  }
  if (pod.kind)
    return pod.verdict === 'running' ? 'has no pod' : pod.verdict === 'unknown' ? 'may lack pods' : 'lacks pods';
  if (pod.verdict === 'running') return 'is not Pending';
  if (pod.node && pod.verdict === 'blocked') return 'is not ready';
  const age = ageOf(pod.pendingSince, report);
  return age ? `has been Pending for ${age}` : 'is Pending';
}

function headline(pod: PodReport, report: Report): Block {
  const owner = pod.owner && `${pod.owner.kind} ${pod.owner.name}`;
  const about = [owner, report.context && `context ${report.context}`].filter(Boolean).join(', ');
  const subject = [pod.kind, nameOf(pod), about && `(${about})`].filter(Boolean).join(' ');
  return { kind: 'headline', subject, state: `${stateOf(pod, report)}:` };
}

export function waitingAdvice(pod: PodReport): string | undefined {
  if (!isStuck(pod) || pod.placement) return undefined;
  if (pod.waitHelps === null) return 'Waiting may help.';
  return pod.waitHelps ? 'Waiting should help.' : 'Waiting will not help.';
}

function placementText({ wanted, fit, nodes }: Placement, { verdict }: PodReport, wide: boolean): string {
  const passing =
    verdict === 'unknown'
      ? `${wanted === 1 ? 'is' : 'are'} known to fit`
      : verdict === 'blocked' && fit === wanted
        ? 'would pass the filters'
        : 'would fit';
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

/** The message, unless the summary has said it. */
export const newsOf = ({ message }: Cause, summary: string): string[] =>
  summary.toLowerCase().includes(message.toLowerCase().replace(/\.$/, '')) ? [] : [message];

function causeBlocks(cause: Cause, summary: string): Block[] {
  const { evidence = [], bars = [], prevention } = cause;
  const gauges: Block[] = bars.length > 0 ? [{ kind: 'gauges', gauges: bars.map(gaugeOf) }] : [];
  return [...prose([...newsOf(cause, summary), ...evidence]), ...gauges, ...prose([prevention])];
}

/** The first cause in full. On a large cluster, the others get a sentence each. */
function causeSections(pod: PodReport, wide: boolean): Section[] {
  const [first, ...others] = pod.causes;
  if (!first) return [];
  const blockedBy = ({ rules = [] }: Cause): string | undefined =>
    rules.length > 0 && pod.verdict === 'blocked' ? `blocked by ${listOf(rules, Infinity)}` : undefined;
  const main = { title: capitalised(blockedBy(first) ?? 'why'), blocks: causeBlocks(first, pod.summary) };
  const lesser =
    wide || isSmallCluster(pod)
      ? others.map((cause) => ({
          title: cause.rules?.every((rule) => first.rules?.includes(rule))
            ? 'Also'
            : `Also ${blockedBy(cause) ?? ''}`.trim(),
          blocks: causeBlocks({ ...cause, prevention: undefined }, pod.summary),
        }))
      : [{ title: 'Also', blocks: prose(others.flatMap((cause) => newsOf(cause, pod.summary))) }];
  const sections = [main, ...lesser];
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
  const quoteScheduler = scheduler?.said !== undefined && (wide || scheduler.agreement !== 'agrees');
  const said = quoteScheduler ? `It said: ${scheduler.said ?? ''}` : undefined;
  return { blocks: prose([preemption, scheduler?.message, said, ...notes]) };
}

/** The whole answer for one pod: how bad it is and why, what to do, and then the evidence. */
export function podSections(pod: PodReport, report: Report, wide: boolean): Section[] {
  const impact = describeImpact(pod, report.context);
  const changes = (pod.changes ?? []).slice(0, wide ? Infinity : MOST_CHANGES).map(({ message }) => message);
  const who = pod.kind ? 'It' : `Pod ${pod.name}`;
  const opening = [
    ...(impact === undefined
      ? [headline(pod, report), ...prose([fullStop(pod.summary)], TONES[pod.verdict]), ...prose(changes)]
      : [
          ...prose([impact], 'strong'),
          ...prose(changes, 'bad'),
          ...prose(
            [`${who} ${stateOf(pod, report)}: ${fullStop(pod.summary)}`],
            changes.length > 0 ? undefined : TONES[pod.verdict],
          ),
        ]),
    ...prose([
      pod.impact?.autoscaler && !changes.join().includes('HorizontalPodAutoscaler')
        ? `HorizontalPodAutoscaler ${pod.impact.autoscaler} sets the replicas.`
        : undefined,
    ]),
    ...prose([pod.placement && placementText(pod.placement, pod, wide), waitingAdvice(pod)]),
  ];
  const showNodes = wide || pod.verdict !== 'schedulable' || !pod.placement;
  return [
    { blocks: opening },
    ...focusSections(pod.focus),
    ...fixSections(pod),
    ...causeSections(pod, wide),
    ...(showNodes ? nodeSections(pod, wide) : []),
    closingSection(pod, wide),
  ];
}
