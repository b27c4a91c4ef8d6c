import { CORDON_TAINT, isTolerated } from '../model/taints.js';
import { PASSED, type Predicate } from './predicate.js';

const CORDONED = [{ rule: 'NodeUnschedulable', reason: 'cordoned' }] as const;

/** The field decides, whether or not the node has the taint yet. */
export const nodeUnschedulable: Predicate<'NodeUnschedulable'> = ({ pod }) =>
  isTolerated(CORDON_TAINT, pod.spec.tolerations)
    ? undefined
    : ({ node }) => (node.spec?.unschedulable ? CORDONED : PASSED);
