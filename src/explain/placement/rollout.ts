import { unique } from '../../model/collections.js';
import { count } from '../../model/prose.js';
import { prepareFilters } from '../../predicates/index.js';
import { stalledRollout, type StalledRollout } from '../../simulate/rollout-state.js';
import { specCulprit } from '../case.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { nodesOf } from '../rejections.js';
import { namePods } from '../wording.js';
import type { PlacementContext } from './context.js';

export const ROLLOUT_CAUSES = defineCauses('scheduling', {
  /**
   * A Deployment's new pod would fit without the old ones, and the strategy lets none of them stop until a new one is
   * ready. It is found by replaying the pod without them. The default `maxUnavailable` of 25% rounds down to 0 below
   * four replicas. Raise `maxUnavailable`, or use `Recreate`. The causes that follow say how the old pods are in the
   * way.
   */
  RolloutDeadlock: { deadlock: true, standsAlone: true },
});

export function describeBudget({ deployment: { spec }, maxUnavailable }: StalledRollout): string {
  const written = spec.strategy?.rollingUpdate?.maxUnavailable ?? '25%';
  if (maxUnavailable > 0) return `maxUnavailable (${written}) is used up`;
  const isRounded = typeof written === 'string' && Number.parseInt(written) > 0;
  return isRounded
    ? `maxUnavailable is ${written} of ${count(spec.replicas ?? 1, 'replica')}, which rounds down to 0`
    : 'maxUnavailable is 0';
}

/** Found by replay: the pod would have a node but for the old pods, which are waiting for it. */
function detect(scope: PlacementContext): Finding[] {
  const rollout = stalledRollout(scope.pod, scope.snapshot);
  if (!rollout) return [];
  const without = scope.snapshot.with({ remove: rollout.oldPods });
  const filters = prepareFilters(scope.pod, without);
  const opened = scope.meant.filter(({ node }) => filters.accepts(without.node(node.name) ?? node));
  if (opened.length === 0) return [];
  const finding = ROLLOUT_CAUSES.RolloutDeadlock({
    headline: 'its rollout is deadlocked: the old pods are in its way, and none may stop until a new one is ready',
    culprit: specCulprit(scope),
    rules: unique(opened.flatMap(({ blockers }) => blockers.map(({ rule }) => rule))),
    evidence: [`It would fit without ${namePods(rollout.oldPods)}, but ${describeBudget(rollout)}.`],
  });
  return [finding.with({ nodes: nodesOf(opened) })];
}

export const rolloutDeadlock: Detector<PlacementContext> = { causes: ROLLOUT_CAUSES, detect };
