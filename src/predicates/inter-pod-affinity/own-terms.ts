import { own } from '../../model/collections.js';
import { conclude, PASSED, UNCHECKED, type Filter, type FilterInput } from '../predicate.js';
import { requiredTerms, targetsByDomain, targetsInDomain, targetsOf, type Targets } from './terms.js';

const rule = 'InterPodAffinity';

/** A filter for each affinity term. A nominated pod never meets one, since a node must also pass without it. */
export function affinityFilters({ pod, snapshot }: FilterInput): Filter<typeof rule>[] {
  const terms = requiredTerms(pod, 'podAffinity');
  const each = terms.map((term) => targetsOf(term, pod, snapshot));
  // A placed pod counts only if it matches all the terms at once.
  const targets: Targets = {
    includes: (other) => each.every(({ includes }) => includes(other)),
    question: each.map(({ question }) => question),
    allRead: each.every(({ allRead }) => allRead),
  };
  const found = terms.map((term) => ({ term, domains: targetsByDomain(targets, term.topologyKey, snapshot) }));
  // Pods that seek each other's company could never start if the first were not let through.
  const isFirst = found.every(({ domains }) => domains.size === 0) && targets.includes(pod);

  return found.map(({ term, domains }, index) => ({ labels }) => {
    const domain = own(labels, term.topologyKey);
    if (domain !== undefined) {
      if (domains.has(domain)) return PASSED;
      if (!targets.allRead) return UNCHECKED;
      if (isFirst) return PASSED;
    }
    return [{ rule, reason: 'affinityUnmet', index, term, keyMissing: domain === undefined }];
  });
}

/** A filter for each anti-affinity term. A node without the term's key passes. */
export function antiAffinityFilters({ pod, snapshot, nominatedAhead }: FilterInput): Filter<typeof rule>[] {
  return requiredTerms(pod, 'podAntiAffinity').map((term, index) => {
    const targets = targetsOf(term, pod, snapshot);
    const targetsIn = targetsInDomain(targets, term.topologyKey, snapshot);
    return (node) => {
      const domain = own(node.labels, term.topologyKey);
      if (domain === undefined) return PASSED;
      const placed = targetsIn(domain);
      const holders =
        node.nominated.length > 0 ? [...placed, ...nominatedAhead(node).filter(targets.includes)] : placed;
      return conclude(
        holders.length > 0 ? [{ rule, reason: 'antiAffinity', index, term, holders }] : PASSED,
        targets.allRead,
      );
    };
  });
}
