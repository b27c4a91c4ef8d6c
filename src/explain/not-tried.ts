import { defineCauses } from './finding.js';

export const NOT_TRIED_CAUSES = defineCauses('workloads', {
  /**
   * With `-f`: the cluster has no such kind in that API version, or the object has a pod template and how it makes
   * its pods is not known. Mend the typo, or leave the object out of the input. It is `blocked` if it changes a field
   * that cannot be changed, such as a selector: keep the live value, or delete the object first. It is
   * `blocked` too if its namespace's Pod Security level forbids its pods.
   */
  NotTried: {},
});
