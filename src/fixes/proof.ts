// Reads a proof off the outcome of a draft's edits.
import type { Finding } from '../explain/finding.js';
import { memoize } from '../model/collections.js';
import { gangOf } from '../model/gangs.js';
import type { Pod } from '../model/kube/index.js';
import { controllerOf, isPlaced } from '../model/pods.js';
import { count, listOf } from '../model/prose.js';
import type { Fix } from '../model/report.js';
import { matchesSelector } from '../model/selectors.js';
import { isSimulated } from '../model/simulated.js';
import { describeWorkload, workloadId, workloadPods } from '../model/workload-names.js';
import type { Blocker } from '../predicates/blockers.js';
import { prepareFilters, replay } from '../predicates/index.js';
import { replicasOf } from '../simulate/controller-pods.js';
import { MOST_WAITING } from '../simulate/controllers/replicas.js';
import { isAboutOtherPods } from '../simulate/preemption.js';
import { provisioningObstacles } from '../simulate/provisioner.js';
import { settle, type Outcome, type WorkloadOutcome } from '../simulate/settle.js';
import { deploy } from '../simulate/what-if.js';
import { caveatsAbout } from './caveats.js';
import { clusterEdits, editsOf } from './draft-edits.js';
import { emptyDraft, foresee, isRevised, oldPodsOf, type Draft, type EditedPod } from './draft.js';
import { harmOf, isStranded, NO_HARM, type Harm } from './harm.js';
import type { NodeProblems } from './problems.js';
import type { HeldByOldPods } from './remedies/rollout.js';
import type { Subject } from './subject.js';

export interface Proof extends Pick<Fix, 'opens' | 'places'> {
  /** Why the fix may not work after all. Empty for a proven one. */
  caveats: readonly string[];
  harm: Harm;
  /** Only other Pending pods stand in the way of a proof, and a plan may place those first. */
  isContested?: boolean;
}

/** Why a draft that opens a node is still no fix. `trapNode` passes the filters, but no volume can be made there. */
export type Setback =
  { setback: 'fails' } | { setback: 'stalls'; held: HeldByOldPods } | { setback: 'trapNode'; node: string };

function outcomeOf(draft: Draft): Outcome {
  const { subject, workload, spec } = draft;
  return subject.origin
    ? deploy(workload ?? { ...subject.pod, spec }, subject.origin, clusterEdits(draft)).outcome
    : settle(subject.snapshot, editsOf(draft), [subject.pod]);
}

const ownOutcome = ({ pod, snapshot }: Subject, { workloads }: Outcome): WorkloadOutcome | undefined =>
  workloads.get(workloadId(pod, snapshot));

/** A manifest's replicas count as waiting even where its controller would not have made them yet. */
const lacking = ({ waiting, wanted, placed, outdated }: WorkloadOutcome): number =>
  Math.max(waiting, wanted - placed + outdated);

const lackingUnedited = memoize((subject: Subject): number => {
  const own = ownOutcome(subject, outcomeOf(emptyDraft(subject)));
  return own ? lacking(own) : 0;
});

/**
 * Schedulers from 1.32 to 1.34 do not try a pod again when a pod that repelled it leaves, unless its own anti-affinity
 * is about that pod too. Such a rollout crawls, unless the new pods are made only once the old ones are gone.
 */
function waitsOnRepellers(draft: Draft, pod: Pod, nodeName: string): boolean {
  const { workload, cluster } = draft;
  const node = oldPodsOf(draft).length > 0 ? cluster.node(nodeName) : undefined;
  if (!node || (workload?.kind === 'Deployment' && workload.spec.strategy?.type === 'Recreate' && isRevised(draft)))
    return false;
  const terms = pod.spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  const isAvoided = ({ metadata }: Pod): boolean =>
    terms.some((term) => matchesSelector(term.labelSelector, metadata.labels));
  const { blockers } = prepareFilters(pod, cluster).judge(node);
  return blockers.some((blocker) => blocker.reason === 'repelled' && !blocker.holders.every(isAvoided));
}

/** What a stalled rollout waits for: room, unless some node has enough. */
function heldBy({ pod }: Subject, { runs: [{ snapshot }] }: Outcome): HeldByOldPods {
  const waiting = workloadPods(pod, snapshot).find((each) => isSimulated(each) && !isPlaced(each));
  const isRule = (blocker: Blocker): boolean => blocker.reason !== 'insufficient' && isAboutOtherPods(blocker);
  return waiting && replay(waiting, snapshot).some(({ blockers }) => blockers.every(isRule)) ? 'rule' : 'room';
}

