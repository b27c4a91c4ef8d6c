// What the Cluster Autoscaler does for a pod. A refusal names no group, and gives every pod the reasons of all groups.
import { parseAutoscalerEvent } from '../../events/autoscalers.js';
import type { AutoscalerMessage, GroupRefusal, GroupScaleUp } from '../../events/autoscalers.js';
import { condense } from '../../events/condense.js';
import { groupsByPool, poolOf } from '../../knowledge/pools.js';
import { CLUSTER_AUTOSCALER, GROUP_REFUSALS, type GroupRefusalReason } from '../../knowledge/signatures/capacity.js';
import { interpret } from '../../knowledge/signatures/match.js';
import { groupBy, memoize, sortBy, sumOf, unique } from '../../model/collections.js';
import { describing, type Proposal } from '../../model/edit.js';
import { firstSeen, lastSeen } from '../../model/history.js';
import { AUTOSCALER_STATUS, namespaceOf } from '../../model/kinds.js';
import type { KubeEvent, Pod } from '../../model/kube/index.js';
import { nodeGroupsOf, type AutoscalerNodeGroup } from '../../model/node-groups.js';
import { conditionOf, isFinished, isPending, isSamePod } from '../../model/pods.js';
import { count, listOf } from '../../model/prose.js';
import { sum } from '../../model/quantity.js';
import { podRequests } from '../../model/requests.js';
import type { Behaviour } from '../../model/versions.js';
import { blockersOf, type Blocker, type NodeVerdict } from '../../predicates/blockers.js';
import { isNodeAgent } from '../../simulate/new-nodes.js';
import { isPoolBlocker, lacksDevice, type Case } from '../case.js';
import type { Detector, Finding, FindingDetails } from '../finding.js';
import { heardIn, type Debt } from '../ties/debt.js';
import { ago, quote } from '../wording.js';
import { parsedEventsOf, PROVISION_TIME, SCALE_UP_CAUSES, wantsNewNode } from './autoscaling.js';

const AUTOSCALER = 'cluster-autoscaler';
const DEBT: Debt = { role: 'autoscaler', program: AUTOSCALER };
const MOST_SHOWN = 3;

/** What another node of the same pool would have against the pod too. */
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
function lackWhenEmpty(verdict: NodeVerdict, behaviour: Behaviour): string | undefined {
  const overhead = (resource: string): bigint =>
    sum(verdict.node.pods.filter(isNodeAgent).map(({ spec }) => podRequests(spec, behaviour).get(resource) ?? 0n));
  return blockersOf(verdict, 'insufficient').find(
    ({ resource, requested, allocatable }) => requested > allocatable || requested + overhead(resource) > allocatable,
  )?.resource;
}

/** Whether an empty node of each pool `suits` the pod, and where only its size is against that, what it `lacks`. */
const poolsFor = ({ verdicts, behaviour }: Case) =>
  [...groupBy(verdicts, ({ node }) => poolOf(node.node)?.name)].map(([name, ofPool]) => {
    const alike = ofPool.filter((verdict) => !isOtherKindOfNode(verdict));
    const suits = alike.some((verdict) => !lackWhenEmpty(verdict, behaviour));
    return { name, suits, lacks: alike[0] && !suits ? lackWhenEmpty(alike[0], behaviour) : undefined };
  });

/** The groups in the autoscaler's status that could take the pod. `pinned` is the pool that the pod selects by name. */
function candidateGroups(pools: ReturnType<typeof poolsFor>, pinned: string | undefined, { pod, snapshot }: Case) {
  const known = [...groupsByPool(snapshot, pod.spec.nodeSelector)].filter(([, { isKnown }]) => isKnown);
  const isRuledOut = (pool: string): boolean =>
    (pinned ?? pool) !== pool || pools.some(({ name, suits }) => name === pool && !suits);
  const groups = nodeGroupsOf(snapshot)
    .map((group) => ({ ...group, pool: known.findLast(([, { groups }]) => groups.includes(group))?.[0] }))
    .filter(({ pool }) => pool === undefined || !isRuledOut(pool));
  const named = groups.filter(({ pool }) => pool !== undefined);
  return named.length > 0 && pinned ? named : groups;
}

/** These are said only of a group that would take the pod. */
const OF_SUITED_GROUPS: readonly GroupRefusalReason[] = ['executionFailed', 'discarded', 'allOrNothing'];

/** How the status shows the reasons that it can confirm. */
const SHOWN_BY: Partial<Record<GroupRefusalReason, (group: AutoscalerNodeGroup) => boolean>> = {
  backOff: ({ backOff }) => backOff !== undefined,
  unhealthy: ({ isHealthy }) => !isHealthy,
  groupAtMax: ({ targetSize, maxSize }) => targetSize >= maxSize,
};

