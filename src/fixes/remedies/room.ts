// Making room on a node: by priority, by a Job that gives way, or by moving a replica.
import { isNodeReady } from '../../knowledge/node-life.js';
import { operatorOf } from '../../knowledge/owners.js';
import { ANNOTATION } from '../../model/annotations.js';
import { memoize, sortBy, uniqueBy } from '../../model/collections.js';
import { COST, type Edit } from '../../model/edit.js';
import { timeOf } from '../../model/history.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { Job, Pod } from '../../model/kube/index.js';
import { controlledPods, controllerKey, ownersOf, revisionOf, templateOf, workloadId } from '../../model/owners.js';
import { setAt } from '../../model/patch.js';
import { claimNamesOf, controllerOf, isPlaced, isReady, isTerminating, priorityOf } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import type { Need } from '../../model/reads.js';
import { heldBy } from '../../model/requests.js';
import { matchesSelector } from '../../model/selectors.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import { autoscalerOf } from '../../model/workload-status.js';
import type { NodeVerdict } from '../../predicates/predicate.js';
import { SYSTEM_PRIORITIES } from '../../simulate/admission.js';
import { victimsOn } from '../../simulate/preemption.js';
import { prove } from '../../simulate/prove.js';
import { simulate } from '../../simulate/run.js';
import { clusterEdits } from '../draft-edits.js';
import type { Step } from '../draft.js';
import { shortfall, type Problem } from '../problems.js';
import type { Subject } from '../subject.js';
import { clusterEdit, specEdit, type Context } from './remedy.js';
import { largestThat } from './requests.js';

const CLASSES_TRIED = 4;

/** A DaemonSet's pod has one node to go to, so it is the others that should make way. For any other it is a late choice. */
export function prioritySteps({ draft, pod, snapshot, node }: Context): Step[] {
  const kind = draft.workload?.kind;
  if (kind === undefined || kind === 'Job' || kind === 'CronJob') return [];
  const chosen = snapshot
    .list('PriorityClass')
    .filter(({ metadata, preemptionPolicy }) => preemptionPolicy !== 'Never' && !SYSTEM_PRIORITIES.has(metadata.name))
    .map(({ metadata, value }) => [metadata.name, value] as const);
  const lowestFirst = sortBy(chosen, ([, value]) => value).filter(([, value]) => value > priorityOf(pod));
  const forNodeAgents = kind === 'DaemonSet' ? [...SYSTEM_PRIORITIES].slice(-1) : [];
  for (const [name, priority] of [...lowestFirst.slice(0, CLASSES_TRIED), ...forNodeAgents]) {
    const evicts = victimsOn(
      snapshot.node(node.name) ?? node,
      { ...pod, spec: { ...pod.spec, priority, preemptionPolicy: undefined } },
      snapshot,
    );
    // A pod without a controller would not come back.
    if (!evicts?.every((victim) => controllerOf(victim))) continue;
    return [
      {
        kind: 'priority',
        title: `give the ${kind} priority class ${name}`,
        cost: kind === 'DaemonSet' ? COST.adjust : COST.loosen,
        edit: specEdit(setAt(draft.spec, ['priorityClassName'], name)),
        frees: evicts,
        notes: ['Its pods then evict less important ones on any node that is full.'],
      },
    ];
  }
  return [];
}

// Having a Job give up room. What it has completed stays done.

const JOBS_TRIED = 2;

/** A pod of each other Job on the node that is no more important than `pod`, the Job with most pods there first. */
function jobPodsOn({ tenancy }: NodeInfo, pod: Pod): Pod[] {
  const lesser = tenancy.runByJobs.filter(
    (other) => priorityOf(other) <= priorityOf(pod) && controllerKey(other) !== controllerKey(pod),
  );
  const crowd = (one: Pod): number => lesser.filter((other) => controllerKey(other) === controllerKey(one)).length;
  return sortBy(uniqueBy(lesser, controllerKey), (one) => -crowd(one)).slice(0, JOBS_TRIED);
}

const limitTo = (job: Job, parallelism: number): Edit => ({
  type: 'patch',
  object: job,
  patch: [parallelism > 0 ? setAt(job, ['spec', 'parallelism'], parallelism) : setAt(job, ['spec', 'suspend'], true)],
});

const stepsFor = memoize(({ pod, snapshot }: Subject) =>
  memoize((job: Job): Step[] => {
    const running = controlledPods(job, snapshot).filter(isPlaced);
    const suffices = (parallelism: bigint): boolean =>
      prove(snapshot, [limitTo(job, Number(parallelism))], [pod]).lacking === 0;
    if (running.length === 0 || !suffices(0n)) return [];
    const parallelism = Number(largestThat(suffices, BigInt(running.length - 1)));
    const name = `Job ${qualifiedName(job)}`;
    return [
      {
        kind: 'limitJob',
        title: parallelism > 0 ? `lower the parallelism of ${name} to ${parallelism}` : `suspend ${name}`,
        cost: parallelism > 0 ? COST.supply + 0.2 : COST.adjust,
        edit: clusterEdit(limitTo(job, parallelism)),
        frees: running,
        notes: ['The Job keeps its completions, and later repeats the work of the pods that it stops.'],
      },
    ];
  }),
);

