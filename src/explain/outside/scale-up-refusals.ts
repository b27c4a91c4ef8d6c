// Why the Cluster Autoscaler adds no node. Its event names no group, and tells every pod of all that were set aside.
import type { GroupRefusal } from '../../events/autoscalers.js';
import { condense } from '../../events/condense.js';
import { groupsByPool, poolOf } from '../../knowledge/pools.js';
import { PROVIDERS } from '../../knowledge/providers.js';
import { CLUSTER_AUTOSCALER, GROUP_REFUSALS, type GroupRefusalReason } from '../../knowledge/signatures/capacity.js';
import { interpret } from '../../knowledge/signatures/match.js';
import { groupBy, isDefined, sortBy, unique } from '../../model/collections.js';
import { lastSeen } from '../../model/event-times.js';
import { AUTOSCALER_STATUS } from '../../model/kinds.js';
import type { KubeEvent } from '../../model/kube/index.js';
import { nodeGroupsOf, type AutoscalerNodeGroup } from '../../model/node-groups.js';
import { controllerOf } from '../../model/pods.js';
import { count, listOf } from '../../model/prose.js';
import { podRequests } from '../../model/requests.js';
import { behaviourOf } from '../../model/versions.js';
import type { Blocker } from '../../predicates/blockers.js';
import type { NodeVerdict } from '../../predicates/verdicts.js';
import type { Case } from '../case.js';
import { defineCauses, type Advice, type Finding } from '../finding.js';
import { blockersOf, isPoolBlocker, lacksDevice } from '../rejections.js';
import { ago, quote } from '../wording.js';

export const NO_SCALE_UP_CAUSES = defineCauses('capacity', {
  /**
   * The cloud did not deliver: a `FailedScaleUp` event, a group in back-off or unhealthy, or a NodeClaim that cannot
   * launch. The cloud's error is quoted from the autoscaler's status or Karpenter's events. Karpenter replaces a
   * claim that fails, so its claims are counted from the first, and a pool whose nodes do not register is named. Both
   * try again, but a quota or a stock-out needs a person.
   */
  ScaleUpFailed: { nodeGroup: 'mayGrow' },
  /**
   * By the `NotTriggerScaleUp` event, a node group is at its maximum size, the cluster is at its limit, or a setting
   * such as the expander rules the group out. The event names no group, and tells every pod of all that are full or
   * in back-off. So a pool is named only if an empty node of it would take the pod. Raise the limit.
   */
  ScaleUpAtLimit: { nodeGroup: 'atMaximum' },
  /**
   * No group of the Cluster Autoscaler makes a node that would take the pod. Each reason is quoted with its number of
   * groups. Change the pod, or add a group. A group scaled to zero must declare its labels and taints to the
   * autoscaler.
   */
  ScaleUpRefused: { inconclusive: true },
});

export const AUTOSCALER = 'cluster-autoscaler';
const MOST_GROUPS_SHOWN = 3;

/** These are said only of a group that would take the pod. */
const OF_SUITED_GROUPS: readonly GroupRefusalReason[] = ['executionFailed', 'discarded', 'allOrNothing'];

/** How the status shows the reasons that it can confirm. */
const SHOWN_BY: Partial<Record<GroupRefusalReason, (group: AutoscalerNodeGroup) => boolean>> = {
  backOff: ({ backOff }) => backOff !== undefined,
  unhealthy: ({ isHealthy }) => !isHealthy,
  groupAtMax: ({ targetSize, maxSize }) => targetSize >= maxSize,
};

const errorOf = ({ backOff }: AutoscalerNodeGroup): string =>
  [backOff?.errorCode, backOff?.errorMessage].filter(Boolean).join(': ');

/** The cloud's errors for those of the groups that are in back-off. */
export const cloudErrors = (groups: readonly AutoscalerNodeGroup[]): string[] =>
  groups
    .filter(errorOf)
    .slice(0, MOST_GROUPS_SHOWN)
    .map((group) => `Growing node group ${group.name} failed with ${quote(condense(errorOf(group)))}`);

export const cloudAdvice = (groups: readonly AutoscalerNodeGroup[]): Advice =>
  groups.some(errorOf)
    ? {
        title: "clear the cloud's error, or let another node group take the pod",
        notes: ['The autoscaler tries the group again after 5 to 30 minutes.'],
      }
    : {
        title: "look for the cloud's error in the autoscaler's status",
        notes: [
          "The usual ones are the cloud account's quota, no machines of that type in the zone, and no free addresses.",
        ],
        calls: [{ namespace: AUTOSCALER_STATUS.namespace, args: ['describe', 'configmap', AUTOSCALER_STATUS.name] }],
      };

