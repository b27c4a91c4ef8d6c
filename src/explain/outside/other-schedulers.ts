import { isSchedulersRefusal } from '../../events/autoscalers.js';
import { condense } from '../../events/condense.js';
import { BATCH_SCHEDULERS, type BatchScheduler } from '../../knowledge/owners.js';
import { TOPOLVM_CAPACITY } from '../../model/annotations.js';
import { own, unique } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import { reporterOf } from '../../model/history.js';
import { namespaceOf } from '../../model/kinds.js';
import type { KubeEvent, Pod } from '../../model/kube/index.js';
import { conditionOf, schedulerOf } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import { describeAmount } from '../../model/quantity.js';
import { parseInt64 } from '../../model/selectors.js';
import type { NodeInfo } from '../../model/snapshot.js';
import type { Case } from '../case.js';
import { defineCauses, present, type Finding } from '../finding.js';
import { NOT_OFFERED_CAUSES } from '../placement/resource-not-offered.js';
import { isOpen, nodesOf } from '../rejections.js';
import { TOPOLOGY_CAUSES } from '../storage/wait-for-first-consumer.js';
import { schedulerDebt } from '../ties/debt.js';
import { nameNodes, quote, says } from '../wording.js';
import { gatesOf, type OutsideController } from './controller.js';

const BATCH_CAUSES = defineCauses('capacity', {
  /**
   * The pod's `schedulerName` is `volcano`, `yunikorn` or `kai-scheduler`. That scheduler's own message is quoted,
   * with the queue and group. The nodes are still replayed, by the default scheduler's rules, so a node that fits is
   * only a hint.
   */
  HeldByBatchScheduler: {},
});

const MOST_QUOTED = 2;

/** Its newest distinct messages: the condition, and then its events, which often say more. */
function messagesOf({ schedulerName }: BatchScheduler, { pod, snapshot }: Case): string[] {
  const condition = conditionOf(pod, 'PodScheduled');
  const isIts = (event: KubeEvent): boolean =>
    reporterOf(event).toLowerCase().includes(schedulerName) || isSchedulersRefusal(event);
  const events = snapshot.eventsAbout(pod).filter(isIts);
  const messages = [
    condition?.reason === 'SchedulingGated' ? undefined : condition?.message,
    ...events.map(({ message }) => message),
  ];
  return unique(messages.flatMap((message) => (message ? condense(message) : []))).slice(0, MOST_QUOTED);
}

function lookAt({ remedy, note, shownBy, queueOf, groupOf }: BatchScheduler, pod: Pod): Proposal {
  const [namespace, name] =
    shownBy?.of === 'group' ? [namespaceOf(pod), groupOf(pod.metadata)] : [undefined, queueOf(pod.metadata)];
  const calls = shownBy && [{ namespace, args: present(['describe', shownBy.resource, name]) }];
  return { title: remedy, notes: [note], calls };
}

function batchScheduler(scheduler: BatchScheduler): OutsideController {
  const { product, schedulerName, domain } = scheduler;
  const ownsGate = (gate: string): boolean => gate.split('/')[0]?.endsWith(domain) ?? false;

  function findings(situation: Case): Finding[] {
    const { pod, hypothetical } = situation;
    const gates = gatesOf(pod).filter(ownsGate);
    // Behind another's gate, the pod has not reached this scheduler yet.
    if (gates.length === 0 && (schedulerOf(pod) !== schedulerName || gatesOf(pod).length > 0 || hypothetical))
      return [];
    const messages = messagesOf(scheduler, situation);
    const [queue, group] = [scheduler.queueOf(pod.metadata), scheduler.groupOf(pod.metadata)];
    const place = [queue && `queue ${queue}`, group && `group ${group}`].filter(Boolean).join(', ');
    const isSilent = messages.length === 0 && gates.length === 0;
    // With no sign of it at all, it is like any other scheduler that does not answer.
    if (isSilent && !place) return [];
    const check = {
      title: `check that ${product} is installed and running`,
      calls: [{ args: ['get', 'deployments', '--all-namespaces'] }],
    };
    return [
      BATCH_CAUSES.HeldByBatchScheduler({
        headline: `its scheduler is ${product}, which ${isSilent ? 'has said nothing about it' : 'has not placed it'}${place ? ` (${place})` : ''}`,
        culprit: `${product}/${queue ?? ''}`,
        evidence: [
          ...messages.map((text) => `${product} says: ${quote(text)}`),
          gates.length > 0 && `${product} lifts the gate ${listOf(gates)} when the queue has room.`,
          `The nodes were replayed by the default scheduler's rules; ${product} adds queues and gangs to them.`,
        ],
        waitHelps: null,
        holdsPod: true,
        debt: schedulerDebt(pod, situation.snapshot),
        advice: [isSilent ? check : lookAt(scheduler, pod)],
      }),
    ];
  }

  return { causes: BATCH_CAUSES, ownsGate, detect: findings };
}

