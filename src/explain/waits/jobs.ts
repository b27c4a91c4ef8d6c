// A chart's Job that prepares something for its other pods: a certificate, or a database's schema.
import { namespaceOf } from '../../model/kinds.js';
import type { Job, Pod } from '../../model/kube/index.js';
import { podsOf } from '../../model/owners.js';
import { isPending } from '../../model/pods.js';
import { UNFINISHED_PODS, type Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { Advice } from '../finding.js';
import { endOf } from '../missing-pods/shortfall.js';

export interface UnfinishedJob {
  name: string;
  /** Reads on from "which". */
  state: string;
  /** Its Pending pod. */
  root?: Pod;
  advice: Advice;
}

/** Its pods are read only if there is such a Job. */
export const jobNeeds = (namespace: string, job: UnfinishedJob | undefined): Need[] => [
  { kind: 'Job', namespace },
  ...(job ? [{ kind: 'Pod', namespace, fieldSelector: UNFINISHED_PODS } as const] : []),
];

function stateOf(job: Job, pods: readonly Pod[]): string {
  if (endOf(job)) return 'has failed';
  const crashes = pods.some(({ status }) =>
    status?.containerStatuses?.some(({ state }) => state?.waiting?.reason === 'CrashLoopBackOff'),
  );
  return crashes || job.status?.failed ? 'keeps failing' : 'has not finished';
}

/** The first of some Jobs that has not succeeded, unless the pod is its own. */
export function unfinishedJob(jobs: readonly Job[], waiter: Pod, snapshot: Snapshot): UnfinishedJob | undefined {
  const job = jobs.find(
    (one) => (endOf(one) ?? 'Failed').startsWith('Fail') && !podsOf(one, snapshot).includes(waiter),
  );
  if (!job) return undefined;
  const [{ name }, pods] = [job.metadata, podsOf(job, snapshot)];
  const calls = [{ namespace: namespaceOf(job), args: ['logs', `job/${name}`, '--all-containers', '--tail=50'] }];
  const advice = { title: `find out why Job ${name} does not succeed`, calls };
  return { name, state: stateOf(job, pods), root: pods.find(isPending), advice };
}
