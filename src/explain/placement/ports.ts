import { unique } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import { qualifiedName } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { revisionOf } from '../../model/owners.js';
import { isSibling } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';
import { loadBalancerOf } from '../operators.js';
import { inheritsFrom, isLeaving } from '../terminating.js';
import { describePort, namePods } from '../wording.js';
import { explainEach, type Rejected } from './context.js';

export const PORT_CAUSES = defineCauses('scheduling', {
  /**
   * Another pod on the node holds the host port, and is named. With `hostNetwork`, every `containerPort` is a host
   * port. Change one of the two ports, use a Service, or add a node.
   */
  HostPortTaken: { newNodeHelps: true, oldPodsMayCauseIt: true },
});

const TRAEFIK_NOTE = 'On k3s, the bundled Traefik has ports 80 and 443 unless the server runs with --disable=traefik.';

function nameUser(pod: Pod): string {
  const service = loadBalancerOf(pod);
  return service ? `Service ${service.namespace}/${service.name}` : qualifiedName(pod);
}

/** A ServiceLB pod has its Service's ports, and its controller undoes any edit to the pod or its DaemonSet. */
function changePort(pod: Pod, holder: Pod): Proposal {
  const service = loadBalancerOf(pod) ?? loadBalancerOf(holder);
  if (!service)
    return {
      title: `give this pod or ${qualifiedName(holder)} another host port, or stop running one of them`,
      notes: ['Clients reach them by that number, so their owners must choose. If neither needs it, use a Service.'],
      lastResort: true,
    };
  const isTraefik = (loadBalancerOf(holder) ?? holder.metadata).name === 'traefik';
  return {
    title: `give Service ${service.namespace}/${service.name} another port or type, or remove one of the two`,
    calls: [{ args: ['get', 'services', '--all-namespaces'] }],
    notes: isTraefik ? [TRAEFIK_NOTE] : [],
  };
}

function portTaken(rejected: Rejected<'portTaken'>): Finding {
  const { pod, owners, snapshot, alike, theNodes } = rejected;
  const { port, holder } = rejected.blocker;
  const holders = unique(alike.map(({ blocker }) => blocker.holder));
  const isOwn = holders.every((other) => isSibling(rejected, other));
  const leaving = holders.filter((other) => isLeaving(other, snapshot));
  const isSurging = isOwn && owners.top?.kind === 'DaemonSet' && leaving.length === 0;
  const others = (): string => (unique(holders.map(nameUser)).length === 1 ? nameUser(holder) : 'other pods');
  return PORT_CAUSES.HostPortTaken({
    culprit: `HostPort/${describePort(port)}`,
    waitHelps: leaving.length > 0 && inheritsFrom(leaving, rejected),
    headline: () =>
      `host port ${describePort(port)} is taken by ${isOwn ? 'its own workload' : others()} on ${theNodes}`,
    evidence: () => [
      loadBalancerOf(pod) &&
        `The pod exists because ${nameUser(pod)} has type LoadBalancer, and opens its ports on the node.`,
      pod.spec.hostNetwork && 'The pod has hostNetwork, so each of its containerPorts is a host port.',
      !isOwn && holder.spec.hostNetwork && `${qualifiedName(holder)} holds the port through the host network.`,
      isOwn && revisionOf(holder) === revisionOf(pod) && 'A host port allows one replica on a node.',
      isSurging &&
        'With maxSurge, a DaemonSet keeps the old pod until the new one is ready, so each waits for the other.',
      leaving.length > 0 && `Terminating, and about to free it: ${namePods(leaving)}.`,
    ],
    advice: () => (isOwn || leaving.length > 0 ? [] : [changePort(pod, holder)]),
  });
}

export const hostPorts = explainEach('portTaken', portTaken);
