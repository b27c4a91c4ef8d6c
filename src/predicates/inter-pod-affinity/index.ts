import { allOf, type Predicate } from '../predicate.js';
import { repulsionFilter } from './others-terms.js';
import { affinityFilters, antiAffinityFilters } from './own-terms.js';

export const interPodAffinity: Predicate<'InterPodAffinity'> = (subject) => {
  const ownTerms = [...affinityFilters(subject), ...antiAffinityFilters(subject)];
  return allOf([...ownTerms, repulsionFilter(subject, ownTerms.length > 0)]);
};
