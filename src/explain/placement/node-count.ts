// Advice where the cluster has too few nodes: the node to add, or one replica for its only node.
import { operatorOf } from '../../knowledge/owners.js';
import { sortBy, unique } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { revisionOf } from '../../model/owners.js';
import { claimNamesOf, isPlaced, isReady, isTerminating } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { describeAmount } from '../../model/quantity.js';
import { podRequests } from '../../model/requests.js';
import { describeRequirement } from '../../model/selectors.js';
import { HOSTNAME } from '../../model/well-known-labels.js';
import type { BlockerOf } from '../../predicates/blockers.js';
import { attachmentHolder } from '../../simulate/binder.js';
import { isSibling, type Case } from '../case.js';
import { defineCauses, present, type Finding } from '../finding.js';
import { rejectionsOf } from '../rejections.js';
import { chainsOf } from '../storage/chain.js';
import { describeDomain, describeSelection } from '../wording.js';
import type { PlacementContext } from './context.js';

export const NO_NODE_CAUSES = defineCauses('scheduling', {
  /** The cluster has no Node object. Add a node; the advice gives the size and labels that the pod needs. */
  NoNodes: {},
});

export type Skew = BlockerOf<'skewExceeded'>;

export const hasTooFewDomains = ({ behaviour }: PlacementContext, { counts, constraint }: Skew): boolean =>
  behaviour.minDomains && counts.size < (constraint.minDomains ?? 0);

export const emptiestDomains = ({ counts, minimum }: Skew): string[] =>
  [...counts].filter(([, pods]) => pods === minimum).map(([domain]) => domain);

function room({ pod, behaviour }: Case): string | false {
  const amounts = sortBy(podRequests(pod.spec, behaviour), ([resource]) => resource)
    .filter(([, amount]) => amount > 0n)
    .map(([resource, amount]) => `${describeAmount(resource, amount)} ${resource}`);
  return amounts.length > 0 && `${listOf(amounts, amounts.length)} free after its DaemonSets`;
}

const nearVolumes = (situation: Case): string[] =>
  chainsOf(situation).flatMap((chain) => {
    const [term] = (chain.claim && chain.volume?.spec.nodeAffinity?.required?.nodeSelectorTerms) ?? [];
    return term?.matchExpressions ? `${term.matchExpressions.map(describeRequirement).join(', ')} for its volume` : [];
  });

function placeAmongPeers(scope: PlacementContext): string[] {
  const apart = rejectionsOf(scope.meant, 'antiAffinity')
    .filter(({ blocker }) => blocker.term.topologyKey !== HOSTNAME)
    .map(({ blocker }) => `a ${describeDomain(blocker.term.topologyKey)} without the pods that it avoids`);
  const [skew] = rejectionsOf(scope.meant, 'skewExceeded').map(({ blocker }) => blocker);
  if (!skew || skew.constraint.topologyKey === HOSTNAME) return apart;
  const emptiest = emptiestDomains(skew);
  const needsNew = emptiest.length === 0 || hasTooFewDomains(scope, skew);
  const key = skew.constraint.topologyKey;
  return [...apart, needsNew ? `a new value of ${key}` : `${key}=${listOf(emptiest.sort(), 3, 'or')}`];
}

/** Describes the node that would fit, for whoever can add one. */
export function wantedNode(scope: PlacementContext): Proposal {
  const { pod, snapshot } = scope;
  const selection = describeSelection(pod);
  const labels = selection && `the labels ${selection}`;
  const needs = unique(present([room(scope), labels, ...nearVolumes(scope), ...placeAmongPeers(scope)]));
  const others = claimNamesOf(pod).length > 0 ? snapshot.list('Pod', namespaceOf(pod)).filter(isPlaced) : [];
  const holder = attachmentHolder(pod, '', others, snapshot);
  const notes = present([
    needs.length > 0 ? `It needs ${needs.join('; ')}.` : 'Any healthy node without taints will do.',
    holder && `There it cannot start while ${holder.metadata.name} has its volume on another node.`,
  ]);
  return { title: 'have whoever runs the cluster add a node', notes, lastResort: true };
}

export const noNodesFinding = (scope: PlacementContext): Finding =>
  NO_NODE_CAUSES.NoNodes({
    culprit: 'Cluster',
    headline: 'the cluster has no nodes',
    evidence: ['None has joined, or all were removed. No change to the pod can help.'],
    advice: () => [wantedNode(scope)],
  });

/** Charts default to two replicas that keep apart, which a cluster of one node can never run. */
export function oneReplicaAdvice(scope: PlacementContext, holder: Pod | undefined): Proposal[] {
  const { pod, owners, verdicts } = scope;
  const { top } = owners;
  if (verdicts.length > 1 || top?.kind !== 'Deployment' || (top.spec.replicas ?? 1) < 2 || operatorOf(top)) return [];
  if (!holder || !isSibling(scope, holder) || revisionOf(holder) !== revisionOf(pod)) return [];
  if (!isReady(holder) || isTerminating(holder)) return [];
  return [
    {
      title: 'run one replica, since the cluster has one node',
      edits: [{ type: 'scale', object: top, replicas: 1 }],
      notes: [`${holder.metadata.name} keeps running. Set the same in the manifest or the chart's values.`],
    },
  ];
}
