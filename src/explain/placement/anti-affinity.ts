import { unique } from '../../model/collections.js';
import { qualifiedName } from '../../model/kinds.js';
import type { Pod, PodAffinityTerm } from '../../model/kube/index.js';
import { ownersOf } from '../../model/owners.js';
import { listOf } from '../../model/prose.js';
import { describeSelector } from '../../model/selectors.js';
import { HOSTNAME } from '../../model/well-known-labels.js';
import { requiredTerms } from '../../predicates/inter-pod-affinity/terms.js';
import { culpritOf, isSibling, specCulprit } from '../case.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { alikeRejections, nodesOf, type Alike } from '../rejections.js';
import { isLeaving } from '../terminating/index.js';
import { HAS, namePods, namePodsIn, valuesOf } from '../wording.js';
import { locate, nodesThat, theNodes, type PlacementContext } from './context.js';
import { namespaceFault } from './namespace-fault.js';
import { oneReplicaAdvice } from './single-node.js';

export const ANTI_AFFINITY_CAUSES = defineCauses('scheduling', {
  /**
   * The pod's required anti-affinity avoids pods that run in every domain open to it, usually its own replicas. Add a
   * node or a zone, or run fewer replicas. Relaxing the rule counts only once the running replicas no longer have it
   * either.
   */
  PodAntiAffinityConflict: { newNodeHelps: true, oldPodsMayCauseIt: true },
  /**
   * A running pod's required anti-affinity matches this pod's labels. The rule to change is on that pod, which is
   * named.
   */
  RepelledByOtherPod: { newNodeHelps: true },
});

type Conflicts = Alike<'antiAffinity' | 'repelled'>;

const holdersOf = (alike: Conflicts): (readonly Pod[])[] => unique(alike.map(({ blocker }) => blocker.holders));

const describeRule = ({ labelSelector, topologyKey }: PodAffinityTerm): string =>
  `pods with ${describeSelector(labelSelector)}, by ${topologyKey}`;

function leaving({ snapshot }: PlacementContext, alike: Conflicts): { waitHelps: boolean; evidence: string[] } {
  const found = alike.find(({ blocker }) => blocker.holders.every((holder) => isLeaving(holder, snapshot)));
  const evidence = found
    ? [`Terminating, and about to clear ${found.node.name}: ${namePods(found.blocker.holders)}.`]
    : [];
  return { waitHelps: found !== undefined, evidence };
}

function avoids(scope: PlacementContext, alike: Alike<'antiAffinity'>): Finding {
  const { term } = alike[0].blocker;
  const nodes = nodesOf(alike);
  const holders = holdersOf(alike);

  const areAll = (test: (other: Pod) => boolean): boolean => holders.every((pods) => pods.every(test));
  const isOwn = areAll((other) => isSibling(scope, other));
  const isMutual = isOwn && areAll((other) => requiredTerms(other, 'podAntiAffinity').length > 0);
  const { waitHelps, evidence } = leaving(scope, alike);
  const taken =
    term.topologyKey === HOSTNAME
      ? `${nodesThat(scope, nodes, HAS)} one already`
      : `there is one in ${listOf(valuesOf(nodes, term.topologyKey))} already`;
  return ANTI_AFFINITY_CAUSES.PodAntiAffinityConflict({
    headline: isOwn
      ? `its anti-affinity allows one replica per ${term.topologyKey}, and ${taken}`
      : `its anti-affinity keeps it away from ${namePodsIn(holders, 'and')}, which rules out ${theNodes(scope, nodes)}`,
    culprit: specCulprit(scope),
    evidence: [
      ...(isOwn ? [] : [`The rule avoids ${describeRule(term)}.`]),
      ...(isMutual
        ? ['The running replicas have the rule too, and theirs repels a new pod even if its own is relaxed.']
        : []),
      ...namespaceFault(scope, term, holders),
      ...evidence,
    ],
    waitHelps,
    advice: oneReplicaAdvice(scope, holders[0]?.[0]),
  });
}

function repelled(scope: PlacementContext, alike: Alike<'repelled'>): Finding {
  const {
    term,
    holders: [first = scope.pod],
  } = alike[0].blocker;
  const owner = ownersOf(first, scope.snapshot).top ?? first;
  const { waitHelps, evidence } = leaving(scope, alike);
  return ANTI_AFFINITY_CAUSES.RepelledByOtherPod({
    headline: `the anti-affinity of ${namePodsIn(holdersOf(alike), 'and')} keeps it off ${theNodes(scope, nodesOf(alike))}`,
    culprit: culpritOf(owner),
    evidence: [
      `The rule is on ${qualifiedName(first)}, not on this pod. It repels ${describeRule(term)}.`,
      ...evidence,
    ],
    waitHelps,
    advice: [
      {
        title: `narrow the anti-affinity of ${owner.kind} ${qualifiedName(owner)}, if it was not meant for this pod`,
        notes: ['Its owner must decide. The change counts only once its running pods have been replaced.'],
        lastResort: true,
      },
    ],
  });
}

const detect = (scope: PlacementContext): Finding[] => [
  ...alikeRejections(scope.meant, 'antiAffinity', ({ index }) => index).map((alike) =>
    locate(alike, avoids(scope, alike)),
  ),
  ...alikeRejections(scope.meant, 'repelled').map((alike) => locate(alike, repelled(scope, alike))),
];

export const antiAffinity: Detector<PlacementContext> = { causes: ANTI_AFFINITY_CAUSES, detect };
