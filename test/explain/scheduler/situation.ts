import { replay } from '../../../src/predicates/index.js';
import { minutesAgo, snapshotOf } from '../../support/builders.js';

export function situationOf(pod, objects, options?) {
  const snapshot = snapshotOf([pod, ...objects], options);
  return { pod, snapshot, verdicts: replay(pod, snapshot), owners: { chain: [] }, hypothetical: false };
}

/** The status of a pod that the scheduler first refused ten minutes ago. */
export const refused = (message) => ({
  status: { conditions: [{ type: 'PodScheduled', status: 'False', message, lastTransitionTime: minutesAgo(10) }] },
});
