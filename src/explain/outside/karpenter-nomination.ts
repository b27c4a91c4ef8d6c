// How far the node has come that Karpenter nominated for the pod.
import { parseKarpenterEvent, type KarpenterMessage } from '../../events/autoscalers.js';
import { condense } from '../../events/condense.js';
import { unique } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import { firstSeen, lastSeen } from '../../model/history.js';
import type { KubeEvent, NodeClaim, NodePool } from '../../model/kube/index.js';
import { conditionOf } from '../../model/pods.js';
import { count } from '../../model/prose.js';
import type { Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { describeRejection } from '../blocker-messages.js';
import { describing } from '../calls.js';
import type { Case } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';
import { distinctBlockers } from '../rejections.js';
import { ago, quote, says } from '../wording.js';
import { SCALE_UP_CAUSES } from './cluster-autoscaler.js';
import { PROVISION_TIME, type ParsedEvent } from './controller.js';
import { ADD_OWN_POOL, heardInStatus, isBuiltInPool, karpenterDebt, POOL_LABEL } from './node-pools.js';

export const NOMINATION_CAUSES = defineCauses('capacity', {
  /**
   * Karpenter's own simulation put the pod on a node that exists, so it launched none. The report says why that node
   * does not take it. Mostly another pod took the room, and Karpenter thinks again. If it insists for over 5 minutes,
   * clear that reason.
   */
  NodeExpectedToFit: {},
});

/** Karpenter looks at every waiting pod within seconds, and repeats an event at most every two minutes. */
const RETHINKING_TIME = 5 * 60_000;
/** The events of a cluster-wide object lie in `default`. */
const CLAIM_WARNINGS: Need = {
  kind: 'Event',
  namespace: 'default',
  fieldSelector: 'involvedObject.kind=NodeClaim,type=Warning',
};

type KarpenterEvents = readonly ParsedEvent<KarpenterMessage>[];

/** One NodeClaim that was made for the pod. Karpenter deletes one that fails, and makes another. */
interface NodeClaimLaunch {
  name: string;
  since: number;
  claim?: NodeClaim;
  isGone: boolean;
  failure?: Extract<KarpenterMessage, { says: 'launchFailed' }>;
}

/** Newest first, back to Karpenter's last refusal. A claim that had its node when it was first named is no new one. */
function attemptsIn(events: KarpenterEvents, snapshot: Snapshot): NodeClaimLaunch[] {
  const refusal = events.findIndex(({ parsed }) => parsed.says === 'refused');
  const mentions = events
    .slice(0, refusal < 0 ? undefined : refusal)
    .flatMap(({ parsed, event }, i) =>
      parsed.says === 'refused' || !parsed.nodeClaim || (parsed.says === 'nominated' && parsed.node && i > 0)
        ? []
        : { name: parsed.nodeClaim, event },
    );
  const failures = [
    ...events.map(({ parsed }) => parsed),
    ...snapshot.list('Event', 'default').map(parseKarpenterEvent),
  ].filter((parsed) => parsed?.says === 'launchFailed');
  return unique(mentions.map(({ name }) => name)).map((name) => {
    const claim = snapshot.get('NodeClaim', name);
    const times = mentions.filter((mention) => mention.name === name).map(({ event }) => firstSeen(event));
    return {
      name,
      since: Math.min(Date.parse(claim?.metadata.creationTimestamp ?? '') || Infinity, ...times),
      claim,
      isGone: !claim && snapshot.knows('NodeClaim', undefined, name),
      failure: failures.find(({ nodeClaim }) => nodeClaim === name),
    };
  });
}

export function nominationNeeds(events: KarpenterEvents, snapshot: Snapshot): Need[] {
  const attempts = attemptsIn(events, snapshot);
  return [
    ...attempts.map(({ name }): Need => ({ kind: 'NodeClaim', name })),
    ...(attempts.some(({ isGone }) => isGone) ? [CLAIM_WARNINGS] : []),
  ];
}

/** A claim is named after its pool. */
const poolOf = ({ name, claim }: NodeClaimLaunch, snapshot: Snapshot): NodePool | undefined =>
  snapshot.get('NodePool', claim?.metadata.labels?.[POOL_LABEL] ?? name.replace(/-[^-]*$/, ''));

function widening(pool: NodePool | undefined): Proposal {
  if (pool && isBuiltInPool(pool)) return ADD_OWN_POOL;
  return {
    title: `allow more instance types, zones or capacity types in ${pool ? `NodePool ${pool.metadata.name}` : 'the NodePool'}`,
    notes: ["The pod's own selectors and volumes narrow the choice too."],
    calls: [{ args: ['get', 'nodepools', ...(pool ? [pool.metadata.name] : []), '-o', 'yaml'] }],
  };
}

function nodeComing(latest: NodeClaimLaunch, earlier: readonly NodeClaimLaunch[], snapshot: Snapshot): Finding {
  const { name, claim } = latest;
  const attempts = [latest, ...earlier];
  const pool = poolOf(latest, snapshot);
  const culprit = pool && earlier.length > 0 ? `NodePool/${pool.metadata.name}` : `NodeClaim/${name}`;
  const since = Math.min(...attempts.map((attempt) => attempt.since));
  const asked =
    earlier.length > 0
      ? `Karpenter has asked for a new node ${attempts.length} times, first ${ago(since, snapshot)}`
      : `Karpenter asked for a new node ${ago(since, snapshot)} (NodeClaim ${name})`;
  const step = ['Launched', 'Registered', 'Initialized']
    .map((type) => claim && conditionOf(claim, type))
    .find((condition) => condition && condition.status !== 'True');
  const gone = attempts.filter(({ isGone }) => isGone).length;
  const evidence = [
    gone > 0 &&
      `Karpenter has deleted ${earlier.length > 0 ? `${gone} of those ${count(attempts.length, 'NodeClaim')}` : 'the NodeClaim'}.`,
    step &&
      `NodeClaim ${name} is not ${step.type.toLowerCase()} yet${step.message ? `: ${quote(condense(step.message))}` : '.'}`,
  ];
  const advice: Proposal[] = [
    latest.isGone
      ? { title: "look for the reason in Karpenter's log" }
      : { title: 'see what the NodeClaim is waiting for', calls: describing('nodeclaim', name) },
  ];
  const debt = karpenterDebt(pool, ...attempts.map((attempt) => attempt.name));
  const failed = { culprit, evidence, waitHelps: null, advice, debt };

  const failures = attempts.flatMap(({ failure }) => failure ?? []);
  const isLaunched = claim && conditionOf(claim, 'Launched')?.status === 'True';
  if (failures[0] && !isLaunched && (latest.failure || failures.length > 1)) {
    const { nodeClaim, cause, lacksCapacity } = failures[0];
    const share =
      earlier.length === 0 ? 'it' : `${failures.length === attempts.length ? 'any' : failures.length} of them`;
    return SCALE_UP_CAUSES.ScaleUpFailed({
      ...failed,
      headline: `${asked}, and ${lacksCapacity ? 'the cloud had no capacity' : 'the node class was not ready'} for ${share}`,
      evidence: [says('Karpenter', cause)],
      heard: {
        who: 'the cloud',
        source: { kind: 'NodeClaim', name: nodeClaim, via: 'event', says: cause },
        hasRemedy: !/quota|LimitExceeded/i.test(cause),
      },
      debt: lacksCapacity ? undefined : debt,
      advice: [lacksCapacity ? widening(pool) : { title: "mend the pool's node class: its status says what it lacks" }],
    });
  }
  // A launch that is merely under way is `Unknown` too, but awaits reconciliation.
  if (
    step?.type === 'Launched' &&
    (step.status === 'False' || !/^(AwaitingReconciliation)?$/.test(step.reason ?? ''))
  ) {
    return SCALE_UP_CAUSES.ScaleUpFailed({
      ...failed,
      headline: `Karpenter cannot launch the node that it chose for the pod (NodeClaim ${name})`,
      heard: claim && heardInStatus(claim),
    });
  }
  const health = pool && conditionOf(pool, 'NodeRegistrationHealthy');
  if (pool && health?.status === 'False' && !(claim && conditionOf(claim, 'Registered')?.status === 'True')) {
    return SCALE_UP_CAUSES.ScaleUpFailed({
      ...failed,
      headline: `${asked}, and the new nodes of NodePool ${pool.metadata.name} fail to join`,
      evidence: [
        `The pool has NodeRegistrationHealthy=False: ${quote(condense(health.message || (health.reason ?? '')))}`,
        ...evidence,
      ],
      waitHelps: gone > 1 ? false : null,
      advice: [
        {
          title: "check the role, network and start-up script in the pool's node class",
          notes: ["The new machine's console or kubelet log says why it does not join."],
          calls: advice[0]?.calls,
        },
      ],
    });
  }
  if (snapshot.now - since <= PROVISION_TIME) {
    return SCALE_UP_CAUSES.ScaleUpUnderWay({
      headline: asked,
      culprit,
      evidence,
      waitHelps: gone > 0 ? null : true,
      waitUntil: since + PROVISION_TIME,
    });
  }
  const isRetrying = snapshot.now - latest.since <= PROVISION_TIME;
  const headline = `${asked}, and none has taken the pod`;
  return SCALE_UP_CAUSES.ScaleUpOverdue({
    headline,
    culprit,
    evidence,
    advice,
    debt,
    ...(isRetrying && { waitHelps: null }),
  });
}

/** Karpenter overlooks start-up taints only on its own nodes, and only until they are initialized. */
function isStartingUp(name: string, claim: NodeClaim | undefined, snapshot: Snapshot): boolean {
  if (claim) return conditionOf(claim, 'Initialized')?.status !== 'True';
  const labels = snapshot.node(name)?.labels ?? {};
  return POOL_LABEL in labels && labels['karpenter.sh/initialized'] !== 'true';
}

/** Its own simulation put the pod on a node that exists. */
function nodeExpected(name: string, event: KubeEvent, isStarting: boolean, { snapshot, verdicts }: Case): Finding {
  const since = firstSeen(event);
  const verdict = verdicts.find(({ node }) => node.name === name);
  const obstacles = verdict
    ? distinctBlockers(verdict).map((blocker) => describeRejection({ node: verdict.node, blocker }))
    : [];
  const evidence = obstacles.slice(0, 2).map((obstacle) => `Now ${name} ${obstacle}.`);
  const culprit = `Node/${name}`;
  const advice = [{ title: 'see why the node does not take the pod', calls: describing('node', name) }] as const;
  if (isStarting) {
    const headline = `Karpenter chose its new node ${name} for the pod ${ago(since, snapshot)}, and waits for it to start up`;
    return snapshot.now - since > PROVISION_TIME
      ? SCALE_UP_CAUSES.ScaleUpOverdue({ headline, culprit, evidence, advice })
      : SCALE_UP_CAUSES.ScaleUpUnderWay({
          headline,
          culprit,
          evidence,
          waitHelps: true,
          waitUntil: since + PROVISION_TIME,
        });
  }
  const insists = lastSeen(event) - since > RETHINKING_TIME && snapshot.now - lastSeen(event) <= RETHINKING_TIME;
  return NOMINATION_CAUSES.NodeExpectedToFit({
    headline: insists
      ? `Karpenter adds no node, as it still expects ${name} to take the pod, as it first did ${ago(since, snapshot)}`
      : `Karpenter expected ${name} to take the pod ${ago(lastSeen(event), snapshot)}, so it asked for no node`,
    culprit,
    evidence: insists ? evidence : [...evidence, 'Karpenter thinks again while the pod waits.'],
    waitHelps: insists ? false : null,
    advice: insists ? advice : [],
  });
}

/** For a pod of which Karpenter's newest event is no refusal. */
export function nominationFinding(events: KarpenterEvents, situation: Case): Finding | undefined {
  const { snapshot } = situation;
  const [newest] = events;
  const [latest, ...earlier] = attemptsIn(events, snapshot);
  const nominated = newest?.parsed.says === 'nominated' ? newest.parsed : undefined;
  const claim = nominated?.nodeClaim ? latest?.claim : undefined;
  const node = nominated?.node ?? claim?.status?.nodeName;
  if (newest && node) {
    const isStarting = isStartingUp(node, claim, snapshot);
    if (!claim || !isStarting) return nodeExpected(node, newest.event, isStarting, situation);
  }
  return latest && nodeComing(latest, earlier, snapshot);
}
