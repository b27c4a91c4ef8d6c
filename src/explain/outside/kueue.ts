import { ANNOTATION } from '../../model/annotations.js';
import { own } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { KueueWorkload, Pod, Workload } from '../../model/kube/index.js';
import { conditionOf } from '../../model/pods.js';
import { listOf } from '../../model/prose.js';
import type { Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { ageOf } from '../ages.js';
import type { Advice, Finding } from '../finding.js';
import { says, stated } from '../wording.js';
import { gatesOf, type OutsideController } from './controller.js';

const PREFIX = 'kueue.x-k8s.io/';
/** Kueue acts within seconds; after this long its silence means something. */
const PATIENCE = 2 * 60_000;

/** Quota that others hold, as opposed to quota that the queue will never have. */
const WILL_PASS = /insufficient unused quota|pending preemption|preempted|waiting for|requeue|backoff/i;
const WILL_NOT_PASS =
  /doesn't exist|is inactive|is stopped|insufficient quota|unavailable in ClusterQueue|doesn't match|untolerated taint|validation failed|not found/i;

type Queued = Pod | Workload;

/** Where a Workload stands. `state` reads on from "Kueue holds it in queue q". */
interface Standing {
  state: string;
  waitHelps: boolean | null;
  said?: string;
  advice?: Advice;
}

const ownsGate = (gate: string): boolean => gate.startsWith(PREFIX);

export const queueOf = (object: Queued): string | undefined => own(object.metadata.labels, `${PREFIX}queue-name`);

export const kueueNeeds = (object: Queued): Need[] => [{ kind: 'Workload', namespace: namespaceOf(object) }];

/** The Workload that names the object or one of its owners, or that the object names. */
function workloadOf(object: Queued, snapshot: Snapshot): KueueWorkload | undefined {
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
    .find((workload) => isOurs(workload) && conditionOf(workload, 'Finished')?.status !== 'True');
}

export const isQueued = (object: Queued, snapshot: Snapshot): boolean =>
  queueOf(object) !== undefined || workloadOf(object, snapshot) !== undefined;

const CHECK_KUEUE: Advice = {
  title: 'check that Kueue is running, and read its log',
  calls: [{ args: ['get', 'pods', '--all-namespaces', '-l', 'app.kubernetes.io/name=kueue'] }],
};

function awaitingQuota(said: string | undefined, namespace: string): Standing {
  if (said && !WILL_PASS.test(said) && WILL_NOT_PASS.test(said)) {
    const advice = {
      title: "use another queue, or ask this one's administrator",
      calls: [{ namespace, args: ['get', 'localqueues'] }],
    };
    return { state: ', which cannot admit it as it is', waitHelps: false, said, advice };
  }
  return {
    state: said ? ' until there is quota for it' : ', behind other workloads',
    waitHelps: !said || WILL_PASS.test(said) ? true : null,
    said,
    advice: {
      title: "wait, or ask the queue's administrator for more quota",
      calls: [{ namespace, args: ['get', 'workloads.kueue.x-k8s.io'] }],
    },
  };
}

function standingOf(workload: KueueWorkload, snapshot: Snapshot): Standing {
  const [namespace, { name }] = [namespaceOf(workload), workload.metadata];
  const describe = [{ namespace, args: ['describe', 'workloads.kueue.x-k8s.io', name] }];
  const [reserved, admitted] = [conditionOf(workload, 'QuotaReserved'), conditionOf(workload, 'Admitted')];
  if (workload.spec?.active === false) {
    const advice = { title: "find out why the Workload's spec.active was turned off", calls: describe };
    return {
      state: ', where its Workload is deactivated',
      waitHelps: false,
      said: conditionOf(workload, 'Evicted')?.message,
      advice,
    };
  }
  if (admitted?.status === 'True') {
    const isLate = (ageOf(admitted.lastTransitionTime, snapshot) ?? 0) > PATIENCE;
    return isLate
      ? { state: ', though it has been admitted', waitHelps: null, advice: CHECK_KUEUE }
      : { state: ', but has just admitted it', waitHelps: true };
  }
  if (reserved?.status !== 'True') return awaitingQuota((reserved ?? admitted)?.message, namespace);
  const checks = workload.status?.admissionChecks?.filter(({ state }) => state !== 'Ready') ?? [];
  const said = checks.map(
    (check) => `${check.name} is ${check.state ?? 'Pending'}${check.message ? `: ${check.message}` : ''}`,
  );
  return {
    state: ' until its admission checks pass; its quota is reserved',
    waitHelps: checks.some(({ state }) => state === 'Rejected') ? false : null,
    said: said.join('; ') || admitted?.message,
    advice: { title: 'see what the checks are waiting for', calls: describe },
  };
}

/** Why Kueue holds a gated pod or a suspended Job. `how` says by what means. */
export function kueueFinding(object: Queued, how: string, snapshot: Snapshot): Finding {
  const workload = workloadOf(object, snapshot);
  const queue = workload?.spec?.queueName ?? queueOf(object);
  const isAbsent = !workload && snapshot.knows('Workload', namespaceOf(object));
  const { state, waitHelps, said, advice }: Standing = workload
    ? standingOf(workload, snapshot)
    : {
        state: isAbsent ? ', and has made no Workload for it' : '',
        waitHelps: null,
        advice: isAbsent ? CHECK_KUEUE : undefined,
      };
  const name = workload?.metadata.name ?? '';
  return stated({
    code: waitHelps === false ? 'QueueCannotAdmit' : 'WaitingInQueue',
    headline: `Kueue holds it in ${queue ? `queue ${queue}` : 'its queue'}${state}`,
    culprit: `LocalQueue/${namespaceOf(object)}/${queue ?? ''}`,
    evidence: [
      ...(said ? [says(`Workload ${name}`, said)] : []),
      ...(isAbsent && own(object.metadata.labels, `${PREFIX}pod-group-name`)
        ? ['A pod group gets its Workload only once all its pods exist.']
        : []),
      `${how}; doing so by hand would jump the queue.`,
    ],
    waitHelps,
    holdsPod: true,
    advice: advice ? [advice] : [],
  });
}

export const kueue: OutsideController = {
  ownsGate,
  needs: (pod) => (gatesOf(pod).some(ownsGate) ? kueueNeeds(pod) : []),
  findings({ pod, snapshot }) {
    const gates = gatesOf(pod).filter(ownsGate);
    return gates.length > 0 ? [kueueFinding(pod, `Kueue lifts the gate ${listOf(gates)} itself`, snapshot)] : [];
  },
};
