// Which node pools and groups could be grown for a pod.
import { groupsByPool, poolOf } from '../../knowledge/pools.js';
import { PROVIDERS } from '../../knowledge/providers.js';
import { groupBy, isDefined } from '../../model/collections.js';
import { nodeGroupsOf, type AutoscalerNodeGroup } from '../../model/node-groups.js';
import { controllerOf } from '../../model/pods.js';
import { podRequests } from '../../model/requests.js';
import type { Blocker } from '../../predicates/blockers.js';
import type { NodeVerdict } from '../../predicates/predicate.js';
import type { Case } from '../case.js';
import { blockersOf, isPoolBlocker, lacksDevice } from '../rejections.js';

/** Whether the Cluster Autoscaler could grow a pool for the pod, judged by the nodes that the pool has. */
interface PoolSuitability {
  /** Undefined for the nodes of no pool. */
  name?: string;
  /** An empty node of the pool would take the pod. */
  suits: boolean;
  /** Set where only size is against it: the resource that even an empty node lacks. */
  lacks?: string;
}

const FIXED_FOR_A_POOL = new Set<Blocker['reason']>([
  'volumeElsewhere',
  'zoneMismatch',
  'topologyNotAllowed',
  'spreadKeyMissing',
  'featuresMissing',
]);

const isOtherKindOfNode = ({ blockers }: NodeVerdict): boolean =>
  blockers.some((blocker) => isPoolBlocker(blocker) || lacksDevice(blocker) || FIXED_FOR_A_POOL.has(blocker.reason));

/** What the node would lack with only its DaemonSets' and static pods. */
function lackWhenEmpty(verdict: NodeVerdict, { snapshot }: Case): string | undefined {
  const behaviour = snapshot.behaviour;
  const overhead = (resource: string): bigint =>
    verdict.node.pods
      .filter((pod) => ['DaemonSet', 'Node'].includes(controllerOf(pod)?.kind ?? ''))
      .reduce((sum, { spec }) => sum + (podRequests(spec, behaviour).get(resource) ?? 0n), 0n);
  return blockersOf(verdict, 'insufficient').find(
    ({ resource, requested, allocatable }) => requested > allocatable || requested + overhead(resource) > allocatable,
  )?.resource;
}

export function poolSuitabilities(situation: Case): PoolSuitability[] {
  return [...groupBy(situation.verdicts, ({ node }) => poolOf(node.node)?.name)].map(([name, verdicts]) => {
    const alike = verdicts.filter((verdict) => !isOtherKindOfNode(verdict));
    const suits = alike.some((verdict) => !lackWhenEmpty(verdict, situation));
    return { name, suits, lacks: alike[0] && !suits ? lackWhenEmpty(alike[0], situation) : undefined };
  });
}

/** The platform that would make a node to order, where the pod lacks only room. Karpenter's pools may not allow one. */
export function platformThatAddsRoom({ verdicts }: Case): string | undefined {
  return verdicts
    .filter(({ blockers }) => blockers.length > 0 && blockers.every(({ reason }) => reason === 'insufficient'))
    .flatMap(({ node }) => poolOf(node.node) ?? [])
    .map(({ provider }) => (provider === 'karpenter' ? undefined : PROVIDERS[provider].nodesMadeBy))
    .find(isDefined);
}

/** What is known of the groups that could take the pod. */
export interface CandidateGroups {
  suited: readonly PoolSuitability[];
  /** Whether one may exist of which no node was seen, and whether that one could be at its maximum. */
  unseen: 'none' | 'notAtMax' | 'any';
  /** From the status. All of its groups where the names do not tell. */
  groups: readonly AutoscalerNodeGroup[];
  poolOf: (group: AutoscalerNodeGroup) => string | undefined;
}

export function candidateGroupsOf(pools: readonly PoolSuitability[], { pod, snapshot }: Case): CandidateGroups {
  const pinned = poolOf({ metadata: { labels: pod.spec.nodeSelector } })?.name;
  const owners = new Map(
    [...groupsByPool(snapshot, pod.spec.nodeSelector)].flatMap(([name, { groups, isKnown }]) =>
      isKnown ? groups.map((group) => [group, name] as const) : [],
    ),
  );
  const suited = pools.filter(({ suits }) => suits);
  const isRuledOut = (name: string): boolean =>
    (pinned ?? name) !== name || pools.some((pool) => pool.name === name && !pool.suits);
  const groups = nodeGroupsOf(snapshot).filter((group) => !owners.has(group) || !isRuledOut(owners.get(group) ?? ''));
  const named = groups.filter((group) => owners.has(group));
  const isSeen = pools.some(({ name }) => name === pinned);
  return {
    suited,
    unseen: !snapshot.knows('Node') || pools.length === 0 ? 'any' : pinned ? (isSeen ? 'none' : 'any') : 'notAtMax',
    groups: named.length > 0 && pinned ? named : groups,
    poolOf: (group) => owners.get(group),
  };
}
