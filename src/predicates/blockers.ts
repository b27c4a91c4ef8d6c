import type * as Kube from '../model/kube/index.js';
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

/** `index` is always a position in the pod's own list of such things. */
export type PlacementBlocker =
  | { rule: 'NodeUnschedulable'; reason: 'cordoned' }
  | { rule: 'NodeName'; reason: 'otherNodeNamed'; nodeName: string }
  | { rule: 'TaintToleration'; reason: 'untoleratedTaint'; taint: Kube.Taint }
  | { rule: 'NodeAffinity'; reason: 'selectorMismatch'; key: string; wanted: string }
  /** For each ORed term, in order, what the node fails. An empty term has an empty list. */
  | { rule: 'NodeAffinity'; reason: 'noTermMatches'; terms: readonly (readonly UnmetRequirement[])[] }
  /** The node matches, but another term names a node that is gone, which fails the whole attempt in older releases. */
  | { rule: 'NodeAffinity'; reason: 'namedNodeMissing'; nodeName: string }
  | { rule: 'NodePorts'; reason: 'portTaken'; port: HostPort; holder: Kube.Pod }
  /** Amounts are in the scheduler's unit. `used` includes `nominated`. Pod slots are the resource `pods`. */
  | {
      rule: 'NodeResourcesFit';
      reason: 'insufficient';
      resource: string;
      requested: bigint;
      used: bigint;
      allocatable: bigint;
      nominated: readonly Kube.Pod[];
    }
  | { rule: 'PodTopologySpread'; reason: 'spreadKeyMissing'; index: number; constraint: Kube.SpreadConstraint }
  | {
      rule: 'PodTopologySpread';
      reason: 'skewExceeded';
      index: number;
      constraint: Kube.SpreadConstraint;
      domain: string;
      /** Matching pods in each eligible domain. */
      counts: ReadonlyMap<string, number>;
      minimum: number;
      /** What the skew would be with the pod here. */
      skew: number;
    }
  | {
      rule: 'InterPodAffinity';
      reason: 'affinityUnmet';
      index: number;
      term: Kube.PodAffinityTerm;
      keyMissing: boolean;
    }
  | {
      rule: 'InterPodAffinity';
      reason: 'antiAffinity';
      index: number;
      term: Kube.PodAffinityTerm;
      holders: readonly Kube.Pod[];
    }
  /** Other pods' anti-affinity. `term` is the first holder's. */
  | { rule: 'InterPodAffinity'; reason: 'repelled'; term: Kube.PodAffinityTerm; holders: readonly Kube.Pod[] }
  | { rule: 'NodeDeclaredFeatures'; reason: 'featuresMissing'; features: readonly string[] };

export type VolumeBlocker =
  | { rule: 'VolumeRestrictions'; reason: 'diskInUse'; volume: Kube.Volume; holder: Kube.Pod }
  | { rule: 'VolumeRestrictions'; reason: 'claimHeldByOnePod'; claim: Kube.PersistentVolumeClaim; holder: Kube.Pod }
  | { rule: 'NodeVolumeLimits'; reason: 'attachLimit'; driver: string; limit: number; attached: number; wanted: number }
  | { rule: 'NodeVolumeLimits'; reason: 'driverNotOnNode'; driver: string }
  // The next six reject the pod on every node.
  | { rule: 'VolumeBinding'; reason: 'claimMissing'; claimName: string; volume: Kube.Volume }
  | { rule: 'VolumeBinding'; reason: 'claimLost'; claim: Kube.PersistentVolumeClaim }
  | { rule: 'VolumeBinding'; reason: 'claimDeleting'; claim: Kube.PersistentVolumeClaim }
  | { rule: 'VolumeBinding'; reason: 'claimNotOwned'; claim: Kube.PersistentVolumeClaim }
  | { rule: 'VolumeBinding'; reason: 'claimUnbound'; claim: Kube.PersistentVolumeClaim }
  | { rule: 'VolumeBinding'; reason: 'volumeMissing'; claim: Kube.PersistentVolumeClaim }
  /** `required` is the volume's node affinity as this node sees it, after CSI migration. */
  | {
      rule: 'VolumeBinding';
      reason: 'volumeElsewhere';
      claim: Kube.PersistentVolumeClaim;
      volume: Kube.PersistentVolume;
      required: Kube.NodeSelector;
    }
  /** The labels match, but some releases take the volume's hostnames for node names, and those rule the node out. */
  | {
      rule: 'VolumeBinding';
      reason: 'hostnameNotNodeName';
      claim: Kube.PersistentVolumeClaim;
      volume: Kube.PersistentVolume;
      hostnames: readonly string[];
    }
  | { rule: 'VolumeBinding'; reason: 'otherNodeSelected'; claim: Kube.PersistentVolumeClaim; selectedNode: string }
  /** No existing volume fits here, and the class makes none. */
  | {
      rule: 'VolumeBinding';
      reason: 'noStaticVolume';
      claim: Kube.PersistentVolumeClaim;
      storageClass: Kube.StorageClass;
    }
  | {
      rule: 'VolumeBinding';
      reason: 'topologyNotAllowed';
      claim: Kube.PersistentVolumeClaim;
      storageClass: Kube.StorageClass;
    }
  /** `largest` is the most bytes reported for this node, if any are. */
  | {
      rule: 'VolumeBinding';
      reason: 'noCapacity';
      claim: Kube.PersistentVolumeClaim;
      storageClass: Kube.StorageClass;
      largest?: bigint;
    }
  | {
      rule: 'VolumeZone';
      reason: 'zoneMismatch';
      claim: Kube.PersistentVolumeClaim;
      volume: Kube.PersistentVolume;
      key: string;
      values: readonly string[];
    };

export type { DeviceBlocker };

/** Why a rule rejects a pod on a node. `reason` is unique across rules. */
export type Blocker = PlacementBlocker | VolumeBlocker | DeviceBlocker;

export type BlockerOf<R extends Blocker['reason']> = Extract<Blocker, { reason: R }>;