/** Which of the autoscaler's reasons are about this pod, and of which group the weightiest is said. */
function readRefusals(refusals: readonly GroupRefusal[], podCase: Case) {
  const { pod, snapshot } = podCase;
  const pinned = poolOf({ metadata: { labels: pod.spec.nodeSelector } })?.name;
  const pools = poolsFor(podCase);
  const groups = candidateGroups(pools, pinned, podCase);
  const suited = pools.filter(({ suits }) => suits).map(({ name }) => name);
  const isBlind = !snapshot.knows('Node') || pools.length === 0;
  const concerns = ({ why }: GroupRefusal): boolean => {
    if (why === 'misfit' || OF_SUITED_GROUPS.includes(why)) return true;
    const isShown = SHOWN_BY[why];
    if (isShown && nodeGroupsOf(snapshot).length > 0 && !groups.some(isShown)) return false;
    // A group without nodes may suit the pod too. It is taken to be below its maximum, unless the pod selects it.
    return suited.length > 0 || isBlind || (pinned ? pools.every(({ name }) => name !== pinned) : why !== 'groupAtMax');
  };
  const ranked = sortBy(refusals, ({ why }) => GROUP_REFUSALS.indexOf(why));
  const [own, ofOthers] = [ranked.filter(concerns), ranked.filter((refusal) => !concerns(refusal))];
  const [why = 'misfit', second] = unique(own.map((refusal) => refusal.why)).filter((one) => one !== 'misfit');
  const shown = groups.filter(SHOWN_BY[why === 'executionFailed' ? 'backOff' : why] ?? (() => false));
  // A pool is named only where an empty node of it would take the pod, and the reason can be no other pool's.
  const isOnlyReason = why !== 'misfit' && !second;
  const confirmed = shown.find(({ pool }) => pool && suited.includes(pool))?.pool;
  const pool = confirmed ?? (isOnlyReason && suited.length === 1 && !shown[0] ? suited[0] : undefined);
  const isSure = OF_SUITED_GROUPS.includes(why) || (isOnlyReason && suited.length > 0);
  const group = pool ? `node pool ${pool}` : `a node group that ${isSure ? 'suits' : 'may suit'} the pod`;
  return { own, ofOthers, why, pool, group, shown, pools };
}

const errorOf = ({ backOff }: AutoscalerNodeGroup): string =>
  [backOff?.errorCode, backOff?.errorMessage].filter(Boolean).join(': ');

/** The cloud's errors for those of the groups that are in back-off. */
const cloudErrors = (groups: readonly AutoscalerNodeGroup[]): string[] =>
  groups
    .filter(errorOf)
    .slice(0, MOST_SHOWN)
    .map((group) => `Growing node group ${group.name} failed with ${quote(condense(errorOf(group)))}`);

const FIND_CLOUD_ERROR: Proposal = {
  title: "look for the cloud's error in the autoscaler's status",
  notes: ["The usual ones are the cloud account's quota, no machines of that type in the zone, and no free addresses."],
  calls: describing('configmap', AUTOSCALER_STATUS.name, AUTOSCALER_STATUS.namespace),
};

const CLEAR_CLOUD_ERROR: Proposal = {
  title: "clear the cloud's error, or let another node group take the pod",
  notes: ['The autoscaler tries the group again after 5 to 30 minutes.'],
};

/** Quotes the cloud's error for one of these groups, or else says where to find it. */
function cloudFailure(groups: readonly AutoscalerNodeGroup[]): Partial<FindingDetails> {
  const said = groups.map(errorOf).find(Boolean);
  if (!said) return { waitHelps: null, advice: FIND_CLOUD_ERROR, debt: DEBT };
  const source = { ...AUTOSCALER_STATUS, via: 'status', says: said } as const;
  return { waitHelps: null, advice: CLEAR_CLOUD_ERROR, heard: { who: 'the cloud', source } };
}

