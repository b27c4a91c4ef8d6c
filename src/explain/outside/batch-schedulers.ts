// Why a pod's gang or queue holds it: under the default scheduler, or one with queues of its own.
import { isSchedulersRefusal } from '../../events/autoscalers.js';
import { condense } from '../../events/condense.js';
import { BATCH_SCHEDULERS, isGateUnder, type BatchScheduler } from '../../knowledge/schedulers.js';
import { present, unique } from '../../model/collections.js';
import { describing, listing } from '../../model/edit.js';
import { gangMembers, gangOf, stillNeeded, type Gang } from '../../model/gangs.js';
import { reporterOf } from '../../model/history.js';
import { namespaceOf } from '../../model/kinds.js';
import { conditionOf, gatesOf, isPlaced, isSamePod, schedulerOf } from '../../model/pods.js';
import { count, listOf } from '../../model/prose.js';
import { prove } from '../../simulate/prove.js';
import { isOpen, type Case } from '../case.js';
import { defineCauses, type Detector, type Finding, type FindingDetails } from '../finding.js';
import { schedulerDebt } from '../ties/debt.js';
import { quote, says } from '../wording.js';
import { isKueueGate } from './kueue.js';

const CAUSES = defineCauses('capacity', {
  /**
   * The pod belongs to a native gang (`spec.schedulingGroup`), which is placed only when its PodGroup exists and
   * `minCount` pods fit at once. No fix is proven unless the replay places that many; a gang's preemption is not
   * replayed. Nor are a group with topology constraints or a parent, and 1.35's `spec.workloadRef`: there the
   * scheduler is quoted.
   */
  WaitingForGang: { unchecked: true, simulated: true },
  /**
   * The pod's `schedulerName` is `volcano`, `yunikorn` or `kai-scheduler`. That scheduler's own message is quoted,
   * with the queue and group. The nodes are still replayed, by the default scheduler's rules, so a node that fits is
   * only a hint.
   */
  HeldByBatchScheduler: { holdsPod: true, waitHelps: null },
});

const ABOUT_THE_GANG = /pod ?group|gang|minCount/i;
const NOT_ALONE = 'A node that fits this pod alone is not enough.';

type GangFinding = Pick<FindingDetails, 'headline' | 'evidence' | 'waitHelps' | 'holdsPod'>;

/** Without the group's size, only the scheduler's word is left. */
function unreplayed({ kind, name }: Gang, { pod, hypothetical }: Case): GangFinding | undefined {
  const together = `it is scheduled together with the other pods of ${kind} ${name}`;
  if (hypothetical)
    return { headline: `${together}, whose minCount could not be checked`, evidence: NOT_ALONE, waitHelps: null };
  const said = conditionOf(pod, 'PodScheduled')?.message;
  // Any other refusal is the filters', which speak for themselves.
  if (said && !ABOUT_THE_GANG.test(said)) return undefined;
  const [state, why] = said
    ? ['they cannot all be placed', says('The scheduler', said)]
    : ['the scheduler has not taken them up', `It waits until the ${kind} exists and has its minCount of pods.`];
  return { headline: `${together}, and ${state}`, evidence: [why, NOT_ALONE], waitHelps: null, holdsPod: true };
}

function accountOf(gang: Gang, podCase: Case): GangFinding | undefined {
  const { name, namespace, minCount } = gang;
  const { pod, snapshot, hypothetical } = podCase;
  if (gang.isMissing)
    return { headline: `its PodGroup ${name} does not exist in namespace ${namespace}`, holdsPod: true };
  if (minCount === undefined) return unreplayed(gang, podCase);
  if (!snapshot.knows('Pod', namespace)) return undefined;
  const members = [pod, ...gangMembers(gang, snapshot).filter((other) => !isSamePod(other, pod))];
  const wants = `its PodGroup ${name} starts only with ${count(minCount, 'pod')} at once (minCount)`;
  if (members.length < minCount) {
    const headline = `${wants}, and ${hypothetical ? 'would have' : 'has'} only ${members.length}`;
    return { headline, holdsPod: true, waitHelps: hypothetical ? false : null };
  }
  const needed = stillNeeded(gang, minCount, snapshot);
  if (needed <= 1) return undefined;
  if (!podCase.verdicts.some(isOpen))
    return { headline: wants, evidence: [`A fix must make room for ${needed} pods of PodGroup ${name} at once.`] };
  // One by one and without preemption, to see how many fit.
  const alone = members
    .filter((member) => !isPlaced(member))
    .map((member) => ({ ...member, spec: { ...member.spec, schedulingGroup: undefined, preemptionPolicy: 'Never' } }));
  const [run] = prove(snapshot.with({ put: alone }), [], alone, { countsOnly: true, only: 'spread' }).outcome.runs;
  const placed = alone.filter(({ metadata }) => run.snapshot.get('Pod', metadata.name, namespace)?.spec.nodeName);
  if (placed.length >= needed) return undefined;
  if ([...run.progress.values()].some(({ unchecked }) => unchecked))
    return { headline: `${wants}, and whether they all fit could not be checked`, waitHelps: null };
  const headline = `${wants}, and the replay finds nodes for only ${minCount - needed + placed.length}`;
  return { headline, evidence: NOT_ALONE, holdsPod: true };
}

