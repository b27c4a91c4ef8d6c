// Why a workload lacks pods: its controller is suspended, is refused, waits for a pod, or is behind.
import { isDefined, present, sortBy } from '../../model/collections.js';
import { describing, lastLogLines, listing, type Proposal } from '../../model/edit.js';
import { isReplicaSetKind, namesOf, namespaceOf } from '../../model/kinds.js';
import type { Job, Pod, StatefulSet, Workload } from '../../model/kube/index.js';
import { podsOf, templateOf } from '../../model/owners.js';
import { controllerOf, isPending, isReady, isTerminating } from '../../model/pods.js';
import { count } from '../../model/prose.js';
import { eventsOf, type Need, type Snapshot } from '../../model/snapshot.js';
import { lastFailure } from '../../model/workload-status.js';
import { memberName, ordinalOf } from '../../simulate/controller-pods.js';
import { blockedBy, plainAnswer, type Explanation } from '../explanation.js';
import { culpritOf, defineCauses, type Finding, type FindingDetails } from '../finding.js';
import { withSource } from '../operators.js';
import { isQueued, kueueFinding, kueueNeeds, workerClusterOf } from '../outside/kueue.js';
import { describeGraceEnd, stuckFinding, terminationNeeds, unreachableFinding } from '../terminating.js';
import { withEvidence } from '../ties/evidence.js';
import { isYoungerThan, USUAL_CREATION } from '../wording.js';
import { refusalNeeds, reportedRefusal } from './refusals.js';
import { endOf, isObserved, reportedBy, shortfallOf, type ShortWorkload } from './shortfall.js';

