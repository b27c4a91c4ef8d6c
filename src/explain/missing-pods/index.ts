import { namespaceOf } from '../../model/kinds.js';
import type { Workload } from '../../model/kube/index.js';
import { podsOf } from '../../model/owners.js';
import { isPending, isTerminating } from '../../model/pods.js';
import { eventsOf, type Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { blockedBy, type Explanation } from '../explanation.js';
import { detectAll, needsOfAll, type Finding } from '../finding.js';
import { withSource } from '../operators.js';
import { kueueNeeds } from '../outside/kueue.js';
import { explainManagedJob, explainNoPods, explainUnseenPods, isManagedElsewhere } from '../outside/managed-jobs.js';
import { MISSING_PODS_STAGE } from '../registry.js';
import { terminationNeeds } from '../terminating.js';
import { withEvidence } from '../ties/evidence.js';
import { isSuspended, lostPodFinding } from './controller.js';
import { endOf, shortfallOf, type ReplicaShortfall } from './shortfall.js';

/** What it takes to say why a workload lacks pods, as far as `snapshot` shows. */
export function missingPodsNeeds(workload: Workload, snapshot: Snapshot): Need[] {
  const shortfall = shortfallOf(workload, snapshot);
  const { maker, wanted, have } = shortfall;
  if (have >= wanted && maker.kind !== 'CronJob') {
    const started = podsOf(workload, snapshot).filter((pod) => !isPending(pod) && !isTerminating(pod));
    return workload.kind === 'DaemonSet' ? [] : started.flatMap(terminationNeeds);
  }
  const namespace = namespaceOf(workload);
  const events = eventsOf(maker.metadata.name, namespace);
  if (isManagedElsewhere(maker)) return kueueNeeds(maker);
  // Kueue may hold any Job. Where its Workloads cannot be read, its event on the Job is the sign.
  if (isSuspended(maker))
    return maker.kind === 'Job'
      ? [...kueueNeeds(maker), ...(snapshot.knows('Workload', namespace) ? [] : [events])]
      : [];
  return [events, ...needsOfAll(MISSING_PODS_STAGE, { workload, shortfall, snapshot }, snapshot)];
}

/** A Deployment's new ReplicaSet can be at zero while the Deployment is not. */
const wantsNone = (workload: Workload, { wanted }: ReplicaShortfall): boolean =>
  workload.kind === 'Deployment' ? workload.spec.replicas === 0 : wanted <= 0;

/** Why it is right that a workload has no pod. */
function whyIdle(maker: Workload): string {
  if (maker.kind === 'CronJob')
    return maker.spec.suspend ? 'it is suspended, so it starts no Job' : 'none of its Jobs is running';
  const end = maker.kind === 'Job' ? endOf(maker) : undefined;
  if (end) return `it has ${end.startsWith('Fail') ? 'failed' : 'completed'}, so it wants no pod`;
  return 'it is scaled to zero, so it wants no pod';
}

function causeOf(workload: Workload, shortfall: ReplicaShortfall, snapshot: Snapshot): Finding | undefined {
  if (shortfall.have >= shortfall.wanted) return lostPodFinding(workload, snapshot);
  return detectAll(MISSING_PODS_STAGE, { workload, shortfall, snapshot })[0];
}

/** Explains a workload that wants no pod, or lacks some for a reason that no Pending pod shows. Else undefined. */
export function explainMissingPods(workload: Workload, snapshot: Snapshot): Explanation | undefined {
  const shortfall = shortfallOf(workload, snapshot);
  if (wantsNone(workload, shortfall) && podsOf(workload, snapshot).length === 0)
    return explainNoPods('running', whyIdle(shortfall.maker));
  const managed = shortfall.have === 0 && explainManagedJob(shortfall.maker, shortfall.wanted, snapshot);
  if (managed) return managed;
  const finding = causeOf(workload, shortfall, snapshot);
  if (finding) return withSource(blockedBy(withEvidence(finding, workload, snapshot)), workload, snapshot);
  return podsOf(workload, snapshot).length === 0 ? explainUnseenPods(shortfall.maker) : undefined;
}
