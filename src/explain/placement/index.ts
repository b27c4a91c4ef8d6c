import { sortBy, unique } from '../../model/collections.js';
import type { NodeVerdict } from '../../predicates/verdicts.js';
import type { Case } from '../case.js';
import { detectAll, type Finding } from '../finding.js';
import { PLACEMENT_STAGE } from '../registry.js';
import { blockersOf, distanceOf, distinctBlockers } from '../rejections.js';
import type { PlacementContext } from './context.js';
import { nodeState } from './node-state.js';
import { hostPorts } from './ports.js';
import { requestOrigins } from './request-origin.js';
import { spread } from './spread.js';
import { stuckPodCause } from './stuck-pods.js';
import { taints } from './taints.js';
import { wantedNode } from './wanted-node.js';

export const placementContextOf = (situation: Case, meant: readonly NodeVerdict[]): PlacementContext => ({
  ...situation,
  meant: sortBy(meant, distanceOf).map((verdict) => ({ ...verdict, blockers: distinctBlockers(verdict) })),
});

/** Why the rules that are not about volumes or devices keep the pod off the nodes that it was meant for. */
export function placementFindings(scope: PlacementContext): Finding[] {
  const stuck = stuckPodCause(scope);
  if (stuck?.isWholeCause) return [stuck.located];
  const found = [...(stuck ? [stuck.located] : []), ...detectAll(PLACEMENT_STAGE, stuck?.rest ?? scope)];
  const isPinned = (scope.owners.top ?? scope.owners.beyond)?.kind === 'DaemonSet';
  const curable = isPinned ? undefined : found.find(({ traits }) => traits.newNodeHelps);
  return found.map((finding) =>
    finding === curable ? finding.adding({ advice: () => [wantedNode(scope)] }) : finding,
  );
}

/** What lies behind one node's blockers, whichever nodes the pod was meant for. */
export function nodeEvidence(situation: Case, verdict: NodeVerdict): string[] {
  const scope = placementContextOf(situation, [verdict]);
  const findings = detectAll([nodeState, taints, hostPorts, spread], scope);
  return unique([
    ...findings.flatMap(({ evidence }) => evidence ?? []),
    ...blockersOf(verdict, 'insufficient').flatMap(({ resource }) => requestOrigins(situation, resource)),
  ]);
}
