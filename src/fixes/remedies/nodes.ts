// Changing a node's labels or cordon, and tolerating its taints.
import { labelValues, tolerationTypo, type TolerationTypo } from '../../explain/typos.js';
import { lifeOf } from '../../knowledge/node-life.js';
import { isControlPlaneKey, isReservedAgainst } from '../../knowledge/node-roles.js';
import { statesAFact } from '../../knowledge/pools.js';
import { own, unique } from '../../model/collections.js';
import { COST, type Edit } from '../../model/edit.js';
import type { Requirement, Taint } from '../../model/kube/index.js';
import { appendAt, removeIfSet, setAt, type Patch } from '../../model/patch.js';
import { isPlaced } from '../../model/pods.js';
import { count, listOf } from '../../model/prose.js';
import { describeLabel, meets, meetsLabels } from '../../model/selectors.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import { CORDON_TAINT, describeTaint, exactToleration, managedTaintPurpose, tolerates } from '../../model/taints.js';
import { isPasted } from '../../model/unprinted.js';
import { ARCH, OS, otherNameOf } from '../../model/well-known-labels.js';
import { isCordon } from '../../predicates/node-state.js';
import type { NodeVerdict } from '../../predicates/predicate.js';
import { prove } from '../../simulate/prove.js';
import { deliveryOf } from '../delivery.js';
import type { Step } from '../draft.js';
import { clusterEdit, specEdit, type Context, type Remedy } from './remedy.js';
import { largestThat } from './requests.js';

const LABEL_NAME = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;

const isValidLabel = (key: string, value: string): boolean =>
  /^([a-z0-9][a-z0-9.-]*\/)?[^/]+$/.test(key) &&
  LABEL_NAME.test(key.slice(key.indexOf('/') + 1)) &&
  (value === '' || LABEL_NAME.test(value));

/** A CSI driver sets these as it registers. Set by hand, they send the pod to a node that cannot mount its volume. */
const isDriverKey = (key: string, snapshot: Snapshot): boolean =>
  snapshot.list('CSINode').some(({ spec }) => spec?.drivers?.some(({ topologyKeys }) => topologyKeys?.includes(key)));

interface Evidence {
  value: string;
  /** Reads on from "It already". */
  shown: string;
  selector?: string;
}

/** What the node itself shows the label's value to be. */
function evidenceFor(key: string, { node, labels }: NodeInfo): Evidence | undefined {
  const otherKey = otherNameOf(key);
  const value = otherKey === undefined ? undefined : own(labels, otherKey);
  if (otherKey !== undefined && value !== undefined) {
    return {
      value,
      shown: `has ${describeLabel(otherKey, value)}, which means the same`,
      selector: `${otherKey}=${value}`,
    };
  }
  const { operatingSystem, architecture } = node.status?.nodeInfo ?? {};
  const reported = own({ [OS]: operatingSystem, [ARCH]: architecture }, key);
  if (reported) return { value: reported, shown: `reports ${reported}` };
  const hasRoleTaint =
    key.startsWith('node-role.kubernetes.io/') && node.spec?.taints?.some((taint) => taint.key === key);
  return hasRoleTaint ? { value: '', shown: "has that role's taint" } : undefined;
}

/** Adds a missing label to every node that shows the same evidence for it. */
export function provenLabelSteps(requirement: Requirement, { node, snapshot }: Context): Step[] {
  const { key } = requirement;
  const evidence = own(node.labels, key) === undefined ? evidenceFor(key, node) : undefined;
  if (
    !evidence ||
    !meets(requirement, evidence.value) ||
    !isValidLabel(key, evidence.value) ||
    isDriverKey(key, snapshot)
  )
    return [];
  const { value, shown, selector } = evidence;
  const nodes = snapshot.nodes
    .filter((other) => own(other.labels, key) === undefined && evidenceFor(key, other)?.shown === shown)
    .map(({ name }) => name);
  return [
    {
      kind: 'label',
      title: `label ${nodes.length > 3 ? count(nodes.length, 'node') : listOf(nodes)} ${describeLabel(key, value)}`,
      cost: COST.mend,
      edit: clusterEdit({ type: 'label', nodes, key, value, selector: selector && `${selector},!${key}` }),
      notes: [`${nodes.length > 1 ? 'Each' : 'It'} already ${shown}.`],
      gradual: true,
    },
  ];
}

/** Never overwrites a label: other pods may depend on the value that it has. */
export function chosenLabelSteps(requirement: Requirement, { node, snapshot, draft }: Context): Step[] {
  const { key, operator, values = [] } = requirement;
  const inUse = labelValues(draft.subject.snapshot.nodes).get(key);
  const value = operator === 'Exists' && !inUse ? 'true' : operator === 'In' ? values[0] : undefined;
  if (value === undefined || own(node.labels, key) !== undefined || !isValidLabel(key, value)) return [];
  if (statesAFact(key) || isDriverKey(key, snapshot)) return [];
  return [
    {
      kind: 'label',
      title: `label ${node.name} ${describeLabel(key, value)}`,
      cost: inUse?.has(value) ? COST.loosen - 0.5 : COST.adjust,
      edit: clusterEdit({ type: 'label', nodes: [node.name], key, value }),
      notes: [
        `Only if that is true of it. Other pods that select ${describeLabel(key, value)} may then land there too.`,
      ],
      gradual: true,
    },
  ];
}

