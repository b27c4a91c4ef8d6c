import { lastSeen } from '../model/history.js';
import type { KubeEvent } from '../model/kube/index.js';

/** The kubelet's steps, in order. */
export const STAGE = { volumes: 0, sandbox: 1, containers: 2 } as const;

export type KubeletStage = (typeof STAGE)[keyof typeof STAGE];

const STAGE_OF = new Map<string | undefined, KubeletStage>([
  ['FailedAttachVolume', STAGE.volumes],
  ['FailedMount', STAGE.volumes],
  ['FailedMapVolume', STAGE.volumes],
  ['VolumePermissionChangeInProgress', STAGE.volumes],
  ['NetworkNotReady', STAGE.volumes],
  ['FailedCreatePodContainer', STAGE.volumes],
  ['FailedPrepareDynamicResources', STAGE.sandbox],
  ['FailedCreatePodSandBox', STAGE.sandbox],
  ['Pulling', STAGE.containers],
  ['Pulled', STAGE.containers],
  ['Created', STAGE.containers],
  ['Started', STAGE.containers],
]);

/** The volume that an attach or mount event is about: a PersistentVolume's name, or the pod's own for it. */
export const volumeNamedIn = ({ message = '' }: KubeEvent): string | undefined =>
  (/for volume "([^"]+)"/.exec(message) ?? /SELinux labels of volume ([^\s:]+)/.exec(message))?.[1];

const supersedes = (later: KubeEvent, earlier: KubeEvent): boolean =>
  later.reason === 'SuccessfulAttachVolume'
    ? earlier.reason === 'FailedAttachVolume' &&
      volumeNamedIn(later) === volumeNamedIn(earlier) &&
      lastSeen(later) >= lastSeen(earlier)
    : (STAGE_OF.get(later.reason) ?? -1) > (STAGE_OF.get(earlier.reason) ?? Infinity) &&
      lastSeen(later) > lastSeen(earlier);

/** A pod keeps the events of steps that have since succeeded. These are the others. */
export const currentEvents = (events: readonly KubeEvent[], reached: KubeletStage): KubeEvent[] =>
  events.filter(
    (event) => (STAGE_OF.get(event.reason) ?? reached) >= reached && !events.some((other) => supersedes(other, event)),
  );

export const isMultiAttach = ({ reason, message = '' }: KubeEvent): boolean =>
  reason === 'FailedAttachVolume' && /Multi-Attach error|Waiting for detach for volume/.test(message);

/** The label that a volume is mounted with on the node, and the one that the pod wants. */
export function labelConflictIn({ message = '' }: KubeEvent): { mounted: string; wanted: string } | undefined {
  const [, mounted, wanted] = /conflicting SELinux labels of volume \S+ "([^"]*)" and "([^"]*)"/.exec(message) ?? [];
  return mounted === undefined || wanted === undefined ? undefined : { mounted, wanted };
}

/** The kubelet's periodic list of what it still waits for, which gives no cause. */
export const isMountTimeout = ({ message = '' }: KubeEvent): boolean =>
  /^Unable to (attach or )?mount volumes/.test(message) && !message.includes('conflicting SELinux labels');

/** The CSI driver that an attach or mount event says is not on the node. */
export const unregisteredDriverIn = ({ message = '' }: KubeEvent): string | undefined =>
  (/driver name (\S+) not found in the list of registered/.exec(message) ??
    /CSINode \S+ does not contain driver (\S+)/.exec(message))?.[1];

export interface MissingConfig {
  kind: 'Secret' | 'ConfigMap';
  /** A mount error for a missing key does not give it. */
  name?: string;
  key?: string;
}

const MISSING_CONFIG = [
  /couldn't find key (?<key>\S+) in (?<kind>Secret|ConfigMap) [^\s/]+\/(?<name>[\w.-]+)/g,
  /\b(?<kind>secret|configmap)s? "(?<name>[^"]+)" not found/g,
  /references non-existent (?<kind>secret|config) key: (?<key>[\w.-]+)/g,
];

export const missingConfigIn = (message: string): MissingConfig[] =>
  MISSING_CONFIG.flatMap((pattern) => [...message.matchAll(pattern)]).map(({ groups = {} }) => ({
    kind: groups.kind?.toLowerCase() === 'secret' ? 'Secret' : 'ConfigMap',
    name: groups.name,
    key: groups.key,
  }));

/** The image that a container's waiting message is about, which may be a volume's. */
export const backedOffImageIn = (message: string): string | undefined =>
  /^Back-off pulling image "([^"]+)"/.exec(message)?.[1];
