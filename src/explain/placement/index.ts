import { sortBy, unique } from '../../model/collections.js';
import { behaviourOf } from '../../model/versions.js';
import type { NodeVerdict } from '../../predicates/verdicts.js';
import type { CauseCode, Finding, Situation } from '../finding.js';
import { distanceOf, tellingBlockers } from '../node-mismatches.js';
import { alikeRejections, blockersOf, nodesOf } from '../rejections.js';
import { stated } from '../wording.js';
import { antiAffinityFindings } from './anti-affinity.js';
import { mutualWaitFindings } from './mutual-wait.js';
import { nodeStateFindings } from './node-state.js';
import { affinityFindings } from './pod-affinity.js';
import { portFindings } from './ports.js';
import { requestOrigins } from './request-origin.js';
import { resourceFindings } from './resources.js';
import { rolloutFindings } from './rollout.js';
import { locate, nodesThat, type Located, type PlacementContext } from './context.js';
import { selectorFindings } from './selectors.js';
import { spreadFindings } from './spread.js';
import { stuckPodCause } from './stuck-pods.js';
import { taintFindings } from './taints.js';
import { wantedNode } from './wanted-node.js';

declare module '../finding.js' {
  interface Causes {
    /** The cluster has no Node object. Add a node; the advice gives the size and labels that the pod needs. */
    NoNodes: 'scheduling';
    /**
     * The pod needs a feature that is not in the node's `status.declaredFeatures`. Upgrade the kubelet or turn on its
     * feature gate.
     */
    NodeFeatureMissing: 'scheduling';
  }
}

export const placementContextOf = (situation: Situation, meant: readonly NodeVerdict[]): PlacementContext => ({
  ...situation,
  meant: sortBy(meant, distanceOf).map((verdict) => ({ ...verdict, blockers: tellingBlockers(verdict) })),
  behaviour: behaviourOf(situation.snapshot.facts.serverVersion),
});

const featureFindings = (scope: PlacementContext): Located[] =>
  alikeRejections(scope.meant, 'featuresMissing').map((alike) => {
    const features = alike[0].blocker.features.join(', ');
    return locate(alike, {
      code: 'NodeFeatureMissing',
      headline: `it needs ${features}, which ${nodesThat(scope, nodesOf(alike), ['does', 'do'])} not declare`,
      culprit: `Feature/${features}`,
      advice: [{ title: 'upgrade the kubelet, or turn on that feature gate, on a node', lastResort: true }],
    });
  });

/** A rollout that is in its own way need not wait for anyone else. */
function deadlockFindings(scope: PlacementContext): Located[] {
  const own = rolloutFindings(scope);
  return own.length > 0 ? own : mutualWaitFindings(scope);
}

/** Where two causes block as many nodes, the earlier leads: what is lasting before what comes and goes. */
const FINDERS = [
  deadlockFindings,
  selectorFindings,
  nodeStateFindings,
  taintFindings,
  affinityFindings,
  antiAffinityFindings,
  spreadFindings,
  portFindings,
  resourceFindings,
  featureFindings,
];

const CURED_BY_A_NEW_NODE: readonly CauseCode[] = [
  'NodeBeingRemoved',
  'NodeSelectorUnmatched',
  'HostPortTaken',
  'RequestExceedsNodeSize',
  'InsufficientResources',
  'FreeResourcesFragmented',
  'RoomHeldForNominatedPod',
  'PodLimitReached',

  'PodAntiAffinityConflict',
  'RepelledByOtherPod',
];

/** Why the rules that are not about volumes or devices keep the pod off the nodes that it was meant for. */
export function placementFindings(scope: PlacementContext): Located[] {
  const stuck = stuckPodCause(scope);
  if (stuck?.isWholeCause) return [stuck.located];
  const found = [...(stuck ? [stuck.located] : []), ...FINDERS.flatMap((find) => find(stuck?.rest ?? scope))];
  const isPinned = (scope.owners.top ?? scope.owners.beyond)?.kind === 'DaemonSet';
  const curable = isPinned ? undefined : found.find(({ finding }) => CURED_BY_A_NEW_NODE.includes(finding.code));
  return found.map((located) => {
    if (located !== curable) return located;
    const { finding, nodes } = located;
    return { finding: { ...finding, advice: [...(finding.advice ?? []), wantedNode(scope)] }, nodes };
  });
}

export const noNodesFinding = (scope: PlacementContext): Finding =>
  stated({
    code: 'NoNodes',
    headline: 'the cluster has no nodes',
    culprit: 'Cluster',
    evidence: ['None has joined, or all were removed. No change to the pod can help.'],
    advice: [wantedNode(scope)],
  });

/** What lies behind one node's blockers, whichever nodes the pod was meant for. */
export function nodeEvidence(situation: Situation, verdict: NodeVerdict): string[] {
  const scope = placementContextOf(situation, [verdict]);
  const findings = [nodeStateFindings, taintFindings, portFindings, spreadFindings].flatMap((find) => find(scope));
  return unique([
    ...findings.flatMap(({ finding }) => finding.evidence ?? []),
    ...blockersOf(verdict, 'insufficient').flatMap(({ resource }) => requestOrigins(situation, resource)),
  ]);
}
