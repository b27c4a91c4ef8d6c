import type { Pod } from '../../model/kube/index.js';
import { templateOf } from '../../model/owners.js';
import { priorityOf } from '../../model/pods.js';
import { heldBy } from '../../model/requests.js';
import type { NodeInfo } from '../../model/snapshot.js';
import { tenancyOf } from '../../model/tenancy.js';
import { behaviourOf, type Behaviour } from '../../model/versions.js';
import type { Blocker } from '../../predicates/blockers.js';
import { fits, type NodeVerdict } from '../../predicates/verdicts.js';
import type { Case } from '../case.js';
import { preemptionFindings } from './nomination.js';
import { judgeWithout, outrankedOn } from './victims.js';

/** Each trial replays the pod in a changed cluster. */
const MAX_TRIALS = 10;

/** Whether a blocker is other pods' doing. Evictions change no other. */
function isCausedByPods(blocker: Blocker): boolean {
  if (blocker.reason === 'insufficient') return blocker.requested <= blocker.allocatable;
  return ['attachLimit', 'skewExceeded'].includes(blocker.reason) || 'holder' in blocker || 'holders' in blocker;
}

/** False if the blocker would surely outlast the victims. */
function mayClear(blocker: Blocker, victims: readonly Pod[], behaviour: Behaviour): boolean {
  if ('holder' in blocker) return victims.includes(blocker.holder);
  if ('holders' in blocker) return blocker.holders.every((holder) => victims.includes(holder));
  if (blocker.reason !== 'insufficient') return true;
  const { resource, requested, used, allocatable } = blocker;

  return (
    requested + used - victims.reduce((freed, victim) => freed + heldBy(victim, resource, behaviour), 0n) <= allocatable
  );
}

function describeNomination(nodeName: string, { snapshot, verdicts }: Case): string {
  const verdict = verdicts.find(({ node }) => node.name === nodeName);
  const opening = `The scheduler has nominated ${nodeName} for the pod`;
  if (!verdict) return `${opening}, but that node is gone.`;
  if (verdict.blockers.length > 0) return `${opening}, but no preemption under way there makes room for it.`;
  return behaviourOf(snapshot.facts.serverVersion).nominatesWhileBinding
    ? `${opening}, which this release does both after preempting and while binding. No pod there is in its way.`
    : `${opening}, and the pods that it preempted have gone.`;
}

/** The first node that has room without the pods that this one outranks. Undefined if the search proves nothing. */
function findRoom(candidates: readonly NodeVerdict[], situation: Case): NodeInfo | 'nowhere' | undefined {
  const behaviour = behaviourOf(situation.snapshot.facts.serverVersion);
  let trials = 0;
  for (const { node, blockers } of candidates) {
    const victims = outrankedOn(node, situation.pod);
    if (!blockers.every((blocker) => mayClear(blocker, victims, behaviour))) continue;
    const after = judgeWithout(victims, node, situation);
    if (fits(after)) return node;
    if (after.blockers.length === 0 || ++trials === MAX_TRIALS) return undefined;
  }
  return 'nowhere';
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
  const { pod, verdicts } = situation;
  const priority = priorityOf(pod);
  const contested = verdicts.filter(({ blockers }) => blockers.every(isCausedByPods));
  const candidates = contested.filter(({ node }) => tenancyOf(node.pods).lowestPriority < priority);
  if (candidates.length === 0) {
    if (priority <= 0) return undefined;
    return contested.length > 0
      ? `Preemption cannot help: where other pods are in the way, none has a priority below the pod's ${priority}.`
      : `The pod's priority of ${priority} does not help: every node has a blocker that no eviction would clear.`;
  }
  const room = findRoom(candidates, situation);
  const evictions = `evicting pods with a priority below ${priority}`;
  if (room === undefined) return undefined;
  if (room === 'nowhere') return `Preemption would not help: ${evictions} would not make room on any node.`;
  return pod.spec.preemptionPolicy === 'Never'
    ? `The pod may not preempt (${describeNever(situation)}), though ${evictions} would make room on ${room.name}.`
    : `The pod can preempt: ${evictions} would make room on ${room.name}. The scheduler chooses the node and the victims.`;
}

/** Whether the pod can preempt, and whether that would help. Undefined where priorities play no part. */
export function describePreemption(situation: Case): string | undefined {
  const { pod, snapshot, verdicts } = situation;
  if (pod.spec.nodeName || preemptionFindings(situation).length > 0) return undefined;
  if (pod.status?.nominatedNodeName) return describeNomination(pod.status.nominatedNodeName, situation);
  const isBlocked = verdicts.length > 0 && verdicts.every(({ blockers }) => blockers.length > 0);
  return isBlocked && snapshot.knows('Pod') ? describeChance(situation) : undefined;
}
