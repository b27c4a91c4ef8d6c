// Nodes that were cordoned, tainted or relabelled, or fell ill.
import { nameNodesByPlace } from '../capacity/pools.js';
import { describeRejection } from '../explain/blocker-messages.js';
import { lifeOf, nameSuccessors, successorsOf } from '../knowledge/node-life.js';
import { poolOf, statesAFact } from '../knowledge/pools.js';
import { groupBy, isDefined, memoize, own } from '../model/collections.js';
import type { Edit } from '../model/edit.js';
import { createdAt, fieldOwnersOf, timeOf } from '../model/history.js';
import type { Node, Pod, Requirement, Taint } from '../model/kube/index.js';
import { ownersOf, templateOf } from '../model/owners.js';
import { difference, setAt } from '../model/patch.js';
import { conditionOf, isTerminating } from '../model/pods.js';
import { describeLabel, labelRequirements, meetsLabels } from '../model/selectors.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { CORDON_TAINT, describeTaint, isTolerated, managedTaintPurpose } from '../model/taints.js';
import type { Blocker } from '../predicates/blockers.js';
import { isAboutOtherPods } from '../simulate/preemption.js';
import { agoIfKnown, MOMENT, referenceTo, type Incident, type Suspect, type SuspectSource } from './suspect.js';

type Nodes = readonly [NodeInfo, ...NodeInfo[]];

/** Their entries are dated by the last of the many taints that they set and lift. */
const CONTROLLERS = /^(kube-controller-manager|kubelet|.*cloud-controller-manager|cluster-autoscaler|karpenter)$/;

const taintOf = (blocker: Blocker): Taint | undefined =>
  blocker.reason === 'cordoned' ? CORDON_TAINT : blocker.reason === 'untoleratedTaint' ? blocker.taint : undefined;

const earliest = (times: readonly (number | undefined)[]): number | undefined =>
  times.filter(isDefined).sort((a, b) => a - b)[0];

const addedAt = ({ spec }: Node, key: string): number | undefined =>
  timeOf(spec?.taints?.find((taint) => taint.key === key)?.timeAdded);

function writtenAt(node: Node, field: 'taints' | 'unschedulable'): number | undefined {
  const time = timeOf(fieldOwnersOf(node, field).find(({ manager = '' }) => !CONTROLLERS.test(manager))?.time);
  return time !== undefined && time > (createdAt(node) ?? 0) + MOMENT ? time : undefined;
}

const taintsWritten = memoize((node: Node) => ({ at: writtenAt(node, 'taints') }));

function changeTo(nodes: Nodes, what: string, at: number | undefined, { snapshot }: Incident, rest = '') {
  const { name, isPlural, place } = nameNodesByPlace(nodes, snapshot);
  const message = `${name} ${what.replace(/^was/, isPlural ? 'were' : 'was')}${agoIfKnown(at, snapshot)}${rest}.`;
  return { message, at, objects: nodes.map(({ node }) => referenceTo(node)), event: `${what} ${place}` };
}

/** What stands in the way on the nodes that replace a cordoned one. */
function succession(old: NodeInfo, newer: readonly NodeInfo[], { verdicts, snapshot }: Incident): string {
  const { node, blockers: [blocker] = [] } = verdicts.find((verdict) => verdict.node === newer[0]) ?? {};
  const isInTheWay = node && blocker && lifeOf(node, snapshot) !== 'booting';
  return `, and looks replaced by ${nameSuccessors(old, newer)}${isInTheWay ? `, where ${node.name} ${describeRejection({ node, blocker })}` : ''}`;
}

