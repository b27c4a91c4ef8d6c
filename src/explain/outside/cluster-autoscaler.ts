import { parseAutoscalerEvent, type GroupRefusal, type GroupScaleUp } from '../../events/autoscalers.js';
import { condense } from '../../events/condense.js';
import {
  CLOUD,
  CLUSTER_AUTOSCALER,
  GROUP_REFUSALS,
  type GroupRefusalReason,
} from '../../knowledge/signatures/capacity.js';
import { interpret } from '../../knowledge/signatures/match.js';
import { isDefined, memoize, sortBy, unique } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import { firstSeen, lastSeen } from '../../model/history.js';
import { AUTOSCALER_STATUS, namespaceOf } from '../../model/kinds.js';
import type { KubeEvent, Pod } from '../../model/kube/index.js';
import { nodeGroupsOf, type AutoscalerNodeGroup } from '../../model/node-groups.js';
import { conditionOf, isFinished, isPending, isSamePod } from '../../model/pods.js';
import { count, listOf } from '../../model/prose.js';
import { describing } from '../calls.js';
import type { Case } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';
import { heardIn, type Debt, type Heard } from '../ties/debt.js';
import { ago, quote } from '../wording.js';
import { parsedEventsOf, PROVISION_TIME, wantsNewNode, type OutsideController } from './controller.js';
import { candidateGroupsOf, poolSuitabilities, type CandidateGroups } from './suited-pools.js';

// What the Cluster Autoscaler does for a pod. A refusal names no group, and gives every pod the reasons of all groups.

export const SCALE_UP_CAUSES = defineCauses('capacity', {
  /**
   * The cloud did not deliver: a `FailedScaleUp` event, a group in back-off or unhealthy, or a NodeClaim that cannot
   * launch. The cloud's error is quoted from the autoscaler's status or Karpenter's events. Karpenter replaces a
   * claim that fails, so its claims are counted from the first, and a pool whose nodes do not register is named. Both
   * try again, but a quota or a stock-out needs a person.
   */
  ScaleUpFailed: { nodeGroup: 'mayGrow', cloudRefuses: true },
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
  /**
   * Wait. The Cluster Autoscaler (`TriggeredScaleUp`) or Karpenter (`Nominated`) asked for a node within the last 15
   * minutes. The report names the group or NodeClaim, and says since when.
   */
  ScaleUpUnderWay: { nodeGroup: 'mayGrow' },
  /**
   * A node was first asked for more than 15 minutes ago, which is when both autoscalers give up by default, and the
   * pod still has none. Read the autoscaler's status or the NodeClaim for the cloud's error.
   */
  ScaleUpOverdue: { nodeGroup: 'mayGrow' },
  /**
   * The Cluster Autoscaler has said nothing about the pod, and none of the pods that have its label is ready. Its log is
   * quoted. Get it running.
   */
  AutoscalerNotRunning: {},
});

const AUTOSCALER = 'cluster-autoscaler';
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
const cloudErrors = (groups: readonly AutoscalerNodeGroup[]): string[] =>
  groups
    .filter(errorOf)
    .slice(0, MOST_GROUPS_SHOWN)
    .map((group) => `Growing node group ${group.name} failed with ${quote(condense(errorOf(group)))}`);

const FIND_CLOUD_ERROR: Proposal = {
  title: "look for the cloud's error in the autoscaler's status",
  notes: ["The usual ones are the cloud account's quota, no machines of that type in the zone, and no free addresses."],
  calls: describing('configmap', AUTOSCALER_STATUS.name, AUTOSCALER_STATUS.namespace),
};

const DEBT: Debt = { role: 'autoscaler', program: AUTOSCALER };

const heardOf = (group: AutoscalerNodeGroup): Heard => ({
  who: 'the cloud',
  source: { ...AUTOSCALER_STATUS, via: 'status', says: errorOf(group) },
});

/** What the cloud's error for one of these groups means, or else where to find it. */
function cloudFailure(groups: readonly AutoscalerNodeGroup[]) {
  const failed = groups.find(errorOf);
  const { details } = interpret(CLOUD, failed ? errorOf(failed) : '', { group: failed?.name });
  return {
    ...details,
    advice: failed ? details.advice : [FIND_CLOUD_ERROR],
    culprit: AUTOSCALER,
    ...(failed ? { heard: heardOf(failed) } : { debt: DEBT }),
  };
}

function mayConcernPod(
  why: GroupRefusalReason,
  { suited, unseen, groups }: CandidateGroups,
  hasStatus: boolean,
): boolean {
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
  candidates: CandidateGroups,
): string {
  const suited = candidates.suited.map(({ name }) => name);
  const confirmed = shown.map(candidates.poolOf).filter((name) => suited.includes(name));
  const pool = confirmed.find(isDefined) ?? (reasons === 1 && suited.length === 1 && !shown[0] ? suited[0] : undefined);
  if (pool) return `node pool ${pool}`;
  const isSure = OF_SUITED_GROUPS.includes(why) || (suited.length > 0 && reasons === 1);
  return `a node group that ${isSure ? 'suits' : 'may suit'} the pod`;
}

