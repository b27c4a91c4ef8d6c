// What keeps a scheduler from even trying the pod: its gates, its deletion, or there being no such scheduler.
import { gateOwner } from '../knowledge/owners.js';
import { memoize } from '../model/collections.js';
import type { Proposal } from '../model/edit.js';
import { qualifiedName } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { isTypoOf } from '../model/near-names.js';
import { conditionOf, controllerOf, DEFAULT_SCHEDULER, gatesOf, isTerminating, schedulerOf } from '../model/pods.js';
import { describeDuration, listOf } from '../model/prose.js';
import type { NodeInfo } from '../model/snapshot.js';
import { fits } from '../predicates/predicate.js';
import type { Case } from './case.js';
import { defineCauses, isHold, present, type Detector, type Finding } from './finding.js';
import { isOpen } from './rejections.js';
import { lastAttempt } from './scheduler/last-attempt.js';
import { customOwnersOf, schedulerDebt } from './ties/debt.js';
import { ageOf, ago } from './wording.js';

export interface HoldContext extends Case {
  /** Whether a scheduler has said anything about the pod. */
  wasTried: boolean;
  /** Whether a queue, or a scheduler other than the default one, has been found to hold it. */
  isQueued: boolean;
  isQueueGate: (gate: string) => boolean;
  /** What has been found about its volumes and devices. */
  attached: readonly Finding[];
}

const CAUSES = defineCauses('scheduling', {
  /**
   * The pod has an entry in `spec.schedulingGates`, so no scheduler looks at it. If a controller owns the gate, find
   * out what it is waiting for. Otherwise lift the gate.
   */
  SchedulingGated: { simulated: true },
  /** The pod has a `deletionTimestamp`, so the scheduler skips it. It goes when its finalizers are removed. */
  PodBeingDeleted: {},
  /**
   * `spec.schedulerName` is a typo away from `default-scheduler`, or from a scheduler that has placed other pods, and
   * nothing has looked at the pod. Correct the name.
   */
  SchedulerNameMistyped: { simulated: true, schedulerMissing: true },
  /**
   * The pod's scheduler does not seem to run. Start it, or name one that runs. Any of these shows it:
   *
   * - The default scheduler's Lease lapsed more than a minute ago, and it has done nothing since.
   * - It is not the default scheduler, has not looked at the pod, and has placed no pod that is on a node.
   * - It has said nothing for over a minute about a pod that fits, and there is no Lease to go by.
   */
  SchedulerAbsent: { schedulerMissing: true },
  /**
   * The scheduler has said nothing about the pod for over a minute, but its Lease is fresh or the nodes could not be
   * fully checked. The verdict is `unknown`. Read the scheduler's log.
   */
  SchedulerSilent: { unchecked: true },
});

function gated({ pod, snapshot, hypothetical }: Case, gate: string): Finding {
  const owner = gateOwner(gate, pod);
  const notes = ['Check that it runs, and read its log. Lifting the gate by hand would skip its work.'];
  return CAUSES.SchedulingGated({
    culprit: `Gate/${gate}`,
    holdsPod: true,
    waitHelps: owner ? null : false,
    debt:
      owner && gate.includes('/')
        ? { role: 'operator', program: gate.split('/')[0], owners: customOwnersOf(pod, snapshot) }
        : undefined,
    headline: `it is held by the scheduling gate ${gate}${owner ? `, which ${owner} has not lifted` : ''}`,
    evidence: [
      `The scheduler does not look at a pod that has a gate${hypothetical ? '' : ', so there is no event'}.`,
      !owner && 'No known controller lifts this one.',
    ],
    advice: [owner && { title: `find out what ${owner} is waiting for`, notes }],
  });
}

const beingDeleted = ({ metadata: { finalizers = [] } }: Pod): Finding =>
  CAUSES.PodBeingDeleted({
    culprit: `Finalizer/${finalizers.join()}`,
    holdsPod: true,
    headline: 'it is being deleted, so the scheduler skips it',
    evidence: [finalizers.length > 0 && `It stays until the controller behind ${listOf(finalizers)} lets it go.`],
  });

export const gates: Detector<HoldContext> = {
  causes: CAUSES,
  detect(context) {
    const { pod, isQueued, isQueueGate } = context;
    // A queue's own finding says why it has not lifted its gate.
    const unexplained = gatesOf(pod).filter((gate) => !isQueued || !isQueueGate(gate));
    return present([isTerminating(pod) && beingDeleted(pod), ...unexplained.map((gate) => gated(context, gate))]);
  },
};

/** A working scheduler answers within seconds, even with a long queue. */
const PATIENCE = 60_000;
/** What people call the default scheduler, though it answers to neither. */
const NICKNAMES = ['default', 'kube-scheduler'];
const SYSTEM = 'kube-system';

/** The schedulers that have placed a pod which is still there. */
const schedulersAtWork = memoize((nodes: readonly NodeInfo[]): ReadonlySet<string> => {
  const names = new Set<string>();
  for (const { pods } of nodes) for (const pod of pods) names.add(schedulerOf(pod));
  return names;
});

interface LeaseState {
  isAlive: boolean;
  evidence: string;
}

/** A scheduler that runs without leader election can leave a Lease behind, which then says nothing about it. */
function hasWorkedSince(time: number, { pod, snapshot }: Case): boolean {
  const isNewlyPlaced = (other: Pod): boolean =>
    schedulerOf(other) === schedulerOf(pod) &&
    controllerOf(other)?.kind !== 'Node' &&
    Date.parse(other.metadata.creationTimestamp ?? '') > time;
  return (lastAttempt(pod, snapshot)?.time ?? 0) > time || snapshot.nodes.some(({ pods }) => pods.some(isNewlyPlaced));
}

