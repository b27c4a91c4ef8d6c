import { gateOwner } from '../../knowledge/owners.js';
import { isTerminating } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import type { Case } from '../case.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { gatesOf } from '../outside/controller.js';
import type { HoldContext } from './context.js';

export const GATE_CAUSES = defineCauses('scheduling', {
  /**
   * The pod has an entry in `spec.schedulingGates`, so no scheduler looks at it. If a controller owns the gate, find
   * out what it is waiting for. Otherwise lift the gate.
   */
  SchedulingGated: { simulated: true },
  /** The pod has a `deletionTimestamp`, so the scheduler skips it. It goes when its finalizers are removed. */
  PodBeingDeleted: {},
});

function gated({ pod, hypothetical }: Case, gate: string): Finding {
  const owner = gateOwner(gate, pod);
  const unseen = `The scheduler does not look at a pod that has a gate${hypothetical ? '' : ', so there is no event'}.`;
  return GATE_CAUSES.SchedulingGated({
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

function deletionFindings({ pod }: Case): Finding[] {
  if (!isTerminating(pod)) return [];
  const { finalizers = [] } = pod.metadata;
  return [
    GATE_CAUSES.PodBeingDeleted({
      headline: 'it is being deleted, so the scheduler skips it',
      culprit: `Finalizer/${finalizers.join()}`,
      evidence: finalizers.length > 0 ? [`It stays until the controller behind ${listOf(finalizers)} lets it go.`] : [],
      holdsPod: true,
    }),
  ];
}

export const gates: Detector<HoldContext> = {
  causes: GATE_CAUSES,
  detect(context) {
    // A queue's own finding says why it has not lifted its gate.
    const unexplained = gatesOf(context.pod).filter((gate) => !context.isQueued || !context.isQueueGate(gate));
    return [...deletionFindings(context), ...unexplained.map((gate) => gated(context, gate))];
  },
};