function refusalFinding(refusals: readonly GroupRefusal[], event: KubeEvent, situation: Case): Finding {
  const { snapshot } = situation;
  const pools = poolSuitabilities(situation);
  const candidates = candidateGroupsOf(pools, situation);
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
    reasons.length > 0 && `The autoscaler said ${ago(lastSeen(event), snapshot)}: ${reasons.join('; ')}.`,
    ofOthers.length > 0 && `It says ${listOf(ofOthers)} to every pod, and of no group that suits this one.`,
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
  const next = code === 'ScaleUpFailed' ? cloudFailure(shown) : details;
  return SCALE_UP_CAUSES[code]({ ...next, headline: details.headline, culprit: AUTOSCALER, evidence });
}

function triggered(scaleUps: readonly GroupScaleUp[], event: KubeEvent, { snapshot }: Case): Finding {
  const groups = listOf(scaleUps.map(({ group }) => group)) || 'a node group';
  const evidence = scaleUps.map(
    ({ group, from, to, max }) => `${group} is to grow from ${from} to ${count(to, 'node')}, of at most ${max}.`,
  );
  const [first, last] = [firstSeen(event), lastSeen(event)];
  const askedAt = (time: number): string =>
    `the Cluster Autoscaler asked ${groups} for a new node ${ago(time, snapshot)}`;
  const asked = nodeGroupsOf(snapshot).filter(({ name }) => scaleUps.some(({ group }) => group === name));
  if (asked.length > 0 && asked.every(({ backOff }) => backOff)) {
    const failure = cloudFailure(asked);
    const headline = `${askedAt(last)}, and ${failure.headline}`;
    return SCALE_UP_CAUSES.ScaleUpFailed({ ...failure, headline, evidence: cloudErrors(asked) });
  }
  if (snapshot.now - first <= PROVISION_TIME) {
    return SCALE_UP_CAUSES.ScaleUpUnderWay({
      headline: askedAt(last),
      culprit: AUTOSCALER,
      evidence: [...evidence, 'A node usually joins within a few minutes.'],
      waitUntil: first + PROVISION_TIME,
      nodesComing: scaleUps.reduce((sum, { from, to }) => sum + to - from, 0),
      waitHelps: true,
    });
  }
  const isRetrying = snapshot.now - last <= PROVISION_TIME;
  return SCALE_UP_CAUSES.ScaleUpOverdue({
    headline: `${askedAt(first)}, and none has taken the pod`,
    culprit: AUTOSCALER,
    evidence: [
      ...evidence,
      isRetrying
        ? `The autoscaler asked again ${ago(last, snapshot)}.`
        : 'By default the autoscaler gives up on a node after 15m.',
    ],
    waitHelps: isRetrying ? null : false,
    debt: DEBT,
    advice: [FIND_CLOUD_ERROR],
  });
}

const describeFailure = (cause: string, event: KubeEvent, { snapshot }: Case): string =>
  `A scale-up failed ${ago(lastSeen(event), snapshot)}: ${quote(condense(cause))}`;

/** The list of the whole cluster's pods has no images, so here the chart's label must do. */
const autoscalersAmong = memoize((pods: readonly Pod[]) =>
  pods.filter(({ metadata: { labels } }) => (labels?.['app.kubernetes.io/name'] ?? labels?.app)?.endsWith(AUTOSCALER)),
);

function stoppedAutoscaler(situation: Case): Finding[] {
  const replicas = autoscalersAmong(situation.snapshot.list('Pod')).filter((pod) => !isFinished(pod));
  const isDown = (pod: Pod): boolean =>
    !isSamePod(pod, situation.pod) && (isPending(pod) || conditionOf(pod, 'Ready')?.status === 'False');
  if (!replicas[0] || !replicas.every(isDown) || !wantsNewNode(situation)) return [];
  return [
    SCALE_UP_CAUSES.AutoscalerNotRunning({
      headline: 'the Cluster Autoscaler is not running, so it adds no node',
      culprit: AUTOSCALER,
      debt: DEBT,
      advice: [
        {
          title: 'get the Cluster Autoscaler running',
          calls: describing('pod', replicas[0].metadata.name, namespaceOf(replicas[0])),
        },
      ],
    }),
  ];
}

function findings(situation: Case): Finding[] {
  const said = parsedEventsOf(situation.pod, situation.snapshot, parseAutoscalerEvent);
  if (!said[0]) return stoppedAutoscaler(situation);
  if (!wantsNewNode(situation)) return [];
  const { parsed, event } = said[0];
  const failed = said.find((one) => one.parsed.says === 'failed');
  const cause = failed?.parsed.says === 'failed' ? failed.parsed.cause : '';
  const finding =
    parsed.says === 'failed'
      ? SCALE_UP_CAUSES.ScaleUpFailed({
          ...cloudFailure([]),
          headline: 'the Cluster Autoscaler tried to add a node, and the cloud failed to make one',
        })
      : parsed.says === 'triggered'
        ? triggered(parsed.scaleUps, event, situation)
        : refusalFinding(parsed.refusals, event, situation);
  if (!failed) return [finding];
  // An earlier failure is why a group is in back-off, and why a new attempt may fail too.
  const told = finding.adding({ evidence: [describeFailure(cause, failed.event, situation)] });
  return [
    finding.debt ? told.with({ heard: heardIn(failed.event, 'the cloud', false, cause), debt: undefined }) : told,
  ];
}

export const clusterAutoscaler: OutsideController = {
  causes: SCALE_UP_CAUSES,
  needs: (pod, snapshot) => (snapshot.eventsAbout(pod).some(parseAutoscalerEvent) ? [AUTOSCALER_STATUS] : []),
  detect: findings,
};
