import { KUEUE } from '../../knowledge/signatures/capacity.js';
import { interpret } from '../../knowledge/signatures/match.js';
import { own, present, type Some } from '../../model/collections.js';
import { describing, listing, podsOfApp, type Proposal } from '../../model/edit.js';
import { oldestFirst } from '../../model/history.js';
import { namesOf, namespaceOf } from '../../model/kinds.js';
import type { Job, KubeObject, KueueWorkload, Pod, Workload } from '../../model/kube/index.js';
import { conditionOf, gatesOf, hasCondition } from '../../model/pods.js';
import { count, describeDuration, listOf } from '../../model/prose.js';
import type { Need, Snapshot } from '../../model/snapshot.js';
import { ANNOTATION } from '../../model/well-known.js';
import type { Case } from '../case.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { ageOf, says } from '../wording.js';

const KUEUE_CAUSES = defineCauses('capacity', {
  /**
   * Kueue holds the pod behind its gate, or the Job suspended. The report names the queue and quotes the Workload.
   * Waiting helps where other workloads hold the quota. It may not behind an admission gate or check, another
   * workload's unready pods, a full topology, a StrictFIFO queue's head, or a back-off after the Job's own pods were
   * not ready. Lifting the gate or resuming the Job by hand would jump the queue, and is never advised.
   */
  WaitingInQueue: { holdsPod: true },
  /**
   * Waiting does not help: the queue is missing or inactive, the request is larger than its whole quota, no flavor
   * suits the pod, an admission check has rejected it, or the Workload is deactivated. Use another queue, or ask its
   * administrator.
   */
  QueueCannotAdmit: { holdsPod: true },
});

const PREFIX = 'kueue.x-k8s.io/';

/** Kueue acts within seconds, so it is probably down if it has not acted after this long. */
const PATIENCE = 2 * 60_000;

interface KueueState {
  /** Reads on from "Kueue holds it in queue q". */
  state: string;
  /** Left out if that is not known. */
  waitHelps?: boolean | null;
  /** The Workload's own words. */
  said?: string;
  evidence?: Some<string>;
  advice?: Proposal;
}

const CHECK_KUEUE: Proposal = { title: 'check that Kueue is running, and read its log', calls: podsOfApp('kueue') };

const lookAt = (workload: KueueWorkload, title: string): Proposal => ({
  title,
  calls: describing('workloads.kueue.x-k8s.io', workload.metadata.name, namespaceOf(workload)),
});

const refusalOf = (workload: KueueWorkload): string | undefined =>
  (conditionOf(workload, 'QuotaReserved') ?? conditionOf(workload, 'Admitted'))?.message;

const otherWorkloads = (workload: KueueWorkload, snapshot: Snapshot): KueueWorkload[] =>
  snapshot
    .list('Workload', namespaceOf(workload))
    .filter((other) => other !== workload && !hasCondition(other, 'Finished'));

function heldBy(said: string, workload: KueueWorkload, snapshot: Snapshot): KueueState {
  const { isKnown, kind, details } = interpret(KUEUE, said, { namespace: namespaceOf(workload) });
  const { headline: state, waitHelps = false } = details;
  const others = kind === 'othersNotReady' ? otherWorkloads(workload, snapshot) : [];
  const unready = listOf(
    namesOf(others.filter((other) => hasCondition(other, 'Admitted') && !hasCondition(other, 'PodsReady'))),
  );
  const evicted = evictionOf(workload);
  const evidence = [
    evicted && evicted !== said && says('It had been admitted. Its eviction', evicted),
    unready && `Admitted here, with pods that are not ready: ${unready}.`,
  ];
  const advice = isKnown ? details.advice[0] : lookAt(workload, 'see what its Workload is waiting for');
  return { state, waitHelps, said, evidence, advice };
}

const evictionOf = (workload: KueueWorkload): string | undefined =>
  hasCondition(workload, 'Evicted') ? conditionOf(workload, 'Evicted')?.message : undefined;

