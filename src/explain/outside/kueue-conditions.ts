// Where a Kueue Workload stands, by its conditions.
import { parseQueueHold, type QueueHold } from '../../events/kueue.js';
import { sortBy } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { KueueWorkload } from '../../model/kube/index.js';
import { conditionOf } from '../../model/pods.js';
import { count, describeDuration, listOf } from '../../model/prose.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { Advice } from '../finding.js';
import { ageOf, namesOf, says } from '../wording.js';

/** Kueue acts within seconds; after this long its silence means something. */
const PATIENCE = 2 * 60_000;

export interface KueueState {
  /** Reads on from "Kueue holds it in queue q". */
  state: string;
  waitHelps: boolean | null;
  said?: string;
  evidence?: readonly string[];
  advice?: Advice;
}

export const CHECK_KUEUE: Advice = {
  title: 'check that Kueue is running, and read its log',
  calls: [{ args: ['get', 'pods', '--all-namespaces', '-l', 'app.kubernetes.io/name=kueue'] }],
};

export const is = (workload: KueueWorkload, type: string): boolean => conditionOf(workload, type)?.status === 'True';

const describing = (workload: KueueWorkload): Advice['calls'] => [
  { namespace: namespaceOf(workload), args: ['describe', 'workloads.kueue.x-k8s.io', workload.metadata.name] },
];

const refusalOf = (workload: KueueWorkload): string | undefined =>
  (conditionOf(workload, 'QuotaReserved') ?? conditionOf(workload, 'Admitted'))?.message;

const neighboursOf = (workload: KueueWorkload, snapshot: Snapshot): KueueWorkload[] =>
  snapshot.list('Workload', namespaceOf(workload)).filter((other) => other !== workload && !is(other, 'Finished'));

function heldBy(hold: QueueHold | undefined, workload: KueueWorkload, snapshot: Snapshot): KueueState {
  const namespace = namespaceOf(workload);
  switch (hold) {
    case 'gated':
      return {
        state: ' until another controller lifts its admission gate',
        waitHelps: null,
        advice: { title: 'ask whoever runs the controller that the gate names' },
      };
    case 'othersNotReady': {
      const unready = neighboursOf(workload, snapshot).filter(
        (other) => is(other, 'Admitted') && !is(other, 'PodsReady'),
      );
      return {
        state: ', and admits nothing until the pods of every admitted workload are ready',
        waitHelps: null,
        evidence:
          unready.length > 0 ? [`Admitted here, with pods that are not ready: ${listOf(namesOf(unready))}.`] : [],
        advice: {
          title: 'find the admitted workload whose pods do not start, in any namespace',
          calls: [{ args: ['get', 'pods', '--all-namespaces', '--field-selector=status.phase=Pending'] }],
        },
      };
    }
    case 'preempting':
      return { state: ' while it preempts other workloads for it', waitHelps: true };
    case 'quotaInUse':
      return {
        state: ' until there is quota for it',
        waitHelps: true,
        advice: {
          title: "wait, or ask the queue's administrator for more quota",
          calls: [{ namespace, args: ['get', 'workloads.kueue.x-k8s.io'] }],
        },
      };
    case 'topologyFull':
      return {
        state: ', as no domain of its topology has room on its nodes for all its pods',
        waitHelps: null,
        advice: {
          title: 'free or add nodes in one domain, or ask for a wider or only a preferred topology',
          notes: ['Quota will not help.'],
        },
      };
    case 'topologyMismatch':
      return {
        state: ", as its topology request does not suit the queue's flavors",
        waitHelps: false,
        advice: {
          title: "match the pod template's kueue.x-k8s.io/podset-*-topology annotation to a flavor's topologyName",
          calls: [{ args: ['get', 'resourceflavors', '-o', 'yaml'] }],
        },
      };
    case 'inadmissible':
      return {
        state: ', which cannot admit it as it is',
        waitHelps: false,
        advice: {
          title: "use another queue, or ask this one's administrator",
          calls: [{ namespace, args: ['get', 'localqueues'] }],
        },
      };
    case undefined:
      return {
        state: ', and has not admitted it',
        waitHelps: null,
        advice: { title: 'see what its Workload is waiting for', calls: describing(workload) },
      };
  }
}

/** Under StrictFIFO only the head of a queue is tried, so those behind it are told nothing. */
function untried(workload: KueueWorkload, snapshot: Snapshot): KueueState {
  const waiting = neighboursOf(workload, snapshot).filter(
    (other) =>
      other.spec?.queueName === workload.spec?.queueName && other.spec?.active !== false && !is(other, 'QuotaReserved'),
  );
  const head = sortBy(waiting, ({ metadata }) => metadata.creationTimestamp ?? '').find(refusalOf);
  const refusal = head && refusalOf(head);
  if (!head || !refusal) return { state: ', and has not tried to admit it yet', waitHelps: null };
  const { waitHelps } = heldBy(parseQueueHold(refusal), head, snapshot);
  return {
    state: `, behind Workload ${head.metadata.name}`,
    waitHelps: waitHelps === true ? true : null,
    evidence: [says(`Workload ${head.metadata.name}`, refusal)],
    advice: { title: 'see to that workload first: a StrictFIFO queue admits nothing past it', calls: describing(head) },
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
      calls: [{ namespace: namespaceOf(workload), args: ['get', 'events', '--field-selector=type=Warning'] }],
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
    advice: { title: 'see what the checks are waiting for', calls: describing(workload) },
  };
}

export function kueueStateOf(workload: KueueWorkload, snapshot: Snapshot): KueueState {
  const evicted = is(workload, 'Evicted') ? conditionOf(workload, 'Evicted')?.message : undefined;
  if (workload.spec?.active === false) {
    const advice = { title: "find out why the Workload's spec.active was turned off", calls: describing(workload) };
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
      calls: [{ namespace: namespaceOf(workload), args: ['get', 'localqueues'] }],
    };
    return { state: ', as it names no queue and Kueue is set to manage those too', waitHelps: false, advice };
  }
  if (!said) return untried(workload, snapshot);
  const standing = heldBy(parseQueueHold(said), workload, snapshot);
  const before = evicted && evicted !== said ? [says('It had been admitted. Its eviction', evicted)] : [];
  return { ...standing, said, evidence: [...before, ...(standing.evidence ?? [])] };
}
