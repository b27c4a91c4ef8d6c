import type { Pod } from '../../model/kube/index.js';
import type { Supplier } from '../traits.js';

/** A Pending pod that is to supply what another pod or a workload lacks. */
export interface Wait {
  root: Pod;
  /** The root's cause leads only where the waiter's own first cause `waitsFor` such a pod. */
  role: Supplier;
  /** Nothing in the API ties the two together: the root was told by its name or labels. */
  isGuess?: boolean;
  /** A sentence on what the root has to do with it, unless the waiter's own cause says so. */
  link?: string;
}
