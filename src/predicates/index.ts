import { namespaceOf } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { isPlaced, isSamePod, priorityOf } from '../model/pods.js';
import { RULE_NAMES, type RuleName } from '../model/cause.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { behaviourOf } from '../model/versions.js';
import type { Blocker } from './blockers.js';
import { dynamicResources, releaseDevices, reserveDevices } from './dynamic-resources/index.js';
import { interPodAffinity } from './inter-pod-affinity/index.js';
import { nodeAffinity } from './node-affinity.js';
import { nodeDeclaredFeatures } from './node-declared-features.js';
import { nodeName } from './node-name.js';
import { nodePorts } from './node-ports.js';
import { lacksRoom, nodeResourcesFit } from './node-resources-fit.js';
import { nodeUnschedulable } from './node-unschedulable.js';
import { nodeVolumeLimits } from './node-volume-limits/index.js';
import { podTopologySpread } from './pod-topology-spread.js';
import { PASSED, UNCHECKED, type Judgement, type Predicate, type FilterInput } from './predicate.js';
import { taintToleration } from './taint-toleration.js';
import { rulesOfUnknownFields } from './unknown-fields.js';
import type { NodeVerdict, PreparedFilters } from './verdicts.js';
import { volumeBinding } from './volume-binding/index.js';
import { reserveVolumes } from './volume-binding/reserve.js';
import { volumeRestrictions } from './volume-restrictions.js';
import { volumeZone } from './volume-zone.js';

const PREDICATES: { [R in RuleName]: Predicate<R> } = {
  NodeUnschedulable: nodeUnschedulable,
  NodeName: nodeName,
  TaintToleration: taintToleration,
  NodeAffinity: nodeAffinity,
  NodePorts: nodePorts,
  NodeResourcesFit: nodeResourcesFit,
  VolumeRestrictions: volumeRestrictions,
  NodeVolumeLimits: nodeVolumeLimits,
  VolumeBinding: volumeBinding,
  VolumeZone: volumeZone,
  PodTopologySpread: podTopologySpread,
  InterPodAffinity: interPodAffinity,
  DynamicResources: dynamicResources,
  NodeDeclaredFeatures: nodeDeclaredFeatures,
};

function subjectOf(pod: Pod, snapshot: Snapshot): Omit<FilterInput, 'passesBefore'> {
  const stored = snapshot.get('Pod', pod.metadata.name, namespaceOf(pod));
  const isAhead = (other: Pod): boolean => priorityOf(other) >= priorityOf(pod) && !isSamePod(other, pod);
  return {
    pod,
    snapshot: stored && isPlaced(stored) ? snapshot.with({ remove: [stored] }) : snapshot,
    behaviour: behaviourOf(snapshot.facts.serverVersion),
    nominatedAhead: ({ nominated }) => (nominated.length === 0 ? nominated : nominated.filter(isAhead)),
  };
}

const cannotJudge = (): typeof UNCHECKED => UNCHECKED;

interface PreparedRule {
  rule: RuleName;
  filter: (node: NodeInfo) => Judgement<RuleName>;
}

/** A rule is prepared when a node first reaches it, so `accepts` does not pay for those after the first that fails. */
export function prepareFilters(pod: Pod, snapshot: Snapshot): PreparedFilters {
  const subject: FilterInput = {
    ...subjectOf(pod, snapshot),
    passesBefore(rule, node) {
      const earlier = RULE_NAMES.slice(0, RULE_NAMES.indexOf(rule));
      const judgements = prepared.filter((each) => earlier.includes(each.rule)).map(({ filter }) => filter(node));
      if (judgements.some((judgement) => judgement !== UNCHECKED && judgement.length > 0)) return false;
      return judgements.includes(UNCHECKED) ? undefined : true;
    },
  };
  const inDoubt = rulesOfUnknownFields(pod);
  const mayHaveNewRule = inDoubt.includes(undefined);
  /** Only the rules that have something to say about this pod: usually few. */
  const prepared: PreparedRule[] = [];
  let reached = 0;
  const ruleAt = (position: number): PreparedRule | undefined => {
    while (position >= prepared.length) {
      const rule = RULE_NAMES[reached++];
      if (!rule) return undefined;
      const filter = inDoubt.includes(rule) ? cannotJudge : PREDICATES[rule](subject);
      if (filter) prepared.push({ rule, filter });
    }
    return prepared[position];
  };
  const withoutPod = (node: NodeInfo): NodeInfo =>
    subject.snapshot !== snapshot && node === snapshot.node(node.name)
      ? (subject.snapshot.node(node.name) ?? node)
      : node;

  let isFull: ((node: NodeInfo) => boolean) | undefined;
  const mayAccept = (node: NodeInfo): boolean | undefined => {
    const judged = withoutPod(node);
    if ((isFull ??= lacksRoom(subject))(judged)) return false;
    let accepts = mayHaveNewRule ? undefined : true;
    for (let position = 0, next = ruleAt(0); next; next = ruleAt(++position)) {
      const judgement = next.filter(judged);
      if (judgement === UNCHECKED) accepts = undefined;
      else if (judgement.length > 0) return false;
    }
    return accepts;
  };

  return {
    judge(node) {
      const judged = withoutPod(node);
      let blockers: readonly Blocker[] = PASSED;
      let unchecked: readonly RuleName[] = PASSED;
      for (let position = 0, next = ruleAt(0); next; next = ruleAt(++position)) {
        const judgement = next.filter(judged);
        if (judgement === UNCHECKED) unchecked = [...unchecked, next.rule];
        else if (judgement.length > 0) blockers = blockers.length > 0 ? [...blockers, ...judgement] : judgement;
      }
      return { node, blockers, unchecked: mayHaveNewRule && blockers.length === 0 ? RULE_NAMES : unchecked };
    },
    mayAccept,
    accepts: (node) => mayAccept(node) === true,
  };
}

/** Every rule on every node, in the snapshot's order. The pod never counts against itself. */
export function replay(pod: Pod, snapshot: Snapshot): NodeVerdict[] {
  const filters = prepareFilters(pod, snapshot);
  return snapshot.nodes.map((node) => filters.judge(node));
}

/** The steps of the rules that use something up beyond the node's own room. */
const RESERVATIONS = [reserveVolumes, reserveDevices];

/** The cluster once the pod has taken what it needs on a node that accepts it. */
export const reserve = (pod: Pod, node: NodeInfo, before: Snapshot): Snapshot =>
  RESERVATIONS.reduce((snapshot, step) => step(pod, node, snapshot), before);

/** The cluster once the pod has gone. Its volumes stay with their claims. */
export const unreserve = releaseDevices;