/** Under StrictFIFO only the head of a queue is tried, so those behind it are told nothing. */
function untried(workload: KueueWorkload, snapshot: Snapshot): KueueState {
  const waiting = otherWorkloads(workload, snapshot).filter(
    (other) =>
      other.spec?.queueName === workload.spec?.queueName &&
      other.spec?.active !== false &&
      !hasCondition(other, 'QuotaReserved'),
  );
  const head = oldestFirst(waiting).find(refusalOf);
  const refusal = head && refusalOf(head);
  if (!head || !refusal) return { state: ', and has not tried to admit it yet' };
  return {
    state: `, behind Workload ${head.metadata.name}`,
    waitHelps: heldBy(refusal, head, snapshot).waitHelps === true ? true : null,
    evidence: says(`Workload ${head.metadata.name}`, refusal),
    advice: lookAt(head, `get Workload ${head.metadata.name} admitted or removed: StrictFIFO lets nothing past it`),
  };
}

function backingOff(workload: KueueWorkload, wait: number): KueueState {
  const { reason, message: said } = conditionOf(workload, 'Evicted') ?? {};
  const next = `the next try is in ${describeDuration(wait)}`;
  if (reason !== 'PodsReadyTimeout') return { state: ` after an eviction; ${next}`, said };
  const times = workload.status?.requeueState?.count ?? 1;
  const state = `: it was admitted ${times === 1 ? 'once' : count(times, 'time')}, and its pods were not ready in time; ${next}`;
  const title = 'find out why its pods did not start, or ask again while it is admitted';
  const calls = listing('events', namespaceOf(workload), '--field-selector=type=Warning');
  return { state, said, advice: { title, calls } };
}

function awaitingChecks(workload: KueueWorkload): KueueState {
  const checks = workload.status?.admissionChecks?.filter(({ state }) => state !== 'Ready') ?? [];
  const said = checks.map(
    ({ name, state = 'Pending', message = '' }) => `${name} is ${state}${message && `: ${message}`}`,
  );
  return {
    state: ' until its admission checks pass; its quota is reserved',
    waitHelps: checks.some(({ state }) => state === 'Rejected') ? false : null,
    said: said.join('; ') || conditionOf(workload, 'Admitted')?.message,
    advice: lookAt(workload, 'see what the checks are waiting for'),
  };
}

