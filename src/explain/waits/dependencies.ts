// What a pod may depend on: the pods behind a Service, or a Job.
import { sortBy } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import type { ServiceName } from '../../model/init-hosts.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { Job, Labels, Pod } from '../../model/kube/index.js';
import { podsOf } from '../../model/owners.js';
import { isFinished, isPending, isReady, isTerminating } from '../../model/pods.js';
import { podsIn, type Need } from '../../model/reads.js';
import { describeSelector, hasLabels } from '../../model/selectors.js';
import type { Snapshot } from '../../model/snapshot.js';
import { lastLogLines } from '../calls.js';
import { endOf } from '../missing-pods/shortfall.js';

/** `unknown` includes a Service without a selector, whose endpoints are kept by someone else. */
export type Backends =
  | { state: 'unknown' | 'gone' | 'ready' }
  | { state: 'noPods'; selector: Labels }
  | { state: 'pending' | 'unready'; pod: Pod };

export function serviceNeeds({ namespace, name }: ServiceName, snapshot: Snapshot): Need[] {
  return [
    { kind: 'Service', namespace, name },
    ...(snapshot.get('Service', name, namespace) ? [podsIn(namespace)] : []),
  ];
}

export function backendsOf({ namespace, name }: ServiceName, snapshot: Snapshot): Backends {
  const service = snapshot.get('Service', name, namespace);
  if (!service) return { state: snapshot.knows('Service', namespace, name) ? 'gone' : 'unknown' };
  const { selector = {} } = service.spec ?? {};
  if (Object.keys(selector).length === 0 || !snapshot.knows('Pod', namespace)) return { state: 'unknown' };
  const pods = snapshot
    .list('Pod', namespace)
    .filter((pod) => !isFinished(pod) && hasLabels(selector, pod.metadata.labels));
  if (pods.some((pod) => isReady(pod) && !isTerminating(pod))) return { state: 'ready' };
  const [pod] = sortBy(pods, (one) => Number(!isPending(one)), qualifiedName);
  return pod ? { state: isPending(pod) ? 'pending' : 'unready', pod } : { state: 'noPods', selector };
}

/** Reads on from the Service's name. Undefined if nothing is known to be wrong. */
export function describeBackends(backends: Backends): string | undefined {
  switch (backends.state) {
    case 'gone':
      return 'which does not exist';
    case 'noPods':
      return `whose selector ${describeSelector({ matchLabels: backends.selector })} matches no pod`;
    case 'pending':
      return `whose pod ${backends.pod.metadata.name} is Pending`;
    case 'unready': {
      const reason = backends.pod.status?.containerStatuses?.find(({ state }) => state?.waiting)?.state?.waiting
        ?.reason;
      return `whose pod ${backends.pod.metadata.name} is not ready${reason ? ` (${reason})` : ''}`;
    }
    default:
      return undefined;
  }
}

/** A chart's Job that prepares something for its other pods: a certificate, or a database's schema. */
export interface UnfinishedJob {
  name: string;
  /** Reads on from "which". */
  state: string;
  /** Its Pending pod. */
  root?: Pod;
  advice: Proposal;
}

/** Its pods are read only if there is such a Job. */
export const jobNeeds = (namespace: string, job: UnfinishedJob | undefined): Need[] => [
  { kind: 'Job', namespace },
  ...(job ? [podsIn(namespace)] : []),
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
  const calls = lastLogLines(`job/${name}`, namespaceOf(job));
  const advice = { title: `find out why Job ${name} does not succeed`, calls };
  return { name, state: stateOf(job, pods), root: pods.find(isPending), advice };
}
