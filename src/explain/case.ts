import { groupBy, unique } from '../model/collections.js';
import type { ObjectMeta, Pod } from '../model/kube/index.js';
import { ownersOf, type Ownership } from '../model/owners.js';
import { isPending } from '../model/pods.js';
import { isExtendedResource } from '../model/quantity.js';
import type { RuleName } from '../model/report.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { CORDON_TAINT, managedTaintPurpose } from '../model/taints.js';
import type { Behaviour } from '../model/versions.js';
import type { Blocker, BlockerOf, NodeVerdict, PlacementBlocker, UnmetRequirement } from '../predicates/blockers.js';
import { prepareFilters, replay } from '../predicates/index.js';
import { hasNoSuchDevices } from './devices/describe.js';
import { culpritOf } from './finding.js';

/** A pod to be explained, and what the nodes say to it. */
export interface Case {
  snapshot: Snapshot;
  pod: Pod;
  owners: Ownership;
  /** How this release of the scheduler behaves. */
  behaviour: Behaviour;
  /** The pod does not exist: it is what a manifest or a workload without pods would make. */
  hypothetical: boolean;
  /** For such a pod, the cluster before its manifest was applied. */
  origin?: Snapshot;
  /** One for each node, in the snapshot's order, replayed on first use. Empty for a pod that has a node. */
  readonly verdicts: readonly NodeVerdict[];
  /** The verdicts on some nodes, by default all, once these pods are gone. */
  without(pods: readonly Pod[], nodes?: readonly NodeInfo[]): NodeVerdict[];
}

export const awaitsNode = (pod: Pod): boolean => isPending(pod) && !pod.spec.nodeName;

/** `origin` is for a pod that does not exist. `verdicts` saves the replay where it has been done. */
export function caseOf(pod: Pod, snapshot: Snapshot, origin?: Snapshot, verdicts?: readonly NodeVerdict[]): Case {
  return {
    snapshot,
    pod,
    owners: ownersOf(pod, snapshot),
    behaviour: snapshot.behaviour,
    hypothetical: origin !== undefined,
    origin,
    get verdicts() {
      return (verdicts ??= awaitsNode(pod) ? replay(pod, snapshot) : []);
    },
    without(pods, nodes = snapshot.nodes) {
      const after = snapshot.with({ remove: pods });
      const filters = prepareFilters(this.pod, after);
      return nodes.map((node) => ({ ...filters.judge(after.node(node.name) ?? node), node }));
    },
  };
}

/** The culprit for a fault in the pod's own spec, which its replicas share. */
export const specCulprit = ({ pod, owners }: Case): string => culpritOf(owners.top ?? pod);

/** Whether another pod is of the same workload, in any revision. */
export const isSibling = ({ owners, snapshot }: Case, other: Pod): boolean =>
  owners.top !== undefined && ownersOf(other, snapshot).top === owners.top;

export type BlockerReason = Blocker['reason'];

/** One blocker on one node. */
export interface Rejection<R extends BlockerReason = BlockerReason> {
  node: NodeInfo;
  blocker: Blocker & { reason: R };
}

/** Rejections that have one explanation. */
export type Alike<R extends BlockerReason = BlockerReason> = readonly [Rejection<R>, ...Rejection<R>[]];

export function rejectionsOf<R extends BlockerReason>(verdicts: readonly NodeVerdict[], reason: R): Rejection<R>[] {
  const rejections: Rejection<R>[] = [];
  for (const { node, blockers } of verdicts)
    for (const blocker of blockers) if (blocker.reason === reason) rejections.push({ node, blocker } as Rejection<R>);
  return rejections;
}

/** The rejections for one reason, split by what else must be equal for them to be explained together. */
export const alikeRejections = <R extends BlockerReason>(
  verdicts: readonly NodeVerdict[],
  reason: R,
  keyOf: (blocker: Rejection<R>['blocker']) => unknown,
): Alike<R>[] => [...groupBy(rejectionsOf(verdicts, reason), ({ blocker }) => keyOf(blocker)).values()];

type ByName = Pick<ObjectMeta, 'name'>;

