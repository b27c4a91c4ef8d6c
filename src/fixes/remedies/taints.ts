import { successorPool } from '../../capacity/pools.js';
import { tolerationTypo, type TolerationTypo } from '../../explain/typos.js';
import { isControlPlaneKey } from '../../knowledge/node-roles.js';
import type { Taint } from '../../model/kube/index.js';
import { appendAt, removeIfSet, setAt, type Patch } from '../../model/patch.js';
import { COST } from '../../model/proposal.js';
import { CORDON_TAINT, describeTaint, exactToleration, managedTaintPurpose, tolerates } from '../../model/taints.js';
import { deliveryOf } from '../delivery.js';
import type { Step } from '../step.js';
import { clusterEdit, specEdit, type Context, type Remedy } from './remedy.js';

export const cordoned: Remedy<'cordoned'> = (_, { node, draft }) => [
  {
    kind: 'uncordon',
    title: `uncordon ${node.name}`,
    // A pool that was cordoned for its successor is meant to stay so.
    cost: successorPool(node, draft.subject.snapshot) ? COST.lastResort : COST.adjust - 1,
    edit: clusterEdit({ type: 'uncordon', nodes: [node.name] }),
    notes: [`Check first that ${node.name} is not being drained or repaired.`],
  },
];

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
  const mended = typo && mending(typo, taint, context);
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
