import type { Pod } from '../../model/kube/index.js';
import { priorityOf } from '../../model/pods.js';
import type { NodeInfo } from '../../model/snapshot.js';
import { prepareFilters } from '../../predicates/index.js';
import type { NodeVerdict } from '../../predicates/predicate.js';
import type { Case } from '../case.js';

/** The pods on a node that this one outranks. */
export const outrankedOn = ({ pods }: NodeInfo, pod: Pod): Pod[] =>
  pods.filter((other) => priorityOf(other) < priorityOf(pod));

/** The verdict on a node once some of its pods have gone. */
export function judgeWithout(victims: readonly Pod[], node: NodeInfo, { pod, snapshot }: Case): NodeVerdict {
  const after = snapshot.with({ remove: victims });
  return prepareFilters(pod, after).judge(after.node(node.name) ?? node);
}
