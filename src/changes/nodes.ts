import { nameNodesByPlace } from '../capacity/pools.js';
import { describeRejection } from '../explain/blocker-messages.js';
import { lifeOf, nameSuccessors, successorsOf } from '../knowledge/node-life.js';
import { poolOf, statesAFact } from '../knowledge/pools.js';
import { groupBy, isDefined, memoize, own } from '../model/collections.js';
import type { Edit } from '../model/edit.js';
import { createdAt, fieldOwnersOf, MOMENT, readyChangedAt, timeOf } from '../model/history.js';
import { referenceTo } from '../model/kinds.js';
import type { Node, Pod, Taint } from '../model/kube/index.js';
import { ownersOf, templateOf } from '../model/owners.js';
import { difference, setAt } from '../model/patch.js';
import { isTerminating } from '../model/pods.js';
import { describeLabel, labelRequirements, nodeTermsOf } from '../model/selectors.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { CORDON_TAINT, describeTaint, isTolerated, managedTaintPurpose } from '../model/taints.js';
import { isAboutOtherPods, type Blocker } from '../predicates/blockers.js';
import { agoIfKnown, uncordoning, type Incident, type Suspect, type SuspectSource } from './suspect.js';

type Nodes = readonly [NodeInfo, ...NodeInfo[]];

/** Their entries are dated by the last of the many taints that they set and lift. */
const CONTROLLERS = /^(kube-controller-manager|kubelet|.*cloud-controller-manager|cluster-autoscaler|karpenter)$/;

const taintOf = (blocker: Blocker): Taint | undefined =>
  blocker.reason === 'cordoned' ? CORDON_TAINT : blocker.reason === 'untoleratedTaint' ? blocker.taint : undefined;

const nodeNames = (nodes: readonly NodeInfo[]): string[] => nodes.map(({ name }) => name);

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

function cordon(nodes: Nodes, incident: Incident): Suspect | false {
  const at = earliest(nodes.map(({ node }) => addedAt(node, CORDON_TAINT.key) ?? writtenAt(node, 'unschedulable')));
  const newer = successorsOf(nodes[0], incident.snapshot);
  const isLasting = newer.length > 0;
  const change = changeTo(nodes, 'was cordoned', at, incident, isLasting ? succession(nodes[0], newer, incident) : '');
  const place = nameNodesByPlace(nodes, incident.snapshot).name.replace(/^(Pool|Zone)/, (word) => word.toLowerCase());
  const uncordon = uncordoning(nodeNames(nodes), place.replace(/^Nodes? /, ''));
  const reversals = !isLasting && uncordon;
  return at !== undefined && { code: 'NodesCordoned', ...change, undo: uncordon.edits, isLasting, reversals };
}

/** A taint that a controller keeps for the node's state. No command takes that back. */
function illness(nodes: Nodes, { key }: Taint, incident: Incident): Suspect | false {
  const down = /unreachable|not-ready/.exec(key)?.[0].replace('not-ready', 'NotReady');
  const pressure = /\w+-pressure/.exec(key)?.[0].replace('-', ' ');
  const what = (down && `became ${down}`) ?? (pressure ? `came under ${pressure}` : `got the taint ${key}`);
  const since = ({ node }: NodeInfo) => (down ? readyChangedAt(node) : undefined) ?? addedAt(node, key);
  const undo = nodes.flatMap(({ node, pods }): Edit[] => {
    const spec = { ...node.spec, taints: node.spec?.taints?.filter((taint) => taint.key !== key) };
    const status = { ...node.status, conditions: [{ type: 'Ready', status: 'True' }] };
    return [
      { type: 'delete', pods: pods.filter(isTerminating), mode: 'force' },
      { type: 'patch', object: node, patch: difference(node, { ...node, spec, status }) },
    ];
  });
  const at = earliest(nodes.map(since));
  return at !== undefined && { code: 'NodesUnhealthy', ...changeTo(nodes, what, at, incident), undo };
}

