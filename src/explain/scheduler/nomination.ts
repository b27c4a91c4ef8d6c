import { sortBy } from '../../model/collections.js';
import { qualifiedName } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { isTerminating, priorityOf } from '../../model/pods.js';
import { count } from '../../model/prose.js';
import type { Snapshot } from '../../model/snapshot.js';
import { fits } from '../../predicates/predicate.js';
import type { Case } from '../case.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { isOpen } from '../rejections.js';
import { describeGraceEnd, describeStuck, stuckPodOf, wayOutOf, type StuckPod } from '../terminating.js';
import { namePods } from '../wording.js';

const PREEMPTION_CAUSES = defineCauses('preemption', {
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

/** A terminating pod's `deletionTimestamp` is the end of its grace period. */
const graceEnd = ({ metadata }: Pod): number => Date.parse(metadata.deletionTimestamp ?? '') || 0;

const describeVictim = (victim: Pod, snapshot: Snapshot): string =>
  `Pod ${qualifiedName(victim)} (priority ${priorityOf(victim)}) is terminating; its grace period ${describeGraceEnd(victim, snapshot)}.`;

function stuckVictim(stuck: StuckPod, nodeName: string, victims: readonly string[], snapshot: Snapshot): Finding {
  const { evidence, ...details } = wayOutOf(stuck, snapshot);
  return PREEMPTION_CAUSES.PreemptionVictimStuck({
    ...details,
    headline: `it is nominated to ${nodeName}, and the preempted pod ${qualifiedName(stuck.pod)} is ${describeStuck(stuck)}`,
    // The list of victims has given the grace period.
    evidence: [...victims, ...evidence.slice(1)],
  });
}

/** All that can be said of a nomination when the node's pods were not read. */
function unseenNomination(nodeName: string, { behaviour }: Case): Finding {
  const evidence = [
    `The pods on ${nodeName} were not read, so whom it waits for is not known.`,
    behaviour.nominatesWhileBinding &&
      'This release also nominates a node while it binds a pod, so there may have been no preemption.',
  ];
  const headline = `the scheduler has nominated ${nodeName} for it, and has not bound it yet`;
  return PREEMPTION_CAUSES.AwaitingPreemption({ headline, culprit: `Node/${nodeName}`, evidence, waitHelps: null });
}

/** Set for a pod that waits for the pods that it has preempted, if their going will make room for it. */
export function preemptionFindings(situation: Case): Finding[] {
  const { pod, snapshot, verdicts } = situation;
  const nodeName = pod.spec.nodeName ? undefined : pod.status?.nominatedNodeName;
  if (!nodeName || verdicts.some(fits)) return [];
  if (!snapshot.knows('Pod') || !snapshot.knows('Node')) return [unseenNomination(nodeName, situation)];
  const node = snapshot.node(nodeName);
  const isVictim = (other: Pod): boolean => priorityOf(other) < priorityOf(pod) && isTerminating(other);
  const victims = sortBy(node?.pods.filter(isVictim) ?? [], graceEnd, qualifiedName);
  const [first] = victims;
  if (!node || !first) return [];
  const [after] = situation.without(victims, [node]);
  if (!after || !isOpen(after)) return [];

  const evidence = [
    `The pod has priority ${priorityOf(pod)}, and the scheduler keeps room for it on ${nodeName}.`,
    ...victims.slice(0, VICTIMS_SHOWN).map((victim) => describeVictim(victim, snapshot)),
  ];
  const [stuck] = victims.flatMap((victim) => stuckPodOf(victim, snapshot) ?? []);
  if (stuck) return [stuckVictim(stuck, nodeName, evidence, snapshot)];
  const whom =
    victims.length > 1
      ? `${count(victims.length, 'preempted pod')} (${namePods(victims)})`
      : `the preempted pod ${qualifiedName(first)}`;
  const headline = `it is nominated to ${nodeName}, and waits for ${whom} to exit`;
  const waitHelps = fits(after) || null;
  return [PREEMPTION_CAUSES.AwaitingPreemption({ culprit: `Node/${nodeName}`, waitHelps, headline, evidence })];
}

export const nomination: Detector<Case> = { causes: PREEMPTION_CAUSES, detect: preemptionFindings };
