// Moving another workload's replica to a node where it fits too.
import { ANNOTATION } from '../../model/annotations.js';
import { sortBy } from '../../model/collections.js';
import type { Edit } from '../../model/edit.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { ownersOf, templateOf } from '../../model/owners.js';
import { claimNamesOf, controllerOf, isReady, isTerminating, priorityOf } from '../../model/pods.js';
import { COST } from '../../model/proposal.js';
import { listOf } from '../../model/prose.js';
import type { Need } from '../../model/reads.js';
import { heldBy } from '../../model/requests.js';
import { matchesSelector } from '../../model/selectors.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import { behaviourOf } from '../../model/versions.js';
import { workloadId } from '../../model/workload-names.js';
import { simulate } from '../../simulate/run.js';
import { clusterEdits } from '../draft-edits.js';
import type { Problem } from '../problems.js';
import type { Step } from '../step.js';
import { clusterEdit, type Context } from './remedy.js';

const MOVERS_TRIED = 2;

export const mayYieldToMove = (problem: Problem): boolean =>
  problem.reason === 'insufficient' ||
  problem.reason === 'portTaken' ||
  (problem.reason === 'antiAffinity' && problem.holders.length === 1);

/** The pods whose leaving would each, alone, clear the problem. Smallest first. */
function holdersOf(problem: Problem, node: NodeInfo, snapshot: Snapshot): readonly Pod[] {
  if (!mayYieldToMove(problem)) return [];
  if (problem.reason === 'portTaken') return [problem.holder];
  if (problem.reason === 'antiAffinity') return problem.holders.filter((pod) => node.pods.includes(pod));
  if (problem.reason !== 'insufficient') return [];
  const behaviour = behaviourOf(snapshot.facts.serverVersion);
  const held = (pod: Pod): bigint => heldBy(pod, problem.resource, behaviour);
  const short = problem.requested + problem.used - problem.allocatable;
  return sortBy(
    node.pods.filter((pod) => held(pod) >= short),
    held,
    qualifiedName,
  );
}

function mayBeMoved(other: Pod, pod: Pod): boolean {
  const { annotations } = other.metadata;
  const asksToStay =
    annotations?.[ANNOTATION.safeToEvict] === 'false' || annotations?.[ANNOTATION.doNotDisrupt] === 'true';
  const controller = controllerOf(other);
  return (
    controller?.kind === 'ReplicaSet' &&
    controller.name !== controllerOf(pod)?.name &&
    namespaceOf(other) !== 'kube-system' &&
    priorityOf(other) <= priorityOf(pod) &&
    claimNamesOf(other).length + (other.spec.resourceClaims?.length ?? 0) === 0 &&
    isReady(other) &&
    !isTerminating(other) &&
    !asksToStay
  );
}

export const moversFor = (problem: Problem, node: NodeInfo, pod: Pod, snapshot: Snapshot): Pod[] =>
  holdersOf(problem, node, snapshot)
    .filter((other) => mayBeMoved(other, pod))
    .slice(0, MOVERS_TRIED);

/** What must be read before a pod's move can be replayed. */
export const needsOfMove = (mover: Pod): Need[] => [
  { kind: 'ReplicaSet', namespace: namespaceOf(mover), name: controllerOf(mover)?.name },
  { kind: 'PodDisruptionBudget', namespace: namespaceOf(mover) },
  { kind: 'ResourceQuota', namespace: namespaceOf(mover) },
];

const isWithinBudget = (mover: Pod, snapshot: Snapshot): boolean =>
  snapshot.knows('PodDisruptionBudget', namespaceOf(mover)) &&
  snapshot
    .list('PodDisruptionBudget', namespaceOf(mover))
    .filter(({ spec }) => matchesSelector(spec?.selector, mover.metadata.labels))
    .every(({ status }) => (status?.disruptionsAllowed ?? 0) > 0);

function moveStep(mover: Pod, { node, draft }: Context): Step[] {
  const { cluster } = draft;
  const [replicaSet] = ownersOf(mover, cluster).chain;
  if (!replicaSet || draft.subject.pods.includes(mover) || !isWithinBudget(mover, cluster)) return [];
  // What it keeps on its node would be lost.
  if (templateOf(replicaSet).spec.volumes?.some(({ hostPath, emptyDir }) => hostPath ?? emptyDir)) return [];
  // Without the cordon, the replacement could take the same room again.
  const nodes = [node.name];
  const leaving: Edit[] = [
    { type: 'cordon', nodes },
    { type: 'delete', pods: [mover] },
  ];
  const moved = simulate(cluster, leaving, [mover]).workloads.get(workloadId(mover, cluster));
  if (!moved || moved.placed < moved.before.placed || moved.landings.has(node.name)) return [];
  return [
    {
      kind: 'move',
      title: `move ${qualifiedName(mover)} off ${node.name}`,
      cost: COST.adjust + 0.5,
      edit: clusterEdit(...leaving, { type: 'uncordon', nodes }),
      frees: [mover],
      notes: [
        `Its replacement fits on ${listOf([...moved.landings].sort(), 3, 'or')}. No disruption budget forbids this.`,
      ],
    },
  ];
}

/** One move a fix, so that no disruption budget is spent twice, and none on a node that someone else has cordoned. */
export function moveSteps(problem: Problem, context: Context): Step[] {
  const { draft, node, pod, snapshot } = context;
  if (
    draft.subject.hypothetical ||
    clusterEdits(draft).some(({ type }) => type === 'uncordon') ||
    node.node.spec?.unschedulable
  )
    return [];
  return moversFor(problem, node, pod, snapshot).flatMap((mover) => moveStep(mover, context));
}