export const isAbout = (blocker: Blocker, claim: ByName): boolean =>
  'claim' in blocker && blocker.claim.metadata.name === claim.name;

export const claimRejections = <R extends BlockerReason>(all: readonly NodeVerdict[], reason: R, claim: ByName) =>
  rejectionsOf(all, reason).filter(({ blocker }) => isAbout(blocker, claim));

export const nodesOf = (rejections: readonly { node: NodeInfo }[]): NodeInfo[] =>
  unique(rejections.map(({ node }) => node));

/** No rule rejects the node, though some may be unchecked. */
export const isOpen = ({ blockers }: NodeVerdict): boolean => blockers.length === 0;

/** The node meets the pod's nodeSelector and node affinity. */
export const isSelected = ({ blockers }: NodeVerdict): boolean => blockers.every(({ rule }) => rule !== 'NodeAffinity');

/** The pods that are in the way, where the blocker names them. */
export function holdersOf(blocker: PlacementBlocker): readonly Pod[] {
  if ('holder' in blocker) return [blocker.holder];
  return 'holders' in blocker ? blocker.holders : [];
}

export const freeOf = ({ allocatable, used }: BlockerOf<'insufficient'>): bigint =>
  allocatable > used ? allocatable - used : 0n;

/** The node that a term's `matchFields` names, as in every DaemonSet pod, if this is another node. */
export function pinOf(blocker: Blocker): string | undefined {
  if (blocker.reason !== 'noTermMatches') return undefined;
  const isPin = ({ list, requirement }: UnmetRequirement) => list === 'matchFields' && requirement.operator === 'In';
  const names = blocker.terms.map((unmet) => unmet.find(isPin)?.requirement.values?.[0]);
  return names.every((name) => name === names[0]) ? names[0] : undefined;
}

/** Whether it sets a pool apart, as a label or a taint that someone chose does, rather than a node's state. */
export const isPoolBlocker = (blocker: Blocker): boolean =>
  blocker.rule === 'NodeAffinity' ||
  (blocker.reason === 'untoleratedTaint' && managedTaintPurpose(blocker.taint.key) === undefined);

/** A resource that only some nodes have. */
export const isSpecialResource = (resource: string): boolean =>
  isExtendedResource(resource) || resource.startsWith('hugepages-');

/** Whether the node has none of a device that the pod asks for, as opposed to none free. */
export const lacksDevice = (blocker: Blocker): boolean =>
  blocker.reason === 'insufficient'
    ? blocker.allocatable === 0n && isSpecialResource(blocker.resource)
    : hasNoSuchDevices(blocker);

function repeats(blocker: Blocker, other: Blocker): boolean {
  if (blocker.reason === 'untoleratedTaint')
    return other.reason === 'cordoned' && blocker.taint.key === CORDON_TAINT.key;
  if (blocker.reason !== 'repelled' || other.reason !== 'antiAffinity') return false;
  return blocker.holders.length === other.holders.length && blocker.holders[0] === other.holders[0];
}

/** The blockers without those that say one thing twice: a cordon's taint, and an anti-affinity that is mutual. */
export const distinctBlockers = ({ blockers }: NodeVerdict): readonly Blocker[] =>
  blockers.length < 2 ? blockers : blockers.filter((blocker) => !blockers.some((other) => repeats(blocker, other)));

export const failedRules = (verdicts: readonly NodeVerdict[]): RuleName[] =>
  unique(verdicts.flatMap(distinctBlockers).map(({ rule }) => rule));

/** Up to a half, so that no shortage outweighs a second blocker. */
const gapOf = (blocker: Blocker): number =>
  blocker.reason === 'insufficient' ? (1 - Number(freeOf(blocker)) / Math.max(1, Number(blocker.requested))) / 2 : 0;

/** How far a node is from fitting: the number of its blockers, then how large its worst shortage is. */
export function distanceOf(verdict: NodeVerdict): number {
  const blockers = distinctBlockers(verdict);
  if (blockers.length === 0) return verdict.unchecked.length > 0 ? 0.5 : 0;
  return blockers.length + Math.max(...blockers.map(gapOf));
}
