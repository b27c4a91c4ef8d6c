import { qualifiedName, type KubeObject } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { ownersOf } from '../model/owners.js';
import type { Situation } from './finding.js';

export const culpritOf = (object: KubeObject): string => `${object.kind}/${qualifiedName(object)}`;

/** The culprit for a fault in the pod's own spec, which its replicas share. */
export const specCulprit = ({ pod, owners }: Situation): string => culpritOf(owners.top ?? pod);

/** Whether another pod is of the same workload, in any revision. */
export const isSibling = ({ owners, snapshot }: Situation, other: Pod): boolean =>
  owners.top !== undefined && ownersOf(other, snapshot).top === owners.top;
