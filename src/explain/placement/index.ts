import { isDefined, isNonEmpty, memoize, sortBy, unique } from '../../model/collections.js';
import { qualifiedName } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import type { Snapshot } from '../../model/snapshot.js';
import { blockersOf, fits, type Blocker, type NodeVerdict } from '../../predicates/blockers.js';
import { isPlacementBlocker } from '../blocker-messages.js';
import { distanceOf, distinctBlockers, holdersOf, isSibling, nodesOf, type Case, type Rejection } from '../case.js';
import { detectAll, type Finding } from '../finding.js';
import { PLACEMENT_STAGE } from '../registry.js';
import { stuckDetails, stuckPodOf, TERMINATION_CAUSES, type StuckPod } from '../terminating.js';
import { describePort } from '../wording.js';
import { explainAlike, type PlacementContext } from './context.js';
import { wantedNode } from './node-count.js';
import { nodeState } from './node-state.js';
import { hostPorts } from './ports.js';
import { requestOrigins } from './requests.js';
import { spread } from './spread.js';
import { poolTaints } from './taints.js';

export const placementContextOf = (podCase: Case, meant: readonly NodeVerdict[]): PlacementContext => ({
  ...podCase,
  meant: sortBy(meant, distanceOf).map((verdict) => ({ ...verdict, blockers: distinctBlockers(verdict) })),
});

const stuckPodsIn = memoize((snapshot: Snapshot): ReadonlyMap<Pod, StuckPod> => {
  const terminating = snapshot.nodes.flatMap(({ tenancy }) => tenancy.terminating);
  const stuck = terminating.map((pod) => stuckPodOf(pod, snapshot)).filter(isDefined);
  return new Map(stuck.map((one) => [one.pod, one]));
});

/** The stuck pod behind a blocker. For a shortage, any on the node may be, and only a replay can tell. */
function stuckBehind({ node, blocker }: Rejection, stuck: ReadonlyMap<Pod, StuckPod>): StuckPod | undefined {
  if (!isPlacementBlocker(blocker)) return undefined;
  const { terminating } = node.tenancy;
  if (blocker.reason === 'insufficient') return terminating.map((pod) => stuck.get(pod)).find(isDefined);
  const holders = holdersOf(blocker);
  return holders[0] && holders.every((holder) => stuck.has(holder)) ? stuck.get(holders[0]) : undefined;
}

function describeHold(blocker: Blocker): string {
  if (blocker.reason === 'portTaken') return `holds host port ${describePort(blocker.port)}`;
  if (blocker.reason !== 'insufficient') return 'still counts for anti-affinity';
  return `holds the ${blocker.resource === 'pods' ? 'slot' : blocker.resource} that it needs`;
}

type Held = Rejection & { stuck: StuckPod };

/** `isWholeCause`: the pod would have a node without the stuck pods. */
function stuckInTheWay(scope: PlacementContext, held: readonly [Held, ...Held[]], isWholeCause: boolean): Finding {
  const [{ stuck, blocker }] = held;
  const others = unique(held.map((one) => qualifiedName(one.stuck.pod))).slice(1, 4);
  const name = isSibling(scope, stuck.pod) ? `the old replica ${stuck.pod.metadata.name}` : qualifiedName(stuck.pod);
  const details = stuckDetails(stuck, `${name} ${describeHold(blocker)}, and`, scope.snapshot);
  const finding = explainAlike(scope, held, () => TERMINATION_CAUSES.PodStuckTerminating(details)).adding({
    evidence: [
      others.length > 0 && `Also stuck and in the way: ${others.join(', ')}.`,
      !isWholeCause && 'Deleting it would not be enough: no node that it blocks is otherwise open.',
    ],
  });
  const advice = () => finding.advice?.map((one) => ({ ...one, lastResort: true }));
  return isWholeCause ? finding : finding.with({ needsNoChange: false, advice });
}

/**
 * Pods that were deleted and do not go come before the stage's detectors. If they alone keep the pod off a node, nothing
 * else need be said. Otherwise only the replica that the pod replaces is named, and accounts for its own blockers.
 */
function detectPlacement(scope: PlacementContext): Finding[] {
  const stuckPods = stuckPodsIn(scope.snapshot);
  const held = (stuckPods.size > 0 ? scope.meant : []).flatMap(({ node, blockers }) =>
    blockers.flatMap((blocker): Held[] => {
      const stuck = stuckBehind({ node, blocker }, stuckPods);
      return stuck ? [{ node, blocker, stuck }] : [];
    }),
  );
  if (held.length === 0) return detectAll(PLACEMENT_STAGE, scope);
  const opened = new Set(nodesOf(scope.without([...stuckPods.keys()], nodesOf(held)).filter(fits)));
  const onOpened = held.filter(({ node }) => opened.has(node));
  if (isNonEmpty(onOpened)) return [stuckInTheWay(scope, onOpened, true)];

  const byReplica = held.filter(
    ({ blocker, stuck }) => blocker.reason !== 'insufficient' && isSibling(scope, stuck.pod),
  );
  const accounted = new Set(byReplica.map(({ blocker }) => blocker));
  const meant = scope.meant.map((one) => ({ ...one, blockers: one.blockers.filter((it) => !accounted.has(it)) }));
  const others = detectAll(PLACEMENT_STAGE, { ...scope, meant });
  return isNonEmpty(byReplica) ? [stuckInTheWay(scope, byReplica, false), ...others] : others;
}

/** Why the rules that are not about volumes or devices keep the pod off the nodes that it was meant for. */
export function placementFindings(scope: PlacementContext): Finding[] {
  const found = detectPlacement(scope);
  const isPinned = (scope.owners.top ?? scope.owners.beyond)?.kind === 'DaemonSet';
  const curable = isPinned ? undefined : found.find(({ traits }) => traits.newNodeHelps);
  return found.map((one) => (one === curable ? one.adding({ advice: () => [wantedNode(scope)] }) : one));
}

/** What lies behind one node's blockers, whichever nodes the pod was meant for. */
export function nodeEvidence(podCase: Case, verdict: NodeVerdict): string[] {
  const scope = placementContextOf(podCase, [verdict]);
  const findings = detectAll([nodeState, poolTaints, hostPorts, ...spread], scope);
  return unique([
    ...findings.flatMap(({ evidence }) => evidence ?? []),
    ...blockersOf(verdict, 'insufficient').flatMap(({ resource }) => requestOrigins(podCase, resource)),
  ]);
}