function cordon(nodes: Nodes, incident: Incident): Suspect {
  const at = earliest(nodes.map(({ node }) => addedAt(node, CORDON_TAINT.key) ?? writtenAt(node, 'unschedulable')));
  const undo: Edit[] = [{ type: 'uncordon', nodes: nodes.map(({ name }) => name) }];
  const newer = successorsOf(nodes[0], incident.snapshot);
  const isLasting = newer.length > 0;
  const rest = isLasting ? succession(nodes[0], newer, incident) : '';
  const { name, isPlural } = nameNodesByPlace(nodes, incident.snapshot);
  const notes = [
    `Check first that ${isPlural || nodes.length > 1 ? 'they are' : `${nodes[0].name} is`} not being drained or repaired.`,
  ];
  const uncordon = {
    kind: 'uncordon',
    title: `uncordon ${name.replace(/^Nodes? /, '').replace(/^(Pool|Zone)/, (word) => word.toLowerCase())}`,
    notes,
    change: { edits: undo },
  };
  return {
    code: 'NodesCordoned',
    ...changeTo(nodes, 'was cordoned', at, incident, rest),
    undo,
    isLasting,
    reversals: isLasting ? [] : [uncordon],
  };
}

/** A taint that a controller keeps for the node's state. No command takes that back. */
function illness(nodes: Nodes, { key }: Taint, incident: Incident): Suspect {
  const state = /unreachable|not-ready|\w+-pressure/.exec(key)?.[0];
  const what =
    state === undefined
      ? `got the taint ${key}`
      : state.endsWith('pressure')
        ? `came under ${state.replace('-', ' ')}`
        : `became ${state.replace('not-ready', 'NotReady')}`;
  const since = ({ node }: NodeInfo) =>
    (/unreachable|not-ready/.test(key) ? timeOf(conditionOf(node, 'Ready')?.lastTransitionTime) : undefined) ??
    addedAt(node, key);
  const undo = nodes.flatMap(({ node, pods }): Edit[] => {
    const taints = node.spec?.taints?.filter((taint) => taint.key !== key);
    const well = {
      ...node,
      spec: { ...node.spec, taints },
      status: { ...node.status, conditions: [{ type: 'Ready', status: 'True' }] },
    };
    return [
      { type: 'delete', pods: pods.filter(isTerminating), mode: 'force' },
      { type: 'patch', object: node, patch: difference(node, well) },
    ];
  });
  return { code: 'NodesUnhealthy', ...changeTo(nodes, what, earliest(nodes.map(since)), incident), undo };
}

/** It is new if it is dated so, or if the workload runs there from a template that does not tolerate it. */
function newTaint(nodes: Nodes, taint: Taint, incident: Incident): Suspect[] {
  const { running, snapshot } = incident;
  const residents = running
    .filter(({ spec }) => nodes.some(({ name }) => name === spec.nodeName))
    .flatMap((pod) => ownersOf(pod, snapshot).chain[0] ?? []);
  const tolerant = residents.filter((maker) => isTolerated(taint, templateOf(maker).spec.tolerations));
  const at = earliest(nodes.map(({ node }) => addedAt(node, taint.key) ?? taintsWritten(node).at));
  const isShown = residents.some(({ kind }) => kind === 'ReplicaSet') && tolerant.length === 0;
  if (tolerant.length > 0 || (at === undefined && !isShown)) return [];
  const undo: Edit[] = [{ type: 'untaint', nodes: nodes.map(({ name }) => name), taint }];
  const notes = ['Check first why it was added: every pod that it keeps out may then land there.'];
  const reversals = [
    { kind: 'untaint', title: `remove the taint ${describeTaint(taint)} again`, notes, change: { edits: undo } },
  ];
  return [
    {
      code: 'NodesTainted',
      ...changeTo(nodes, `got the taint ${describeTaint(taint)}`, at, incident),
      undo,
      reversals,
    },
  ];
}

/** The nodes where only a taint and other pods are in the way, by taint. */
const closedByTaint = memoize((verdicts: Incident['verdicts']) => {
  const closed = verdicts
    .filter(({ blockers }) => blockers.every((blocker) => taintOf(blocker) ?? isAboutOtherPods(blocker)))
    .flatMap(({ node, blockers }) => {
      // A node that is both ill and cordoned is lost to the illness.
      const taints = blockers.map(taintOf).filter(isDefined);
      const taint = taints.find(({ key }) => key !== CORDON_TAINT.key) ?? taints[0];
      return taint ? { node, taint } : [];
    });
  return [...groupBy(closed, ({ taint }) => `${taint.key}=${taint.value ?? ''}`).values()];
});