export const volumeElsewhere: Remedy<'volumeElsewhere'> = ({ required }, context) =>
  (required.nodeSelectorTerms ?? [])
    .flatMap(
      ({ matchExpressions = [] }) => matchExpressions.find((each) => !meetsLabels(each, context.node.labels)) ?? [],
    )
    .flatMap((requirement) => provenLabelSteps(requirement, context));

export const zoneMismatch: Remedy<'zoneMismatch'> = ({ key, values }, context) =>
  provenLabelSteps({ key, operator: 'In', values }, context);

/** The node, and as few others with the same trouble as it takes to place every pod of the workload. */
function enoughNodes(
  isAlike: (verdict: NodeVerdict) => boolean,
  editOf: (nodes: string[]) => Edit,
  { node, draft }: Context,
): string[] {
  const { pod, pods, snapshot, verdicts, hypothetical } = draft.subject;
  const waiting = pods.filter((each) => !isPlaced(each)).length;
  const others = waiting > 1 && draft.steps.length === 0 && !hypothetical ? verdicts.filter(isAlike) : [];
  const all = unique([node.name, ...others.map((verdict) => verdict.node.name)]).slice(0, waiting);
  if (all.length < 2) return [node.name];
  const lackingWith = (most: number): number =>
    prove(snapshot, [editOf(all.slice(0, most))], [pod], { countsOnly: true }).lacking;
  const least = lackingWith(all.length);
  return all.slice(0, Number(largestThat((most) => lackingWith(Number(most)) > least, BigInt(all.length - 1))) + 1);
}

export const cordoned: Remedy<'cordoned'> = (_, context) => {
  const { pod, snapshot } = context.draft.subject;
  const isRetiring = (node: NodeInfo): boolean => lifeOf(snapshot.node(node.name) ?? node, snapshot) === 'retiring';
  const isForgotten = ({ node, blockers }: NodeVerdict): boolean =>
    blockers.every(isCordon) && !isRetiring(node) && !isReservedAgainst(pod, node, snapshot);
  const editOf = (nodes: string[]): Edit => ({ type: 'uncordon', nodes });
  const isRetired = isRetiring(context.node);
  const nodes = enoughNodes((verdict) => !isRetired && isForgotten(verdict), editOf, context);
  return [
    {
      kind: isRetired ? 'uncordonRetired' : 'uncordon',
      title: `uncordon ${listOf(nodes)}`,
      cost: isRetired ? COST.lastResort : COST.adjust - 1,
      edit: clusterEdit(editOf(nodes)),
      notes: [
        `Check first that ${nodes.length > 1 ? 'they are' : `${context.node.name} is`} not being drained or repaired.`,
      ],
    },
  ];
};

/** Undefined where a second toleration is better: the first may be right for other nodes, or cannot be changed. */
function mending(
  { kind, index, toleration }: TolerationTypo,
  taint: Taint,
  { draft, snapshot }: Context,
): Patch | undefined {
  const servesElsewhere = snapshot.nodes.some(({ node }) =>
    node.spec?.taints?.some((other) => tolerates(toleration, other)),
  );
  const isFrozen = deliveryOf(draft.subject, draft.spec).way === 'inPlace';
  if (isFrozen || kind === 'renamedKey') return undefined;
  const path = ['tolerations', index];
  if (kind === 'missingOperator' && tolerates({ ...toleration, operator: 'Exists' }, taint)) {
    return [setAt(draft.spec, [...path, 'operator'], 'Exists'), ...removeIfSet(draft.spec, [...path, 'value'])];
  }
  return servesElsewhere ? undefined : [setAt(draft.spec, path, exactToleration(taint))];
}

function reservation(taint: Taint, { node, isIntended, pod }: Context): Pick<Step, 'cost' | 'notes'> {
  const isSystem = isControlPlaneKey(taint.key) || taint.key === 'CriticalAddonsOnly';
  if (isSystem) {
    const isAskedFor = isIntended && Object.keys(pod.spec.nodeSelector ?? {}).some((key) => key === taint.key);
    const notes = [`${node.name} is kept for the cluster's own components, which the pod would compete with.`];
    return isAskedFor ? { cost: COST.complete } : { cost: isIntended ? COST.loosen : COST.lastResort, notes };
  }
  const notes = [
    `The pod may then use any node with this taint${isIntended ? '' : ', though they are set aside for other work'}.`,
  ];
  return { cost: isIntended ? COST.complete : COST.loosen, notes };
}

export const untoleratedTaint: Remedy<'untoleratedTaint'> = ({ taint }, context) => {
  const { draft, node } = context;
  if (taint.key === CORDON_TAINT.key && node.node.spec?.unschedulable)
    return cordoned({ rule: 'NodeUnschedulable', reason: 'cordoned' }, context);
  if (managedTaintPurpose(taint.key)) return [];
  const typo = tolerationTypo(taint, draft.spec.tolerations);
  // kubectl prints tolerations sorted, so their positions are not known.
  const { pod, workload } = draft.subject;
  const mended = typo && !isPasted(workload ?? pod) ? mending(typo, taint, context) : undefined;
  // Another value of the same key is more often another pool than a typo.
  const isTypo = typo !== undefined && (typo.kind !== 'wrongValue' || context.isIntended);
  return [
    {
      kind: 'tolerate',
      title: `${mended ? 'mend the toleration for' : 'tolerate'} ${describeTaint(taint)}`,
      ...(isTypo ? { cost: COST.mend } : reservation(taint, context)),
      edit: specEdit(...(mended ?? [appendAt(draft.spec, ['tolerations'], exactToleration(taint))])),
    },
  ];
};
