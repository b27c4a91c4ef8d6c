import type { Pod } from '../model/kube/index.js';
import type { NodeInfo } from '../model/snapshot.js';
import { PASSED } from './predicate.js';
import { questionCache } from './question-cache.js';

const searches = questionCache<readonly Pod[], readonly Pod[]>();

/**
 * Finds a node's placed pods that pass a test. A changed snapshot repeats the search only on the nodes whose pods
 * changed. `question` names the test and holds all that it depends on.
 */
export function placedPodSearch(question: unknown, test: (pod: Pod) => boolean): (node: NodeInfo) => readonly Pod[] {
  const search = searches(question, (pods) => {
    const found = pods.filter(test);
    return found.length > 0 ? found : PASSED;
  });
  return ({ pods }) => search(pods);
}