/** Whether the Cluster Autoscaler could grow a pool for the pod, judged by the nodes that the pool has. */
export interface PoolSuitability {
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
  const behaviour = behaviourOf(snapshot.facts.serverVersion);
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
interface Candidates {
  suited: readonly PoolSuitability[];
  /** Whether one may exist of which no node was seen, and whether that one could be at its maximum. */
  unseen: 'none' | 'notAtMax' | 'any';
  /** From the status. All of its groups where the names do not tell. */
  groups: readonly AutoscalerNodeGroup[];
  poolOf: (group: AutoscalerNodeGroup) => string | undefined;
}

function candidatesOf(pools: readonly PoolSuitability[], { pod, snapshot }: Case): Candidates {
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

function mayConcernPod(why: GroupRefusalReason, { suited, unseen, groups }: Candidates, hasStatus: boolean): boolean {
  if (why === 'misfit' || OF_SUITED_GROUPS.includes(why)) return true;
  const isShown = SHOWN_BY[why];
  if (hasStatus && isShown && !groups.some(isShown)) return false;
  return suited.length > 0 || unseen === 'any' || (unseen === 'notAtMax' && why !== 'groupAtMax');
}

/** A pool is named only where an empty node of it would take the pod, and the reason can be no other pool's. */
function describeGroup(
  why: GroupRefusalReason,
  reasons: number,
  shown: readonly AutoscalerNodeGroup[],
  candidates: Candidates,
): string {
  const suited = candidates.suited.map(({ name }) => name);
  const confirmed = shown.map(candidates.poolOf).filter((name) => suited.includes(name));
  const pool = confirmed.find(isDefined) ?? (reasons === 1 && suited.length === 1 && !shown[0] ? suited[0] : undefined);
  if (pool) return `node pool ${pool}`;
  const isSure = OF_SUITED_GROUPS.includes(why) || (suited.length > 0 && reasons === 1);
  return `a node group that ${isSure ? 'suits' : 'may suit'} the pod`;
}

export function refusalFinding(refusals: readonly GroupRefusal[], event: KubeEvent, situation: Case): Finding {
  const { snapshot } = situation;
  const pools = poolSuitabilities(situation);
  const candidates = candidatesOf(pools, situation);
  const concerns = ({ why }: GroupRefusal): boolean =>
    mayConcernPod(why, candidates, nodeGroupsOf(snapshot).length > 0);
  const ranked = sortBy(
    refusals,
    (refusal) => Number(!concerns(refusal)),
    ({ why }) => GROUP_REFUSALS.indexOf(why),
  );
  const relevant = unique(ranked.filter(concerns).map(({ why }) => why)).filter((why) => why !== 'misfit');
  const [why = 'misfit'] = relevant;
  const shown = candidates.groups.filter(SHOWN_BY[why === 'executionFailed' ? 'backOff' : why] ?? (() => false));
  const reasons = ranked.map(({ groups, text }) => `${quote(text)}${groups ? ` for ${count(groups, 'group')}` : ''}`);
  const ofOthers = ranked.filter((refusal) => !concerns(refusal)).map(({ text }) => quote(text));
  const evidence = () => [
    ...(reasons.length > 0 ? [`The autoscaler said ${ago(lastSeen(event), snapshot)}: ${reasons.join('; ')}.`] : []),
    ...(ofOthers.length > 0 ? [`It says ${listOf(ofOthers)} to every pod, and of no group that suits this one.`] : []),
    ...(why === 'misfit' ? pools : [])
      .flatMap(({ name, lacks }) =>
        name && lacks
          ? `Even an empty node of pool ${name} has too little ${lacks}, so more of them will not help.`
          : [],
      )
      .slice(0, MOST_GROUPS_SHOWN),
    ...(why === 'groupAtMax' ? shown : [])
      .slice(0, MOST_GROUPS_SHOWN)
      .map(
        ({ name, targetSize, maxSize }) =>
          `Node group ${name} has ${count(targetSize, 'node')}, of at most ${maxSize}.`,
      ),
    ...cloudErrors(shown),
  ];
  const group = describeGroup(why, relevant.length, shown, candidates);
  const { code, details } = interpret(CLUSTER_AUTOSCALER, ranked.find((it) => it.why === why)?.text ?? '', { group });
  const advice = details.advice.length > 0 ? details.advice : [cloudAdvice(shown)];
  return NO_SCALE_UP_CAUSES[code]({ ...details, culprit: AUTOSCALER, evidence, advice });
}
