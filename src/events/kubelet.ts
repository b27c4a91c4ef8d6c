import { lastSeen } from '../model/history.js';
import type { KubeEvent } from '../model/kube/index.js';

/** The reasons of the kubelet's events, by its steps: the volumes, the sandbox, and the containers. */
const STEPS = [
  /^(Failed(AttachVolume|Mount|MapVolume|CreatePodContainer)|VolumePermissionChangeInProgress|NetworkNotReady)$/,
  /^Failed(PrepareDynamicResources|CreatePodSandBox)$/,
  /^(Pulling|Pulled|Created|Started)$/,
];

const stepOf = ({ reason = '' }: KubeEvent): number => STEPS.findIndex((step) => step.test(reason));

/** The volume that an attach or mount event is about: a PersistentVolume's name, or the pod's own for it. */
export const volumeNamedIn = ({ message = '' }: KubeEvent): string | undefined =>
  (/for volume "([^"]+)"/.exec(message) ?? /SELinux labels of volume ([^\s:]+)/.exec(message))?.[1];

/** A mount that succeeds leaves no event. One that still fails is reported again within this time. */
const MOUNT_RETRIES = 20 * 60_000;

function supersedes(later: KubeEvent, earlier: KubeEvent): boolean {
  const gap = lastSeen(later) - lastSeen(earlier);
  const areMounts = [later, earlier].every((event) => event.reason === 'FailedMount' && volumeNamedIn(event));
  if (areMounts) return gap > MOUNT_RETRIES;
  if (later.reason !== 'SuccessfulAttachVolume') return stepOf(later) > stepOf(earlier) && gap > 0;
  return earlier.reason === 'FailedAttachVolume' && volumeNamedIn(later) === volumeNamedIn(earlier) && gap >= 0;
}

/** A pod keeps the events of steps that have since succeeded. These are the others. */
export const currentEvents = (events: readonly KubeEvent[], hasSandbox: boolean): KubeEvent[] =>
  events.filter((event) => {
    const isOfPreparing = stepOf(event) >= 0 && stepOf(event) < STEPS.length - 1;
    return !isOfPreparing || !(hasSandbox || events.some((other) => supersedes(other, event)));
  });

/** What an attach or mount event says, where that has a cause of its own. */
export const mountFailureIn = ({ reason, message = '' }: KubeEvent) => ({
  isMultiAttach: reason === 'FailedAttachVolume' && /Multi-Attach error|Waiting for detach for volume/.test(message),
  /** The kubelet's periodic list of what it still waits for, which gives no cause. */
  isTimeout: /^Unable to (attach or )?mount volumes/.test(message) && !message.includes('conflicting SELinux labels'),
  /** The label that the volume is mounted with on the node, and the one that the pod wants. */
  seLinuxLabels: /conflicting SELinux labels of volume \S+ "([^"]*)" and "([^"]*)"/.exec(message)?.slice(1),
  unregisteredDriver:
    /driver name (\S+) not found in the list of registered/.exec(message)?.[1] ??
    /CSINode \S+ does not contain driver (\S+)/.exec(message)?.[1],
});

export interface MissingConfig {
  kind: 'Secret' | 'ConfigMap';
  /** A mount error for a missing key does not give it. */
  name?: string;
  /** Of a CSI volume's Secret, which need not be the pod's. */
  namespace?: string;
  key?: string;
}

const MISSING_CONFIG = [
  /couldn't find key (?<key>\S+) in (?<kind>Secret|ConfigMap) [^\s/]+\/(?<name>[\w.-]+)/g,
  /\b(?<kind>secret|configmap)s? "(?<name>[^"]+)" not found/g,
  /references non-existent (?<kind>secret|config) key: (?<key>[\w.-]+)/g,
];

export const missingConfigIn = (message = ''): MissingConfig[] =>
  MISSING_CONFIG.flatMap((pattern) => [...message.matchAll(pattern)]).map(({ groups = {} }) => ({
    kind: groups.kind?.toLowerCase() === 'secret' ? 'Secret' : 'ConfigMap',
    name: groups.name,
    namespace: /in the namespace ([-a-z\d]+)/.exec(message)?.[1],
    key: groups.key,
  }));
