import type { RuleName } from '../model/report.js';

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
    return { text, rule, blocker, ...(resource && { resource }), ...(key && { taint: { key, value } }) };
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

/** No node passed the filters. */
export interface NoFit {
  kind: 'noFit';
  /** Every node that the scheduler knew. Absent from the bare pod-wide messages of 1.17 and before. */
  nodes?: number;
  /** The counts can total more than `nodes` (several reasons a node) or less (nodes never looked at). */
  reasons: CountedReason[];
  /** Set when the pod was rejected before any node was looked at. */
  podWide?: SchedulerReason;
  /** The event was cut short within `reasons`, so some are missing. */
  cut: boolean;
}

export type SchedulerMessage =
  | NoFit
  /** `missingNode` is a node that the pod or its volume names, and that does not exist. */
  | { kind: 'error'; missingNode?: string }
  /** `volumeWait`: a node was chosen, but the pod's volumes did not come. */
  | { kind: 'noNodes' | 'gated' | 'deleting' | 'volumeWait' | 'gang' | 'unknown' };

// Parsing takes linear time: each pattern here is anchored at the start, or matches a bounded length.
const OPENING = /^0\/(\d{1,9}) nodes are available:/;
const CUT_MARK = ' ...';
/** The full stop that ends the reasons, and the first words of what can follow, such as preemption's own counts. */
const END_OF_REASONS =
  /(?:^|\. )(?=(?:pod group )?preemption: |no new claims to deallocate|still not schedulable|de(?:allocation|letion) of ResourceClaim|not found$)/;

const OTHER_KINDS = [
  [/^no nodes available to schedule pods/, 'noNodes'],
  [/^Scheduling is blocked due to non-empty scheduling gates/, 'gated'],
  [/^skip schedule deleting pod/, 'deleting'],
  [/^(running PreBind plugin "VolumeBinding"|Failed to bind volumes)/, 'volumeWait'],
  [/^(pod group is unschedulable|waiting for minCount pods)/, 'gang'],
  [/^(binding rejected: |(error while )?running )/, 'error'],
] as const;

/** Some releases end a message with two full stops. */
const withoutFullStop = (text: string): string => text.replace(/\.{1,2}$/, '');

/** Through 1.25 these were counted as if each node had given them. */
const isPodWide = ({ blocker }: SchedulerReason): boolean =>
  /^claim(Unbound|Missing|Deleting|Lost|NotOwned)$/.test(blocker ?? '');

function parseNoFit(nodes: number, afterOpening: string): NoFit {
  const endsCut = afterOpening.endsWith(CUT_MARK);
  const rest = (endsCut ? afterOpening.slice(0, -CUT_MARK.length) : afterOpening).trim();
  const end = END_OF_REASONS.exec(rest)?.index;
  const body = withoutFullStop(rest.slice(0, end));
  const cut = endsCut && end === undefined;
  if (body !== '' && !/^\d{1,9} /.test(body))
    return { kind: 'noFit', nodes, reasons: [], podWide: classifyReason(body), cut };
  const reasons = parseCountedReasons(body).slice(0, cut ? -1 : undefined);
  const podWide = reasons.find(isPodWide);
  return { kind: 'noFit', nodes, reasons: podWide ? [] : reasons, podWide, cut };
}

/** The text of a PodScheduled condition or a FailedScheduling event, in any spelling since 1.13. It never throws. */
export function parseSchedulerMessage(message: string): SchedulerMessage {
  const text = message.trim();
  const opening = OPENING.exec(text);
  if (opening) return parseNoFit(Number(opening[1]), text.slice(opening[0].length));

  const bare = classifyReason(text.replace(/^error while running "\w+" filter plugin for pod "[^"]*": /, ''));
  if (isPodWide(bare)) return { kind: 'noFit', reasons: [], podWide: bare, cut: false };
  const missingNode = /^nodeinfo not found for node name "([^"]*)"/.exec(text)?.[1];
  if (missingNode !== undefined) return { kind: 'error', missingNode };
  return { kind: OTHER_KINDS.find(([pattern]) => pattern.test(text))?.[1] ?? 'unknown' };
}