/** The default scheduler's own gang scheduling. */
export function gangScheduling(podCase: Case): Finding | undefined {
  const { pod, snapshot, hypothetical } = podCase;
  const gang = gangOf(pod, snapshot);
  if (!gang || gatesOf(pod).length > 0) return undefined;
  const { kind, name, namespace } = gang;
  // A manifest's pod is in the snapshot only if the replay left it waiting.
  if (hypothetical && !snapshot.get('Pod', pod.metadata.name, namespace)) return undefined;
  const account = accountOf(gang, podCase);
  if (!account) return undefined;
  const resource = `${kind.toLowerCase()}s.scheduling.k8s.io`;
  const title = gang.isMissing
    ? `create PodGroup ${name}, or correct its name in the pod`
    : "create or make room for enough of the group's pods, or lower its minCount";
  const calls = gang.isMissing ? listing(resource, namespace) : describing(resource, name, namespace);
  const advice = { title, calls, lastResort: !account.holdsPod };
  return CAUSES.WaitingForGang({ ...account, culprit: `${kind}/${namespace}/${name}`, advice });
}

const MOST_QUOTED = 2;

/** Whether a scheduling gate is a queue's to lift. */
export const isQueueGate = (gate: string): boolean =>
  isKueueGate(gate) || BATCH_SCHEDULERS.some(({ domain }) => isGateUnder(domain, gate));

/** Its newest distinct messages: the condition, and then its events, which often say more. */
function messagesOf({ schedulerName }: BatchScheduler, { pod, snapshot }: Case): string[] {
  const { reason, message } = conditionOf(pod, 'PodScheduled') ?? {};
  const events = snapshot
    .eventsAbout(pod)
    .filter((event) => reporterOf(event).toLowerCase().includes(schedulerName) || isSchedulersRefusal(event));
  const messages = present([reason !== 'SchedulingGated' && message, ...events.map((event) => event.message)]);
  return unique(messages.map((text) => condense(text))).slice(0, MOST_QUOTED);
}

function heldBy(scheduler: BatchScheduler, podCase: Case): Finding | undefined {
  const { product, schedulerName, remedy, note, shownBy } = scheduler;
  const { pod, snapshot, hypothetical } = podCase;
  const gates = listOf(gatesOf(pod).filter((gate) => isGateUnder(scheduler.domain, gate)));
  // Behind another's gate, the pod has not reached this scheduler yet.
  if (!gates && (schedulerOf(pod) !== schedulerName || gatesOf(pod).length > 0 || hypothetical)) return undefined;
  const messages = messagesOf(scheduler, podCase);
  const [queue, group] = [scheduler.queueOf(pod.metadata), scheduler.groupOf(pod.metadata)];
  const place = present([queue && `queue ${queue}`, group && `group ${group}`]).join(', ');
  const isSilent = messages.length === 0 && !gates;
  // With no sign of it at all, it is like any other scheduler that does not answer.
  if (isSilent && !place) return undefined;
  const [namespace, name] = shownBy?.of === 'group' ? [namespaceOf(pod), group] : [undefined, queue];
  const calls = shownBy && [{ namespace, args: present(['describe', shownBy.resource, name]) }];
  const deployments = [{ args: ['get', 'deployments', '--all-namespaces'] }];
  const check = { title: `check that ${product} is installed and running`, calls: deployments };
  return CAUSES.HeldByBatchScheduler({
    headline: `its scheduler is ${product}, which ${isSilent ? 'has said nothing about it' : 'has not placed it'}${place && ` (${place})`}`,
    culprit: `${product}/${queue ?? ''}`,
    evidence: [
      ...messages.map((text) => `${product} says: ${quote(text)}`),
      gates && `${product} lifts the gate ${gates} when the queue has room.`,
      `The nodes were replayed by the default scheduler's rules; ${product} adds queues and gangs to them.`,
    ],
    debt: schedulerDebt(pod, snapshot),
    advice: [isSilent ? check : { title: remedy, notes: [note], calls }],
  });
}

export const batchSchedulers: Detector<Case> = (podCase) => BATCH_SCHEDULERS.map((one) => heldBy(one, podCase));
