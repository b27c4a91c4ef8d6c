// Stuck pods, grouped by cause. Very many workloads are grouped first, so that cost follows what is shown.
import { awaitsNode, caseOf } from '../explain/case.js';
import { culpritOf } from '../explain/finding.js';
import { mayWaitMutually } from '../explain/placement/deadlocks.js';
import { rankRejections, type RankedRejections } from '../explain/ranking.js';
import { groupBy, isDefined, memoize, sortBy, uniqueBy } from '../model/collections.js';
import { timeOf } from '../model/history.js';
import type { Container, Pod } from '../model/kube/index.js';
import { idOf, workloadId } from '../model/owners.js';
import { isFine, workloadOfEntry } from '../model/pod-report.js';
import { conditionOf, containersOf, isSidecar } from '../model/pods.js';
import { count } from '../model/prose.js';
import { MOST_GROUPS_WITH_FIXES, nameOf, type CauseGroup } from '../model/report.js';
import { podRequests } from '../model/requests.js';
import { matchesSelector } from '../model/selectors.js';
import type { Snapshot } from '../model/snapshot.js';
import { isAboutOtherPods, type NodeVerdict } from '../predicates/blockers.js';
import { repellingSelectors } from '../predicates/inter-pod-affinity.js';
import { isNodeLocal } from '../simulate/cluster-state.js';
import { stalledRollout } from '../simulate/revisions.js';
import { alikePods, answerInFull, answerPods, answerSet, type AlikePods } from './alike.js';
import { briefAnswer, searchLater, UNSEARCHED, withReport, type Answer, type Answers, type Inquiry } from './answer.js';
import type { Scope } from './query.js';

const causeOf = ({ report, findings: [first] }: Answer): string =>
  first ? `${first.code} ${first.culprit}` : `${report.verdict} ${report.summary}`;

const SEVERITY = { down: 0, degraded: 1, serving: 2 };

/** A pod or a Job that has not started was serving nobody. */
const severityOf = ({ report: { impact, owner, kind = owner?.kind } }: Answer): number =>
  impact && kind !== undefined && kind !== 'Job' && kind !== 'CronJob' ? SEVERITY[impact.state] : SEVERITY.degraded;

function groupOf(answers: Answers): CauseGroup {
  const reports = answers.map(({ report }) => report);
  const [{ report, event }] = answers;
  const byWorkload = groupBy(reports.map(workloadOfEntry), idOf);
  const workloads = [...byWorkload.values()].map((same) => ({ ...same[0], pods: same.length }));
  return {
    code: report.causes[0]?.code ?? 'Unknown',
    summary: report.summary,
    change: event === undefined && workloads.length > 1 ? undefined : report.changes?.[0]?.message,
    pods: reports.map(nameOf),
    workloads: sortBy(workloads, ({ pods }) => -pods),
    pendingSince: sortBy(reports.map(({ pendingSince }) => pendingSince).filter(isDefined), Date.parse)[0],
  };
}

/** Nodes that stop reporting within this long of each other fail together. */
const SAME_OUTAGE = 2 * 60_000;

/** For each node that is down, as a culprit: the first that went down with it. */
function outagesIn({ nodes }: Snapshot): Map<string, string> {
  const down = nodes.flatMap(({ node }) => {
    const ready = conditionOf(node, 'Ready');
    if (!ready || ready.status === 'True') return [];
    return { culprit: culpritOf(node), at: timeOf(ready.lastTransitionTime) ?? 0 };
  });
  const outages = new Map<string, string>();
  let first: (typeof down)[number] | undefined;
  for (const each of sortBy(down, ({ at }) => at)) {
    if (!first || each.at - first.at > SAME_OUTAGE) first = each;
    outages.set(each.culprit, first.culprit);
  }
  return outages;
}

/** Groups stuck pods by what happened or else by root cause: what is down first, then the largest. */
export function answersByCause(answers: readonly Answer[], snapshot: Snapshot): Answers[] {
  const stuck = answers.filter(({ report }) => !isFine(report));
  const outages = outagesIn(snapshot);
  const eventOf = ({ report, findings, event }: Answer): string | undefined => {
    const [blamed] = report.changes?.[0]?.objects ?? [];
    return outages.get(blamed ? `${blamed.kind}/${blamed.name}` : (findings[0]?.culprit ?? '')) ?? event;
  };
  // An entry with no change of its own, such as one that waits for another, goes with those of its cause that have one.
  const events = new Map(stuck.filter(eventOf).map((answer) => [causeOf(answer), eventOf(answer)]));
  const rootCauseOf = (answer: Answer): string =>
    eventOf(answer) ?? (answer.recovery?.pod ? undefined : events.get(causeOf(answer))) ?? causeOf(answer);
  // Workloads with the same mistake are each their own culprit. Groups that would print the same sentence are shown as one.
  const byWording = groupBy(groupBy(stuck, rootCauseOf).values(), ([first]) => eventOf(first) ?? first.report.summary);
  const groups = [...byWording.values()].map(([first, ...others]): Answers => [...first, ...others.flat()]);
  return sortBy(
    groups,
    (group) => Math.min(...new Set(group.map(severityOf))),
    ({ length }) => -length,
  );
}

