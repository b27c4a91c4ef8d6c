import { sortBy } from '../../model/collections.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { conditionOf, isTerminating, priorityOf } from '../../model/pods.js';
import { count, describeDuration, listOf } from '../../model/prose.js';
import type { NodeInfo } from '../../model/snapshot.js';
import { behaviourOf } from '../../model/versions.js';
import { fits } from '../../predicates/verdicts.js';
import { culpritOf } from '../culprits.js';
import type { Finding, Situation } from '../finding.js';
import { namePods } from '../pod-names.js';
import { stated } from '../wording.js';
import { judgeWithout, outrankedOn } from './victims.js';

/** How long after its grace period a pod may take to vanish before it counts as stuck. */
const PATIENCE_MS = 2 * 60_000;
const VICTIMS_SHOWN = 5;

/** A terminating pod's `deletionTimestamp` is the end of its grace period. */
const graceEnd = ({ metadata }: Pod): number => Date.parse(metadata.deletionTimestamp ?? '') || 0;

function describeVictim(victim: Pod, now: number): string {
  const left = graceEnd(victim) - now;
  const grace = left > 0 ? `ends in ${describeDuration(left)}` : `ended ${describeDuration(-left)} ago`;
  return `Pod ${qualifiedName(victim)} (priority ${priorityOf(victim)}) is terminating; its grace period ${grace}.`;
}

function whatHolds(victim: Pod, { name, node }: NodeInfo): string {
  const { finalizers = [] } = victim.metadata;
  if (conditionOf(node, 'Ready')?.status !== 'True')
    return `${name} is not Ready, so its kubelet cannot confirm that the pod has stopped.`;
  return finalizers.length > 0
    ? `It still has the finalizer ${listOf(finalizers)}, which its controller must remove.`
    : `The kubelet on ${name} has not finished stopping it.`;
}

function stuckVictim(victim: Pod, node: NodeInfo, evidence: string[]): Finding {
  const name = qualifiedName(victim);
  const call = { namespace: namespaceOf(victim), args: ['describe', 'pod', victim.metadata.name] };
  return stated({
    code: 'PreemptionVictimStuck',
    headline: `it is nominated to ${node.name}, where the preempted pod ${name} is stuck terminating`,
    culprit: culpritOf(node.node),
    evidence: [...evidence, whatHolds(victim, node)],
    waitHelps: null,
    advice: [{ title: `find out why ${name} does not stop`, calls: [call] }],
  });
}

/** All that can be said of a nomination when the node's pods were not read. */
function unseenNomination(nodeName: string, { snapshot }: Situation): Finding {
  const evidence = [`The pods on ${nodeName} were not read, so whom it waits for is not known.`];
  if (behaviourOf(snapshot.facts.serverVersion).nominatesWhileBinding)
    evidence.push('This release also nominates a node while it binds a pod, so there may have been no preemption.');
  const headline = `the scheduler has nominated ${nodeName} for it, and has not bound it yet`;
  return stated({ code: 'AwaitingPreemption', headline, culprit: `Node/${nodeName}`, evidence, waitHelps: null });
}

/** Set for a pod that waits for the pods that it has preempted, if their going will make room for it. */
export function preemptionFindings(situation: Situation): Finding[] {
  const { pod, snapshot, verdicts } = situation;
  const nodeName = pod.spec.nodeName ? undefined : pod.status?.nominatedNodeName;
  if (!nodeName || verdicts.some(fits)) return [];
  if (!snapshot.knows('Pod') || !snapshot.knows('Node')) return [unseenNomination(nodeName, situation)];
  const node = snapshot.node(nodeName);
  const victims = sortBy(node ? outrankedOn(node, pod).filter(isTerminating) : [], graceEnd, qualifiedName);
  const [first] = victims;
  if (!node || !first) return [];
  const after = judgeWithout(victims, node, situation);
  if (after.blockers.length > 0) return [];

  const evidence = [
    `The pod has priority ${priorityOf(pod)}, and the scheduler keeps room for it on ${nodeName}.`,
    ...victims.slice(0, VICTIMS_SHOWN).map((victim) => describeVictim(victim, snapshot.now)),
  ];
  if (snapshot.now > graceEnd(first) + PATIENCE_MS) return [stuckVictim(first, node, evidence)];
  const whom =
    victims.length > 1
      ? `${count(victims.length, 'preempted pod')} (${namePods(victims)})`
      : `the preempted pod ${qualifiedName(first)}`;
  const headline = `it is nominated to ${nodeName}, and waits for ${whom} to exit`;
  return [
    stated({
      code: 'AwaitingPreemption',
      headline,
      culprit: `Node/${nodeName}`,
      evidence,
      waitHelps: fits(after) || null,
    }),
  ];
}
