import { namespaceOf } from '../../model/kinds.js';
import type { Workload } from '../../model/kube/index.js';
import { podsOf } from '../../model/owners.js';
import { isPending, isTerminating } from '../../model/pods.js';
import { eventsOf, type Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { blockedBy, type Explanation } from '../explanation.js';
import { detectAll, needsOfAll, present } from '../finding.js';
import { withSource } from '../operators.js';
import { kueueNeeds } from '../outside/kueue.js';
import { MISSING_PODS_STAGE } from '../registry.js';
import { terminationNeeds } from '../terminating.js';
import { withEvidence } from '../ties/evidence.js';
import {
  explainManagedJob,
  explainUnseenPods,
  isManagedElsewhere,
  isSuspended,
  lacksNoPod,
  lostPodFinding,
} from './controller.js';
import { endOf, shortfallOf } from './shortfall.js';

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
  if (!isSuspended(maker)) return [events, ...needsOfAll(MISSING_PODS_STAGE, short, snapshot)];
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
  if (wantsNone && hasNone) return lacksNoPod(whyIdle(maker));
  const managed = have === 0 && explainManagedJob(short);
  if (managed) return managed;
  const finding = have >= wanted ? lostPodFinding(short) : detectAll(MISSING_PODS_STAGE, short)[0];
  if (finding) return withSource(blockedBy(withEvidence(finding, workload, snapshot)), workload, snapshot);
  return hasNone ? explainUnseenPods(maker) : undefined;
}
