import { PASSED, type Predicate } from './predicate.js';

export const nodeName: Predicate<'NodeName'> = ({ pod }) => {
  const named = pod.spec.nodeName;
  if (!named) return undefined;
  const elsewhere = [{ rule: 'NodeName', reason: 'otherNodeNamed', nodeName: named }] as const;
  return ({ name }) => (name === named ? PASSED : elsewhere);
};
