// Nodes that are gone. Only events tell of them, and not which pool they were in.
import { samplesFor } from '../capacity/pools.js';
import { sortBy, uniqueBy } from '../model/collections.js';
import type { Edit } from '../model/edit.js';
import { createdAt, lastSeen, MOMENT } from '../model/history.js';
import type { KubeEvent, Labels, Pod, Requirement } from '../model/kube/index.js';
import { isNamedAfter, ownersOf, workloadOf } from '../model/owners.js';
import { requiredTerms } from '../model/pods.js';
import { count, listOf } from '../model/prose.js';
import { describeLabel, meetsLabels, requirementsIn } from '../model/selectors.js';
import type { Snapshot } from '../model/snapshot.js';
import { volumeRequirements } from '../model/storage.js';
import { HOSTNAME } from '../model/well-known.js';
import { isAboutOtherPods } from '../predicates/blockers.js';
import { agoIfKnown, type Incident, type SuspectSource } from './suspect.js';

export const NODE_REMOVALS = {
  kind: 'Event',
  namespace: 'default',
  fieldSelector: 'involvedObject.kind=Node,reason=RemovingNode',
} as const;

/** A pod is replaced up to this long before its dead node is deleted, or after. */
const NEAR = 7 * 60_000;

/** Whether the cluster still shows that the workload ran on the node, or is tied to it. */
function usedNode(name: string, pod: Pod, { snapshot, running, verdicts }: Incident): boolean {
  const workload = workloadOf(pod, snapshot);
  const isAssignment = ({ reason, message = '', involvedObject }: KubeEvent): boolean =>
    reason === 'Scheduled' && isNamedAfter(involvedObject.name ?? '', workload) && message.endsWith(` to ${name}`);
  const isPinned = JSON.stringify(
    verdicts[0]?.blockers.filter((blocker) => !('holders' in blocker)),
    (_, value: unknown) => (typeof value === 'bigint' ? 0 : value),
  ).includes(`"${name}"`);
  return (
    isPinned ||
    running.some(({ spec }) => spec.nodeName === name) ||
    snapshot.list('Event', workload.namespace).some(isAssignment)
  );
}

/** The labels that the pod or its volumes need and no node has: what the nodes took with them. */
function lostLabelsOf(pod: Pod, snapshot: Snapshot): Labels {
  const isLost = (each: Requirement): boolean =>
    ['In', 'Exists'].includes(each.operator) && !snapshot.nodes.some(({ labels }) => meetsLabels(each, labels));
  const lost = [...volumeRequirements(pod, snapshot), ...requirementsIn(pod.spec)].filter(isLost);
  return Object.fromEntries(lost.map(({ key, values: [value = ''] = [] }) => [key, value]));
}

/** Copies of some node that would take the pod, under the lost names. A rule that keeps replicas apart needs a new domain. */
function standIns(pod: Pod, names: readonly string[], lost: Labels, snapshot: Snapshot): Edit[] {
  const [first = ''] = names;
  const keys = [...requiredTerms(pod, 'podAntiAffinity'), ...(pod.spec.topologySpreadConstraints ?? [])];
  const apart = Object.fromEntries(keys.map(({ topologyKey }) => [topologyKey, first]));
  for (const labels of [lost, { ...apart, ...lost }]) {
    const like = samplesFor(pod, snapshot, { ...labels, [HOSTNAME]: first })[0]?.[0]?.name;
    if (like)
      return names.map((name) => ({ type: 'addNodes', like, count: 1, labels: { ...labels, [HOSTNAME]: name } }));
  }
  return [];
}

export const removedNodeSuspects: SuspectSource = (incident) => {
  const { snapshot, pod, stuckSince, verdicts } = incident;
  const removals = snapshot
    .list('Event', NODE_REMOVALS.namespace)
    .filter(({ reason, involvedObject }) => reason === 'RemovingNode' && involvedObject.kind === 'Node')
    .map((event) => ({ name: event.involvedObject.name ?? '', at: lastSeen(event) }))
    .filter(({ name }) => !snapshot.node(name));
  if (!pod || verdicts.length === 0) return [];
  const used = removals.filter(({ name }) => usedNode(name, pod, incident));
  const suspected = used.length > 0 ? used : removals.filter(({ at }) => Math.abs(at - stuckSince) <= NEAR);
  // A name may have been used before.
  const latestFirst = sortBy(suspected, ({ at }) => -at);
  const gone = uniqueBy(latestFirst, ({ name }) => name);
  if (!gone[0]) return [];
  // A label that no node has went with them only if the pod's template is older than their leaving.
  const [maker] = ownersOf(pod, snapshot).chain;
  const hasRun = used.length > 0 || (maker !== undefined && (createdAt(maker) ?? Infinity) < gone[0].at - MOMENT);
  const lostLabels = hasRun ? lostLabelsOf(pod, snapshot) : {};
  const names = gone.map(({ name }) => name);
  const undo = standIns(pod, names, lostLabels, snapshot);
  // Where no node that is left is of the same kind, nothing can be replayed, and having run there or a lost label must do.
  if (undo.length + used.length + Object.keys(lostLabels).length === 0) return [];
  const taken = Object.entries(lostLabels).flatMap(([key, value]) =>
    key === HOSTNAME ? [] : describeLabel(key, value),
  );
  const rest = taken.length > 0 ? `, and no node has ${listOf(taken)} now` : '';
  const at = Math.min(...gone.map((each) => each.at));
  const together = removals.filter((each) => Math.abs(each.at - at) <= MOMENT && !names.includes(each.name));
  const others = uniqueBy(together, ({ name }) => name).length;
  return {
    code: 'NodesRemoved',
    message: `${names.length > 1 ? 'Nodes' : 'Node'} ${listOf(names.toSorted())} left the cluster${agoIfKnown(at, snapshot)}${others > 0 ? `, with ${count(others, 'other')}` : ''}${rest}.`,
    at,
    objects: names.toSorted().map((name) => ({ kind: 'Node', name })),
    event: 'removed',
    undo,
    lostLabels,
    isEvident: undo.length === 0 && !verdicts.some(({ blockers }) => blockers.every(isAboutOtherPods)),
    isCircumstantial: used.length === 0,
  };
};
