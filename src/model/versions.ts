import { memoizeByValue } from './collections.js';

/**
 * The release from which each behaviour is the default. Where a change was backported, the earlier entries name the
 * first patch of each older minor that has it.
 */
const SINCE = {
  /** Filtering stops at a node's first failing plugin, so the message counts no other. */
  firstFailureOnly: ['1.24.12', '1.25.8', '1.26.3'],
  inlineDisksCountAsAttached: ['1.25'],
  /** `nodeAffinityPolicy` and `nodeTaintsPolicy`. */
  spreadPolicies: ['1.26'],
  /** A claim without a class is given the default class when one appears. */
  retroactiveDefaultClass: ['1.26'],
  /** The pods of a NotReady node with the taint `node.kubernetes.io/out-of-service` are deleted, and their volumes detached. */
  outOfServiceTaint: ['1.26'],
  zeroExtendedRequestsSkipped: ['1.26'],
  /** Every in-tree cloud disk, not just Cinder's, counts against its CSI driver's limit even on an unmigrated node. */
  cloudDisksAlwaysCounted: ['1.27'],
  schedulingGates: ['1.27'],
  readWriteOncePod: ['1.27'],
  minDomains: ['1.27'],
  /** A StatefulSet makes a Pending pod's missing claim again. */
  statefulSetsRemakeClaims: ['1.27'],
  claimRetentionPolicy: ['1.27'],
  /** The scheduler applies a spread constraint's `matchLabelKeys`. */
  spreadMatchLabelKeys: ['1.27'],
  emptySpreadSelectorCountsNothing: ['1.27'],
  /** A plugin that finds nothing to check among placed pods does not look at nominated ones either. */
  idleFiltersSkipped: ['1.27'],
  /** A bound volume's `kubernetes.io/hostname` values are taken for node names, until `volumeHostnamesAreLabels`. */
  volumesNarrowNodes: ['1.27'],
  /** Before, narrowing to a node that does not exist failed the whole attempt. */
  missingNamedNodesIgnored: ['1.27.14', '1.28.10', '1.29.5'],
  zeroRequestsSkipped: ['1.28'],
  sidecars: ['1.29'],
  /** A volume's beta zone or region label is compared with the node's GA label, if the node has no beta one. */
  betaZoneFallback: ['1.29'],
  volumeHostnamesAreLabels: ['1.29.11', '1.30.7', '1.31.3'],
  /** The API server merges a pod affinity term's `matchLabelKeys` and `mismatchLabelKeys` into its selector. */
  mergesAffinityLabelKeys: ['1.31'],
  portworxMigration: ['1.31'],
  /** Before, a node's `attachable-volumes-csi-*` allocatable was a second source of limits. */
  attachLimitsOnlyInCsiNode: ['1.32'],
  attachmentsCountAsAttached: ['1.32'],
  /** A placed pod holds the larger of what its spec and its status say. */
  inPlaceResize: ['1.33'],
  /** Claims are served in the form of `resource.k8s.io/v1`, at first as `v1beta2`. */
  dynamicResources: ['1.33'],
  /** The API server merges a spread constraint's `matchLabelKeys` into its selector. */
  mergesSpreadLabelKeys: ['1.34'],
  podLevelResources: ['1.34'],
  sidecarHostPorts: ['1.34'],
  volumeAttributesClasses: ['1.34'],
  /** A `namespaceSelector` of the pod's own that would match an unlabelled namespace matches them all, until mended. */
  negativeNamespaceSelectorsMatchAll: ['1.34'],
  /** The mend was backported, and these patches may or may not have it. */
  negativeNamespaceSelectorsInDoubt: ['1.34.5', '1.35.9', '1.36.6'],
  negativeNamespaceSelectorsMended: ['1.35.11', '1.36.7'],
  /** Before, an incomplete pool of devices was used, and an invalid one was an error. */
  flawedPoolsSkipped: ['1.35'],
  /** `nominatedNodeName` is also set while a pod is being bound, so it no longer proves preemption. */
  nominatesWhileBinding: ['1.35'],
  declaredFeatures: ['1.36'],
  /** A DeviceClass can serve an extended resource that a node does not report. */
  extendedResourcesFromDevices: ['1.36'],
  podLevelResize: ['1.36'],
  initContainerResize: ['1.36'],
  /** A suspended Job's resources and scheduling directives may be changed, even if it has run. */
  mutableSuspendedJobs: ['1.36'],
  /** Pools and slices are tried by name. Before, their order was left to chance. */
  devicesTriedInOrder: ['1.36'],
  /** Before, a later alternative for all devices took one, and then went on as the first alternative. */
  allAsFallback: ['1.36'],
  /** Before, "all devices" left out those whose capacity was used up. */
  allIncludesFullDevices: ['1.37'],
  /** Before, `distinctAttribute` remembered only the last device of each request. */
  distinctWithinRequest: ['1.37'],
  deviceTaintRules: ['1.37'],
  /** Pod-level requests are defaulted after admission, so they see a LimitRange's defaults. */
  podLevelDefaultsLast: ['1.37'],
  /** The larger of spec and status is taken over a pod's totals, not for each container. */
  resizeByTotals: ['1.37'],
  /** A CSIDriver's `preventPodSchedulingIfMissing`. */
  driverPresenceChecked: ['1.37'],
  bindMountOptions: ['1.37'],
  statefulSetMaxUnavailable: ['1.37'],
  /** A pod that only other pods' anti-affinity keeps out is not tried again when a node comes. */
  repelledPodsMissNewNodes: ['1.37'],
} as const satisfies Record<string, readonly string[]>;

