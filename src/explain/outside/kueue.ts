import { KUEUE } from '../../knowledge/signatures/capacity.js';
import { interpret } from '../../knowledge/signatures/match.js';
import { ANNOTATION } from '../../model/annotations.js';
import { own, sortBy } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import type { KueueWorkload, Pod, Workload } from '../../model/kube/index.js';
import { conditionOf } from '../../model/pods.js';
import { count, describeDuration, listOf } from '../../model/prose.js';
import type { Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { listing, podsOfApp } from '../calls.js';
import { defineCauses, type Finding } from '../finding.js';
import { ageOf, namesOf, says } from '../wording.js';
import { gatesOf, type OutsideController } from './controller.js';

const KUEUE_CAUSES = defineCauses('capacity', {
  /**
   * Kueue holds the pod behind its gate, or the Job suspended. The report names the queue and quotes the Workload.
   * Waiting helps where other workloads hold the quota. It may not behind an admission gate or check, another
   * workload's unready pods, a full topology, a StrictFIFO queue's head, or a back-off after the Job's own pods were
   * not ready. Lifting the gate or resuming the Job by hand would jump the queue, and is never advised.
   */
  WaitingInQueue: {},
  /**
   * Waiting does not help: the queue is missing or inactive, the request is larger than its whole quota, no flavor
   * suits the pod, an admission check has rejected it, or the Workload is deactivated. Use another queue, or ask its
   * administrator.
   */
  QueueCannotAdmit: {},
});

/** Kueue acts within seconds, so it is probably down if it has not acted after this long. */
const PATIENCE = 2 * 60_000;

interface KueueState {
  /** Reads on from "Kueue holds it in queue q". */
  state: string;
  waitHelps: boolean | null;
  said?: string;
  evidence?: readonly string[];
  advice?: Proposal;
}

const CHECK_KUEUE: Proposal = {
  title: 'check that Kueue is running, and read its log',
  calls: podsOfApp('kueue'),
};

const is = (workload: KueueWorkload, type: string): boolean => conditionOf(workload, type)?.status === 'True';

const describeWorkload = (workload: KueueWorkload): Proposal['calls'] => [
  { namespace: namespaceOf(workload), args: ['describe', 'workloads.kueue.x-k8s.io', workload.metadata.name] },
];

const refusalOf = (workload: KueueWorkload): string | undefined =>
  (conditionOf(workload, 'QuotaReserved') ?? conditionOf(workload, 'Admitted'))?.message;

const otherWorkloads = (workload: KueueWorkload, snapshot: Snapshot): KueueWorkload[] =>
  snapshot.list('Workload', namespaceOf(workload)).filter((other) => other !== workload && !is(other, 'Finished'));

function heldBy(refusal: string, workload: KueueWorkload, snapshot: Snapshot): KueueState {
  const { isKnown, kind, details } = interpret(KUEUE, refusal, { namespace: namespaceOf(workload) });
  const unready = (kind === 'othersNotReady' ? otherWorkloads(workload, snapshot) : []).filter(
    (other) => is(other, 'Admitted') && !is(other, 'PodsReady'),
  );
  return {
    state: details.headline,
    waitHelps: details.waitHelps === undefined ? false : details.waitHelps,
    evidence: unready.length > 0 ? [`Admitted here, with pods that are not ready: ${listOf(namesOf(unready))}.`] : [],
    advice: isKnown
      ? details.advice[0]
      : { title: 'see what its Workload is waiting for', calls: describeWorkload(workload) },
  };
}

/** Under StrictFIFO only the head of a queue is tried, so those behind it are told nothing. */
function untried(workload: KueueWorkload, snapshot: Snapshot): KueueState {
  const waiting = otherWorkloads(workload, snapshot).filter(
    (other) =>
      other.spec?.queueName === workload.spec?.queueName && other.spec?.active !== false && !is(other, 'QuotaReserved'),
  );
  const head = sortBy(waiting, ({ metadata }) => metadata.creationTimestamp ?? '').find(refusalOf);
  const refusal = head && refusalOf(head);
  if (!head || !refusal) return { state: ', and has not tried to admit it yet', waitHelps: null };
  const { waitHelps } = heldBy(refusal, head, snapshot);
  return {
    state: `, behind Workload ${head.metadata.name}`,
    waitHelps: waitHelps === true ? true : null,
    evidence: [says(`Workload ${head.metadata.name}`, refusal)],
    advice: {
      title: 'see to that workload first: a StrictFIFO queue admits nothing past it',
      calls: describeWorkload(head),
    },
  };
}

function backingOff(workload: KueueWorkload, snapshot: Snapshot): KueueState | undefined {
  const { count: times = 1, requeueAt } = workload.status?.requeueState ?? {};
  const wait = -(ageOf(requeueAt, snapshot) ?? 0);
  if (wait <= 0) return undefined;
  const evicted = conditionOf(workload, 'Evicted');
  const next = `the next try is in ${describeDuration(wait)}`;
  if (evicted?.reason !== 'PodsReadyTimeout')
    return { state: ` after an eviction; ${next}`, waitHelps: null, said: evicted?.message };
  return {
    state: `: it was admitted ${times === 1 ? 'once' : count(times, 'time')}, and its pods were not ready in time; ${next}`,
    waitHelps: null,
    said: evicted.message,
    advice: {
      title: 'find out why its pods did not start, or ask again while it is admitted',
      calls: listing('events', namespaceOf(workload), '--field-selector=type=Warning'),
    },
  };
}

function awaitingChecks(workload: KueueWorkload): KueueState {
  const checks = workload.status?.admissionChecks?.filter(({ state }) => state !== 'Ready') ?? [];
  const said = checks.map(
    (check) => `${check.name} is ${check.state ?? 'Pending'}${check.message ? `: ${check.message}` : ''}`,
  );
  return {
    state: ' until its admission checks pass; its quota is reserved',
    waitHelps: checks.some(({ state }) => state === 'Rejected') ? false : null,
    said: said.join('; ') || conditionOf(workload, 'Admitted')?.message,
    advice: { title: 'see what the checks are waiting for', calls: describeWorkload(workload) },
  };
}

function kueueStateOf(workload: KueueWorkload, snapshot: Snapshot): KueueState {
  const evicted = is(workload, 'Evicted') ? conditionOf(workload, 'Evicted')?.message : undefined;
  if (workload.spec?.active === false) {
    const advice = {
      title: "find out why the Workload's spec.active was turned off",
      calls: describeWorkload(workload),
    };
    return { state: ', where its Workload is deactivated', waitHelps: false, said: evicted, advice };
  }
  const backOff = backingOff(workload, snapshot);
  if (backOff) return backOff;
  if (is(workload, 'Admitted')) {
    if (evicted) return { state: ', having just evicted it', waitHelps: null, said: evicted };
    const isLate = (ageOf(conditionOf(workload, 'Admitted')?.lastTransitionTime, snapshot) ?? 0) > PATIENCE;
    return isLate
      ? { state: ', though it has been admitted', waitHelps: null, advice: CHECK_KUEUE }
      : { state: ', but has just admitted it', waitHelps: true };
  }
  if (is(workload, 'QuotaReserved')) return awaitingChecks(workload);
  const said = refusalOf(workload);
  if (said && /^LocalQueue +doesn't exist/.test(said)) {
    const advice = {
      title: 'give it the label kueue.x-k8s.io/queue-name, with one of these queues',
      calls: listing('localqueues', namespaceOf(workload)),
    };
    return { state: ', as it names no queue and Kueue is set to manage those too', waitHelps: false, advice };
  }
  if (!said) return untried(workload, snapshot);
  const held = heldBy(said, workload, snapshot);
  const before = evicted && evicted !== said ? [says('It had been admitted. Its eviction', evicted)] : [];
  return { ...held, said, evidence: [...before, ...(held.evidence ?? [])] };
}

const PREFIX = 'kueue.x-k8s.io/';

type Queued = Pod | Workload;

const ownsGate = (gate: string): boolean => gate.startsWith(PREFIX);

const queueOf = (object: Queued): string | undefined => own(object.metadata.labels, `${PREFIX}queue-name`);

export const kueueNeeds = (object: Queued): Need[] => [{ kind: 'Workload', namespace: namespaceOf(object) }];

/** The Workload that names the object or one of its owners, or that the object names. */
export function workloadOf(object: Queued, snapshot: Snapshot): KueueWorkload | undefined {
  const { annotations, labels, ownerReferences = [] } = object.metadata;
  const names = [
    own(annotations, ANNOTATION.kueueWorkload),
    own(labels, `${PREFIX}pod-group-name`),
    own(labels, `${PREFIX}prebuilt-workload-name`),
  ];
  const uids = [object.metadata, ...ownerReferences].flatMap(({ uid }) => uid ?? []);
  const isOurs = ({ metadata }: KueueWorkload): boolean =>
    names.includes(metadata.name) ||
    [own(metadata.labels, `${PREFIX}job-uid`), ...(metadata.ownerReferences ?? []).map(({ uid }) => uid)].some(
      (uid) => uid && uids.includes(uid),
    );
  return snapshot
    .list('Workload', namespaceOf(object))
    .find((workload) => isOurs(workload) && !is(workload, 'Finished'));
}

/** With `manageJobsWithoutQueueName`, a Job needs no label. */
export const isQueued = (object: Queued, snapshot: Snapshot): boolean =>
  queueOf(object) !== undefined ||
  workloadOf(object, snapshot) !== undefined ||
  snapshot.eventsAbout(object).some(({ reason }) => reason === 'CreatedWorkload');

/** Why Kueue holds a gated pod or a suspended Job. `how` says by what means. */
export function kueueFinding(object: Queued, how: string, snapshot: Snapshot): Finding {
  const workload = workloadOf(object, snapshot);
  const queue = workload?.spec?.queueName ?? queueOf(object);
  const isAbsent = !workload && snapshot.knows('Workload', namespaceOf(object));
  const {
    state,
    waitHelps,
    said,
    evidence = [],
    advice,
  }: KueueState = workload
    ? kueueStateOf(workload, snapshot)
    : {
        state: isAbsent ? ', and has made no Workload for it' : '',
        waitHelps: null,
        advice: isAbsent ? CHECK_KUEUE : undefined,
      };
  const name = workload?.metadata.name ?? '';
  return KUEUE_CAUSES[waitHelps === false ? 'QueueCannotAdmit' : 'WaitingInQueue']({
    headline: `Kueue holds it${queue ? ` in queue ${queue}` : ''}${state}`,
    culprit: `LocalQueue/${namespaceOf(object)}/${queue ?? ''}`,
    evidence: [
      said && says(`Workload ${name}`, said),
      ...evidence,
      isAbsent &&
        own(object.metadata.labels, `${PREFIX}pod-group-name`) &&
        'A pod group gets its Workload only once all its pods exist.',
      `${how}; doing so by hand would jump the queue.`,
    ],
    waitHelps,
    debt: advice === CHECK_KUEUE ? { role: 'operator', program: PREFIX } : undefined,
    holdsPod: true,
    advice: advice ? [advice] : [],
  });
}

export const kueue: OutsideController = {
  causes: KUEUE_CAUSES,
  ownsGate,
  needs: (pod) => (gatesOf(pod).some(ownsGate) ? kueueNeeds(pod) : []),
  detect({ pod, snapshot }) {
    const gates = gatesOf(pod).filter(ownsGate);
    return gates.length > 0 ? [kueueFinding(pod, `Kueue lifts the gate ${listOf(gates)} itself`, snapshot)] : [];
  },
};