/** Undefined unless several are stuck. */
export function groupByCause(answers: readonly Answer[], snapshot: Snapshot): CauseGroup[] | undefined {
  const groups = answersByCause(answers, snapshot);
  return groups.flat().length < 2 ? undefined : groups.map(groupOf);
}

// Pods that differ only in how much cpu and memory they request. A larger request is refused wherever a smaller one
// is, so if the nodes refuse the smallest and the largest for the same causes, they refuse those in between for them too.

/** Up to this many workloads, each gets its full answer. */
const MOST_IN_FULL = 20;

/** Enough to tell whether one fix serves them all. */
const IN_FULL_A_CAUSE = 3;

/** A shorter range saves too little to be worth the replay of its ends. */
const SHORTEST = 8;
const RANGED = ['cpu', 'memory'];

/** Whether the filters or the causes look at the pod's name, namespace, labels or owner. */
const isJudgedByIdentity = (pod: Pod, snapshot: Snapshot): boolean =>
  !isNodeLocal(pod, snapshot) ||
  repellingSelectors(snapshot).some((selector) => matchesSelector(selector, pod.metadata.labels)) ||
  stalledRollout(pod, snapshot) !== undefined;

function nodeFeaturesOf(container: Container): unknown[] {
  const { ports = [], restartPolicyRules = [], volumeMounts = [] } = container;
  const hostPorts = ports.filter(({ hostPort }) => hostPort).map((port) => [port, isSidecar(container)]);
  return [...hostPorts, ...restartPolicyRules, ...volumeMounts];
}

const requestsOf = ({ spec }: Pod, { behaviour }: Snapshot) => podRequests(spec, behaviour);

function allButSize(pod: Pod, snapshot: Snapshot): string {
  const requests = [...requestsOf(pod, snapshot)].map(
    ([resource, amount]) => `${resource} ${RANGED.includes(resource) ? amount > 0n : amount}`,
  );
  return JSON.stringify({
    ...pod.spec,
    containers: [pod.spec.containers.flatMap(nodeFeaturesOf), containersOf(pod.spec).flatMap(nodeFeaturesOf)],
    initContainers: undefined,
    resources: requests.sort(),
    volumes: undefined,
    serviceAccountName: undefined,
    imagePullSecrets: undefined,
  });
}

const patternOf = ({ blockers, unchecked }: NodeVerdict): string =>
  blockers
    .map((each) => (each.reason === 'insufficient' ? `${each.resource} ${isAboutOtherPods(each)}` : each.reason))
    .join() + unchecked.join();

/** Undefined unless its causes lie with the nodes, and so could be another pod's too. */
function rangeEnd(pod: Pod, snapshot: Snapshot): { ranked: RankedRejections; key: string } | undefined {
  const ranked = rankRejections(caseOf(pod, snapshot));
  if (!ranked) return undefined;
  const { findings, waitHelps } = ranked.ranking;
  if (findings.some(({ culprit, rules }) => !culprit || rules?.includes('NodeAffinity'))) return undefined;
  const causes = findings.map((finding) => [finding.code, finding.culprit, finding.waitHelps]);
  return { ranked, key: JSON.stringify([waitHelps, causes, ranked.verdicts.map(patternOf)]) };
}