type Flag = keyof typeof SINCE;

/** How one release of Kubernetes behaves with its default feature gates. */
export type Behaviour = Readonly<Record<Flag, boolean>>;

interface KubernetesVersion {
  minor: number;
  patch: number;
}

const OLDEST_MINOR = 24;
/** The newest that the replay has been measured against. */
const NEWEST_MINOR = 37;
/** For a cluster of unknown version: the one that the replay has been measured against most. */
const ASSUMED: KubernetesVersion = { minor: 34, patch: Infinity };

function parseRelease(version: string | undefined): KubernetesVersion | undefined {
  const [, major, minor, patch = '0'] = /^v?(\d+)\.(\d+)(?:\.(\d+))?/.exec(version ?? '') ?? [];
  if (Number(major) > 1) return { minor: Infinity, patch: 0 };
  return major === '1' ? { minor: Number(minor), patch: Number(patch) } : undefined;
}

function nearestKnown(release = ASSUMED): KubernetesVersion {
  if (release.minor < OLDEST_MINOR) return { minor: OLDEST_MINOR, patch: 0 };
  return release.minor > NEWEST_MINOR ? { minor: NEWEST_MINOR, patch: Infinity } : release;
}

function includes({ minor, patch }: KubernetesVersion, since: readonly string[]): boolean {
  const first = since.flatMap((version) => parseRelease(version) ?? []).findLast((known) => known.minor <= minor);
  return first !== undefined && (minor > first.minor || patch >= first.patch);
}

/** The same object for the same version, so it can be part of a cache key. */
export const behaviourOf = memoizeByValue((serverVersion: string | undefined): Behaviour => {
  const release = nearestKnown(parseRelease(serverVersion));
  return Object.fromEntries(
    Object.entries(SINCE).map(([flag, since]) => [flag, includes(release, since)]),
  ) as Behaviour;
});

/** The minor release whose rules are replayed. */
export const minorOf = (serverVersion: string | undefined): number => nearestKnown(parseRelease(serverVersion)).minor;

/** Set when the rules replayed are not those of the server's own release. */
export function versionNote(serverVersion: string | undefined): string | undefined {
  const release = parseRelease(serverVersion);
  const { minor } = nearestKnown(release);
  const replayed = `the rules of Kubernetes 1.${minor} were replayed`;
  if (!release) return `The server's version is not known, so ${replayed}.`;
  if (release.minor === minor) return undefined;
  const side = release.minor < minor ? 'older' : 'newer';
  return `The server (${serverVersion ?? ''}) is ${side} than any release that this plugin was measured on, so ${replayed}.`;
}
