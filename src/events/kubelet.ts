import { lastSeen } from '../model/event-times.js';
import type { KubeEvent } from '../model/kube/index.js';
import { classify, type MessagePatterns } from './message-patterns.js';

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

const overtakes = (later: KubeEvent, earlier: KubeEvent): boolean =>
  later.reason === 'SuccessfulAttachVolume'
    ? earlier.reason === 'FailedAttachVolume' &&
      volumeNamedIn(later) === volumeNamedIn(earlier) &&
      lastSeen(later) >= lastSeen(earlier)
    : (STAGE_OF.get(later.reason) ?? -1) > (STAGE_OF.get(earlier.reason) ?? Infinity) &&
      lastSeen(later) > lastSeen(earlier);

/** A pod keeps the events of steps that have since succeeded. These are the others. */
export const standingEvents = (events: readonly KubeEvent[], reached: KubeletStage): KubeEvent[] =>
  events.filter(
    (event) => (STAGE_OF.get(event.reason) ?? reached) >= reached && !events.some((other) => overtakes(other, event)),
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

export type PullFault =
  | 'platform'
  | 'rateLimit'
  | 'denied'
  | 'notFound'
  | 'certificate'
  | 'unreachable'
  | 'diskFull'
  | 'shortName'
  | 'incompleteCopy';

const PULL_PATTERNS: MessagePatterns<PullFault> = [
  ['shortName', /short name mode is enforcing|short-name .*(did not resolve|resolution enforced)/],
  ['incompleteCopy', /failed to get reader from content store|blob not found/],
  ['platform', /no match for platform|no matching manifest|no image found in (manifest list|image index)/i],
  ['rateLimit', /toomanyrequests|too many requests|rate limit|QPS exceeded/i],
  ['diskFull', /no space left on device/],
  ['certificate', /x509:|HTTP response to HTTPS client/],
  ['denied', /unauthorized|denied|forbidden|authorization failed|authentication required|no basic auth/i],
  ['notFound', /not ?found|manifest unknown|name unknown|does not exist/i],
  ['unreachable', /no such host|timeout|deadline exceeded|connection (refused|reset)|unreachable|no route to host/i],
];

/** The image that a container's waiting message is about, which may be a volume's. */
export const backedOffImageIn = (message: string): string | undefined =>
  /^Back-off pulling image "([^"]+)"/.exec(message)?.[1];

export const pullFaultIn = (message: string): PullFault | undefined => classify(message, PULL_PATTERNS);

export type SandboxFault = 'addresses' | 'network' | 'runtimeHandler';

const SANDBOX_PATTERNS: MessagePatterns<SandboxFault> = [
  [
    'addresses',
    /failed to (assign an IP|allocate (for range|pool))|no (more )?(free |available )?IP(s| addresses)|range is full|InsufficientFreeAddresses/i,
  ],
  ['network', /\bcni\b|network ?plugin|set ?up (pod )?network|network is not ready|pod network/i],
  ['runtimeHandler', /no runtime for|RuntimeHandler|runtime handler/i],
];

export const sandboxFaultIn = (message: string): SandboxFault | undefined => classify(message, SANDBOX_PATTERNS);
