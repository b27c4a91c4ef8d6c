// Why a rule rejects a pod on a node, and what all the rules say there together.
import type * as Kube from '../model/kube/index.js';
import type { NodeInfo } from '../model/snapshot.js';
import type { RuleName } from '../model/report.js';
import { CORDON_TAINT } from '../model/taints.js';
import type { DeviceBlocker } from './dynamic-resources/allocation.js';

/** A requirement that a node fails, and where it stands in the pod. */
export interface UnmetRequirement {
  requirement: Kube.Requirement;
  list: 'matchExpressions' | 'matchFields';
  index: number;
}

export interface HostPort {
  port: number;
  protocol: string;
  hostIP: string;
}

/** One blocker for each of a rule's reasons, with what is known of it. */
type Why<Rule, Reason, Facts = unknown> = Reason extends string ? { rule: Rule; reason: Reason } & Facts : never;

/** Amounts are in the scheduler's unit. `used` includes `nominated`. Pod slots are the resource `pods`. */
type ShortageFacts = Record<'requested' | 'used' | 'allocatable', bigint> & { resource: string; nominated: Pods };

interface SkewFacts {
  domain: string;
  /** Matching pods in each eligible domain. */
  counts: ReadonlyMap<string, number>;
  minimum: number;
  /** What the skew would be with the pod here. */
  skew: number;
}

type Pods = readonly Kube.Pod[];
type OfSpread<Reason, Facts> = Why<'PodTopologySpread', Reason, { constraint: Kube.SpreadConstraint } & Facts>;
type OfTerm<Reason, Facts> = Why<'InterPodAffinity', Reason, { term: Kube.PodAffinityTerm } & Facts>;

/** `index` is always a position in the pod's own list of such things. */
export type PlacementBlocker =
  | Why<'NodeUnschedulable', 'cordoned'>
  | Why<'NodeName', 'otherNodeNamed', { nodeName: string }>
  | Why<'TaintToleration', 'untoleratedTaint', { taint: Kube.Taint }>
  | Why<'NodeAffinity', 'selectorMismatch', { key: string; wanted: string }>
  /** For each ORed term, in order, what the node fails. An empty term has an empty list. */
  | Why<'NodeAffinity', 'noTermMatches', { terms: readonly (readonly UnmetRequirement[])[] }>
  /** The node matches, but another term names a node that is gone, which fails the whole attempt in older releases. */
  | Why<'NodeAffinity', 'namedNodeMissing', { nodeName: string }>
  | Why<'NodePorts', 'portTaken', { port: HostPort; holder: Kube.Pod }>
  | Why<'NodeResourcesFit', 'insufficient', ShortageFacts>
  | OfSpread<'spreadKeyMissing', { index: number }>
  | OfSpread<'skewExceeded', { index: number } & SkewFacts>
  | OfTerm<'affinityUnmet', { index: number; keyMissing: boolean }>
  | OfTerm<'antiAffinity', { index: number; holders: Pods }>
  /** Other pods' anti-affinity. `term` is the first holder's. */
  | OfTerm<'repelled', { holders: Pods }>
  | Why<'NodeDeclaredFeatures', 'featuresMissing', { features: readonly string[] }>;

type Claim = Kube.PersistentVolumeClaim;
type OfClaim<Reason, Facts = unknown> = Why<'VolumeBinding', Reason, { claim: Claim } & Facts>;

export type VolumeBlocker =
  | Why<'VolumeRestrictions', 'diskInUse', { volume: Kube.Volume; holder: Kube.Pod }>
  | Why<'VolumeRestrictions', 'claimHeldByOnePod', { claim: Claim; holder: Kube.Pod }>
  | Why<'NodeVolumeLimits', 'attachLimit', { driver: string; limit: number; attached: number; wanted: number }>
  | Why<'NodeVolumeLimits', 'driverNotOnNode', { driver: string }>
  // The next two lines reject the pod on every node.
  | Why<'VolumeBinding', 'claimMissing', { claimName: string; volume: Kube.Volume }>
  | OfClaim<'claimLost' | 'claimDeleting' | 'claimNotOwned' | 'claimUnbound' | 'volumeMissing'>
  /** `required` is the volume's node affinity as this node sees it, after CSI migration. */
  | OfClaim<'volumeElsewhere', { volume: Kube.PersistentVolume; required: Kube.NodeSelector }>
  /** The labels match, but some releases take the volume's hostnames for node names, and those rule the node out. */
  | OfClaim<'hostnameNotNodeName', { volume: Kube.PersistentVolume; hostnames: readonly string[] }>
  | OfClaim<'otherNodeSelected', { selectedNode: string }>
  /** `noStaticVolume`: no existing volume fits here, and the class makes none. */
  | OfClaim<'noStaticVolume' | 'topologyNotAllowed', { storageClass: Kube.StorageClass }>
  /** `largest` is the most bytes reported for this node, if any are. */
  | OfClaim<'noCapacity', { storageClass: Kube.StorageClass; largest?: bigint }>
  | Why<'VolumeZone', 'zoneMismatch', { claim: Claim; volume: Kube.PersistentVolume; key: string; values: string[] }>;

/** Why a rule rejects a pod on a node. `reason` is unique across rules. */
export type Blocker = PlacementBlocker | VolumeBlocker | DeviceBlocker;

export type BlockerOf<R extends Blocker['reason']> = Extract<Blocker, { reason: R }>;

export interface NodeVerdict {
  node: NodeInfo;
  /** Every reason of every rule, in the scheduler's order of rules. */
  blockers: readonly Blocker[];
  /** Rules that could not be judged here. */
  unchecked: readonly RuleName[];
}

export const fits = (verdict: NodeVerdict): boolean => verdict.blockers.length === 0 && verdict.unchecked.length === 0;

export const isCordon = (blocker: Blocker): boolean =>
  blocker.reason === 'cordoned' || (blocker.reason === 'untoleratedTaint' && blocker.taint.key === CORDON_TAINT.key);

export const namesHolders = (blocker: object): boolean => 'holder' in blocker || 'holders' in blocker;

/** Whether the blocker could end with the leaving of other pods. */
export const isAboutOtherPods = (blocker: Blocker): boolean =>
  blocker.reason === 'insufficient'
    ? blocker.requested <= blocker.allocatable
    : blocker.reason === 'skewExceeded' || blocker.reason === 'attachLimit' || namesHolders(blocker);

export const blockersOf = <R extends Blocker['reason']>({ blockers }: NodeVerdict, reason: R): BlockerOf<R>[] =>
  blockers.filter((blocker): blocker is BlockerOf<R> => blocker.reason === reason);
