import { namespaceOf } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { claimNamesOf, controllerOf, isFinished, isReady, isTerminating } from '../../model/pods.js';
import type { Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { attachmentHolder } from '../../simulate/binder.js';
import { culpritOf } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';
import { bringBack, describeSilence, wayOutOf } from './advice.js';
import { describeStuck, describeUnreachable, isUnreachable, stuckPodOf } from './stuck.js';

export const TERMINATION_CAUSES = defineCauses('workloads', {
  /**
   * A deleted pod does not go: its node is unreachable, a finalizer outlasts its grace period, or its kubelet is 2
   * minutes late. A StatefulSet, a DaemonSet or a `Recreate` Deployment then makes no successor. It is also the cause
   * for a Pending pod that needs the stuck pod's port or room, or that its anti-affinity repels.
   *
   * For an unreachable node, first make sure that the machine is off, and then taint it
   * `node.kubernetes.io/out-of-service`. A forced deletion is offered without that check only for a ReplicaSet's pod
   * that has no claim.
   */
  PodStuckTerminating: { namesHolder: true, newNodeHidesIt: true },
  /**
   * A pod shows as Running, but its node has stopped reporting and the pod is not evicted yet. Bring the node back.
   */
  PodOnUnreachableNode: {},
});

export { describeGraceEnd, describeStuck, isLeaving, stuckPodOf, type StuckPod } from './stuck.js';
export { wayOutOf } from './advice.js';

/** The control plane marks the pods of an unreachable node as not ready, so a ready pod needs no look at its node. */
export const mayBeLost = (pod: Pod): boolean => isTerminating(pod) || (!isReady(pod) && !isFinished(pod));

/** What it takes to tell whether a pod that has started is stuck terminating, or lost with its node. */
export function terminationNeeds(pod: Pod): Need[] {
  const { name, namespace } = pod.metadata;
  if (!pod.spec.nodeName || !mayBeLost(pod)) return [];
  const events: Need[] = [{ kind: 'Event', namespace, fieldSelector: `involvedObject.name=${name}` }];
  return [{ kind: 'Node', name: pod.spec.nodeName }, ...(isTerminating(pod) ? events : [])];
}

/** `subject` opens the headline: `it`, or `its pod db-0`. */
export function stuckFinding(pod: Pod, subject: string, snapshot: Snapshot): Finding | undefined {
  const stuck = stuckPodOf(pod, snapshot);
  const headline = `${subject} is ${stuck ? describeStuck(stuck) : ''}`;
  return stuck && TERMINATION_CAUSES.PodStuckTerminating({ headline, ...wayOutOf(stuck, snapshot) });
}

/** For a pod that still shows as Running, although nothing has been heard from its node. */
export function unreachableFinding(pod: Pod, subject: string, snapshot: Snapshot): Finding | undefined {
  const node = snapshot.get('Node', pod.spec.nodeName ?? '');
  if (!node || !isUnreachable(node) || isTerminating(pod) || !mayBeLost(pod)) return undefined;
  const sequel =
    controllerOf(pod)?.kind === 'StatefulSet'
      ? 'A StatefulSet does not replace it until the node is back, or is known to be off.'
      : 'Unless the pod tolerates that for longer, it is evicted after 5 minutes, and only then replaced.';
  return TERMINATION_CAUSES.PodOnUnreachableNode({
    headline: `${subject} is on ${describeUnreachable(node)}`,
    culprit: culpritOf(node),
    evidence: [
      `${describeSilence(node, snapshot)}, so the pod's phase is only the last one known.`,
      ...(controllerOf(pod)?.kind === 'DaemonSet' ? [] : [sequel]),
    ],
    waitHelps: null,
    needsNoChange: true,
    advice: [bringBack(node)],
  });
}

/** Wherever the pod lands, its volume stays on the node of a pod that does not go. */
export function stuckClaimHolder(pod: Pod, snapshot: Snapshot): Finding[] {
  if (claimNamesOf(pod).length === 0) return [];
  const stuck = snapshot
    .list('Pod', namespaceOf(pod))
    .filter((other) => isTerminating(other) && stuckPodOf(other, snapshot));
  const holder = attachmentHolder(pod, '', stuck, snapshot);
  const finding = holder && stuckFinding(holder, `pod ${holder.metadata.name} still holds its volume, and`, snapshot);
  return finding ? [finding] : [];
}
