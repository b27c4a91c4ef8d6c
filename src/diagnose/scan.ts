// The workloads that a report without names must look at, since a pod that was never made is not Pending.
import { awaitsNode } from '../explain/case.js';
import { plainAnswer, type Explanation } from '../explain/explanation.js';
import { explainMissingPods, missingPodsNeeds } from '../explain/missing-pods/index.js';
import { reportedBy } from '../explain/missing-pods/shortfall.js';
import { mayBeLost } from '../explain/terminating.js';
import { namespaceOf, WORKLOAD_KINDS } from '../model/kinds.js';
import type { Pod, Workload } from '../model/kube/index.js';
import { controllerKey, isBuiltInOwner, isCustomOwner, ownersOf, templateOf, workloadId } from '../model/owners.js';
import { controllerOf, isFinished, isPending, isTerminating } from '../model/pods.js';
import { selectorText } from '../model/selectors.js';
import { podsIn, type Need, type Snapshot } from '../model/snapshot.js';
import { isPasted } from '../model/unprinted.js';
import { selects, type Scope } from './query.js';

/** Beyond this many workloads, one list of all pods is cheaper than a list for each. */
const MOST_POD_LISTS = 12;

/** A Job stands for itself, since its CronJob may have several. */
function isAnsweredAbove(workload: Workload, snapshot: Snapshot): boolean {
  const owner = controllerOf(workload);
  if (isPasted(workload) && ownersOf(workload, snapshot).beyond) return false;
  return owner !== undefined && isBuiltInOwner(owner) && owner.kind === 'Deployment';
}

/** The workloads in scope whose status does not show all their pods, unless Pending pods account for that. */
export function suspectsIn({ namespace, selector }: Scope, snapshot: Snapshot): Workload[] {
  const pending = snapshot.list('Pod', namespace).filter(isPending);
  const waiting = new Set(pending.flatMap((pod) => [controllerKey(pod), workloadId(pod, snapshot)]));
  const isSelected = (workload: Workload): boolean => selects(selector, templateOf(workload).metadata?.labels);
  const isSuspect = (workload: Workload): boolean => {
    const reported = reportedBy(workload, snapshot);
    return reported === 'short' || (reported === 'unready' && !waiting.has(controllerKey(workload)));
  };
  return WORKLOAD_KINDS.flatMap((kind) => snapshot.list(kind, namespace)).filter(
    (workload) =>
      !isTerminating(workload) && !isAnsweredAbove(workload, snapshot) && isSelected(workload) && isSuspect(workload),
  );
}

function ownPodsOf(workload: Workload): Need {
  const selector = workload.kind === 'CronJob' ? undefined : workload.spec.selector;
  return { ...podsIn(namespaceOf(workload)), labelSelector: selector && selectorText(selector) };
}

const replicaSetsOf = (workload: Workload): Need[] =>
  workload.kind === 'Deployment' ? [{ kind: 'ReplicaSet', namespace: namespaceOf(workload) }] : [];

const mayHavePods = (workload: Workload): boolean =>
  workload.kind !== 'CronJob' && !(workload.kind === 'Job' && workload.spec.suspend);

function seesPodsOf(workload: Workload, snapshot: Snapshot): boolean {
  const hasPods = !mayHavePods(workload) || snapshot.hasRead(ownPodsOf(workload));
  return hasPods && replicaSetsOf(workload).every((need) => snapshot.hasRead(need));
}

/** What it takes to say why these workloads, found in `namespace`, lack pods. */
export function suspectNeeds(suspects: readonly Workload[], namespace: string | undefined, snapshot: Snapshot): Need[] {
  const makers = suspects.filter(mayHavePods);
  const isReadAnyway = snapshot.list('Pod', namespace).some(awaitsNode);
  const pods = makers.length > (isReadAnyway ? 0 : MOST_POD_LISTS) ? [podsIn(namespace)] : makers.map(ownPodsOf);
  return [
    ...pods,
    ...suspects.flatMap(replicaSetsOf),
    ...suspects.filter((one) => seesPodsOf(one, snapshot)).flatMap((one) => missingPodsNeeds(one, snapshot)),
  ];
}

/** No status speaks for a pod that an operator has made itself. This one has started, and may be lost. */
export function isOperatorsSuspect(pod: Pod): boolean {
  const owner = controllerOf(pod);
  return owner !== undefined && isCustomOwner(owner) && !isPending(pod) && !isFinished(pod) && mayBeLost(pod);
}

/** A CronJob whose Job is refused shows that only in an event. */
export const cronJobNeeds = (namespace: string | undefined, snapshot: Snapshot): Need[] =>
  snapshot.list('CronJob', namespace).some(({ spec }) => !spec.suspend)
    ? [{ kind: 'Event', namespace, fieldSelector: 'involvedObject.kind=CronJob' }]
    : [];

const UNSEEN = plainAnswer(
  'unknown',
  'its status shows fewer pods than it wants, and its pods or ReplicaSets could not be read',
);

/** Undefined for a workload that has its pods after all, or was paused or suspended by someone. */
export function explainSuspect(workload: Workload, snapshot: Snapshot): Explanation | undefined {
  const explanation = explainMissingPods(workload, snapshot);
  const traits = explanation?.findings[0]?.traits;
  if (traits?.deliberate || explanation?.verdict === 'running') return undefined;
  if (seesPodsOf(workload, snapshot)) return explanation;
  const isShort = workload.metadata.generation !== undefined && reportedBy(workload, snapshot) === 'short';
  if (!isShort) return undefined;
  return explanation && !traits?.unexplained ? explanation : UNSEEN;
}
