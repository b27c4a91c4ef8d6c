import type { RuleName } from '../model/cause.js';

/**
 * Every spelling since 1.13, by rule and by what it says. Distributions backport wording, so none is tied to a release.
 * Each is tried once, from the start of a reason of bounded length.
 */
const SPELLINGS = {
  NodeUnschedulable: { cordoned: /^node\(s\) were unschedulable$/ },
  NodeName: { otherNodeNamed: /^node\(s\) didn't match the requested (hostname|node name)$/ },
  TaintToleration: {
    untoleratedTaint:
      /^node\(s\) had (untolerated )?taint(s|\(s\)| \{(?<taintKey>[^:]*): (?<taintValue>[^}]*)\})(,? that the pod didn't tolerate)?$/,
    nodeCondition:
      /^node\(s\) (were (not ready|out of disk space)|had ((disk|memory|pid) pressure|unavailable network|unknown conditions))$/,
  },
  NodeAffinity: {
    nodeNotSelected:
      /^(node\(s\) didn't match (node selector|Pod's node affinity(\/selector)?)|pod affinity terms conflict)$/,
    profileAffinity: /^node\(s\) didn't match scheduler-enforced node affinity$/,
    narrowedOut:
      /^(node is filtered out by the prefilter result$|node\(s\) didn't satisfy plugin(\(s\))? \[?NodeAffinity\b)/,
  },
  NodePorts: { portTaken: /^node\(s\) didn't have free ports for the requested pod ports$/ },
  NodeResourcesFit: { insufficient: /^(Insufficient (?<resource>\S+)|Too many (?<slots>pods))$/ },
  VolumeRestrictions: {
    diskInUse: /^node\(s\) had no available disk$/,
    claimHeldByOnePod: /^node(\(s\) unavailable due to| has pod using) PersistentVolumeClaim with .*ReadWriteOncePod/,
  },
  NodeVolumeLimits: {
    attachLimit: /^node\(s\) exceed max volume count$/,
    driverNotOnNode: /^\S+ CSI driver is not installed on the node$/,
  },
  VolumeBinding: {
    claimUnbound: /^pod has unbound (immediate )?PersistentVolumeClaims( \(repeated \d+ times\))?$/,
    claimMissing:
      /^(waiting for ephemeral volume controller to create the )?persistentvolumeclaim "[^"]*"( not found)?$/,
    claimDeleting: /^persistentvolumeclaim "[^"]*" is being deleted$/,
    claimLost: /^persistentvolumeclaim "[^"]*" bound to non-existent persistentvolume /,
    claimNotOwned: /^PVC [^/]*\/\S+ was not created for pod /,
    volumeMissing:
      /^(persistentvolume "[^"]*" not found|(node\(s\) unavailable due to one or more )?pvc\(s\) bound to non-existent pv\(s\))$/,
    volumeElsewhere: /^node\(s\) (had volume node affinity conflict|didn't match PersistentVolume's node affinity)$/,
    noVolumeFound: /^node\(s\) didn't find available persistent volumes to bind$/,
    noCapacity: /^node\(s\) did not have enough free storage$/,
    narrowedOut: /^node\(s\) didn't satisfy plugin(\(s\))? \[?VolumeBinding\b/,
  },
  VolumeZone: { zoneMismatch: /^node\(s\) had no available volume zone$/ },
  PodTopologySpread: {
    skewExceeded: /^node\(s\) didn't match pod topology spread constraints$/,
    spreadKeyMissing: /^node\(s\) didn't match pod topology spread constraints \(missing required label\)$/,
  },
  InterPodAffinity: {
    affinityUnmet: /^node\(s\) didn't match pod affinity rules$/,
    antiAffinity: /^node\(s\) didn't match pod anti-affinity rules$/,
    repelled: /^node\(s\) didn't satisfy existing pods anti-affinity rules$/,
    /** Older releases count a node under this as well as under one of the three above. */
    anyPodAffinity: /^node\(s\) didn't match pod affinity\/anti-affinity( rules)?$/,
  },
  DynamicResources: {
    devices:
      /^(cannot (allocate all claims|fit resource|schedule extended resource claim)|resourceclaim (not available on the node|in use)|invalid resource pools were encountered|timed out trying to allocate devices|request \S+ device class \S+ does not exist|resource claim \S+ is in the process of being allocated)/,
  },
  NodeDeclaredFeatures: {
    featuresMissing: /^(node declared features check failed|node\(s\) didn't match Pod's required features$)/,
  },
} satisfies Record<RuleName, Record<string, RegExp>>;

/** What a reason says. It has the name of the replay's blocker, where the scheduler's words tell them apart. */
export type ReasonKind = { [R in RuleName]: keyof (typeof SPELLINGS)[R] }[RuleName];

/** Only `text` is set for words that no default filter uses. */
export interface SchedulerReason {
  text: string;
  rule?: RuleName;
  blocker?: ReasonKind;
  resource?: string;
  /** The first untolerated taint, in releases that name it. They never give its effect. */
  taint?: { key: string; value: string };
}

export interface CountedReason extends SchedulerReason {
  count: number;
}

const PATTERNS = Object.entries(SPELLINGS).flatMap(([rule, kinds]) =>
  Object.entries(kinds).map(([kind, pattern]) => ({ rule: rule as RuleName, blocker: kind as ReasonKind, pattern })),
);

/** No default filter's reason is longer. The bound keeps parsing linear in the message, whatever the patterns do. */
export const MAX_REASON_LENGTH = 1024;

export function classifyReason(text: string): SchedulerReason {
  for (const { rule, blocker, pattern } of text.length <= MAX_REASON_LENGTH ? PATTERNS : []) {
    const match = pattern.exec(text);
    if (!match) continue;
    const { slots, resource = slots, taintKey: key, taintValue: value = '' } = match.groups ?? {};
    return {
      text,
      rule,
      blocker,
      ...(resource && { resource }),
      ...(key && { taint: { key, value } }),
    };
  }
  return { text };
}

/** `2 Insufficient cpu, 1 node(s) were unschedulable`. Reasons hold commas too, so only one before a count divides. */
export function parseCountedReasons(list: string): CountedReason[] {
  return (list === '' ? [] : list.split(/, (?=\d{1,9} )/)).map((item) => {
    const [counted = '', count = 0] = /^(\d{1,9}) /.exec(item) ?? [];
    return { ...classifyReason(item.slice(counted.length)), count: Number(count) };
  });
}
