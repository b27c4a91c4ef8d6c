// What an init container waits for. Its log would tell, but logs are never read.
import { ANNOTATION } from '../../model/annotations.js';
import { own, sortBy } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import { isClusterDnsName, isHost, possibleHostsOf, serviceBehind, type ServiceName } from '../../model/init-hosts.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { ContainerStatus, Job, Pod, Workload } from '../../model/kube/index.js';
import { ownersOf } from '../../model/owners.js';
import { controllerOf, isPending, isSidecar, isTerminating } from '../../model/pods.js';
import { podsIn, type Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { lastLogLines, listing } from '../calls.js';
import { isYoungerThan } from '../wording.js';
import { backendsOf, describeBackends, jobNeeds, serviceNeeds, unfinishedJob, type Backends } from './dependencies.js';

const RELEASE = 'app.kubernetes.io/instance';
const WAITS = /wait|check|ready/;
const MIGRATION = /migrat/;
/** Helm starts a hook moments after the other objects. */
const USUAL_HOOK_DELAY = 2 * 60_000;

interface InitWait {
  /** Reads on from "its init container x". */
  clause: string;
  culprit: string;
  /** The Pending pod whose cause is the root. */
  root?: Pod;
  isGuess?: boolean;
  advice: Proposal[];
}

const hasFailed = ({ state, lastState }: ContainerStatus): boolean =>
  Boolean((state?.terminated ?? (state?.waiting && lastState?.terminated))?.exitCode);

/** The init container that runs, or keeps failing. A sidecar that has started holds nothing up. */
const busyInitOf = ({ spec, status }: Pod): string | undefined =>
  status?.initContainerStatuses?.find((one) => {
    const isStarted = one.started && spec.initContainers?.some((it) => it.name === one.name && isSidecar(it));
    return (one.state?.running !== undefined && !isStarted) || hasFailed(one);
  })?.name;

const wordsOf = (pod: Pod, container: string): string[] =>
  possibleHostsOf(pod).flatMap((one) => (one.container === container ? one.word : []));

const hostsOf = (pod: Pod, container: string, snapshot: Snapshot): string[] =>
  wordsOf(pod, container).filter((word) => isHost(word, pod, snapshot));

/** Services are listed, since to ask for one by name would send a word that may be a password. */
function hostNeeds(word: string, pod: Pod, snapshot: Snapshot): Need[] {
  const service = serviceBehind(word, pod);
  if (isClusterDnsName(word)) return serviceNeeds(service, snapshot);
  const list: Need =
    service.namespace === namespaceOf(pod) ? { kind: 'Service', namespace: service.namespace } : { kind: 'Service' };
  return isHost(word, pod, snapshot) ? serviceNeeds(service, snapshot) : [list];
}

const mayWaitForRelease = (pod: Pod, container: string, snapshot: Snapshot): boolean =>
  WAITS.test(container) &&
  own(pod.metadata.labels, RELEASE) !== undefined &&
  hostsOf(pod, container, snapshot).length === 0;

const mayWaitForMigration = (container: string): boolean => WAITS.test(container) && MIGRATION.test(container);

const migrationsFor = (pod: Pod, snapshot: Snapshot): Job[] =>
  snapshot.list('Job', namespaceOf(pod)).filter(({ metadata }) => MIGRATION.test(metadata.name));

/** Only a name speaks for these, so they are things to check, and no cause. */
export function initHints(pod: Pod, snapshot: Snapshot): Proposal[] {
  const container = busyInitOf(pod) ?? '';
  if (!mayWaitForMigration(container)) return [];
  const jobs = migrationsFor(pod, snapshot);
  const job = unfinishedJob(jobs, pod, snapshot);
  if (job)
    return [{ ...job.advice, title: `if ${container} depends on Job ${job.name}, find out why that ${job.state}` }];
  const { top = pod } = ownersOf(pod, snapshot);
  const hasNoJob = jobs.length === 0 && snapshot.knows('Job', namespaceOf(pod));
  if (!hasNoJob || !isOfRelease(top) || isYoungerThan(USUAL_HOOK_DELAY, pod, snapshot)) return [];
  return [
    {
      title: `if ${container} depends on a Helm hook, run that as a plain Job, or deploy without --wait`,
      notes: [
        'With --wait or --atomic, and under Argo CD or Flux, a post-install hook starts only once this pod is ready.',
      ],
    },
  ];
}

const isOfRelease = ({ metadata: { labels, annotations } }: Pod | Workload): boolean =>
  Boolean(
    own(labels, RELEASE) ?? own(annotations, ANNOTATION.helmRelease) ?? own(annotations, ANNOTATION.argoTracking),
  );

export function initWaitNeeds(pod: Pod, snapshot: Snapshot): Need[] {
  const container = busyInitOf(pod);
  if (container === undefined) return [];
  const namespace = namespaceOf(pod);
  const migration = unfinishedJob(migrationsFor(pod, snapshot), pod, snapshot);
  return [
    ...wordsOf(pod, container).flatMap((word) => hostNeeds(word, pod, snapshot)),
    ...(mayWaitForRelease(pod, container, snapshot) ? [podsIn(namespace)] : []),
    ...(mayWaitForMigration(container) ? jobNeeds(namespace, migration) : []),
  ];
}

function adviceOn({ namespace, name }: ServiceName, backends: Backends): Proposal[] {
  if (backends.state === 'pending') return [];
  if (backends.state === 'unready') {
    const pod = backends.pod.metadata.name;
    return [{ title: `find out why ${pod} is not ready`, calls: lastLogLines(pod, namespace) }];
  }
  return backends.state === 'gone'
    ? [{ title: `install what provides ${name}, or name a Service that exists`, calls: listing('services', namespace) }]
    : [
        {
          title: `bring up the workload behind Service ${name}`,
          calls: listing('deployments,statefulsets', namespace),
        },
      ];
}

function waitForService(host: string, pod: Pod, snapshot: Snapshot): InitWait[] {
  const service = serviceBehind(host, pod);
  const backends = backendsOf(service, snapshot);
  const fault = describeBackends(backends);
  // A member may look up its own set's Service, which can list pods that are not ready.
  const isOwn =
    'pod' in backends && (backends.pod === pod || controllerOf(backends.pod)?.name === (controllerOf(pod)?.name ?? ''));
  if (!fault || isOwn) return [];
  const name = service.namespace === namespaceOf(pod) ? service.name : `${service.namespace}/${service.name}`;
  const root = backends.state === 'pending' ? backends.pod : undefined;
  const culprit = `Service/${service.namespace}/${service.name}`;
  return [{ clause: `needs Service ${name}, ${fault}`, culprit, root, advice: adviceOn(service, backends) }];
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
  const waits = hostsOf(pod, container, snapshot).flatMap((host) => waitForService(host, pod, snapshot));
  const ofRelease = mayWaitForRelease(pod, container, snapshot) ? waitForRelease(pod, snapshot) : undefined;
  return waits.find(({ root }) => root) ?? waits[0] ?? ofRelease;
}