export const batchSchedulers = BATCH_SCHEDULERS.map(batchScheduler);

const MOST_NODES_SHOWN = 3;
const REFUSAL = /out of VG free space|(no|bad) capacity annotation/;
const NOT_IGNORED = /Insufficient (topolvm\.[a-z.]+\/capacity)/;

const show = (bytes: bigint): string => describeAmount('storage', bytes);

/** Undefined if each volume group of the node has room. */
function shortageOn({ name, node }: NodeInfo, wanted: readonly (readonly [string, string])[]): string | undefined {
  for (const [key, bytes] of wanted) {
    const deviceClass = key.slice(key.indexOf('/') + 1);
    const [free, needed = 0n] = [own(node.metadata.annotations, key), bytes].map(parseInt64);
    if (free === undefined) return `${name} reports no volume group for device class ${deviceClass}.`;
    if (free < needed)
      return `The volume group of device class ${deviceClass} has ${show(free)} free on ${name}; the pod wants ${show(needed)}.`;
  }
  return undefined;
}

/** TopoLVM's scheduler extender compares an annotation of the pod with the same one of each node. */
function extenderFindings({ pod, verdicts }: Case): Finding[] {
  const said = conditionOf(pod, 'PodScheduled')?.message ?? '';
  const resource = NOT_IGNORED.exec(said)?.[1];
  if (resource) {
    const notes = ['Or have TopoLVM track storage capacity, and turn its pod webhook off.'];
    return [
      NOT_OFFERED_CAUSES.ResourceNotOffered({
        headline: `TopoLVM's webhook has it request ${resource}, which no node offers and the scheduler was not told to ignore`,
        culprit: `Resource/${resource}`,
        holdsPod: true,
        advice: [{ title: "have an administrator add TopoLVM's extender to the scheduler's configuration", notes }],
      }),
    ];
  }
  const wanted = Object.entries(pod.metadata.annotations ?? {}).filter(([key]) => TOPOLVM_CAPACITY.test(key));
  if (wanted.length === 0 && !REFUSAL.test(said)) return [];
  const open = nodesOf(verdicts.filter(isOpen));
  const shortages = open.flatMap((node) => shortageOn(node, wanted) ?? []);
  // Without the annotations or the nodes, the extender's message is all there is to go by.
  const isKnown = wanted.length > 0 && verdicts.length > 0;
  if (isKnown ? open.length === 0 || shortages.length < open.length : !REFUSAL.test(said)) return [];
  return [
    TOPOLOGY_CAUSES.InsufficientStorageCapacity({
      headline: `TopoLVM finds no room for its volumes in a volume group${open.length > 0 ? ` of ${nameNodes(open)}` : ''}`,
      culprit: 'CSIDriver/topolvm.io',
      evidence: isKnown ? shortages.slice(0, MOST_NODES_SHOWN) : [says('The scheduler', said)],
      holdsPod: true,
      advice: [{ title: 'extend or free a volume group, or make the claim anew with a smaller request' }],
    }),
  ];
}

export const topolvm: OutsideController = {
  causes: { ...NOT_OFFERED_CAUSES, ...TOPOLOGY_CAUSES },
  detect: extenderFindings,
};