/** In a summary, for each pod within such a range: the rejections of its largest. The first few may be shown. */
export function sharedRejections(pods: readonly Pod[], snapshot: Snapshot, { shown }: Scope) {
  const shared = new Map<Pod, RankedRejections>();
  if (shown !== 'summary' || !snapshot.knows('Pod') || mayWaitMutually(snapshot)) return shared;
  const positions = new Map(pods.map((pod, position) => [pod, position]));
  const amounts = RANGED.map((resource) => (pod: Pod) => requestsOf(pod, snapshot).get(resource) ?? 0n);
  const endAt = memoize((pod: Pod) => ({ end: rangeEnd(pod, snapshot) }));

  const share = (range: readonly Pod[]): void => {
    const [smallest, largest] = [range[0], range.at(-1)];
    if (!smallest || !largest || range.length < SHORTEST) return;
    const isBetween = (pod: Pod): boolean =>
      amounts.every((amount) => amount(smallest) <= amount(pod) && amount(pod) <= amount(largest));
    const { end } = range.every(isBetween) ? endAt(largest) : {};
    if (end && end.key === endAt(smallest).end?.key) {
      const later = sortBy(range, (pod) => positions.get(pod) ?? 0).slice(IN_FULL_A_CAUSE);
      for (const pod of later) shared.set(pod, end.ranked);
    } else {
      share(range.slice(0, range.length >> 1));
      share(range.slice(range.length >> 1));
    }
  };
  const comparable = pods.filter((pod) => awaitsNode(pod) && !isJudgedByIdentity(pod, snapshot));
  for (const alike of groupBy(comparable, (pod) => allButSize(pod, snapshot)).values())
    share(sortBy(alike, ...amounts));
  return shared;
}

export const areManyWorkloads = (pods: readonly Pod[], snapshot: Snapshot): boolean =>
  new Set(pods.filter(awaitsNode).map((pod) => workloadId(pod, snapshot))).size > MOST_IN_FULL;

/**
 * The first workloads of each cause that is shown, and the `awaited` pods, get their full answers. In a summary the
 * others get their cause alone, and elsewhere their fixes too. The plan asks for their fixes in the same way in both.
 */
export function answerByCause(
  pods: readonly Pod[],
  awaited: readonly Pod[],
  snapshot: Snapshot,
  scope: Scope,
): Answer[] {
  const { spelling, shown, progress } = scope;
  const sets = alikePods(pods, snapshot);
  const firsts = sets.map((set) => set.pods[0]);
  const shared = sharedRejections(firsts, snapshot, scope);
  const unsearched = (inquiry: Inquiry): Answer => withReport(briefAnswer(inquiry, spelling), UNSEARCHED);
  const answerBriefly = (set: AlikePods, rejections?: RankedRejections): Answers =>
    awaitsNode(set.pods[0]) && (shown === 'summary' || shown === 'updates')
      ? answerSet(set, unsearched, spelling, rejections)
      : answerInFull(set, scope, false);
  // What a search leaves in memory adds up, so the plan searches again for those that it wants.
  const lightly = ({ recovery, offered, ...answer }: Answer, pod: Pod): Answer => ({
    ...answer,
    offered: answer.findings[0]?.waitsFor && offered,
    recovery: recovery && { ...recovery, waysOut: searchLater(recovery.pod ?? pod, snapshot, spelling) },
  });
  const entries = sets.map((set, done) => {
    progress?.(`Explained ${done} of ${count(sets.length, 'kind')} of pod`);
    return { set, answers: answerBriefly(set, shared.get(set.pods[0])).map((answer) => lightly(answer, set.pods[0])) };
  });
  const entryOf = new Map(entries.map((entry) => [entry.answers[0], entry]));
  const answersSoFar = (): Answer[] => entries.flatMap(({ answers }) => answers);
  const groups = answersByCause(answersSoFar(), snapshot);
  // Without groups, every pod is shown.
  if (groups.flat().length < 2) return answerPods(pods, snapshot, scope);

  const isAwaited = (set: AlikePods): boolean => awaited.some((pod) => set.pods.includes(pod));
  for (const [position, group] of groups.entries()) {
    progress?.('Searching for fixes');
    const members = group.flatMap((answer) => entryOf.get(answer) ?? []);
    const workloads = uniqueBy(members, ({ answers }) => answers[0]?.recovery?.id);
    const first = position < MOST_GROUPS_WITH_FIXES ? workloads.slice(0, IN_FULL_A_CAUSE) : [];
    const inFull = members.filter((entry) => first.includes(entry) || isAwaited(entry.set));
    // The group's sentence is its head's own.
    const [head] = members;
    if (head && !inFull.includes(head) && shared.has(head.set.pods[0])) head.answers = answerBriefly(head.set);
    for (const entry of inFull) entry.answers = answerInFull(entry.set, scope, workloads.length <= IN_FULL_A_CAUSE);
    const like = inFull.length > 0 ? inFull.flatMap(({ answers }) => answers[0]?.recovery ?? []) : undefined;
    for (const { answers } of members.filter((member) => !inFull.includes(member)))
      for (const { recovery } of answers) if (recovery) recovery.late = { like };
  }
  return answersSoFar();
}
