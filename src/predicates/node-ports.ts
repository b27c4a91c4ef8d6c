import { memoize } from '../model/collections.js';
import type { Container, Pod, PodSpec } from '../model/kube/index.js';
import { isSidecar } from '../model/pods.js';
import type { Behaviour } from '../model/versions.js';
import type { BlockerOf, HostPort } from './blockers.js';
import { conclude, type Predicate } from './predicate.js';

const ANY_ADDRESS = '0.0.0.0';

/** The ports that a pod holds for as long as it runs. */
export function hostPortsOf({ containers, initContainers = [] }: PodSpec, behaviour: Behaviour): HostPort[] {
  const sidecars = behaviour.sidecarHostPorts ? initContainers.filter(isSidecar) : [];
  return [...sidecars, ...containers].flatMap(({ ports = [] }) =>
    ports.flatMap(({ hostPort, protocol, hostIP }) =>
      hostPort ? { port: hostPort, protocol: protocol || 'TCP', hostIP: hostIP || ANY_ADDRESS } : [],
    ),
  );
}

/** Addresses are compared as text, so `::` is no wildcard. */
const clash = (a: HostPort, b: HostPort): boolean =>
  a.port === b.port &&
  a.protocol === b.protocol &&
  (a.hostIP === b.hostIP || a.hostIP === ANY_ADDRESS || b.hostIP === ANY_ADDRESS);

const hasHostPort = ({ ports }: Container): boolean => ports?.some(({ hostPort }) => hostPort) ?? false;

const withHostPorts = memoize((pods: readonly Pod[]) =>
  pods.filter(({ spec }) => spec.containers.some(hasHostPort) || spec.initContainers?.some(hasHostPort)),
);

export const nodePorts: Predicate<'NodePorts'> = ({ pod, snapshot, behaviour, nominatedAhead }) => {
  const wanted = hostPortsOf(pod.spec, behaviour);
  if (wanted.length === 0) return undefined;
  const allRead = snapshot.knows('Pod');
  const takenBy = (holder: Pod): BlockerOf<'portTaken'>[] => {
    const held = hostPortsOf(holder.spec, behaviour);
    return wanted
      .filter((port) => held.some((other) => clash(port, other)))
      .map((port) => ({ rule: 'NodePorts', reason: 'portTaken', port, holder }));
  };
  return (node) => conclude([...withHostPorts(node.pods), ...nominatedAhead(node)].flatMap(takenBy), allRead);
};
