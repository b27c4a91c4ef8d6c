import { sortBy, unique } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import { claimNamesOf, isPlaced } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { describeAmount } from '../../model/quantity.js';
import { podRequests } from '../../model/requests.js';
import { describeRequirement } from '../../model/selectors.js';
import { attachmentHolder } from '../../simulate/binder.js';
import { defineCauses, type Advice, type Finding } from '../finding.js';
import { rejectionsOf } from '../rejections.js';
import { chainsOf } from '../storage/chain.js';
import { describeDomain, describeSelection } from '../wording.js';
import type { PlacementContext } from './context.js';
import { emptiestDomains, hasTooFewDomains } from './domains.js';

export const NO_NODE_CAUSES = defineCauses('scheduling', {
  /** The cluster has no Node object. Add a node; the advice gives the size and labels that the pod needs. */
  NoNodes: {},
});

function room({ pod, behaviour }: PlacementContext): string[] {
  const amounts = sortBy(podRequests(pod.spec, behaviour), ([resource]) => resource)
    .filter(([, amount]) => amount > 0n)
    .map(([resource, amount]) => `${describeAmount(resource, amount)} ${resource}`);
  return amounts.length > 0 ? [`${listOf(amounts, amounts.length)} free after its DaemonSets`] : [];
}

function nearVolumes(scope: PlacementContext): string[] {
  return chainsOf(scope).flatMap((chain) => {
    const [term] = (chain.claim && chain.volume?.spec.nodeAffinity?.required?.nodeSelectorTerms) ?? [];
    return term?.matchExpressions ? `${term.matchExpressions.map(describeRequirement).join(', ')} for its volume` : [];
  });
}

function placeAmongPeers(scope: PlacementContext): string[] {
  const { meant } = scope;
  const apart = rejectionsOf(meant, 'antiAffinity')
    .map(({ blocker }) => describeDomain(blocker.term.topologyKey))
    .filter((domain) => domain !== 'node')
    .map((domain) => `a ${domain} without the pods that it avoids`);
  const [skew] = rejectionsOf(meant, 'skewExceeded').map(({ blocker }) => blocker);
  if (!skew || describeDomain(skew.constraint.topologyKey) === 'node') return apart;
  const emptiest = emptiestDomains(skew);
  const needsNew = emptiest.length === 0 || hasTooFewDomains(scope, skew);
  const key = skew.constraint.topologyKey;
  return [...apart, needsNew ? `a new value of ${key}` : `${key}=${listOf(emptiest.sort(), 3, 'or')}`];
}

/** Describes the node that would fit, for whoever can add one. */
export function wantedNode(scope: PlacementContext): Advice {
  const selection = describeSelection(scope.pod);
  const needs = unique([
    ...room(scope),
    ...(selection === undefined ? [] : [`the labels ${selection}`]),
    ...nearVolumes(scope),
    ...placeAmongPeers(scope),
  ]);
  const described = needs.length > 0 ? `It needs ${needs.join('; ')}.` : 'Any healthy node without taints will do.';
  const { pod, snapshot } = scope;
  const others = claimNamesOf(pod).length > 0 ? snapshot.list('Pod', namespaceOf(pod)).filter(isPlaced) : [];
  const holder = attachmentHolder(pod, '', others, snapshot);
  const held = holder ? [`There it cannot start while ${holder.metadata.name} has its volume on another node.`] : [];
  return { title: 'have whoever runs the cluster add a node', notes: [described, ...held], lastResort: true };
}

export const noNodesFinding = (scope: PlacementContext): Finding =>
  NO_NODE_CAUSES.NoNodes({
    headline: 'the cluster has no nodes',
    culprit: 'Cluster',
    evidence: ['None has joined, or all were removed. No change to the pod can help.'],
    advice: [wantedNode(scope)],
  });
