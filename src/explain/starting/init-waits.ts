// The Service that an init container waits for: one that its command, its variables or its log names.
import { unique } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import { isClusterDnsName, isHost, possibleHostsOf, serviceBehind, type ServiceName } from '../../model/init-hosts.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { controllerOf, isPending, isSidecar } from '../../model/pods.js';
import type { Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { lastLogLines, listing } from '../calls.js';
import { backendsOf, describeBackends, serviceNeeds, type Backends } from '../ties/backends.js';
import { hasFailed, lastWordsIn } from '../ties/logs.js';

interface InitWait {
  /** Reads on from "its init container x". */
  clause: string;
  culprit: string;
  /** The Service's pod that is not ready. */
  pod?: Pod;
  advice: Proposal[];
}

/** The init container that runs, or keeps failing. A sidecar that has started holds nothing up. */
const busyInitOf = ({ spec, status }: Pod): string | undefined =>
  status?.initContainerStatuses?.find((one) => {
    const isStarted = one.started && spec.initContainers?.some((it) => it.name === one.name && isSidecar(it));
    return (one.state?.running !== undefined && !isStarted) || hasFailed(one);
  })?.name;

const wordsOf = (pod: Pod, container: string): string[] =>
  possibleHostsOf(pod).flatMap((one) => (one.container === container ? one.word : []));

const hostsOf = (pod: Pod, container: string, snapshot: Snapshot): string[] =>
  unique([
    ...wordsOf(pod, container),
    ...((
      lastWordsIn([{ namespace: namespaceOf(pod), pod: pod.metadata.name, container }], snapshot)[0]?.says ?? ''
    ).match(/[a-z][-a-z\d.]*[a-z\d]/g) ?? []),
  ]).filter((word) => isHost(word, pod, snapshot));

/** Services are listed, since to ask for one by name would send a word that may be a password. */
function hostNeeds(word: string, pod: Pod, snapshot: Snapshot): Need[] {
  const service = serviceBehind(word, pod);
  if (isClusterDnsName(word)) return serviceNeeds(service, snapshot);
  const list: Need =
    service.namespace === namespaceOf(pod) ? { kind: 'Service', namespace: service.namespace } : { kind: 'Service' };
  return isHost(word, pod, snapshot) ? serviceNeeds(service, snapshot) : [list];
}

export function initWaitNeeds(pod: Pod, snapshot: Snapshot): Need[] {
  const container = busyInitOf(pod);
  return container === undefined ? [] : wordsOf(pod, container).flatMap((word) => hostNeeds(word, pod, snapshot));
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
  const culprit = `Service/${service.namespace}/${service.name}`;
  return [
    {
      clause: `needs Service ${name}, ${fault}`,
      culprit,
      pod: 'pod' in backends ? backends.pod : undefined,
      advice: adviceOn(service, backends),
    },
  ];
}

/** Undefined unless something that the pod's busy init container names is known to be down. */
export function initWaitOf(pod: Pod, snapshot: Snapshot): InitWait | undefined {
  const container = isPending(pod) ? busyInitOf(pod) : undefined;
  if (container === undefined) return undefined;
  const waits = hostsOf(pod, container, snapshot).flatMap((host) => waitForService(host, pod, snapshot));
  return waits.find((wait) => wait.pod && isPending(wait.pod)) ?? waits[0];
}
