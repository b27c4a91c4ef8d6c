// What to say and do about a pod that does not finish terminating.
import type { Edit } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Node, Pod } from '../../model/kube/index.js';
import { claimNamesOf, conditionOf, controllerOf } from '../../model/pods.js';
import type { KubectlCall } from '../../model/proposal.js';
import { describeDuration, listOf } from '../../model/prose.js';
import type { Snapshot } from '../../model/snapshot.js';
import { behaviourOf } from '../../model/versions.js';
import { culpritOf } from '../case.js';
import type { Advice, FindingDetails } from '../finding.js';
import { ageOf, says } from '../wording.js';
import { describeGraceEnd, mayYetGo, OUT_OF_SERVICE, type StuckPod } from './stuck.js';

interface Hold {
  culprit: string;
  evidence: string[];
  advice: Advice[];
}

const describePod = (pod: Pod): KubectlCall => ({
  namespace: namespaceOf(pod),
  args: ['describe', 'pod', pod.metadata.name],
});

/** Only a ReplicaSet's pod without claims is known to bear a second copy of itself. */
const isStateless = (pod: Pod): boolean => controllerOf(pod)?.kind === 'ReplicaSet' && claimNamesOf(pod).length === 0;

export const bringBack = ({ metadata: { name } }: Node): Advice => ({
  title: `bring ${name} back, or make sure that it is powered off`,
  calls: [{ args: ['describe', 'node', name] }],
  notes: ['Ask its cloud console or BMC: an unreachable machine may be only cut off, and still run its pods.'],
});

export function describeSilence(node: Node, snapshot: Snapshot): string {
  const age = ageOf(conditionOf(node, 'Ready')?.lastTransitionTime, snapshot);
  return `${node.metadata.name} has ${age === undefined ? 'stopped reporting' : `not reported for ${describeDuration(age)}`}`;
}

function giveUpOn(pod: Pod, node: Node, snapshot: Snapshot): Advice {
  const [podName, nodeName] = [pod.metadata.name, node.metadata.name];
  const forced: Edit[] = [{ type: 'delete', pods: [pod], mode: 'force' }];
  if (isStateless(pod)) {
    return {
      title: `force-delete ${podName}, if two copies of it may run at once`,
      edits: forced,
      notes: [`It mounts no claim. If ${nodeName} is only cut off, the old copy runs on until the node is back.`],
    };
  }
  const danger = `If ${nodeName} still runs, two copies of ${podName} may write to the same data.`;
  if (!behaviourOf(snapshot.facts.serverVersion).outOfServiceTaint)
    return { title: `only once ${nodeName} is powered off, force-delete ${podName}`, edits: forced, notes: [danger] };
  return {
    title: `only once ${nodeName} is powered off, mark it out of service`,
    edits: [
      { type: 'taint', nodes: [nodeName], taint: { key: OUT_OF_SERVICE, value: 'nodeshutdown', effect: 'NoExecute' } },
    ],
    notes: [danger, 'Its pods are then deleted and their volumes detached. Remove the taint when it is repaired.'],
  };
}

function onUnreachableNode(pod: Pod, node: Node, snapshot: Snapshot): Hold {
  const { finalizers = [] } = pod.metadata;
  return {
    culprit: culpritOf(node),
    evidence: [
      `${describeSilence(node, snapshot)}, and only its kubelet can confirm that the pod has stopped.`,
      ...(finalizers.length > 0 ? [`The pod also has the finalizer ${listOf(finalizers)}.`] : []),
    ],
    advice: [bringBack(node), giveUpOn(pod, node, snapshot)],
  };
}

function behindFinalizer(pod: Pod): Hold {
  const { name, finalizers = [] } = pod.metadata;
  return {
    culprit: `Finalizer/${finalizers.join()}`,
    evidence: ['It stays until the controller that set the finalizer removes it. A forced deletion does not.'],
    advice: [
      {
        title: `see that the controller behind ${listOf(finalizers)} runs, and read its log`,
        calls: [describePod(pod)],
      },
      {
        title: `if that controller is gone for good, remove the finalizer from ${name}`,
        edits: [{ type: 'merge', object: pod, patch: { metadata: { finalizers: null } } }],
        notes: ['Whatever it was to clean up or save is then left undone.'],
      },
    ],
  };
}

function withKubelet({ pod, node }: StuckPod, snapshot: Snapshot): Hold {
  const { nodeName = '' } = pod.spec;
  const failure = snapshot.eventsAbout(pod).find(({ reason }) => reason === 'FailedKillPod')?.message;
  const state = !node
    ? `Node ${nodeName} was not read: it may be down, or its kubelet may have failed to stop the pod.`
    : conditionOf(node, 'Ready')?.status === 'True'
      ? `The kubelet on ${nodeName} has not finished stopping it or unmounting its volumes.`
      : `${nodeName} is not Ready, and its kubelet has not confirmed that the pod has stopped.`;
  return {
    culprit: `Node/${nodeName}`,
    evidence: [state, ...(failure ? [says('The kubelet', failure)] : [])],
    advice: [
      {
        title: `have an administrator read the kubelet's log on ${nodeName}, and restart the node if need be`,
        calls: [describePod(pod)],
        notes: ['A forced deletion stops no process, and frees no port or volume on the node.'],
      },
    ],
  };
}

/** How late the pod is, what holds it, and the safe way out. */
export function wayOutOf(
  stuck: StuckPod,
  snapshot: Snapshot,
): Hold & Pick<FindingDetails, 'waitHelps' | 'needsNoChange'> {
  const { pod } = stuck;
  const { evidence, ...details } =
    stuck.heldBy === 'unreachableNode'
      ? onUnreachableNode(pod, stuck.node, snapshot)
      : stuck.heldBy === 'finalizer'
        ? behindFinalizer(pod)
        : withKubelet(stuck, snapshot);
  return {
    ...details,
    evidence: [`The grace period of ${pod.metadata.name} ${describeGraceEnd(pod, snapshot)}.`, ...evidence],
    waitHelps: mayYetGo(stuck, snapshot) ? null : false,
    needsNoChange: true,
  };
}
