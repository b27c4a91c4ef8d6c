import { groupBy, sortBy, unique, uniqueBy } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Pod, PodAffinityTerm } from '../../model/kube/index.js';
import { isTypoOf } from '../../model/near-names.js';
import { isFinished, isPlaced, isSamePod } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { describeLabel, describeSelector, matchesSelector, requirementsOf } from '../../model/selectors.js';
import { requiredTerms, targetsOf } from '../../predicates/inter-pod-affinity/terms.js';
import { specCulprit } from '../case.js';
import { defineCauses, type Detector, type Finding, type FindingDetails } from '../finding.js';
import { alikeRejections, nodesOf, type Alike } from '../rejections.js';
import { describeDomain, namePods } from '../wording.js';
import { locate, nodesThat, type PlacementContext } from './context.js';
import { nearTopologyKey } from './domains.js';
import { namespaceFault } from './namespace-fault.js';

export const AFFINITY_CAUSES = defineCauses('scheduling', {
  /**
   * No pod that the required pod affinity asks for runs where this pod may go. The cause tells apart a target that is
   * absent, Pending, or on nodes that are ruled out; terms that only different pods meet; and a topology key that
   * nodes lack. Start the target, or mend the term.
   */
  PodAffinityUnmet: {},
  /**
   * Pods with the right labels run, but in a namespace where the term does not look. A term without `namespaces` or a
   * `namespaceSelector` looks only in the pod's own. Add the namespace to the term.
   */
  PodAffinityWrongNamespace: {},
});

function describeNamespaces({ namespaces = [], namespaceSelector }: PodAffinityTerm, pod: Pod): string {
  if (namespaceSelector)
    return requirementsOf(namespaceSelector).length > 0 ? 'the namespaces it selects' : 'any namespace';
  return `namespace ${namespaces.length > 0 ? listOf(namespaces, 3, 'or') : namespaceOf(pod)}`;
}

const wish = ({ topologyKey, labelSelector }: PodAffinityTerm): string =>
  `it must share a ${describeDomain(topologyKey)} with a pod that has ${describeSelector(labelSelector)}`;

/** A label of a neighbouring pod that the term misses by a typo. */
function nearLabel({ labelSelector = {} }: PodAffinityTerm, neighbours: readonly Pod[]): string[] {
  for (const { key, values = [] } of requirementsOf(labelSelector).filter(({ operator }) => operator === 'In')) {
    for (const other of neighbours) {
      const found = Object.entries(other.metadata.labels ?? {}).find(([has, value]) =>
        has === key ? values.some((written) => isTypoOf(written, value)) : values.includes(value) && isTypoOf(key, has),
      );
      if (found) return [`${namePods([other])} has ${describeLabel(...found)}, which may be what was meant.`];
    }
  }
  return [];
}

function keyMissing(scope: PlacementContext, alike: Alike<'affinityUnmet'>): Finding {
  const { topologyKey } = alike[0].blocker.term;
  return AFFINITY_CAUSES.PodAffinityUnmet({
    headline: `its pod affinity goes by the label ${topologyKey}, which ${nodesThat(scope, nodesOf(alike), ['lacks', 'lack'])}`,
    culprit: `Label/${topologyKey}`,
    evidence: nearTopologyKey(scope, topologyKey),
  });
}

function wrongNamespace(scope: PlacementContext, term: PodAffinityTerm, matching: readonly Pod[]): Finding {
  const namespaces = unique(matching.map(namespaceOf)).sort();
  const isImplicit = !term.namespaceSelector && !term.namespaces?.length;
  return AFFINITY_CAUSES.PodAffinityWrongNamespace({
    headline: `${wish(term)}, and those are in namespace ${listOf(namespaces)}, where its affinity does not look`,
    culprit: specCulprit(scope),
    evidence: [
      `The labels match ${namePods(matching)}.`,
      isImplicit
        ? `A term without namespaces or a namespaceSelector looks only in the pod's own namespace, ${namespaceOf(scope.pod)}.`
        : `The term looks only in ${describeNamespaces(term, scope.pod)}.`,
    ],
  });
}

function outOfReach(
  scope: PlacementContext,
  term: PodAffinityTerm,
  placed: readonly Pod[],
): Omit<FindingDetails, 'culprit'> {
  const { pod, snapshot } = scope;
  const terms = requiredTerms(pod, 'podAffinity').map((each) => targetsOf(each, pod, snapshot));
  if (!placed.some((other) => terms.every(({ includes }) => includes(other)))) {
    return {
      headline: 'no one pod matches all the terms of its pod affinity',
      evidence: [
        `Only a pod that matches every term counts; ${describeSelector(term.labelSelector)} alone is met by ${namePods(placed)}.`,
      ],
    };
  }
  const byNode = sortBy(
    groupBy(placed, ({ spec }) => spec.nodeName ?? ''),
    ([name]) => name,
  );
  return {
    headline: `${wish(term)}, and those run only where it may not go`,
    evidence: [
      `They are ${listOf(
        byNode.map(([name, pods]) => `${namePods(pods)} on ${name}`),
        2,
      )}.`,
      ...namespaceFault(scope, term, [placed]),
    ],
  };
}

function targetMissing(scope: PlacementContext, term: PodAffinityTerm): Finding {
  const { pod, snapshot } = scope;
  const matching = snapshot
    .list('Pod')
    .filter(
      (other) =>
        matchesSelector(term.labelSelector, other.metadata.labels) && !isFinished(other) && !isSamePod(other, pod),
    );
  const targets = matching.filter(targetsOf(term, pod, snapshot).includes);
  const draft = {
    culprit: `Pods/${namespaceOf(pod)}/${describeSelector(term.labelSelector)}`,
  };
  if (targets.some(isPlaced))
    return AFFINITY_CAUSES.PodAffinityUnmet({ ...draft, ...outOfReach(scope, term, targets.filter(isPlaced)) });
  const [waiting] = targets;
  if (waiting) {
    return AFFINITY_CAUSES.PodAffinityUnmet({
      ...draft,
      headline: `${wish(term)}, and none of those has a node yet`,
      evidence: [`Also Pending: ${namePods(targets)}.`, ...namespaceFault(scope, term, [targets])],
      waitHelps: null,
      advice: [{ title: `get ${namePods([waiting])} scheduled first`, notes: ['Ask why-pending about that pod.'] }],
    });
  }
  if (matching.some(isPlaced)) return wrongNamespace(scope, term, matching.filter(isPlaced));
  return AFFINITY_CAUSES.PodAffinityUnmet({
    ...draft,
    headline: `${wish(term)}, and none runs in ${describeNamespaces(term, pod)}`,
    evidence: nearLabel(term, snapshot.list('Pod', namespaceOf(pod)).filter(isPlaced)),
    advice: [
      { title: `start the pod with ${describeSelector(term.labelSelector)} that this one needs`, lastResort: true },
    ],
  });
}

/** The terms are judged together, so several can fail for one reason. */
function detect(scope: PlacementContext): Finding[] {
  const found = alikeRejections(scope.meant, 'affinityUnmet', ({ index }) => index).map((alike) => {
    const lacksKey = alike.every(({ blocker }) => blocker.keyMissing);
    return locate(alike, lacksKey ? keyMissing(scope, alike) : targetMissing(scope, alike[0].blocker.term));
  });
  return uniqueBy(found, ({ headline }) => headline);
}

export const podAffinity: Detector<PlacementContext> = { causes: AFFINITY_CAUSES, detect };