function leaseOf(situation: Case): LeaseState | undefined {
  const { pod, snapshot } = situation;
  const lease = schedulerOf(pod) === DEFAULT_SCHEDULER ? snapshot.get('Lease', 'kube-scheduler', SYSTEM) : undefined;
  if (!lease?.spec?.renewTime) return undefined;
  const renewed = Date.parse(lease.spec.renewTime);
  const lapses = renewed + (lease.spec.leaseDurationSeconds ?? 0) * 1000 + PATIENCE;
  const isAlive = snapshot.now <= lapses;
  if (!isAlive && hasWorkedSince(lapses, situation)) return undefined;
  return { isAlive, evidence: `Its leader last renewed the Lease ${qualifiedName(lease)} ${ago(renewed, snapshot)}.` };
}

const checkScheduler = (scheduler: string): Proposal =>
  scheduler === DEFAULT_SCHEDULER
    ? {
        title: 'have whoever runs the control plane check kube-scheduler and its log',
        calls: [{ namespace: SYSTEM, args: ['get', 'pods', '-l', 'component=kube-scheduler'] }],
      }
    : { title: `start the scheduler ${scheduler}, or check that one of its profiles has that name` };

const mistyped = (written: string, meant: string): Finding =>
  CAUSES.SchedulerNameMistyped({
    headline: `its schedulerName is ${written}, where ${meant} was probably meant`,
    culprit: `Scheduler/${written}`,
    evidence: ['A scheduler takes only the pods that name it exactly, so none looks at this one.'],
    holdsPod: true,
    basis: 'guessed',
    meant,
  });

const absent = ({ pod, snapshot }: Case, scheduler: string, headline: string, seen: string): Finding =>
  CAUSES.SchedulerAbsent({
    headline,
    culprit: `Scheduler/${scheduler}`,
    evidence: [seen],
    debt: { ...schedulerDebt(pod, snapshot), onceTraced: `its scheduler, ${scheduler}, has not placed it` },
    holdsPod: true,
    advice: [checkScheduler(scheduler)],
  });

function unknownScheduler(situation: Case): Finding | undefined {
  const { pod, snapshot, hypothetical } = situation;
  const scheduler = schedulerOf(pod);
  if (scheduler === DEFAULT_SCHEDULER) return undefined;
  const atWork = schedulersAtWork(snapshot.nodes);
  if (atWork.has(scheduler)) return undefined;
  const meant = NICKNAMES.includes(scheduler)
    ? DEFAULT_SCHEDULER
    : [DEFAULT_SCHEDULER, ...atWork].find((known) => isTypoOf(scheduler, known));
  if (meant !== undefined) return mistyped(scheduler, meant);
  if (hypothetical || !snapshot.knows('Pod') || !snapshot.knows('Node')) return undefined;
  return absent(
    situation,
    scheduler,
    `its schedulerName is ${scheduler}, and no such scheduler seems to be running`,
    'No scheduler has looked at this pod, and no pod on any node was placed by that one.',
  );
}

/** The scheduler's Lease has lapsed, so whatever it said before, it will not try again. */
function lapsedScheduler(situation: Case): Finding | undefined {
  const scheduler = schedulerOf(situation.pod);
  const lease = leaseOf(situation);
  return lease && !lease.isAlive
    ? absent(situation, scheduler, `its scheduler, ${scheduler}, is not running`, lease.evidence)
    : undefined;
}

function silentScheduler(situation: Case): Finding | undefined {
  const { pod, snapshot, verdicts, hypothetical } = situation;
  const scheduler = schedulerOf(pod);
  const age = ageOf(pod.metadata.creationTimestamp, snapshot) ?? 0;
  // Where every node rejects the pod, the filters are the better lead.
  const mayFit = verdicts.some(isOpen) || !snapshot.knows('Node');
  if (hypothetical || age <= PATIENCE || !(mayFit || scheduler !== DEFAULT_SCHEDULER)) return undefined;
  const silence = `${scheduler} has said nothing about it in ${describeDuration(age)}`;
  const lease = leaseOf(situation);
  // While it waits for a volume, a scheduler is silent too; only a replay that fits rules that out.
  if (!lease && (verdicts.some(fits) || scheduler !== DEFAULT_SCHEDULER)) {
    return absent(
      situation,
      scheduler,
      `${silence}, so that scheduler is probably not running`,
      'A scheduler that works places a pod, or says why it cannot, within seconds.',
    );
  }
  return CAUSES.SchedulerSilent({
    headline: lease ? `${silence}, although it is running` : silence,
    culprit: `Scheduler/${scheduler}`,
    evidence: [
      lease?.evidence,
      `It may be ${lease ? '' : 'down, '}behind with its queue, waiting for a volume, or holding the pod in a plugin of its own. Its log would tell.`,
    ],
    waitHelps: null,
    debt: schedulerDebt(pod, snapshot),
    advice: [checkScheduler(scheduler)],
  });
}

export const absentScheduler: Detector<HoldContext> = {
  causes: CAUSES,
  needs: (pod) =>
    conditionOf(pod, 'PodScheduled') ? [] : [{ kind: 'Lease', namespace: SYSTEM, name: 'kube-scheduler' }],
  detect(context, earlier) {
    if (context.isQueued) return [];
    if (context.wasTried) return present([lapsedScheduler(context)]);
    const isSilenceExplained = [...earlier, ...context.attached].some(isHold);
    return present([
      unknownScheduler(context) ?? lapsedScheduler(context) ?? (!isSilenceExplained && silentScheduler(context)),
    ]);
  },
};
