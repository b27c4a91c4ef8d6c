import { templateOf } from '../../model/owners.js';
import { priorityOf } from '../../model/pods.js';
import { chooseVictims, isAboutOtherPods } from '../../simulate/preemption.js';
import type { Case } from '../case.js';
import { nodesOf } from '../rejections.js';
import { preemptionFindings } from './nomination.js';

function describeNomination(nodeName: string, { snapshot, verdicts }: Case): string {
  const verdict = verdicts.find(({ node }) => node.name === nodeName);
  const opening = `The scheduler has nominated ${nodeName} for the pod`;
  if (!verdict) return `${opening}, but that node is gone.`;
  if (verdict.blockers.length > 0) return `${opening}, but no preemption under way there makes room for it.`;
  return snapshot.behaviour.nominatesWhileBinding
    ? `${opening}, which this release does both after preempting and while binding. No pod there is in its way.`
    : `${opening}, and the pods that it preempted have gone.`;
}

function describeNever({
  pod: { spec },
  owners: {
    chain: [maker],
  },
}: Case): string {
  if (!spec.priorityClassName) return 'preemptionPolicy: Never';
  const isDefault = maker && !templateOf(maker).spec.priorityClassName;
  return `${isDefault ? 'the default ' : ''}PriorityClass ${spec.priorityClassName} has preemptionPolicy: Never`;
}

function describeChance(situation: Case): string | undefined {
  const { pod, verdicts, snapshot } = situation;
  const priority = priorityOf(pod);
  const contested = verdicts.filter(({ blockers }) => blockers.every(isAboutOtherPods));
  const candidates = contested.filter(({ node }) => node.tenancy.lowestPriority < priority);
  if (candidates.length === 0) {
    if (priority <= 0) return undefined;
    return contested.length > 0
      ? `Preemption cannot help: where other pods are in the way, none has a priority below the pod's ${priority}.`
      : `The pod's priority of ${priority} does not help: every node has a blocker that no eviction would clear.`;
  }
  const allowed = { ...pod, spec: { ...pod.spec, preemptionPolicy: undefined } };
  const room = chooseVictims(allowed, nodesOf(candidates), snapshot)?.[0]?.spec.nodeName;
  const evictions = `evicting pods with a priority below ${priority}`;
  if (room === undefined)
    return candidates.some(({ unchecked }) => unchecked.length > 0)
      ? undefined
      : `Preemption would not help: ${evictions} would not make room on any node.`;
  return pod.spec.preemptionPolicy === 'Never'
    ? `The pod may not preempt (${describeNever(situation)}), though ${evictions} would make room on ${room}.`
    : `The pod can preempt: ${evictions} would make room on ${room}. The scheduler chooses the node and the victims.`;
}

/** Whether the pod can preempt, and whether that would help. Undefined where priorities play no part. */
export function describePreemption(situation: Case): string | undefined {
  const { pod, snapshot, verdicts } = situation;
  if (pod.spec.nodeName || preemptionFindings(situation).length > 0) return undefined;
  if (pod.status?.nominatedNodeName) return describeNomination(pod.status.nominatedNodeName, situation);
  const isBlocked = verdicts.length > 0 && verdicts.every(({ blockers }) => blockers.length > 0);
  return isBlocked && snapshot.knows('Pod') ? describeChance(situation) : undefined;
}
