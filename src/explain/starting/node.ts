// A pod whose node is gone or not ready.
import { condense } from '../../events/condense.js';
import { describing } from '../../model/edit.js';
import type { Condition } from '../../model/kube/index.js';
import { templateOf } from '../../model/owners.js';
import { conditionOf } from '../../model/pods.js';
import { describeDuration } from '../../model/prose.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { networkDebt } from '../ties/debt.js';
import { ageOf } from '../wording.js';
import { changeTemplate, type Start } from './start.js';

const CAUSES = defineCauses('start-up', {
  /**
   * `spec.nodeName` names a node that does not exist, so no kubelet and no scheduler looks at the pod. **Fix:** Wait
   * for a controller to replace the pod, or remove `nodeName` from the manifest.
   */
  BoundNodeGone: { standsAlone: true },
  /** The pod's node is not `Ready`. The condition's message is quoted. **Fix:** Repair or replace the node. */
  BoundNodeNotReady: { waitHelps: null },
});

function goneNode(start: Start): Finding {
  const { nodeName, owners } = start;
  const maker = owners.top && !templateOf(owners.top).spec.nodeName && `${owners.top.kind} ${owners.top.metadata.name}`;
  const unpin = { title: 'remove nodeName, so that the scheduler chooses a node' };
  const notes = maker ? [`Pods of a deleted node are removed within a few minutes, and ${maker} goes on.`] : [];
  const wait = { title: 'wait for the pod to be collected', notes };
  return CAUSES.BoundNodeGone({
    headline: `it is bound to node ${nodeName}, which does not exist`,
    message: `spec.nodeName is ${nodeName}, and the cluster has no such node.`,
    evidence: 'No kubelet will start the pod, and the scheduler leaves alone a pod that has a nodeName.',
    culprit: `Node/${nodeName}`,
    waitHelps: maker ? true : undefined,
    advice: maker ? wait : changeTemplate(start, { nodeName: null }, unpin),
  });
}

function unreadyNode(ready: Condition, { snapshot, nodeName }: Start): Finding {
  const age = ageOf(ready.lastTransitionTime, snapshot);
  const state = age === undefined ? 'is NotReady' : `has been NotReady for ${describeDuration(age)}`;
  const why = ready.message ?? ready.reason;
  const title = `have an administrator repair or replace ${nodeName}`;
  const notes = ['A bound pod never moves. It starts when the node is back, or is evicted if the node stays away.'];
  return CAUSES.BoundNodeNotReady({
    headline: `its node ${nodeName} is NotReady`,
    message: `Node ${nodeName} ${state}${why ? `: ${condense(why)}` : '.'}`,
    culprit: `Node/${nodeName}`,
    debt: networkDebt(ready, [nodeName]),
    advice: { title, calls: describing('node', nodeName), notes },
  });
}

export const boundNode: Detector<Start> = {
  needs: ({ spec }) => [{ kind: 'Node', name: spec.nodeName }],
  detect(start) {
    const node = start.snapshot.get('Node', start.nodeName);
    if (!node) return start.snapshot.knows('Node', undefined, start.nodeName) && goneNode(start);
    const ready = conditionOf(node, 'Ready');
    return ready && ready.status !== 'True' && unreadyNode(ready, start);
  },
};
