// Why the Cluster Autoscaler adds no node. Its event names no group, and tells every pod of all that were set aside.
import type { GroupRefusal } from '../../events/autoscaler.js';
import { condense } from '../../events/condense.js';
import { groupsByPool, poolOf } from '../../knowledge/pools.js';
import { isDefined, sortBy, unique } from '../../model/collections.js';
import { lastSeen } from '../../model/event-times.js';
import { AUTOSCALER_STATUS } from '../../model/kinds.js';
import type { KubeEvent } from '../../model/kube/index.js';
import { nodeGroupsOf, type AutoscalerNodeGroup } from '../../model/node-groups.js';
import { count, listOf } from '../../model/prose.js';
import type { Case } from '../case.js';
import { defineCauses, type Advice, type CauseDefinition, type Finding, type FindingDetails } from '../finding.js';
import { ago, quote } from '../wording.js';
import { poolSuitabilities, type PoolSuitability } from './suited-pools.js';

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

type GroupRefusalReason = GroupRefusal['why'];
type NoScaleUpFinding = Pick<FindingDetails, 'headline' | 'waitHelps' | 'advice'> & { cause: CauseDefinition };

/** These are said only of a group that would take the pod. */
const OF_SUITED_GROUPS: readonly GroupRefusalReason[] = ['executionFailed', 'discarded', 'allOrNothing'];
const PRECEDENCE: readonly GroupRefusalReason[] = [
  ...OF_SUITED_GROUPS,
  ...(['backOff', 'unhealthy', 'groupAtMax', 'clusterAtLimit', 'atomicOverLimit', 'misfit'] as const),
];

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

function accountOf(why: GroupRefusalReason, group: string, groups: readonly AutoscalerNodeGroup[]): NoScaleUpFinding {
  const addsNone = 'the Cluster Autoscaler adds no node, as';
  const failed = {
    cause: NO_SCALE_UP_CAUSES.ScaleUpFailed,
    waitHelps: null,
    advice: [cloudAdvice(groups)],
  } satisfies Partial<NoScaleUpFinding>;
  const atLimit = (limit: string, advice: Advice): NoScaleUpFinding => ({
    cause: NO_SCALE_UP_CAUSES.ScaleUpAtLimit,
    headline: `${addsNone} ${limit}`,
    advice: [advice],
  });
  switch (why) {
    case 'executionFailed':
      return { ...failed, headline: `the Cluster Autoscaler tried to grow ${group}, and failed` };
    case 'backOff':
      return { ...failed, headline: `the Cluster Autoscaler failed to grow ${group}, and is waiting to try again` };
    case 'unhealthy':
      return { ...failed, headline: `the Cluster Autoscaler will not grow ${group} while its nodes are unhealthy` };
    case 'discarded':
      return atLimit(`its expander discarded ${group}`, {
        title: "let the autoscaler's --expander choose that group",
        notes: ["The priority expander's groups are in the ConfigMap cluster-autoscaler-priority-expander."],
      });
    case 'allOrNothing':
      return atLimit(`${group} could take only some of the pods that must be placed together`, {
        title: 'raise the limits that keep the group from taking them all, or ask for fewer pods',
      });
    case 'groupAtMax':
      return atLimit(`${group} is at its maximum size`, {
        title: `raise the maximum size of ${group}`,
        notes: ["It is set at the cloud provider, or by the autoscaler's --nodes flag."],
      });
    case 'clusterAtLimit':
      return atLimit('the cluster is at its size limit', { title: "raise the autoscaler's cluster-wide limit" });
    case 'atomicOverLimit':
      return atLimit(`${group} grows all at once, which would pass the cluster's node count limit`, {
        title: "raise the autoscaler's --max-nodes-total",
      });
    case 'misfit':
      return {
        cause: NO_SCALE_UP_CAUSES.ScaleUpRefused,
        headline: `${addsNone} none of its groups makes one that would take the pod`,
        advice: [
          {
            title: 'add a node group that suits the pod',
            notes: ['A group scaled to zero must declare its labels and taints to the autoscaler.'],
            lastResort: true,
          },
        ],
      };
  }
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
    ({ why }) => PRECEDENCE.indexOf(why),
  );
  const telling = unique(ranked.filter(concerns).map(({ why }) => why)).filter((why) => why !== 'misfit');
  const [why = 'misfit'] = telling;
  const shown = candidates.groups.filter(SHOWN_BY[why === 'executionFailed' ? 'backOff' : why] ?? (() => false));
  const reasons = ranked.map(({ groups, text }) => `${quote(text)}${groups ? ` for ${count(groups, 'group')}` : ''}`);
  const ofOthers = ranked.filter((refusal) => !concerns(refusal)).map(({ text }) => quote(text));
  const evidence = [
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
  const group = describeGroup(why, telling.length, shown, candidates);
  const { cause, ...details } = accountOf(why, group, shown);
  return cause({ ...details, culprit: AUTOSCALER, evidence });
}
