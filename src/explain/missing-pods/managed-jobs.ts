// A Job whose pods this cluster does not make. MultiKueue runs it on another, and copies its status back.
import { namespaceOf } from '../../model/kinds.js';
import type { Job, Workload } from '../../model/kube/index.js';
import { count } from '../../model/prose.js';
import { plainAnswer, type Explanation } from '../explanation.js';
import { culpritOf, defineCauses, type FindingDetails } from '../finding.js';
import { workerClusterOf } from '../outside/kueue.js';
import type { ShortWorkload } from './shortfall.js';

const CAUSES = defineCauses('workloads', {
  /**
   * The Job has `spec.managedBy`, so this cluster makes no pod for it. MultiKueue's worker cluster is named: ask
   * there. The verdict is `unknown`, or `running` once the copied status shows the pods ready. A file that lacks the
   * field gets this cause if the Job counts active pods that are not in it.
   */
  JobManagedElsewhere: {},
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