function refused(refusals: readonly GroupRefusal[], event: KubeEvent, podCase: Case): Finding {
  const { own, ofOthers, why, pool, group, shown, pools } = readRefusals(refusals, podCase);
  const reasons = [...own, ...ofOthers].map(
    ({ groups, text }) => `${quote(text)}${groups ? ` for ${count(groups, 'group')}` : ''}`,
  );
  const toEveryPod = listOf(ofOthers.map(({ text }) => quote(text)));
  const tooSmall = pools.flatMap(({ name, lacks }) =>
    name && lacks ? `Even an empty node of pool ${name} has too little ${lacks}, so more of them will not help.` : [],
  );
  const sizes = shown.map(
    (one) => `Node group ${one.name} has ${count(one.targetSize, 'node')}, of at most ${one.maxSize}.`,
  );
  const evidence = () => [
    reasons.length > 0 && `The autoscaler said ${ago(lastSeen(event), podCase.snapshot)}: ${reasons.join('; ')}.`,
    toEveryPod && `It says ${toEveryPod} to every pod, and of no group that suits this one.`,
    ...(why === 'misfit' ? tooSmall : why === 'groupAtMax' ? sizes : []).slice(0, MOST_SHOWN),
    ...cloudErrors(shown),
  ];
  const { code, details } = interpret(CLUSTER_AUTOSCALER, own.find((it) => it.why === why)?.text ?? '', { group });
  const advice = details.advice.map((one) => ({ ...one, grows: why === 'groupAtMax' ? pool : undefined }));
  const next = SCALE_UP_CAUSES[code].traits.cloudRefuses ? cloudFailure(shown) : { ...details, advice };
  return SCALE_UP_CAUSES[code]({ ...next, headline: details.headline, evidence });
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
    const headline = `${askedAt(last)}, and the cloud failed to make one`;
    return SCALE_UP_CAUSES.ScaleUpFailed({ ...cloudFailure(asked), headline, evidence: cloudErrors(asked) });
  }
  if (snapshot.now - first <= PROVISION_TIME)
    return SCALE_UP_CAUSES.ScaleUpUnderWay({
      headline: askedAt(last),
      evidence: [...evidence, 'A node usually joins within a few minutes.'],
      waitUntil: first + PROVISION_TIME,
      nodesComing: sumOf(scaleUps, ({ from, to }) => to - from),
      waitHelps: true,
    });
  const retry = snapshot.now - last <= PROVISION_TIME && `The autoscaler asked again ${ago(last, snapshot)}.`;
  return SCALE_UP_CAUSES.ScaleUpOverdue({
    headline: `${askedAt(first)}, and none has taken the pod`,
    evidence: [...evidence, retry || 'By default the autoscaler gives up on a node after 15m.'],
    waitHelps: retry ? null : false,
    debt: DEBT,
    advice: FIND_CLOUD_ERROR,
  });
}

/** By the Helm chart's label, as images are not kept for the cluster-wide list of pods. */
const autoscalersAmong = memoize((pods: readonly Pod[]) =>
  pods.filter(({ metadata: { labels } }) => (labels?.['app.kubernetes.io/name'] ?? labels?.app)?.endsWith(AUTOSCALER)),
);

function stoppedAutoscaler(podCase: Case): Finding | undefined {
  const replicas = autoscalersAmong(podCase.snapshot.list('Pod')).filter((pod) => !isFinished(pod));
  const isDown = (pod: Pod): boolean =>
    !isSamePod(pod, podCase.pod) && (isPending(pod) || conditionOf(pod, 'Ready')?.status === 'False');
  if (!replicas[0] || !replicas.every(isDown) || !wantsNewNode(podCase)) return undefined;
  const headline = 'the Cluster Autoscaler is not running, so it adds no node';
  const calls = describing('pod', replicas[0].metadata.name, namespaceOf(replicas[0]));
  const advice = { title: 'get the Cluster Autoscaler running', calls };
  return SCALE_UP_CAUSES.AutoscalerNotRunning({ headline, culprit: AUTOSCALER, debt: DEBT, advice });
}

function findingOf(said: AutoscalerMessage & { event: KubeEvent }, podCase: Case): Finding {
  if (said.says === 'triggered') return triggered(said.scaleUps, said.event, podCase);
  if (said.says === 'refused') return refused(said.refusals, said.event, podCase);
  const headline = 'the Cluster Autoscaler tried to add a node, and the cloud failed to make one';
  return SCALE_UP_CAUSES.ScaleUpFailed({ ...cloudFailure([]), headline });
}

export const clusterAutoscaler: Detector<Case> = {
  needs: (pod, snapshot) => (snapshot.eventsAbout(pod).some(parseAutoscalerEvent) ? [AUTOSCALER_STATUS] : []),
  detect(podCase) {
    const said = parsedEventsOf(podCase.pod, podCase.snapshot, parseAutoscalerEvent);
    if (!said[0]) return stoppedAutoscaler(podCase);
    if (!wantsNewNode(podCase)) return undefined;
    const finding = findingOf(said[0], podCase).with({ culprit: AUTOSCALER });
    const failed = said.find((one) => one.says === 'failed');
    if (!failed) return finding;
    // An earlier failure is why a group is in back-off, and why a new attempt may fail too.
    const { event, cause } = failed;
    const evidence = [`A scale-up failed ${ago(lastSeen(event), podCase.snapshot)}: ${quote(condense(cause))}`];
    const heard = finding.debt ? heardIn(event, 'the cloud', false, cause) : finding.heard;
    return finding.adding({ evidence }).with({ heard, debt: undefined });
  },
};
