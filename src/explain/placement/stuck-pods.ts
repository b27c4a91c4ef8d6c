// Pods that were deleted, do not go, and so keep what the pod needs.
import { isDefined, memoize, unique } from '../../model/collections.js';
import { qualifiedName } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import type { Snapshot } from '../../model/snapshot.js';
import { tenancyOf } from '../../model/tenancy.js';
import type { Blocker } from '../../predicates/blockers.js';
import { prepareFilters } from '../../predicates/index.js';
import { isPlacementBlocker } from '../blocker-messages.js';
import { isSibling } from '../case.js';
import type { Finding } from '../finding.js';
import type { Rejection } from '../rejections.js';
import { describeStuck, stuckPodOf, TERMINATION_CAUSES, wayOutOf, type StuckPod } from '../terminating/index.js';
import { describePort } from '../wording.js';
import { locate, type PlacementContext } from './context.js';

interface StuckPodRejection extends Rejection {
  stuck: StuckPod;
}

const stuckPodsIn = memoize((snapshot: Snapshot): ReadonlyMap<Pod, StuckPod> => {
  const terminating = snapshot.nodes.flatMap(({ pods }) => tenancyOf(pods).terminating);
  const stuck = terminating.map((pod) => stuckPodOf(pod, snapshot)).filter(isDefined);
  return new Map(stuck.map((one) => [one.pod, one]));
});

const withoutStuckPods = memoize((snapshot: Snapshot) => snapshot.with({ remove: [...stuckPodsIn(snapshot).keys()] }));

/** The stuck pod behind a blocker. For a resource that is any on the node, and a replay must say whether it matters. */
function stuckBehind({ node, blocker }: Rejection, stuck: ReadonlyMap<Pod, StuckPod>): StuckPod | undefined {
  if (!isPlacementBlocker(blocker)) return undefined;
  if (blocker.reason === 'insufficient')
    return tenancyOf(node.pods)
      .terminating.map((pod) => stuck.get(pod))
      .find(isDefined);
  const holders = 'holder' in blocker ? [blocker.holder] : 'holders' in blocker ? blocker.holders : [];
  return holders[0] && holders.every((holder) => stuck.has(holder)) ? stuck.get(holders[0]) : undefined;
}

function describeHold(blocker: Blocker): string {
  if (blocker.reason === 'portTaken') return `holds host port ${describePort(blocker.port)}`;
  if (blocker.reason !== 'insufficient') return 'still counts for anti-affinity';
  return `holds the ${blocker.resource === 'pods' ? 'slot' : blocker.resource} that it needs`;
}

export interface StuckPodCause {
  located: Finding;
  /** The pod would have a node without the stuck pods, so nothing else need be said or done. */
  isWholeCause: boolean;
  /** The scope without the blockers that the finding accounts for. */
  rest: PlacementContext;
}

/** Set if stuck pods alone keep the pod off a node, or if the replica that it replaces is in its way. */
export function stuckPodCause(scope: PlacementContext): StuckPodCause | undefined {
  const { pod, snapshot, meant } = scope;
  const stuckPods = stuckPodsIn(snapshot);
  if (stuckPods.size === 0) return undefined;
  const held = meant.flatMap(({ node, blockers }) =>
    blockers.flatMap((blocker): StuckPodRejection[] => {
      const stuck = stuckBehind({ node, blocker }, stuckPods);
      return stuck ? [{ node, blocker, stuck }] : [];
    }),
  );
  if (held.length === 0) return undefined;
  const without = withoutStuckPods(snapshot);
  const filters = prepareFilters(pod, without);
  const opened = held.filter(({ node }) => filters.accepts(without.node(node.name) ?? node));
  const isWholeCause = opened.length > 0;
  const told = isWholeCause
    ? opened
    : held.filter(({ blocker, stuck }) => blocker.reason !== 'insufficient' && isSibling(scope, stuck.pod));
  if (!told[0]) return undefined;

  const { stuck, blocker } = told[0];
  const { evidence, advice, ...details } = wayOutOf(stuck, snapshot);
  const others = unique(told.map((one) => qualifiedName(one.stuck.pod))).slice(1, 4);
  const name = isSibling(scope, stuck.pod) ? `the old replica ${stuck.pod.metadata.name}` : qualifiedName(stuck.pod);
  const located = locate(
    told,
    TERMINATION_CAUSES.PodStuckTerminating({
      ...details,
      needsNoChange: isWholeCause,
      headline: `${name} ${describeHold(blocker)}, and is ${describeStuck(stuck)}`,
      evidence: [
        ...evidence,
        ...(others.length > 0 ? [`Also stuck and in the way: ${others.join(', ')}.`] : []),
        ...(isWholeCause ? [] : ['Deleting it would not be enough: no node that it blocks is otherwise open.']),
      ],
      advice: isWholeCause ? advice : advice.map((one) => ({ ...one, lastResort: true })),
    }),
  );
  const accounted = new Set(told.map((one) => one.blocker));
  const rest = meant.map((verdict) => ({ ...verdict, blockers: verdict.blockers.filter((it) => !accounted.has(it)) }));
  return { located, isWholeCause, rest: { ...scope, meant: rest } };
}
