import { isTerminating } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import type { Finding, Situation } from '../finding.js';
import { gateOwner } from '../gate-owners.js';
import { isQueueGate } from '../outside/index.js';
import { stated } from '../wording.js';

declare module '../finding.js' {
  interface Causes {
    /**
     * The pod has an entry in `spec.schedulingGates`, so no scheduler looks at it. If a controller owns the gate, find
     * out what it is waiting for. Otherwise lift the gate.
     */
    SchedulingGated: 'scheduling';
    /** The pod has a `deletionTimestamp`, so the scheduler skips it. It goes when its finalizers are removed. */
    PodBeingDeleted: 'scheduling';
  }
}

function gated({ pod, hypothetical }: Situation, gate: string): Finding {
  const owner = gateOwner(gate, pod);
  const unseen = `The scheduler does not look at a pod that has a gate${hypothetical ? '' : ', so there is no event'}.`;
  return stated({
    code: 'SchedulingGated',
    headline: `it is held by the scheduling gate ${gate}${owner ? `, which ${owner} has not lifted` : ''}`,
    culprit: `Gate/${gate}`,
    evidence: owner ? [unseen] : [unseen, 'No known controller lifts this one.'],
    holdsPod: true,
    waitHelps: owner ? null : false,
    advice: owner
      ? [
          {
            title: `find out what ${owner} is waiting for`,
            notes: ['Check that it runs, and read its log. Lifting the gate by hand would skip its work.'],
          },
        ]
      : [],
  });
}

/** `isQueued`: another finding says why a queue has not admitted the pod. */
export const gateFindings = (situation: Situation, isQueued: boolean): Finding[] =>
  (situation.pod.spec.schedulingGates ?? [])
    .filter(({ name }) => !isQueued || !isQueueGate(name))
    .map(({ name }) => gated(situation, name));

export function deletionFindings({ pod }: Situation): Finding[] {
  if (!isTerminating(pod)) return [];
  const { finalizers = [] } = pod.metadata;
  return [
    stated({
      code: 'PodBeingDeleted',
      headline: 'it is being deleted, so the scheduler skips it',
      culprit: `Finalizer/${finalizers.join()}`,
      evidence: finalizers.length > 0 ? [`It stays until the controller behind ${listOf(finalizers)} lets it go.`] : [],
      holdsPod: true,
    }),
  ];
}