/** A node that is booting was never there to be lost. Cordons that will stay are told apart from the others. */
const nodesByChange = ({ verdicts, snapshot }: Incident) =>
  closedByTaint(verdicts).flatMap((closed) => {
    const joined = closed.filter(({ node }) => lifeOf(node, snapshot) !== 'booting');
    return [...groupBy(joined, ({ node }) => successorsOf(node, snapshot).length > 0).values()];
  });

export const nodeStateSuspects: SuspectSource = (incident) =>
  nodesByChange(incident).flatMap(([first, ...rest]) => {
    const nodes: Nodes = [first.node, ...rest.map(({ node }) => node)];
    const purpose = managedTaintPurpose(first.taint.key);
    const ifDated = (suspect: Suspect): Suspect[] => (suspect.at === undefined ? [] : [suspect]);
    if (purpose === 'cordon') return ifDated(cordon(nodes, incident));
    if (purpose === undefined) return newTaint(nodes, first.taint, incident);
    return purpose === 'condition' || purpose === 'removal' ? ifDated(illness(nodes, first.taint, incident)) : [];
  });

// Nodes that have lost a label. Nothing dates that, but a pod that needed the label and runs there shows it.

/** The labels, with one value each, that the pod's node must have had when the pod got it. */
function labelsNeededBy(pod: Pod, snapshot: Snapshot): Requirement[] {
  const [maker] = ownersOf(pod, snapshot).chain;
  const { affinity } = maker?.kind === 'ReplicaSet' ? templateOf(maker).spec : pod.spec;
  const [term, another] =
    affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  const required = [...labelRequirements(pod.spec.nodeSelector), ...(another ? [] : (term?.matchExpressions ?? []))];
  return required.filter(({ operator, values }) => operator === 'In' && values?.length === 1);
}

export const nodeLabelSuspects: SuspectSource = ({ running, snapshot, pod }) => {
  const lost = (pod ? running : []).flatMap((resident) => {
    const node = snapshot.node(resident.spec.nodeName ?? '');
    const unmet = node ? labelsNeededBy(resident, snapshot).filter((each) => !meetsLabels(each, node.labels)) : [];
    return unmet.flatMap(({ key, values: [value = ''] = [] }) => (node ? { node, key, value } : []));
  });
  return [...groupBy(lost, ({ key, value }) => `${key}=${value}`).values()].map((shown): Suspect => {
    const [{ key, value, node: first }] = shown;
    const [pool, now] = [poolOf(first.node)?.name, own(first.labels, key)];
    const isAlike = (node: typeof first): boolean =>
      shown.some((each) => each.node === node) ||
      (pool !== undefined && poolOf(node.node)?.name === pool && own(node.labels, key) === now);
    const nodes = snapshot.nodes.filter(isAlike);
    const undo: Edit[] = [{ type: 'label', nodes: nodes.map(({ name }) => name), key, value }];
    const { name, place } = nameNodesByPlace(nodes, snapshot);
    const label = describeLabel(key, value);
    const reversal = {
      kind: 'label',
      title: `put back the label ${label}`,
      notes: ['Its pods that still run there were placed by that label.'],
      change: { edits: undo },
    };
    const follow = {
      kind: 'selector',
      title: `change the nodeSelector to ${describeLabel(key, now ?? '')}`,
      change: { specPatch: [setAt(pod?.spec, ['nodeSelector', key], now)] },
    };
    const isSelected = now !== undefined && own(pod?.spec.nodeSelector, key) === value;
    const wasRemoved = nodes.every(({ labels }) => own(labels, key) === undefined) && !statesAFact(key);
    const did = now === undefined ? `lost the label ${label}` : `went from ${label} to ${describeLabel(key, now)}`;
    return {
      code: 'NodesRelabelled',
      message: `${name} ${did} after its running pods were placed.`,
      objects: nodes.map(({ node }) => referenceTo(node)),
      event: `lost ${label} ${place}`,
      undo,
      // Other pods may depend on the new value by now.
      reversals: wasRemoved ? [reversal] : isSelected ? [follow] : [],
    };
  });
};
