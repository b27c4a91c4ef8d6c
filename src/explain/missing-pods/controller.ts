// A controller that nothing refuses, and that still makes no pod: it is suspended, waits for a pod, or is behind.
import { isDefined, sortBy } from '../../model/collections.js';
import { isReplicaSetKind, namespaceOf } from '../../model/kinds.js';
import type { Pod, StatefulSet, Workload } from '../../model/kube/index.js';
import { podsOf, templateOf } from '../../model/owners.js';
import { controllerOf, isPending, isReady, isTerminating } from '../../model/pods.js';
import { count } from '../../model/prose.js';
import type { Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { memberName, ordinalOf } from '../../simulate/controller-pods.js';
import { describing, lastLogLines, listing } from '../calls.js';
import { culpritOf } from '../case.js';
import { defineCauses, present, type Detector, type Finding } from '../finding.js';
import { isQueued, kueueFinding } from '../outside/kueue.js';
import {
  describeGraceEnd,
  stuckFinding,
  TERMINATION_CAUSES,
  terminationNeeds,
  unreachableFinding,
} from '../terminating.js';
import { isYoungerThan } from '../wording.js';
import { isObserved, reportedBy, type ReplicaShortfall, type ShortWorkload } from './shortfall.js';

const CONTROLLER_CAUSES = defineCauses('workloads', {
  /** The controller waits for an old pod that is still within its grace period. Wait. */
  AwaitingTermination: {},
  /** An ordered StatefulSet makes no further pod while one runs and is not ready. Read that pod's log. */
  AwaitingEarlierReplica: {},
  /** Pods are missing, and nothing says why. If it lasts, check kube-controller-manager. */
  PodsNotCreated: { unexplained: true },
  /**
   * A Job is suspended and no queue manages it, or a Deployment was paused before it made its pods. Resume it, or the
   * operator's object that owns it. This is said only of a workload that is named: a scan takes it as meant.
   */
  WorkloadSuspended: { deliberate: true },
});

const USUAL_CREATION = 60_000;

/** A list of unfinished pods lacks a member that has ended and is kept by a finalizer, which still takes the name. */
function firstAbsentMember(set: StatefulSet, snapshot: Snapshot): string | undefined {
  const present = new Set(podsOf(set, snapshot).map(({ metadata }) => metadata.name));
  const length = Math.min(set.spec.replicas ?? 1, present.size + 1);
  return Array.from({ length }, (_, position) => memberName(set, position)).find((name) => !present.has(name));
}

/** The terminating pods that must be gone before the controller makes others. */
function awaitedPods(workload: Workload, { maker }: ReplicaShortfall, snapshot: Snapshot): Pod[] {
  const isRecreate = maker.kind === 'Deployment' && maker.spec.strategy?.type === 'Recreate';
  if (!isRecreate && (maker.kind === 'Deployment' || isReplicaSetKind(maker.kind))) return [];
  const absent = maker.kind === 'StatefulSet' ? firstAbsentMember(maker, snapshot) : undefined;
  const ended = snapshot.get('Pod', absent ?? '', namespaceOf(workload));
  return [...podsOf(maker, snapshot), ...(ended ? [ended] : [])].filter(isTerminating);
}

function waitNeeds(workload: Workload, { maker }: ReplicaShortfall, snapshot: Snapshot): Need[] {
  const pods = podsOf(workload, snapshot);
  if (pods.some(isPending)) return pods.filter(isTerminating).flatMap(terminationNeeds);
  const isUnexplained = maker.kind === 'StatefulSet' && snapshot.knowsEventsAbout(maker) && pods.every(isReady);
  const absent = isUnexplained ? firstAbsentMember(maker, snapshot) : undefined;
  const member: Need[] = absent ? [{ kind: 'Pod', namespace: namespaceOf(workload), name: absent }] : [];
  return [...member, ...pods.flatMap(terminationNeeds)];
}

function whyAwaited({ kind }: Workload): string {
  if (kind === 'Deployment') return 'With strategy Recreate, no new pod is made until every old one is gone.';
  return `A ${kind} makes the next pod only once this one is gone.`;
}

const itsPod = ({ metadata }: Pod): string => `its pod ${metadata.name}`;

/** A terminating pod that does not go is a cause whatever else is known. */
function stuckPodFindings({ workload, shortfall, snapshot }: ShortWorkload): Finding[] {
  const [first, ...others] = awaitedPods(workload, shortfall, snapshot)
    .map((pod) => stuckFinding(pod, itsPod(pod), snapshot))
    .filter(isDefined);
  const more = others.length > 0 && `${count(others.length, 'more pod is', 'more pods are')} stuck too.`;
  return first ? [first.with({ evidence: () => [whyAwaited(shortfall.maker), ...(first.evidence ?? []), more] })] : [];
}

/** A DaemonSet wants no pod in place of one on a lost node. */
export const lostPodFinding = (workload: Workload, snapshot: Snapshot): Finding | undefined =>
  (workload.kind === 'DaemonSet' ? [] : podsOf(workload, snapshot))
    .filter((pod) => !isPending(pod))
    .map((pod) => unreachableFinding(pod, itsPod(pod), snapshot))
    .find(isDefined);

const describeLack = ({ have, wanted }: ReplicaShortfall): string => `it has ${have} of ${count(wanted, 'pod')}`;

function awaitingTermination(pod: Pod, shortfall: ReplicaShortfall, snapshot: Snapshot): Finding {
  return CONTROLLER_CAUSES.AwaitingTermination({
    headline: `${describeLack(shortfall)}, and waits for ${pod.metadata.name} to terminate`,
    culprit: culpritOf(shortfall.maker),
    evidence: [whyAwaited(shortfall.maker), `The pod's grace period ${describeGraceEnd(pod, snapshot)}.`],
    waitHelps: snapshot.get('Node', pod.spec.nodeName ?? '') ? true : null,
  });
}

function awaitingEarlierReplica(pod: Pod, shortfall: ReplicaShortfall): Finding {
  const { name } = pod.metadata;
  const waiting = pod.status?.containerStatuses?.find(({ state }) => state?.waiting?.reason);
  const calls = [...describing('pod', name, namespaceOf(pod)), ...lastLogLines(name, namespaceOf(pod))];
  return CONTROLLER_CAUSES.AwaitingEarlierReplica({
    headline: `${describeLack(shortfall)}, and makes the next only once ${name} is ready`,
    culprit: culpritOf(shortfall.maker),
    evidence: [
      waiting
        ? `Container ${waiting.name} of ${name} is in ${waiting.state?.waiting?.reason ?? ''}.`
        : `${name} runs, and has not passed its readiness probe.`,
      'If it cannot be ready without its peers, as in a quorum, the set needs podManagementPolicy: Parallel.',
    ],
    waitHelps: null,
    debt: { role: 'backend', pods: [pod] },
    advice: [{ title: `find out why ${name} is not ready`, calls }],
  });
}

function notCreated(shortfall: ReplicaShortfall, snapshot: Snapshot): Finding {
  const { maker } = shortfall;
  const isNew = isYoungerThan(USUAL_CREATION, maker, snapshot);
  const isUnseen = maker.kind !== 'CronJob' && maker.kind !== 'Job' && !isObserved(maker);
  const lack = maker.kind === 'DaemonSet' && isUnseen ? 'it lacks pods' : describeLack(shortfall);
  const why = isUnseen ? 'has not acted on its latest change' : isNew ? 'is about to make them' : 'has made no more';
  const describe = { namespace: namespaceOf(maker), args: ['describe', maker.kind.toLowerCase(), maker.metadata.name] };
  const { nodeName } = templateOf(maker).spec;
  if (nodeName && !isUnseen && !isNew)
    return CONTROLLER_CAUSES.PodsNotCreated({
      headline: `${lack}, and its template sets nodeName ${nodeName}, where the kubelet fails any pod that does not fit`,
      culprit: culpritOf(maker),
      waitHelps: null,
      advice: [
        {
          title: 'see whether its pods have failed, and why',
          calls: listing('pods', namespaceOf(maker), '--field-selector=status.phase=Failed'),
        },
      ],
    });
  return CONTROLLER_CAUSES.PodsNotCreated({
    headline: `${lack}, and its controller ${why}`,
    culprit: isUnseen ? 'kube-controller-manager' : culpritOf(maker),
    evidence: [
      snapshot.knowsEventsAbout(maker) ? 'No event says that a pod was refused.' : 'Its events were not read.',
    ],
    waitHelps: isNew || null,
    advice: [{ title: 'if this lasts, have an administrator check kube-controller-manager', calls: [describe] }],
  });
}

/** Why a workload is short although no pod of it is Pending, refused or stuck. Undefined where that is no fault. */
function waitFinding(workload: Workload, shortfall: ReplicaShortfall, snapshot: Snapshot): Finding | undefined {
  const { maker } = shortfall;
  const pods = podsOf(workload, snapshot);
  if (pods.some((pod) => isPending(pod) && !isTerminating(pod))) return undefined;
  const [leaving] = awaitedPods(workload, shortfall, snapshot);
  if (leaving) return awaitingTermination(leaving, shortfall, snapshot);
  const isOrdered = maker.kind === 'StatefulSet' && maker.spec.podManagementPolicy !== 'Parallel';
  const unready = isOrdered
    ? sortBy(pods, ({ metadata }) => ordinalOf(metadata)).find((pod) => !isReady(pod))
    : undefined;
  if (unready) return awaitingEarlierReplica(unready, shortfall);
  // A Job between two tries has started its pods, and a workload written by hand has no controller.
  const isExcused = (maker.kind === 'Job' && Boolean(maker.status?.failed)) || maker.metadata.generation === undefined;
  return !isExcused && reportedBy(maker, snapshot) === 'short' ? notCreated(shortfall, snapshot) : undefined;
}

export const stuckPredecessor: Detector<ShortWorkload, ShortWorkload> = {
  causes: TERMINATION_CAUSES,
  detect: stuckPodFindings,
};

export const lostPod: Detector<ShortWorkload, ShortWorkload> = {
  causes: TERMINATION_CAUSES,
  detect: ({ workload, snapshot }) => present([lostPodFinding(workload, snapshot)]),
};

export const idleController: Detector<ShortWorkload, ShortWorkload> = {
  causes: CONTROLLER_CAUSES,
  needs: ({ workload, shortfall }, snapshot) => waitNeeds(workload, shortfall, snapshot),
  detect: ({ workload, shortfall, snapshot }) => present([waitFinding(workload, shortfall, snapshot)]),
};

export const isSuspended = (maker: Workload): boolean =>
  maker.kind === 'Job' ? maker.spec.suspend === true : maker.kind === 'Deployment' && maker.spec.paused === true;

function suspended(maker: Workload, snapshot: Snapshot): Finding {
  if (maker.kind === 'Job' && isQueued(maker, snapshot)) {
    return kueueFinding(maker, `Kueue resumes the suspended Job ${maker.metadata.name} itself`, snapshot);
  }
  const [{ name }, owner] = [maker.metadata, controllerOf(maker)];
  const [state, spec] = maker.kind === 'Job' ? ['suspended', { suspend: false }] : ['paused', { paused: false }];
  return CONTROLLER_CAUSES.WorkloadSuspended({
    headline: `${maker.kind} ${name} is ${state}, so it creates no pod`,
    culprit: culpritOf(maker),
    advice: [
      owner && owner.kind !== 'CronJob'
        ? { title: `resume its owner, ${owner.kind} ${owner.name}` }
        : {
            title: `resume it, unless whoever ${state} it still has reason to`,
            edits: [{ type: 'merge', object: maker, patch: { spec } }],
          },
    ],
  });
}

export const suspension: Detector<ShortWorkload, ShortWorkload> = {
  causes: CONTROLLER_CAUSES,
  detect: ({ shortfall: { maker }, snapshot }) => (isSuspended(maker) ? [suspended(maker, snapshot)] : []),
};
