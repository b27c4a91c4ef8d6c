// Why a workload lacks pods: its controller is suspended, is refused, waits for a pod, or is behind.
import { present } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Workload } from '../../model/kube/index.js';
import { podsOf } from '../../model/owners.js';
import { controllerOf, isPending, isTerminating } from '../../model/pods.js';
import { eventsOf, type Need, type Snapshot } from '../../model/snapshot.js';
import { blockedBy, plainAnswer, type Explanation } from '../explanation.js';
import { culpritOf, defineCauses, type Finding } from '../finding.js';
import { withSource } from '../operators.js';
import { isQueued, kueueFinding, kueueNeeds } from '../outside/kueue.js';
import { terminationNeeds } from '../terminating.js';
import { withEvidence } from '../ties/evidence.js';
import { explainManagedJob, explainUnseenPods, isManagedElsewhere } from './managed-jobs.js';
import { refusalNeeds, reportedRefusal } from './refusals.js';
import { endOf, shortfallOf, type ShortWorkload } from './shortfall.js';
import { lostPodFinding, stuckPodFinding, waitFinding, waitNeeds } from './waits.js';

const CAUSES = defineCauses('workloads', {
  /**
   * A Job is suspended and no queue manages it, or a Deployment was paused before it made its pods. Resume it, or the
   * operator's object that owns it. This is said only of a workload that is named: a scan takes it as meant.
   */
  WorkloadSuspended: { deliberate: true },
});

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