function kueueStateOf(workload: KueueWorkload, snapshot: Snapshot): KueueState {
  const evicted = evictionOf(workload);
  if (workload.spec?.active === false) {
    const advice = lookAt(workload, "find out why the Workload's spec.active was turned off");
    return { state: ', where its Workload is deactivated', waitHelps: false, said: evicted, advice };
  }
  const wait = -(ageOf(workload.status?.requeueState?.requeueAt, snapshot) ?? 0);
  if (wait > 0) return backingOff(workload, wait);
  if (hasCondition(workload, 'Admitted')) {
    if (evicted) return { state: ', having just evicted it', said: evicted };
    const isLate = (ageOf(conditionOf(workload, 'Admitted')?.lastTransitionTime, snapshot) ?? 0) > PATIENCE;
    if (isLate) return { state: ', though it has been admitted', advice: CHECK_KUEUE };
    return { state: ', but has just admitted it', waitHelps: true };
  }
  if (hasCondition(workload, 'QuotaReserved')) return awaitingChecks(workload);
  const said = refusalOf(workload);
  if (!said) return untried(workload, snapshot);
  if (!/^LocalQueue +doesn't exist/.test(said)) return heldBy(said, workload, snapshot);
  const title = `give it the label ${PREFIX}queue-name, with one of these queues`;
  const advice = { title, calls: listing('localqueues', namespaceOf(workload)) };
  return { state: ', as it names no queue and Kueue is set to manage those too', waitHelps: false, advice };
}

type Queued = Pod | Workload;

export const isKueueGate = (gate: string): boolean => gate.startsWith(PREFIX);

const labelOf = ({ metadata }: KubeObject, name: string): string | undefined => own(metadata.labels, PREFIX + name);

export const kueueNeeds = (object: Queued): Need[] => [{ kind: 'Workload', namespace: namespaceOf(object) }];

/** The Workload that names the object or one of its owners, or that the object names. */
function workloadOf(object: Queued, snapshot: Snapshot): KueueWorkload | undefined {
  const { annotations, ownerReferences = [] } = object.metadata;
  const labels = ['pod-group-name', 'prebuilt-workload-name'].map((name) => labelOf(object, name));
  const names = [own(annotations, ANNOTATION.kueueWorkload), ...labels];
  const uids = present([object.metadata, ...ownerReferences].map(({ uid }) => uid));
  const isOurs = (workload: KueueWorkload): boolean =>
    names.includes(workload.metadata.name) ||
    uids.includes(labelOf(workload, 'job-uid') ?? '') ||
    (workload.metadata.ownerReferences ?? []).some(({ uid = '' }) => uids.includes(uid));
  return snapshot.list('Workload', namespaceOf(object)).find((one) => isOurs(one) && !hasCondition(one, 'Finished'));
}

/** Where MultiKueue has sent a Job. Older releases name the cluster only in the admission check. */
export function workerClusterOf(job: Job, snapshot: Snapshot): string | undefined {
  const { clusterName, admissionChecks = [] } = workloadOf(job, snapshot)?.status ?? {};
  return clusterName ?? /got reservation on "([^"]+)"/.exec(admissionChecks.map(({ message }) => message).join())?.[1];
}

/** With `manageJobsWithoutQueueName`, a Job needs no label. */
export const isQueued = (object: Queued, snapshot: Snapshot): boolean =>
  labelOf(object, 'queue-name') !== undefined ||
  workloadOf(object, snapshot) !== undefined ||
  snapshot.eventsAbout(object).some(({ reason }) => reason === 'CreatedWorkload');

function withoutWorkload(object: Queued, snapshot: Snapshot): KueueState {
  if (!snapshot.knows('Workload', namespaceOf(object))) return { state: '' };
  const evidence = [labelOf(object, 'pod-group-name') && 'A pod group gets its Workload only once all its pods exist.'];
  return { state: ', and has made no Workload for it', evidence, advice: CHECK_KUEUE };
}

/** Why Kueue holds a gated pod or a suspended Job. `how` says by what means. */
export function kueueFinding(object: Queued, how: string, snapshot: Snapshot): Finding {
  const workload = workloadOf(object, snapshot);
  const queue = workload?.spec?.queueName ?? labelOf(object, 'queue-name') ?? '';
  const held = workload ? kueueStateOf(workload, snapshot) : withoutWorkload(object, snapshot);
  const { state, waitHelps = null, said, evidence, advice } = held;
  const quoted = workload && said && says(`Workload ${workload.metadata.name}`, said);
  return KUEUE_CAUSES[waitHelps === false ? 'QueueCannotAdmit' : 'WaitingInQueue']({
    headline: `Kueue holds it${queue && ` in queue ${queue}`}${state}`,
    culprit: `LocalQueue/${namespaceOf(object)}/${queue}`,
    evidence: [quoted, ...present(evidence), `${how}; doing so by hand would jump the queue.`],
    waitHelps,
    debt: advice === CHECK_KUEUE ? { role: 'operator', program: PREFIX } : undefined,
    advice,
  });
}

export const kueue: Detector<Case> = {
  needs: (pod) => (gatesOf(pod).some(isKueueGate) ? kueueNeeds(pod) : []),
  detect({ pod, snapshot }) {
    const gates = gatesOf(pod).filter(isKueueGate);
    return gates.length > 0 && kueueFinding(pod, `Kueue lifts the gate ${listOf(gates)} itself`, snapshot);
  },
};
