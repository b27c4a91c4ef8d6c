// Replays a draft to the end: the controller makes its pods, the scheduler places them, a rollout runs its course.
import type { Finding } from '../explain/finding.js';
import { sortBy } from '../model/collections.js';
import type { Pod } from '../model/kube/index.js';
import { controllerOf, isPlaced } from '../model/pods.js';
import { count, listOf } from '../model/prose.js';
import type { Fix } from '../model/report.js';
import { prepareFilters } from '../predicates/index.js';
import { provisioningObstacles } from '../simulate/provisioner.js';
import { isTooLarge, MOST_REPLICAS, rehearse, type Aftermath } from '../simulate/rehearsal.js';
import { isSimulated } from '../model/simulated.js';
import type { Habit } from '../simulate/stage.js';
import { deploy } from '../simulate/what-if.js';
import { doubtsAbout } from './doubts.js';
import {
  deliveryFor,
  editedInPlace,
  editsOf,
  foresee,
  isRevised,
  oldPodsOf,
  type Draft,
  type Outlook,
} from './draft.js';
import type { Standing } from './problems.js';

export interface Proof extends Pick<Fix, 'opens' | 'places'> {
  /** Why the fix may not work after all. Empty for a proven one. */
  doubts: readonly string[];
  evicted: readonly Pod[];
}

/** Why a draft that opens a node is still no fix. `trapNode` passes the filters, but no volume can be made there. */
export type Setback = { setback: 'stalls' | 'fails' } | { setback: 'trapNode'; node: string };

interface Run extends Omit<Aftermath, 'running'> {
  pendingBefore: number;
  placed: number;
}

function redeploy({ subject, workload, cluster, spec }: Draft): Run {
  const { placement, landings, refusal, stalled, kept } = deploy(workload ?? { ...subject.pod, spec }, cluster);
  const fitBefore = kept + subject.pods.filter((pod) => isPlaced(pod) && isSimulated(pod)).length;
  const [pendingBefore, pending] = [placement.wanted - fitBefore, placement.wanted - placement.fit];
  return { landings, refusal, stalled, evicted: [], pending, pendingBefore, placed: pendingBefore - pending };
}

function runLive(draft: Draft, outlook: Outlook, habit: Habit): Run {
  // What is edited in place is not passed on to later pods.
  const model = deliveryFor(draft)?.way === 'inPlace' ? draft.subject.pod : outlook.pod;
  const pods = draft.subject.pods.map((pod) => editedInPlace(pod, draft));
  const preempts = editsOf(draft, 'podSpec').some(({ evicts }) => evicts !== undefined);
  const { cluster, workload, subject } = draft;
  const change = {
    snapshot: cluster,
    workload,
    pods,
    model,
    revised: isRevised(draft),
    isClusterEdited: cluster !== subject.snapshot,
  };
  const aftermath = rehearse(change, { habit, preempts });
  const runningBefore = pods.filter(isPlaced).length;
  return { ...aftermath, pendingBefore: pods.length - runningBefore, placed: aftermath.running - runningBefore };
}

function runsOf(draft: Draft, outlook: Outlook): [Run, ...Run[]] {
  if (draft.subject.hypothetical) return [redeploy(draft)];
  const first = runLive(draft, outlook, 'spread');
  // Where running pods are replaced, the outcome can depend on which nodes the scheduler prefers.
  const replacesRunning = oldPodsOf(draft).length > 0 || (isRevised(draft) && draft.subject.pods.some(isPlaced));
  return replacesRunning && !first.stalled ? [first, runLive(draft, outlook, 'pack')] : [first];
}

/**
 * Schedulers from 1.32 to 1.34 do not try a pod again when a pod that repelled it leaves, unless its own anti-affinity
 * objected too. Such a rollout crawls, unless the new pods are made only once the old ones are gone.
 */
function waitsOnRepellers(draft: Draft, pod: Pod, nodeName: string): boolean {
  const { workload, cluster } = draft;
  const node = oldPodsOf(draft).length > 0 ? cluster.node(nodeName) : undefined;
  if (!node || (workload?.kind === 'Deployment' && workload.spec.strategy?.type === 'Recreate' && isRevised(draft)))
    return false;
  const reasons = prepareFilters(pod, cluster)
    .judge(node)
    .blockers.map(({ reason }) => reason);
  return reasons.includes('repelled') && !reasons.includes('antiAffinity');
}

const unproven = (doubts: readonly string[]): Proof => ({ opens: [], doubts, evicted: [] });

export function prove(draft: Draft, { node, unchecked }: Standing, findings: readonly Finding[]): Proof | Setback {
  const outlook = foresee(draft);
  if (!outlook) return { setback: 'fails' };
  if (unchecked.length > 0) return unproven([`${listOf(unchecked, 6)} could not be checked on ${node.name}`]);

  if (isTooLarge(draft.workload))
    return unproven([`a workload of more than ${count(MOST_REPLICAS, 'replica')} is not replayed to the end`]);
  if (waitsOnRepellers(draft, outlook.pod, node.name)) return { setback: 'stalls' };

  const runs = runsOf(draft, outlook);
  const [worst = runs[0]] = sortBy(runs, ({ pending }) => -pending);
  const evicted = runs[0].evicted;
  if (runs.some(({ stalled }) => stalled)) return { setback: 'stalls' };
  if (worst.landings.size === 0 && worst.placed > 0)
    return unproven(["the workload's other Pending pods would take the room"]);
  if (worst.landings.size === 0) return { setback: worst.refusal === undefined ? 'fails' : 'stalls' };
  if (evicted.some((victim) => !controllerOf(victim))) return { setback: 'fails' };

  const opens = sortBy(new Set(runs.flatMap(({ landings }) => [...landings])), (name) => name);
  const isTrap = (name: string): boolean => {
    const landing = outlook.snapshot.node(name);
    return landing !== undefined && provisioningObstacles(outlook.pod, landing, outlook.snapshot).length > 0;
  };
  const trap = outlook.pod.spec.volumes && opens.find(isTrap);
  if (trap) return { setback: 'trapNode', node: trap };

  const doubts = doubtsAbout(draft, outlook, opens, findings);
  if (worst.pending >= worst.pendingBefore) {
    doubts.push(
      `it makes room for ${count(Math.max(1, worst.placed), 'pod')}, and the workload's next ones would be Pending in turn`,
    );
  }
  const placed = worst.pendingBefore - worst.pending;
  const places = worst.pending > 0 && placed > 0 ? { placed, pending: worst.pendingBefore } : undefined;
  return { opens, places, doubts, evicted };
}