const CAUSES = defineCauses('workloads', {
  /**
   * The Job has `spec.managedBy`, so this cluster makes no pod for it. MultiKueue's worker cluster is named: ask
   * there. The verdict is `unknown`, or `running` once the copied status shows the pods ready. A file that lacks the
   * field gets this cause if the Job counts active pods that are not in it.
   */
  JobManagedElsewhere: {},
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

const MULTIKUEUE = 'kueue.x-k8s.io/multikueue';
const JOB_CONTROLLER = 'kubernetes.io/job-controller';

export const isManagedElsewhere = (maker: Workload): boolean =>
  maker.kind === 'Job' && (maker.spec.managedBy ?? JOB_CONTROLLER) !== JOB_CONTROLLER;

export function explainManagedJob({ maker, wanted, snapshot }: ShortWorkload): Explanation | undefined {
  if (maker.kind !== 'Job') return undefined;
  const cluster = workerClusterOf(maker, snapshot);
  if (!cluster && (maker.spec.suspend || !isManagedElsewhere(maker))) return undefined;
  const { managedBy = MULTIKUEUE } = maker.spec;
  const where = cluster ? `cluster ${cluster}` : 'another cluster';
  const elsewhere = managedBy === MULTIKUEUE ? `MultiKueue has sent it to ${where}` : `it is managed by ${managedBy}`;
  const ready = maker.status?.ready ?? 0;
  if (ready >= wanted) return plainAnswer('running', `${elsewhere}, and its status says that its pods are ready`);
  const askThere = `ask for job/${maker.metadata.name} in namespace ${namespaceOf(maker)} of ${where}, with --context`;
  return outOfSight(maker, {
    headline: `${elsewhere}, so this cluster's Job controller makes no pod for it`,
    evidence: [`By its status, ${ready} of its ${wanted} pods are ready.`],
    advice: { title: managedBy === MULTIKUEUE ? askThere : `ask whoever runs ${managedBy}` },
  });
}

/** The API server always sets `backoffLimit`. A file saved by an early release lacks it, and `managedBy` with it. */
export function explainUnseenPods(maker: Workload): Explanation | undefined {
  if (maker.kind !== 'Job' || maker.spec.backoffLimit !== undefined || !maker.status?.active) return undefined;
  return outOfSight(maker, {
    headline: `its status counts ${count(maker.status.active, 'active pod')}, and the dump has none`,
    evidence: ['They may run on another cluster: the dump does not say whether the Job has spec.managedBy.'],
  });
}

function outOfSight(job: Job, text: Omit<FindingDetails, 'culprit'>): Explanation {
  const finding = CAUSES.JobManagedElsewhere({ ...text, culprit: culpritOf(job), waitHelps: null });
  return plainAnswer('unknown', finding.headline, finding);
}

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

const isSuspended = (maker: Workload): boolean =>
  maker.kind === 'Job' ? maker.spec.suspend === true : maker.kind === 'Deployment' && maker.spec.paused === true;

function suspended({ maker, snapshot }: ShortWorkload): Finding {
  const [{ name }, owner] = [maker.metadata, controllerOf(maker)];
  if (maker.kind === 'Job' && isQueued(maker, snapshot))
    return kueueFinding(maker, `Kueue resumes the suspended Job ${name} itself`, snapshot);
  const [state, spec] = maker.kind === 'Job' ? ['suspended', { suspend: false }] : ['paused', { paused: false }];
  const resume: Proposal = {
    title: `resume it, unless whoever ${state} it still has reason to`,
    edits: [{ type: 'merge', object: maker, patch: { spec } }],
  };
  return CAUSES.WorkloadSuspended({
    headline: `${maker.kind} ${name} is ${state}, so it creates no pod`,
    culprit: culpritOf(maker),
    advice: [owner && owner.kind !== 'CronJob' ? { title: `resume its owner, ${owner.kind} ${owner.name}` } : resume],
  });
}

function causeOf(short: ShortWorkload): Finding | undefined {
  if (short.have >= short.wanted) return lostPodFinding(short);
  if (isSuspended(short.maker)) return suspended(short);
  return stuckPodFinding(short) ?? reportedRefusal(short) ?? lostPodFinding(short) ?? waitFinding(short);
}

/** What it takes to say why a workload lacks pods, as far as `snapshot` shows. */
export function missingPodsNeeds(workload: Workload, snapshot: Snapshot): Need[] {
  const short = shortfallOf(workload, snapshot);
  const { maker, wanted, have } = short;
  if (have >= wanted && maker.kind !== 'CronJob') {
    const started = podsOf(workload, snapshot).filter((pod) => !isPending(pod) && !isTerminating(pod));
    return workload.kind === 'DaemonSet' ? [] : started.flatMap(terminationNeeds);
  }
  const events = eventsOf(maker.metadata.name, namespaceOf(maker));
  if (isManagedElsewhere(maker)) return kueueNeeds(maker);
  if (!isSuspended(maker)) return [events, ...refusalNeeds(short), ...waitNeeds(short)];
  if (maker.kind !== 'Job') return [];
  // Kueue may hold any Job. Where its Workloads cannot be read, its event on the Job is the sign.
  return present([...kueueNeeds(maker), !snapshot.knows('Workload', namespaceOf(maker)) && events]);
}

/** Why it is right that a workload has no pod. */
function whyIdle(maker: Workload): string {
  if (maker.kind === 'CronJob')
    return maker.spec.suspend ? 'it is suspended, so it starts no Job' : 'none of its Jobs is running';
  const end = maker.kind === 'Job' ? endOf(maker) : undefined;
  if (end) return `it has ${end.startsWith('Fail') ? 'failed' : 'completed'}, so it wants no pod`;
  return 'it is scaled to zero, so it wants no pod';
}

/** Explains a workload that wants no pod, or lacks some for a reason that no Pending pod shows. Else undefined. */
export function explainMissingPods(workload: Workload, snapshot: Snapshot): Explanation | undefined {
  const short = shortfallOf(workload, snapshot);
  const { maker, wanted, have } = short;
  const hasNone = podsOf(workload, snapshot).length === 0;
  // A Deployment's new ReplicaSet can be at zero while the Deployment is not.
  const wantsNone = workload.kind === 'Deployment' ? workload.spec.replicas === 0 : wanted <= 0;
  if (wantsNone && hasNone) return plainAnswer('running', whyIdle(maker));
  const managed = have === 0 && explainManagedJob(short);
  if (managed) return managed;
  const finding = causeOf(short);
  if (finding) return withSource(blockedBy(withEvidence(finding, workload, snapshot)), workload, snapshot);
  return hasNone ? explainUnseenPods(maker) : undefined;
}
