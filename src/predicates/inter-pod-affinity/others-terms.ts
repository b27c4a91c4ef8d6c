import { groupBy, memoize, own } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Pod, PodAffinityTerm } from '../../model/kube/index.js';
import { matchesSelector } from '../../model/selectors.js';
import type { NodeInfo } from '../../model/snapshot.js';
import type { BlockerOf } from '../blockers.js';
import { placedPodSearch } from '../placed-pods.js';
import { conclude, PASSED, type Filter, type Subject } from '../predicate.js';
import { questionCache } from '../question-cache.js';
import { knownNamespace, reaches, requiredTerms, type KnownNamespace } from './terms.js';

/** Another pod's anti-affinity term that matches the pod, and the domain that it closes. */
interface Repulsion {
  holder: Pod;
  term: PodAffinityTerm;
  domain: string;
  /** False if the term selects namespaces by labels that were not read. */
  certain: boolean;
}

/** What closes one domain. No blocker means that it may be closed. */
type Closure = readonly BlockerOf<'repelled'>[];

/** By topology key, then by domain. */
type Closures = readonly (readonly [topologyKey: string, ReadonlyMap<string, Closure>])[];

const spelling = memoize((term: PodAffinityTerm) => JSON.stringify(term));

/** One blocker for each distinct term. */
const blockersOf = (repulsions: readonly Repulsion[]): Closure =>
  [
    ...groupBy(
      repulsions.filter(({ certain }) => certain),
      ({ term }) => spelling(term),
    ).values(),
  ].map((alike) => ({
    rule: 'InterPodAffinity',
    reason: 'repelled',
    term: alike[0].term,
    holders: alike.map(({ holder }) => holder),
  }));

function closuresOf(repulsions: readonly Repulsion[]): Closures {
  return [...groupBy(repulsions, ({ term }) => term.topologyKey)].map(([topologyKey, ofKey]) => {
    const domains = [...groupBy(ofKey, ({ domain }) => domain)];
    return [topologyKey, new Map(domains.map(([domain, inDomain]) => [domain, blockersOf(inDomain)]))];
  });
}

function repulsionsOf(holders: readonly Pod[], node: NodeInfo, pod: Pod, namespace: KnownNamespace): Repulsion[] {
  return holders.flatMap((holder) =>
    requiredTerms(holder, 'podAntiAffinity').flatMap((term) => {
      const domain = own(node.labels, term.topologyKey);
      const reached = matchesSelector(term.labelSelector, pod.metadata.labels) && reaches(term, holder, namespace);
      return domain === undefined || reached === false ? [] : { holder, term, domain, certain: reached === true };
    }),
  );
}

const closuresByNodes = questionCache<readonly NodeInfo[], Closures>();

/** Other pods' anti-affinity, which also stops a pod that has no terms of its own. */
export function repulsionFilter(subject: Subject, hasOwnTerms: boolean): Filter<'InterPodAffinity'> {
  const { pod, snapshot, behaviour, nominatedAhead } = subject;
  const { labels } = pod.metadata;
  const namespace = knownNamespace(namespaceOf(pod), snapshot);
  const suspectsOn = placedPodSearch(['repels', labels], (other) =>
    requiredTerms(other, 'podAntiAffinity').some((term) => matchesSelector(term.labelSelector, labels)),
  );
  const placed = closuresByNodes([labels, namespace], (nodes) => {
    const repulsions: Repulsion[] = [];
    for (const node of nodes) {
      const suspects = suspectsOn(node);
      if (suspects.length > 0) repulsions.push(...repulsionsOf(suspects, node, pod, namespace));
    }
    return closuresOf(repulsions);
  })(snapshot.nodes);
  const seesNominated = hasOwnTerms || placed.length > 0 || !behaviour.idleFiltersSkipped;
  const knowsPods = snapshot.knows('Pod') && snapshot.knows('Node');

  return (node) => {
    const closures =
      seesNominated && node.nominated.length > 0
        ? [...placed, ...closuresOf(repulsionsOf(nominatedAhead(node), node, pod, namespace))]
        : placed;
    let blockers: Closure = PASSED;
    let allRead = knowsPods;
    for (const [topologyKey, domains] of closures) {
      const domain = own(node.labels, topologyKey);
      const closure = domain === undefined ? undefined : domains.get(domain);
      if (closure?.length === 0) allRead = false;
      else if (closure) blockers = [...blockers, ...closure];
    }
    return conclude(blockers, allRead);
  };
}
