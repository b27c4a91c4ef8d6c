import { ANNOTATION } from '../../model/annotations.js';
import { own } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { KueueWorkload, Pod, Workload } from '../../model/kube/index.js';
import { listOf } from '../../model/prose.js';
import type { Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { defineCauses, type Finding } from '../finding.js';
import { says } from '../wording.js';
import { gatesOf, type OutsideController } from './controller.js';
import { CHECK_KUEUE, is, kueueStateOf, type KueueState } from './kueue-conditions.js';

export const KUEUE_CAUSES = defineCauses('capacity', {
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
      ...(said ? [says(`Workload ${name}`, said)] : []),
      ...evidence,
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
  causes: KUEUE_CAUSES,
  ownsGate,
  needs: (pod) => (gatesOf(pod).some(ownsGate) ? kueueNeeds(pod) : []),
  detect({ pod, snapshot }) {
    const gates = gatesOf(pod).filter(ownsGate);
    return gates.length > 0 ? [kueueFinding(pod, `Kueue lifts the gate ${listOf(gates)} itself`, snapshot)] : [];
  },
};
