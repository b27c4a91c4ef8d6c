// What a controller that is not refused waits for: an old pod, an earlier replica, or nothing that shows.
import { isDefined, present, sortBy } from '../../model/collections.js';
import { lastFailure } from '../../model/create-failures.js';
import { describing, lastLogLines, listing } from '../../model/edit.js';
import { isReplicaSetKind, namesOf, namespaceOf } from '../../model/kinds.js';
import type { Pod, StatefulSet, Workload } from '../../model/kube/index.js';
import { podsOf, templateOf } from '../../model/owners.js';
import { isPending, isReady, isTerminating } from '../../model/pods.js';
import { count } from '../../model/prose.js';
import type { Need, Snapshot } from '../../model/snapshot.js';
import { memberName, ordinalOf } from '../../simulate/controller-pods.js';
import { culpritOf, defineCauses, type Finding } from '../finding.js';
import { describeGraceEnd, stuckFinding, terminationNeeds, unreachableFinding } from '../terminating.js';
import { isYoungerThan } from '../wording.js';
import { isObserved, reportedBy, type ShortWorkload } from './shortfall.js';

const CAUSES = defineCauses('workloads', {
  /** The controller waits for an old pod that is still within its grace period. Wait. */
  AwaitingTermination: {},
  /** An ordered StatefulSet makes no further pod while one runs and is not ready. Read that pod's log. */
  AwaitingEarlierReplica: {},
  /** Pods are missing, and nothing says why. If it lasts, check kube-controller-manager. */
  PodsNotCreated: { unexplained: true },
});

const USUAL_CREATION = 60_000;

/** A member that has ended and is kept by a finalizer still takes its name, but is in no list of unfinished pods. */
function firstAbsentMember(set: StatefulSet, snapshot: Snapshot): string | undefined {
  const names = new Set(namesOf(podsOf(set, snapshot)));
  const length = Math.min(set.spec.replicas ?? 1, names.size + 1);
  return Array.from({ length }, (_, position) => memberName(set, position)).find((name) => !names.has(name));
}

/** The terminating pods that must be gone before the controller makes others. */
function awaitedPods({ maker, snapshot }: ShortWorkload): Pod[] {
  // Only some Jobs wait, and one that is being refused does not.
  if (maker.kind === 'Job' && lastFailure(maker, maker, snapshot)) return [];
  if (maker.kind === 'Deployment' ? maker.spec.strategy?.type !== 'Recreate' : isReplicaSetKind(maker.kind)) return [];
  const absent = maker.kind === 'StatefulSet' ? firstAbsentMember(maker, snapshot) : undefined;
  const ended = snapshot.get('Pod', absent ?? '', namespaceOf(maker));
  return present([...podsOf(maker, snapshot), ended]).filter(isTerminating);
}

export function waitNeeds({ workload, maker, snapshot }: ShortWorkload): Need[] {
  const pods = podsOf(workload, snapshot);
  if (pods.some(isPending)) return pods.filter(isTerminating).flatMap(terminationNeeds);
  const isUnexplained = maker.kind === 'StatefulSet' && snapshot.knowsEventsAbout(maker) && pods.every(isReady);
  const name = isUnexplained && firstAbsentMember(maker, snapshot);
  return present([name && { kind: 'Pod', namespace: namespaceOf(maker), name }, ...pods.flatMap(terminationNeeds)]);
}

function whyAwaited({ kind }: Workload): string {
  if (kind === 'Deployment') return 'With strategy Recreate, no new pod is made until every old one is gone.';
  return `A ${kind} makes the next pod only once this one is gone.`;
}

const itsPod = ({ metadata }: Pod): string => `its pod ${metadata.name}`;

/** A terminating pod that does not go is a cause whatever else is known. */
export function stuckPodFinding(short: ShortWorkload): Finding | undefined {
  const [first, ...others] = present(awaitedPods(short).map((pod) => stuckFinding(pod, itsPod(pod), short.snapshot)));
  const more = others.length > 0 && `${count(others.length, 'more pod is', 'more pods are')} stuck too.`;
  return first?.with({ evidence: () => [whyAwaited(short.maker), ...(first.evidence ?? []), more] });
}

/** A DaemonSet wants no pod in place of one on a lost node. */
export function lostPodFinding({ workload, snapshot }: ShortWorkload): Finding | undefined {
  const started = workload.kind === 'DaemonSet' ? [] : podsOf(workload, snapshot).filter((pod) => !isPending(pod));
  return started.map((pod) => unreachableFinding(pod, itsPod(pod), snapshot)).find(isDefined);
}