function trapAmong(opens: readonly string[], { pod, snapshot }: EditedPod): string | undefined {
  return (pod.spec.volumes ? opens : []).find((name) => {
    const node = snapshot.node(name);
    return node !== undefined && provisioningObstacles(pod, node, snapshot).length > 0;
  });
}

/** Why the pod itself may be left waiting, if it gets a node in some scenario or another pod does. */
function rivalry(own: WorkloadOutcome, { workloads }: Outcome): string | undefined {
  const rivals = [...workloads.values()].filter(
    (other) => other !== own && other.best.placed > other.before.placed && other.before.waiting > 0,
  );
  if (rivals.length > 0)
    return `other Pending pods may take the room first: ${listOf(rivals.map(({ workload }) => describeWorkload(workload)))}`;
  if (own.best.placed > own.before.placed) return "the workload's other Pending pods may take the room";
  return own.landings.size > 0 ? 'it depends on which nodes the scheduler picks' : undefined;
}

export const unproven = (caveat: string, harm = NO_HARM): Proof => ({ opens: [], caveats: [caveat], harm });

/** `standing` is the node that the search has opened, if the draft comes from there. */
export function prove(draft: Draft, findings: readonly Finding[], standing?: NodeProblems): Proof | Setback {
  const { subject, workload } = draft;
  const edited = foresee(draft);
  if (!edited) return { setback: 'fails' };
  if (standing?.unchecked.length)
    return unproven(`${listOf(standing.unchecked, 6)} could not be checked on ${standing.node.name}`);
  if (workload && workload.kind !== 'DaemonSet' && replicasOf(workload) > MOST_WAITING && standing)
    return unproven(`a workload of more than ${count(MOST_WAITING, 'replica')} is not replayed to the end`);
  if (standing && waitsOnRepellers(draft, edited.pod, standing.node.name)) return { setback: 'stalls', held: 'rule' };

  const outcome = outcomeOf(draft);
  const own = ownOutcome(subject, outcome);
  const losesBarePod = [...outcome.workloads.values()].some(({ preempted }) =>
    preempted.some((pod) => !controllerOf(pod)),
  );
  if (!own || losesBarePod) return { setback: 'fails' };
  const isRefused = own.attempt?.refusal !== undefined;
  if (isStranded(own) || (own.outdated > 0 && (own.workload.kind === 'Deployment' || subject.origin)))
    return { setback: 'stalls', held: heldBy(subject, outcome) };
  const harm = harmOf(outcome);
  const [before, after] = subject.origin ? [lackingUnedited(subject), lacking(own)] : [own.before.waiting, own.waiting];
  const isWithdrawn = own.landings.size === 0 && after === 0 && own.placed >= own.wanted;
  const id = workloadId(subject.pod, subject.snapshot);
  if (!isWithdrawn && outcome.runs.some(({ progress }) => progress.get(id)?.landings.size === 0)) {
    const caveat = rivalry(own, outcome);
    if (caveat)
      return { ...unproven(caveat, harm), isContested: caveatsAbout(draft, edited, [], findings).length === 0 };
    return isRefused ? { setback: 'stalls', held: 'room' } : { setback: 'fails' };
  }
  const gang = isWithdrawn ? undefined : gangOf(edited.pod, edited.snapshot);
  if (gang && after >= before) {
    const size =
      gang.minCount === undefined ? 'an unknown number of pods' : `${count(gang.minCount, 'pod')} (minCount)`;
    return unproven(
      `${gang.kind} ${gang.name} needs ${size} on nodes at once, and the replay does not place them`,
      harm,
    );
  }
  const opens = [...own.landings].sort();
  const trap = trapAmong(opens, edited);
  if (trap) return { setback: 'trapNode', node: trap };

  const caveats = isWithdrawn ? [] : caveatsAbout(draft, edited, opens, findings);
  if (after >= before) {
    const room = count(Math.max(1, own.placed - own.before.placed), 'pod');
    caveats.push(`it makes room for ${room}, and the workload's next ones would be Pending in turn`);
  }
  return {
    opens,
    places: after > 0 && after < before ? { placed: before - after, pending: before } : undefined,
    caveats,
    harm,
  };
}
