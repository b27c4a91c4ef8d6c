// A Job whose pods this cluster does not make. MultiKueue runs it on another, and copies its status back.
import { namespaceOf } from '../../model/kinds.js';
import type { Job, Workload } from '../../model/kube/index.js';
import { count } from '../../model/prose.js';
import type { Snapshot } from '../../model/snapshot.js';
import { culpritOf } from '../case.js';
import type { Explanation } from '../explanation.js';
import { defineCauses, type Finding } from '../finding.js';
import { workloadOf } from './kueue.js';

export const MANAGED_JOB_CAUSES = defineCauses('capacity', {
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

/** Older releases name the cluster only in the admission check. */
function clusterOf(job: Job, snapshot: Snapshot): string | undefined {
  const { clusterName, admissionChecks = [] } = workloadOf(job, snapshot)?.status ?? {};
  const reserved = admissionChecks.flatMap(
    ({ message = '' }) => /got reservation on "([^"]+)"/.exec(message)?.[1] ?? [],
  );
  return clusterName ?? reserved[0];
}

export function explainManagedJob(maker: Workload, wanted: number, snapshot: Snapshot): Explanation | undefined {
  if (maker.kind !== 'Job') return undefined;
  const cluster = clusterOf(maker, snapshot);
  if (!cluster && (maker.spec.suspend || !isManagedElsewhere(maker))) return undefined;
  const { managedBy = MULTIKUEUE } = maker.spec;
  const where = cluster ? `cluster ${cluster}` : 'another cluster';
  const elsewhere = managedBy === MULTIKUEUE ? `MultiKueue has sent it to ${where}` : `it is managed by ${managedBy}`;
  const ready = maker.status?.ready ?? 0;
  if (ready >= wanted) return explainNoPods('running', `${elsewhere}, and its status says that its pods are ready`);
  const finding = MANAGED_JOB_CAUSES.JobManagedElsewhere({
    headline: `${elsewhere}, so this cluster's Job controller makes no pod for it`,
    culprit: culpritOf(maker),
    evidence: [`By its status, ${ready} of its ${wanted} pods are ready.`],
    waitHelps: null,
    advice: [
      managedBy === MULTIKUEUE
        ? { title: `ask for job/${maker.metadata.name} in namespace ${namespaceOf(maker)} of ${where}, with --context` }
        : { title: `ask whoever runs ${managedBy}` },
    ],
  });
  return explainNoPods('unknown', finding.headline, finding);
}

/** The API server always sets `backoffLimit`. A file saved by an early release lacks it, and `managedBy` with it. */
export function explainUnseenPods(maker: Workload): Explanation | undefined {
  if (maker.kind !== 'Job' || maker.spec.backoffLimit !== undefined || !maker.status?.active) return undefined;
  const finding = MANAGED_JOB_CAUSES.JobManagedElsewhere({
    headline: `its status counts ${count(maker.status.active, 'active pod')}, and the dump has none`,
    culprit: culpritOf(maker),
    evidence: ['They may run on another cluster: the dump does not say whether the Job has spec.managedBy.'],
    waitHelps: null,
  });
  return explainNoPods('unknown', finding.headline, finding);
}

/** For a workload that has no pod in this cluster, and lacks none. */
export const explainNoPods = (
  verdict: Explanation['verdict'],
  summary: string,
  ...findings: Finding[]
): Explanation => ({
  verdict,
  summary,
  findings,
  waitHelps: null,
  intended: new Set(),
});