const describeLack = ({ have, wanted }: ShortWorkload): string => `it has ${have} of ${count(wanted, 'pod')}`;

const awaitingTermination = (pod: Pod, short: ShortWorkload): Finding =>
  CAUSES.AwaitingTermination({
    headline: `${describeLack(short)}, and waits for ${pod.metadata.name} to terminate`,
    culprit: culpritOf(short.maker),
    evidence: [whyAwaited(short.maker), `The pod's grace period ${describeGraceEnd(pod, short.snapshot)}.`],
    waitHelps: short.snapshot.get('Node', pod.spec.nodeName ?? '') ? true : null,
  });

function awaitingEarlierReplica(pod: Pod, short: ShortWorkload): Finding {
  const { name } = pod.metadata;
  const waiting = pod.status?.containerStatuses?.find(({ state }) => state?.waiting?.reason);
  const calls = [...describing('pod', name, namespaceOf(pod)), ...lastLogLines(name, namespaceOf(pod))];
  return CAUSES.AwaitingEarlierReplica({
    headline: `${describeLack(short)}, and makes the next only once ${name} is ready`,
    culprit: culpritOf(short.maker),
    evidence: [
      waiting
        ? `Container ${waiting.name} of ${name} is in ${waiting.state?.waiting?.reason ?? ''}.`
        : `${name} runs, and has not passed its readiness probe.`,
      'If it cannot be ready without its peers, as in a quorum, the set needs podManagementPolicy: Parallel.',
    ],
    waitHelps: null,
    debt: { role: 'backend', pods: [pod] },
    advice: { title: `find out why ${name} is not ready`, calls },
  });
}

function notCreated(short: ShortWorkload): Finding {
  const { maker, snapshot } = short;
  const isNew = isYoungerThan(USUAL_CREATION, maker, snapshot);
  const isUnseen = maker.kind !== 'CronJob' && maker.kind !== 'Job' && !isObserved(maker);
  const lack = maker.kind === 'DaemonSet' && isUnseen ? 'it lacks pods' : describeLack(short);
  const { nodeName } = templateOf(maker).spec;
  if (nodeName && !isUnseen && !isNew) {
    const calls = listing('pods', namespaceOf(maker), '--field-selector=status.phase=Failed');
    return CAUSES.PodsNotCreated({
      headline: `${lack}, and its template sets nodeName ${nodeName}, where the kubelet fails any pod that does not fit`,
      culprit: culpritOf(maker),
      waitHelps: null,
      advice: { title: 'see whether its pods have failed, and why', calls },
    });
  }
  const why = isUnseen ? 'has not acted on its latest change' : isNew ? 'is about to make them' : 'has made no more';
  const wereRead = snapshot.knowsEventsAbout(maker);
  const calls = describing(maker.kind.toLowerCase(), maker.metadata.name, namespaceOf(maker));
  return CAUSES.PodsNotCreated({
    headline: `${lack}, and its controller ${why}`,
    culprit: isUnseen ? 'kube-controller-manager' : culpritOf(maker),
    evidence: wereRead ? 'No event says that a pod was refused.' : 'Its events were not read.',
    waitHelps: isNew || null,
    advice: { title: 'if this lasts, have an administrator check kube-controller-manager', calls },
  });
}

/** Why a workload is short although no pod of it is Pending, refused or stuck. Undefined where that is no fault. */
export function waitFinding(short: ShortWorkload): Finding | undefined {
  const { workload, maker, snapshot } = short;
  const pods = podsOf(workload, snapshot);
  if (pods.some((pod) => isPending(pod) && !isTerminating(pod))) return undefined;
  const [leaving] = awaitedPods(short);
  if (leaving) return awaitingTermination(leaving, short);
  const isOrdered = maker.kind === 'StatefulSet' && maker.spec.podManagementPolicy !== 'Parallel';
  const unready = isOrdered && sortBy(pods, ({ metadata }) => ordinalOf(metadata)).find((pod) => !isReady(pod));
  if (unready) return awaitingEarlierReplica(unready, short);
  // A Job between two tries has started its pods, and a workload written by hand has no controller.
  const isExcused = (maker.kind === 'Job' && Boolean(maker.status?.failed)) || maker.metadata.generation === undefined;
  return !isExcused && reportedBy(maker, snapshot) === 'short' ? notCreated(short) : undefined;
}
