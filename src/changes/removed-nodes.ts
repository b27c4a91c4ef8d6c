// Nodes that are gone. Only events tell of them, and not which pool they were in.
import { samplesFor } from '../capacity/pools.js';
import { requirementsIn } from '../explain/wording.js';
import { sortBy, uniqueBy } from '../model/collections.js';
import { createdAt, lastSeen } from '../model/history.js';
import type { Labels, Pod, Requirement } from '../model/kube/index.js';
import { ownersOf, workloadOf } from '../model/owners.js';
import { count, listOf } from '../model/prose.js';
import { describeLabel, meetsLabels } from '../model/selectors.js';
import type { Snapshot } from '../model/snapshot.js';
import { HOSTNAME } from '../model/well-known-labels.js';
import { requiredTerms } from '../predicates/inter-pod-affinity/terms.js';
import { claimsOf } from '../simulate/binder.js';
import { isAboutOtherPods } from '../simulate/preemption.js';
import { agoIfKnown, MOMENT, type Incident, type SuspectSource } from './suspect.js';

export const NODE_REMOVALS = {
  kind: 'Event',
  namespace: 'default',
  fieldSelector: 'involvedObject.kind=Node,reason=RemovingNode',
} as const;

/** A pod is replaced up to this long before its dead node is deleted, or after. */
const NEAR = 7 * 60_000;

/** Whether the cluster still shows that the workload ran on the node, or is tied to it. */
function usedNode(name: string, { snapshot, pod, running, verdicts }: Incident): boolean {
  if (!pod) return false;
  const { namespace, name: workload } = workloadOf(pod, snapshot);
  const wasAssigned = snapshot
    .list('Event', namespace)
    .some(
      ({ reason, message = '' }) =>
        reason === 'Scheduled' && message.includes(` ${namespace}/${workload}-`) && message.endsWith(` to ${name}`),
    );
  const isPinned = JSON.stringify(
    verdicts[0]?.blockers.filter((blocker) => !('holders' in blocker)),
    (_, value: unknown) => (typeof value === 'bigint' ? 0 : value),
  ).includes(`"${name}"`);
  return wasAssigned || isPinned || running.some(({ spec }) => spec.nodeName === name);
}

/** The labels that the pod or its volumes need and no node has: what the nodes took with them. */
function lostLabelsOf(pod: Pod, snapshot: Snapshot): Labels {
  const ofVolumes = claimsOf(pod, snapshot)
    .flatMap(({ spec }) => snapshot.get('PersistentVolume', spec.volumeName ?? '') ?? [])
    .flatMap(({ spec }) => spec.nodeAffinity?.required?.nodeSelectorTerms?.[0]?.matchExpressions ?? []);
  const isLost = (each: Requirement): boolean =>
    ['In', 'Exists'].includes(each.operator) && !snapshot.nodes.some(({ labels }) => meetsLabels(each, labels));
  return Object.fromEntries(
    [...ofVolumes, ...requirementsIn(pod.spec)]
      .filter(isLost)
      .map(({ key, values: [value = ''] = [] }) => [key, value]),
  );
}

/** Labels under which a copy of some node would take the pod. A rule that keeps replicas apart needs a domain of its own. */
function standIn(
  pod: Pod,
  name: string,
  lost: Labels,
  snapshot: Snapshot,
): { like: string; labels: Labels } | undefined {
  const keys = [...requiredTerms(pod, 'podAntiAffinity'), ...(pod.spec.topologySpreadConstraints ?? [])];
  const apart = Object.fromEntries(keys.map(({ topologyKey }) => [topologyKey, name]));
  for (const labels of [lost, { ...apart, ...lost }]) {
    const like = samplesFor(pod, snapshot, { ...labels, [HOSTNAME]: name })[0]?.[0]?.name;
    if (like) return { like, labels };
  }
  return undefined;
}

export const removedNodeSuspects: SuspectSource = (incident) => {
  const { snapshot, pod, stuckSince, verdicts } = incident;
  const removals = snapshot
    .list('Event', NODE_REMOVALS.namespace)
    .filter(
      ({ reason, involvedObject: { kind, name = '' } }) =>
        reason === 'RemovingNode' && kind === 'Node' && !snapshot.node(name),
    )
    .map((event) => ({ name: event.involvedObject.name ?? '', at: lastSeen(event) }));
  if (!pod || removals.length === 0 || verdicts.length === 0) return [];
  const used = removals.filter(({ name }) => usedNode(name, incident));
  const gone = uniqueBy(
    // A name may have been used before.
    sortBy(used.length > 0 ? used : removals.filter(({ at }) => Math.abs(at - stuckSince) <= NEAR), ({ at }) => -at),
    ({ name }) => name,
  );
  const [first] = gone;
  if (!first) return [];
  // A label that no node has went with them only if the pod's template is older than their leaving.
  const [maker] = ownersOf(pod, snapshot).chain;
  const hasRun = used.length > 0 || (maker !== undefined && (createdAt(maker) ?? Infinity) < first.at - MOMENT);
  const lost = hasRun ? lostLabelsOf(pod, snapshot) : {};
  const { like, labels } = standIn(pod, first.name, lost, snapshot) ?? {};
  // Where no node that is left is of the same kind, nothing can be replayed, and having run there or a lost label must do.
  if (like === undefined && used.length === 0 && Object.keys(lost).length === 0) return [];
  const taken = Object.entries(lost)
    .filter(([key]) => key !== HOSTNAME)
    .map(([key, value]) => describeLabel(key, value));
  const rest = taken.length > 0 ? `, and no node has ${listOf(taken)} now` : '';
  const names = gone.map(({ name }) => name).sort();
  const at = Math.min(...gone.map((each) => each.at));
  const together = removals.filter((each) => Math.abs(each.at - at) <= MOMENT && !names.includes(each.name));
  const others = uniqueBy(together, ({ name }) => name).length;
  return [
    {
      code: 'NodesRemoved',
      message: `${names.length > 1 ? 'Nodes' : 'Node'} ${listOf(names)} left the cluster${agoIfKnown(at, snapshot)}${others > 0 ? `, with ${count(others, 'other')}` : ''}${rest}.`,
      at,
      objects: names.map((name) => ({ kind: 'Node', name })),
      event: 'removed',
      undo:
        like === undefined
          ? []
          : names.map((name) => ({ type: 'addNodes', like, count: 1, labels: { ...labels, [HOSTNAME]: name } })),
      isEvident: like === undefined && !verdicts.some(({ blockers }) => blockers.every(isAboutOtherPods)),
      isCircumstantial: used.length === 0,
    },
  ];
};
