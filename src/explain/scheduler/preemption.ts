import { sortBy } from '../../model/collections.js';
import { qualifiedName } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { templateOf } from '../../model/owners.js';
import { isTerminating, priorityOf } from '../../model/pods.js';
import { count } from '../../model/prose.js';
import type { Snapshot } from '../../model/snapshot.js';
import { fits, isAboutOtherPods } from '../../predicates/blockers.js';
import { chooseVictims } from '../../simulate/preemption.js';
import { isOpen, nodesOf, type Case } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';
import { describeGraceEnd, graceEnd, stuckDetails, stuckPodOf } from '../terminating.js';
import { namePods } from '../wording.js';

const CAUSES = defineCauses('preemption', {
  /**
   * The scheduler has nominated a node, lower-priority pods there are terminating, and the pod fits once they have
   * gone. The report names them, with what is left of each grace period. Waiting helps.
   *
   * If the node's pods could not be read, the nomination is all that is known, and `waitHelps` is `null`.
   */
  AwaitingPreemption: {},
  /**
   * As `AwaitingPreemption`, but a victim is [stuck terminating](workloads.md#podstuckterminating). The report says
   * what holds it, and the way out.
   */
  PreemptionVictimStuck: {},
});

const VICTIMS_SHOWN = 5;

const describeVictim = (victim: Pod, snapshot: Snapshot): string =>
  `Pod ${qualifiedName(victim)} (priority ${priorityOf(victim)}) is terminating; its grace period ${describeGraceEnd(victim, snapshot)}.`;

/** All that can be said of a nomination when the node's pods were not read. */
function unseenNomination(nodeName: string, { behaviour }: Case): Finding {
  const evidence = [
    `The pods on ${nodeName} were not read, so whom it waits for is not known.`,
    behaviour.nominatesWhileBinding &&
      'This release also nominates a node while it binds a pod, so there may have been no preemption.',
  ];
  const headline = `the scheduler has nominated ${nodeName} for it, and has not bound it yet`;
  return CAUSES.AwaitingPreemption({ headline, culprit: `Node/${nodeName}`, evidence, waitHelps: null });
}

/** For a pod that waits for the pods that it has preempted, if their going will make room for it. */
export function nomination(podCase: Case): Finding | undefined {
  const { pod, snapshot, verdicts } = podCase;
  const nodeName = pod.spec.nodeName ? undefined : pod.status?.nominatedNodeName;
  if (!nodeName || verdicts.some(fits)) return undefined;
  if (!snapshot.knows('Pod') || !snapshot.knows('Node')) return unseenNomination(nodeName, podCase);
  const node = snapshot.node(nodeName);
  const isVictim = (other: Pod): boolean => priorityOf(other) < priorityOf(pod) && isTerminating(other);
  const victims = sortBy(node?.pods.filter(isVictim) ?? [], graceEnd, qualifiedName);
  const [after] = node && victims.length > 0 ? podCase.without(victims, [node]) : [];
  if (!after || !isOpen(after)) return undefined;
  const evidence = [
    `The pod has priority ${priorityOf(pod)}, and the scheduler keeps room for it on ${nodeName}.`,
    ...victims.slice(0, VICTIMS_SHOWN).map((victim) => describeVictim(victim, snapshot)),
  ];
  const nominated = `it is nominated to ${nodeName}, and`;
  const [stuck] = victims.flatMap((victim) => stuckPodOf(victim, snapshot) ?? []);
  if (stuck) {
    const details = stuckDetails(stuck, `${nominated} the preempted pod ${qualifiedName(stuck.pod)}`, snapshot);
    // The list of victims has given the grace period.
    return CAUSES.PreemptionVictimStuck({ ...details, evidence: [...evidence, ...details.evidence.slice(1)] });
  }
  const names = namePods(victims);
  const whom =
    victims.length > 1 ? `${count(victims.length, 'preempted pod')} (${names})` : `the preempted pod ${names}`;
  const headline = `${nominated} waits for ${whom} to exit`;
  return CAUSES.AwaitingPreemption({ culprit: `Node/${nodeName}`, waitHelps: fits(after) || null, headline, evidence });
}

function describeNomination(nodeName: string, { snapshot, verdicts }: Case): string {
  const verdict = verdicts.find(({ node }) => node.name === nodeName);
  const opening = `The scheduler has nominated ${nodeName} for the pod`;
  if (!verdict) return `${opening}, but that node is gone.`;
  if (verdict.blockers.length > 0) return `${opening}, but no preemption under way there makes room for it.`;
  return snapshot.behaviour.nominatesWhileBinding
    ? `${opening}, which this release does both after preempting and while binding. No pod there is in its way.`
    : `${opening}, and the pods that it preempted have gone.`;
}

function describeNever({ pod: { spec }, owners }: Case): string {
  if (!spec.priorityClassName) return 'preemptionPolicy: Never';
  const isDefault = owners.chain[0] && !templateOf(owners.chain[0]).spec.priorityClassName;
  return `${isDefault ? 'the default ' : ''}PriorityClass ${spec.priorityClassName} has preemptionPolicy: Never`;
}

function describeChance(podCase: Case): string | undefined {
  const { pod, verdicts, snapshot } = podCase;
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
    ? `The pod may not preempt (${describeNever(podCase)}), though ${evictions} would make room on ${room}.`
    : `The pod can preempt: ${evictions} would make room on ${room}. The scheduler chooses the node and the victims.`;
}

/** Whether the pod can preempt, and whether that would help. Undefined where priorities play no part. */
export function describePreemption(podCase: Case): string | undefined {
  const { pod, snapshot, verdicts } = podCase;
  if (pod.spec.nodeName || nomination(podCase)) return undefined;
  if (pod.status?.nominatedNodeName) return describeNomination(pod.status.nominatedNodeName, podCase);
  const isBlocked = verdicts.length > 0 && !verdicts.some(isOpen);
  return isBlocked && snapshot.knows('Pod') ? describeChance(podCase) : undefined;
}
