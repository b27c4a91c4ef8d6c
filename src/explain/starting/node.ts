import { condense } from '../../events/condense.js';
import { templateOf } from '../../model/owners.js';
import { conditionOf } from '../../model/pods.js';
import { describeDuration } from '../../model/prose.js';
import { defineCauses, type Advice, type Detector, type FindingDetails } from '../finding.js';
import { ageOf } from '../wording.js';
import type { Start } from './start.js';
import { changeTemplate } from './template-advice.js';

const CAUSES = defineCauses('start-up', {
  /**
   * `spec.nodeName` names a node that does not exist, so no kubelet and no scheduler looks at the pod. **Fix:** Wait
   * for a controller to replace the pod, or remove `nodeName` from the manifest.
   */
  BoundNodeGone: { standsAlone: true },
  /** The pod's node is not `Ready`. The condition's message is quoted. **Fix:** Repair or replace the node. */
  BoundNodeNotReady: {},
});

function replacement(start: Start): Pick<FindingDetails, 'waitHelps' | 'advice'> {
  const { top } = start.owners;
  if (top && !templateOf(top).spec.nodeName) {
    const wait: Advice = {
      title: 'wait for the pod to be collected',
      notes: [`Pods of a deleted node are removed within a few minutes, and ${top.kind} ${top.metadata.name} goes on.`],
    };
    return { waitHelps: true, advice: [wait] };
  }
  const title = 'remove nodeName, so that the scheduler chooses a node';
  return { advice: [changeTemplate(start, { title, patch: { nodeName: null } })] };
}

export const goneNode: Detector<Start> = {
  causes: CAUSES,
  detect(start) {
    const { snapshot, nodeName } = start;
    if (snapshot.node(nodeName) || !snapshot.knows('Node', undefined, nodeName)) return [];
    return [
      CAUSES.BoundNodeGone({
        headline: `it is bound to node ${nodeName}, which does not exist`,
        message: `spec.nodeName is ${nodeName}, and the cluster has no such node.`,
        evidence: ['No kubelet will start the pod, and the scheduler leaves alone a pod that has a nodeName.'],
        culprit: `Node/${nodeName}`,
        ...replacement(start),
      }),
    ];
  },
};

export const unreadyNode: Detector<Start> = {
  causes: CAUSES,
  detect({ snapshot, nodeName }) {
    const node = snapshot.get('Node', nodeName);
    const ready = node && conditionOf(node, 'Ready');
    if (!ready || ready.status === 'True') return [];
    const age = ageOf(ready.lastTransitionTime, snapshot);
    const state = age === undefined ? 'is NotReady' : `has been NotReady for ${describeDuration(age)}`;
    const why = ready.message ?? ready.reason;
    return [
      CAUSES.BoundNodeNotReady({
        headline: `its node ${nodeName} is NotReady`,
        message: `Node ${nodeName} ${state}${why ? `: ${condense(why)}` : '.'}`,
        culprit: `Node/${nodeName}`,
        waitHelps: null,
        advice: [
          {
            title: `have an administrator repair or replace ${nodeName}`,
            calls: [{ args: ['describe', 'node', nodeName] }],
            notes: ['A bound pod never moves. It starts when the node is back, or is evicted if the node stays away.'],
          },
        ],
      }),
    ];
  },
};
