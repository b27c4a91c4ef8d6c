// Nodes that have lost a label. Nothing dates that, but a pod that needed the label and runs there shows it.
import { nameNodesByPlace } from '../capacity/pools.js';
import { poolOf, statesAFact } from '../knowledge/pools.js';
import { groupBy, own } from '../model/collections.js';
import type { Edit } from '../model/edit.js';
import type { Pod, Requirement } from '../model/kube/index.js';
import { ownersOf, templateOf } from '../model/owners.js';
import { setAt } from '../model/patch.js';
import { describeLabel, labelRequirements, meetsLabels } from '../model/selectors.js';
import type { Snapshot } from '../model/snapshot.js';
import { referenceTo, type Suspect, type SuspectSource } from './suspect.js';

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