/** It is new if it is dated so, or if the workload runs there from a template that does not tolerate it. */
function newTaint(nodes: Nodes, taint: Taint, incident: Incident): Suspect | false {
  const makers = incident.running
    .filter(({ spec }) => nodes.some(({ name }) => name === spec.nodeName))
    .flatMap((pod) => ownersOf(pod, incident.snapshot).chain[0] ?? []);
  if (makers.some((maker) => isTolerated(taint, templateOf(maker).spec.tolerations))) return false;
  const at = earliest(nodes.map(({ node }) => addedAt(node, taint.key) ?? taintsWritten(node).at));
  if (at === undefined && !makers.some(({ kind }) => kind === 'ReplicaSet')) return false;
  const undo: Edit[] = [{ type: 'untaint', nodes: nodeNames(nodes), taint }];
  const notes = ['Check first why it was added: every pod that it keeps out may then land there.'];
  const reversals = [{ kind: 'untaint', title: `remove the taint ${describeTaint(taint)} again`, notes, edits: undo }];
  const change = changeTo(nodes, `got the taint ${describeTaint(taint)}`, at, incident);
  return { code: 'NodesTainted', ...change, undo, reversals };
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
  nodesByChange(incident).map(([{ node, taint }, ...rest]) => {
    const nodes: Nodes = [node, ...rest.map((each) => each.node)];
    const purpose = managedTaintPurpose(taint.key);
    if (purpose === 'cordon') return cordon(nodes, incident);
    if (purpose === undefined) return newTaint(nodes, taint, incident);
    return (purpose === 'condition' || purpose === 'removal') && illness(nodes, taint, incident);
  });

// Nodes that have lost a label. Nothing dates that, but a pod that needed the label and runs there shows it.

/** The labels, with one value each, that the pod's node must have had when the pod got it, and has no longer. */
function labelsLostUnder(pod: Pod, snapshot: Snapshot) {
  const node = snapshot.node(pod.spec.nodeName ?? '');
  const [maker] = ownersOf(pod, snapshot).chain;
  const [term, another] = nodeTermsOf(maker?.kind === 'ReplicaSet' ? templateOf(maker).spec : pod.spec);
  const required = [...labelRequirements(pod.spec.nodeSelector), ...(another ? [] : (term?.matchExpressions ?? []))];
  return required.flatMap(({ key, operator, values: [value, second] = [] }) => {
    const isOneLabel = operator === 'In' && value !== undefined && second === undefined;
    return node && isOneLabel && own(node.labels, key) !== value ? { node, key, value } : [];
  });
}

export const nodeLabelSuspects: SuspectSource = ({ running, snapshot, pod }) => {
  if (!pod) return [];
  const lost = running.flatMap((resident) => labelsLostUnder(resident, snapshot));
  return [...groupBy(lost, ({ key, value }) => `${key}=${value}`).values()].map((shown): Suspect => {
    const [{ key, value, node: first }] = shown;
    const [pool, now] = [poolOf(first.node)?.name, own(first.labels, key)];
    const isAlike = (node: NodeInfo): boolean =>
      shown.some((each) => each.node === node) ||
      (pool !== undefined && poolOf(node.node)?.name === pool && own(node.labels, key) === now);
    const nodes = snapshot.nodes.filter(isAlike);
    const undo: Edit[] = [{ type: 'label', nodes: nodeNames(nodes), key, value }];
    const { name, place } = nameNodesByPlace(nodes, snapshot);
    const [label, newLabel] = [describeLabel(key, value), now !== undefined && describeLabel(key, now)];
    // A label is never overwritten: other pods may depend on the new value by now.
    const wasRemoved = nodes.every(({ labels }) => own(labels, key) === undefined) && !statesAFact(key);
    const notes = ['Its pods that still run there were placed by that label.'];
    const specPatch = [setAt(pod.spec, ['nodeSelector', key], now)];
    const follow = newLabel && { kind: 'selector', title: `change the nodeSelector to ${newLabel}`, specPatch };
    return {
      code: 'NodesRelabelled',
      message: `${name} ${newLabel ? `went from ${label} to ${newLabel}` : `lost the label ${label}`} after its running pods were placed.`,
      objects: nodes.map(({ node }) => referenceTo(node)),
      event: `lost ${label} ${place}`,
      undo,
      reversals: [
        wasRemoved && { kind: 'label', title: `put back the label ${label}`, notes, edits: undo },
        own(pod.spec.nodeSelector, key) === value && follow,
      ],
    };
  });
};
