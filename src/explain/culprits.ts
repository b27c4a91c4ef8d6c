import { qualifiedName, type KubeObject } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { ownersOf } from '../model/owners.js';
import type { Case } from './case.js';

export const culpritOf = (object: KubeObject): string => `${object.kind}/${qualifiedName(object)}`;

/** The culprit for a fault in the pod's own spec, which its replicas share. */
export const specCulprit = ({ pod, owners }: Case): string => culpritOf(owners.top ?? pod);

/** Whether another pod is of the same workload, in any revision. */
export const isSibling = ({ owners, snapshot }: Case, other: Pod): boolean =>
  owners.top !== undefined && ownersOf(other, snapshot).top === owners.top;