/** Only as a fix by itself: how far the Job must give way is found by replaying just that. */
export function jobSteps({ draft: { subject, steps }, node, pod }: Context): Step[] {
  if (steps.length > 0 || subject.origin) return [];
  return jobPodsOn(node, pod).flatMap((holder) => {
    const job = subject.snapshot.get('Job', controllerOf(holder)?.name ?? '', namespaceOf(holder));
    return job && !operatorOf(job) ? stepsFor(subject)(job) : [];
  });
}

// Moving another workload's replica to a node where it fits too.

const MOVERS_TRIED = 2;

const mayYieldToMove = (problem: Problem): boolean =>
  problem.reason === 'insufficient' ||
  problem.reason === 'portTaken' ||
  (problem.reason === 'antiAffinity' && problem.holders.length === 1);

/** The pods whose leaving would each, alone, clear the problem. Smallest first. */
function holdersOf(problem: Problem, node: NodeInfo, snapshot: Snapshot): readonly Pod[] {
  if (!mayYieldToMove(problem)) return [];
  if (problem.reason === 'portTaken') return [problem.holder];
  if (problem.reason === 'antiAffinity') return problem.holders.filter((pod) => node.pods.includes(pod));
  if (problem.reason !== 'insufficient') return [];
  const behaviour = snapshot.behaviour;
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

const moversFor = (problem: Problem, node: NodeInfo, pod: Pod, snapshot: Snapshot): Pod[] =>
  holdersOf(problem, node, snapshot)
    .filter((other) => mayBeMoved(other, pod))
    .slice(0, MOVERS_TRIED);

/** What must be read before a pod's move can be replayed. */
const needsOfMove = (mover: Pod): Need[] => [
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

const NODES_READ_FOR = 3;

/** What the fix search may want beyond the replay's own inputs. It is nothing unless other pods are in the way. */
export function fixNeeds(pod: Pod, verdicts: readonly NodeVerdict[], snapshot: Snapshot): Need[] {
  const crowded = verdicts
    .filter(({ blockers }) => blockers.every(mayYieldToMove))
    .map(({ node, blockers }) => ({ node, problems: blockers, unchecked: [] }));
  const targets = sortBy(crowded, shortfall).slice(0, NODES_READ_FOR);
  const movers = targets.flatMap(({ node, problems }) =>
    problems.flatMap((problem) => moversFor(problem, node, pod, snapshot)),
  );
  const isShort = targets.some(({ problems }) => problems.some(({ reason }) => reason === 'insufficient'));
  const jobs = targets
    .flatMap(({ node }) => jobPodsOn(node, pod))
    .map((holder): Need => ({ kind: 'Job', namespace: namespaceOf(holder), name: controllerOf(holder)?.name }));
  return [...movers.flatMap(needsOfMove), ...(isShort ? [{ kind: 'PriorityClass' as const }, ...jobs] : [])];
}

/** A holder that is past its grace period, on a node whose kubelet still reports, has been sent its last signal. */
export function forcingSteps(holder: Pod, { snapshot }: Context): Step[] {
  const node = snapshot.node(holder.spec.nodeName ?? '');
  const isOverdue = (timeOf(holder.metadata.deletionTimestamp) ?? Infinity) <= snapshot.now;
  if (!isOverdue || !node || !isNodeReady(node) || holder.metadata.finalizers?.length) return [];
  const notes = [
    `That stops no process. If it still runs on ${node.name}, two pods may write to the volume: look there first.`,
  ];
  const edit = clusterEdit({ type: 'delete', pods: [holder], mode: 'force' });
  return [
    {
      kind: 'forceDelete',
      title: `force-delete ${holder.metadata.name}`,
      cost: COST.drop,
      edit,
      frees: [holder],
      notes,
    },
  ];
}

/** Charts default to replicas that keep apart, which a cluster of one node can never run. */
export function fewerReplicaSteps(holders: readonly Pod[], { draft: { subject, steps }, snapshot }: Context): Step[] {
  const { workload: object, pods, pod, hypothetical } = subject;
  if ((object?.kind !== 'Deployment' && object?.kind !== 'StatefulSet') || steps.length > 0 || hypothetical) return [];
  const isOwn = (holder: Pod): boolean =>
    pods.includes(holder) && revisionOf(holder) === revisionOf(pod) && isReady(holder);
  if (snapshot.nodes.length > 1 || !holders.every(isOwn) || operatorOf(object) || autoscalerOf(object, snapshot))
    return [];
  return [
    {
      kind: 'scale',
      title: 'run one replica, since the cluster has one node',
      cost: COST.complete,
      edit: clusterEdit({ type: 'scale', object, replicas: 1 }),
      frees: holders,
      notes: [`Set the same in the manifest or the chart's values. An app that needs a quorum must be told too.`],
    },
  ];
}
