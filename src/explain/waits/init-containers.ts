// What an init container waits for. Its log would tell, but logs are never read.
import { ANNOTATION } from '../../model/annotations.js';
import { own, sortBy } from '../../model/collections.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { ContainerStatus, Job, Pod } from '../../model/kube/index.js';
import { controllerOf, isPending, isTerminating } from '../../model/pods.js';
import { UNFINISHED_PODS, type Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { isYoungerThan } from '../ages.js';
import type { Advice } from '../finding.js';
import { jobNeeds, unfinishedJob } from './jobs.js';
import { backingOf, describeBacking, serviceNeeds, type Backing, type ServiceName } from './services.js';

const RELEASE = 'app.kubernetes.io/instance';
const WAITS = /wait|check|ready/;
const MIGRATION = /migrat/;
/** Helm starts a hook moments after the other objects. */
const USUAL_HOOK_DELAY = 2 * 60_000;

export interface InitWait {
  /** Reads on from "its init container x". */
  clause: string;
  culprit: string;
  /** The Pending pod whose cause is the root. */
  root?: Pod;
  isGuess?: boolean;
  advice: Advice[];
}

const hasFailed = ({ state, lastState }: ContainerStatus): boolean =>
  Boolean((state?.terminated ?? (state?.waiting && lastState?.terminated))?.exitCode);

/** The init container that runs, or keeps failing. A sidecar that has started holds nothing up. */
const busyInitOf = ({ spec, status }: Pod): string | undefined =>
  status?.initContainerStatuses?.find((one) => {
    const isSidecar = spec.initContainers?.some(
      ({ name, restartPolicy }) => name === one.name && restartPolicy === 'Always',
    );
    return (one.state?.running !== undefined && !(isSidecar && one.started)) || hasFailed(one);
  })?.name;

/** `db`, `db.data`, `db.data.svc.cluster.local`, or a StatefulSet's member before any of these. */
function serviceBehind(host: string, pod: Pod): ServiceName {
  const labels = host.replace(/\.svc(\..*)?$/, '').split('.');
  const isMember =
    labels.length > 2 || (labels.length === 2 && !host.includes('.svc') && /-\d+$/.test(labels[0] ?? ''));
  const [name = '', namespace = namespaceOf(pod)] = labels.slice(Number(isMember));
  return { name, namespace };
}

function hostsOf(pod: Pod, container: string): string[] {
  const pairs = own(pod.metadata.annotations, ANNOTATION.initHosts)?.split(',') ?? [];
  return pairs.filter((pair) => pair.startsWith(`${container}=`)).map((pair) => pair.slice(container.length + 1));
}

const mayWaitForRelease = (pod: Pod, container: string): boolean =>
  WAITS.test(container) && own(pod.metadata.labels, RELEASE) !== undefined && hostsOf(pod, container).length === 0;

const waitsForMigration = (container: string): boolean => WAITS.test(container) && MIGRATION.test(container);

const migrationsFor = (pod: Pod, snapshot: Snapshot): Job[] =>
  snapshot.list('Job', namespaceOf(pod)).filter(({ metadata }) => MIGRATION.test(metadata.name));

function waitForMigration(pod: Pod, snapshot: Snapshot): InitWait | undefined {
  const [namespace, jobs] = [namespaceOf(pod), migrationsFor(pod, snapshot)];
  const job = unfinishedJob(jobs, pod, snapshot);
  if (job) {
    const clause = `probably waits for Job ${job.name}, which ${job.state}`;
    return { clause, culprit: `Job/${namespace}/${job.name}`, root: job.root, isGuess: true, advice: [job.advice] };
  }
  if (jobs.length > 0 || !snapshot.knows('Job', namespace) || isYoungerThan(USUAL_HOOK_DELAY, pod, snapshot))
    return undefined;
  const advice = {
    title: 'if the migration is a Helm hook, run it as a plain Job, or deploy without --wait',
    notes: [
      'With --wait or --atomic, and under Argo CD or Flux, a post-install hook starts only once this pod is ready.',
    ],
  };
  return {
    clause: 'waits for a migration, and no Job is running one',
    culprit: `Namespace/${namespace}`,
    advice: [advice],
  };
}

export function initWaitNeeds(pod: Pod, snapshot: Snapshot): Need[] {
  const container = busyInitOf(pod);
  if (container === undefined) return [];
  const namespace = namespaceOf(pod);
  const migration = unfinishedJob(migrationsFor(pod, snapshot), pod, snapshot);
  const pods: Need = { kind: 'Pod', namespace, fieldSelector: UNFINISHED_PODS };
  return [
    ...hostsOf(pod, container).flatMap((host) => serviceNeeds(serviceBehind(host, pod), snapshot)),
    ...(mayWaitForRelease(pod, container) ? [pods] : []),
    ...(waitsForMigration(container) ? jobNeeds(namespace, migration) : []),
  ];
}

function adviceOn({ namespace, name }: ServiceName, backing: Backing): Advice[] {
  if (backing.state === 'pending') return [];
  if (backing.state === 'unready') {
    const args = ['logs', backing.pod.metadata.name, '--all-containers', '--tail=50'];
    return [{ title: `find out why ${backing.pod.metadata.name} is not ready`, calls: [{ namespace, args }] }];
  }
  return backing.state === 'gone'
    ? [
        {
          title: `install what provides ${name}, or name a Service that exists`,
          calls: [{ namespace, args: ['get', 'services'] }],
        },
      ]
    : [
        {
          title: `bring up the workload behind Service ${name}`,
          calls: [{ namespace, args: ['get', 'deployments,statefulsets'] }],
        },
      ];
}

function waitForService(host: string, pod: Pod, snapshot: Snapshot): InitWait[] {
  const service = serviceBehind(host, pod);
  const backing = backingOf(service, snapshot);
  const fault = describeBacking(backing);
  // `example.com` has the form of a Service in another namespace.
  const mayBeOutside = backing.state === 'gone' && host.includes('.') && !host.includes('.svc');
  // A member may look up its own set's Service, which can list pods that are not ready.
  const isOwn =
    'pod' in backing && (backing.pod === pod || controllerOf(backing.pod)?.name === (controllerOf(pod)?.name ?? ''));
  if (!fault || mayBeOutside || isOwn) return [];
  const name = service.namespace === namespaceOf(pod) ? service.name : `${service.namespace}/${service.name}`;
  const root = backing.state === 'pending' ? backing.pod : undefined;
  const culprit = `Service/${service.namespace}/${service.name}`;
  return [{ clause: `needs Service ${name}, ${fault}`, culprit, root, advice: adviceOn(service, backing) }];
}

/** Where the host comes from a ConfigMap or a Secret, a stuck pod of the same release is the best guess. */
function waitForRelease(pod: Pod, snapshot: Snapshot): InitWait | undefined {
  const release = own(pod.metadata.labels, RELEASE);
  const isRoot = (other: Pod): boolean =>
    own(other.metadata.labels, RELEASE) === release && isPending(other) && !isTerminating(other) && !busyInitOf(other);
  const [root] = sortBy(snapshot.list('Pod', namespaceOf(pod)).filter(isRoot), qualifiedName);
  const clause = `probably waits for ${root?.metadata.name ?? ''}, a Pending pod of the same release`;
  return root && { clause, culprit: `Pod/${qualifiedName(root)}`, root, isGuess: true, advice: [] };
}

/** Undefined unless something that the pod's busy init container names is known to be down. */
export function initWaitOf(pod: Pod, snapshot: Snapshot): InitWait | undefined {
  const container = isPending(pod) ? busyInitOf(pod) : undefined;
  if (container === undefined) return undefined;
  const waits = hostsOf(pod, container).flatMap((host) => waitForService(host, pod, snapshot));
  const ofRelease = mayWaitForRelease(pod, container) ? waitForRelease(pod, snapshot) : undefined;
  const ofMigration = waitsForMigration(container) ? waitForMigration(pod, snapshot) : undefined;
  return waits.find(({ root }) => root) ?? waits[0] ?? ofRelease ?? ofMigration;
}
