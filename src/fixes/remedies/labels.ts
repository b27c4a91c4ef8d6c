// Labelling a node: freely for a label that is a choice, and only on the node's own evidence for one that is a fact.
import { labelValues } from '../../explain/typos.js';
import { statesAFact } from '../../knowledge/pools.js';
import { own } from '../../model/collections.js';
import type { Requirement } from '../../model/kube/index.js';
import { COST } from '../../model/proposal.js';
import { count, listOf } from '../../model/prose.js';
import { describeLabel, meets, meetsLabels } from '../../model/selectors.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import { ARCH, OS, otherNameOf } from '../../model/well-known-labels.js';
import type { Step } from '../step.js';
import { clusterEdit, type Context, type Remedy } from './remedy.js';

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
