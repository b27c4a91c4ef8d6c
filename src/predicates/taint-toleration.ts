import { untoleratedTaints } from '../model/taints.js';
import { PASSED, type Predicate } from './predicate.js';

export const taintToleration: Predicate<'TaintToleration'> =
  ({ pod }) =>
  ({ node }) =>
    node.spec?.taints?.length
      ? untoleratedTaints(node, pod.spec.tolerations).map((taint) => ({
          rule: 'TaintToleration',
          reason: 'untoleratedTaint',
          taint,
        }))
      : PASSED;
