import { parseKarpenterEvent } from '../../events/autoscalers.js';
import { condense } from '../../events/condense.js';
import { groupBy, isNonEmpty } from '../../model/collections.js';
import { describing, type Proposal } from '../../model/edit.js';
import { createdAt, firstSeen, lastSeen } from '../../model/history.js';
import type { KubeEvent, NodePool, Pod } from '../../model/kube/index.js';
import { conditionOf, hasCondition } from '../../model/pods.js';
import { count } from '../../model/prose.js';
import type { Need, Snapshot } from '../../model/snapshot.js';
import { describeRejection } from '../blocker-messages.js';
import { distinctBlockers, type Case } from '../case.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { ago, quote, says } from '../wording.js';
import { parsedEventsOf, POOL_LABEL, PROVISION_TIME, SCALE_UP_CAUSES, wantsNewNode } from './autoscaling.js';
import { ADD_OWN_POOL, heardInStatus, isBuiltInPool, karpenterDebt } from './karpenter.js';

const NOMINATION_CAUSES = defineCauses('capacity', {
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

/**
 * The NodeClaims that were made for the pod, newest first, back to Karpenter's last refusal. It deletes one that fails,
 * and makes another. A claim that had its node when it was first named is no new one.
 */
function attemptsFor(pod: Pod, snapshot: Snapshot) {
  const events = parsedEventsOf(pod, snapshot, parseKarpenterEvent);
  const refusal = events.findIndex(({ says }) => says === 'refused');
  const mentions = events
    .slice(0, refusal < 0 ? undefined : refusal)
    .filter((one) => one.says !== 'refused')
    .filter((one, at) => one.nodeClaim && !(one.says === 'nominated' && one.node && at > 0));
  if (mentions.length === 0) return [];
  const ofClaims = snapshot.list('Event', 'default').map(parseKarpenterEvent);
  const failures = [...events, ...ofClaims].filter((one) => one?.says === 'launchFailed');
  return [...groupBy(mentions, ({ nodeClaim = '' }) => nodeClaim)].map(([name, its]) => {
    const claim = snapshot.get('NodeClaim', name);
    const since = Math.min((claim && createdAt(claim)) ?? Infinity, ...its.map(({ event }) => firstSeen(event)));
    const isGone = snapshot.lacks('NodeClaim', name);
    return { name, claim, since, isGone, failure: failures.find(({ nodeClaim }) => nodeClaim === name) };
  });
}

type LaunchAttempt = ReturnType<typeof attemptsFor>[number];

function widening(pool: NodePool | undefined): Proposal {
  if (pool && isBuiltInPool(pool)) return ADD_OWN_POOL;
  return {
    title: `allow more instance types, zones or capacity types in ${pool ? `NodePool ${pool.metadata.name}` : 'the NodePool'}`,
    notes: ["The pod's own selectors and volumes narrow the choice too."],
    calls: [{ args: ['get', 'nodepools', ...(pool ? [pool.metadata.name] : []), '-o', 'yaml'] }],
  };
}

/** A failure to launch that the cloud or the node class is known to have caused. */
function launchFailure(attempts: readonly LaunchAttempt[], pool: NodePool | undefined, asked: string) {
  const failures = attempts.flatMap(({ failure }) => failure ?? []);
  const [{ claim, failure } = {}] = attempts;
  if (!failures[0] || hasCondition(claim, 'Launched') || (!failure && failures.length === 1)) return undefined;
  const { nodeClaim: name, cause, lacksCapacity } = failures[0];
  const share =
    attempts.length === 1 ? 'it' : `${failures.length === attempts.length ? 'any' : failures.length} of them`;
  const source = { kind: 'NodeClaim', name, via: 'event', says: cause } as const;
  return {
    headline: `${asked}, and ${lacksCapacity ? 'the cloud had no capacity' : 'the node class was not ready'} for ${share}`,
    evidence: says('Karpenter', cause),
    heard: { who: 'the cloud', source, hasRemedy: !/quota|LimitExceeded/i.test(cause) },
    ...(lacksCapacity && { debt: undefined }),
    advice: [lacksCapacity ? widening(pool) : { title: "mend the pool's node class: its status says what it lacks" }],
  };
}

function nodeComing(attempts: readonly [LaunchAttempt, ...LaunchAttempt[]], snapshot: Snapshot): Finding {
  const [{ name, claim, isGone, since: latest }, earlier] = attempts;
  // A claim is named after its pool.
  const pool = snapshot.get('NodePool', claim?.metadata.labels?.[POOL_LABEL] ?? name.replace(/-[^-]*$/, ''));
  const culprit = pool && earlier ? `NodePool/${pool.metadata.name}` : `NodeClaim/${name}`;
  const since = Math.min(...attempts.map((attempt) => attempt.since));
  const asked = earlier
    ? `Karpenter has asked for a new node ${attempts.length} times, first ${ago(since, snapshot)}`
    : `Karpenter asked for a new node ${ago(since, snapshot)} (NodeClaim ${name})`;
  const step = ['Launched', 'Registered', 'Initialized']
    .map((type) => claim && conditionOf(claim, type))
    .find((condition) => condition && condition.status !== 'True');
  const gone = attempts.filter((attempt) => attempt.isGone).length;
  const deleted = earlier ? `${gone} of those ${count(attempts.length, 'NodeClaim')}` : 'the NodeClaim';
  const why = step?.message ? `: ${quote(condense(step.message))}` : '.';
  const evidence = [
    gone > 0 && `Karpenter has deleted ${deleted}.`,
    step && `NodeClaim ${name} is not ${step.type.toLowerCase()} yet${why}`,
  ];
  const look: Proposal = isGone
    ? { title: "look for the reason in Karpenter's log" }
    : { title: 'see what the NodeClaim is waiting for', calls: describing('nodeclaim', name) };
  const debt = karpenterDebt(pool, ...attempts.map((attempt) => attempt.name));
  const stuck = { culprit, evidence, waitHelps: null, advice: [look], debt };

  const failure = launchFailure(attempts, pool, asked);
  if (failure) return SCALE_UP_CAUSES.ScaleUpFailed({ ...stuck, ...failure });
  // A launch that is merely under way is `Unknown` too, but awaits reconciliation.
  const isUnderWay = step?.status !== 'False' && /^(AwaitingReconciliation)?$/.test(step?.reason ?? '');
  if (claim && step?.type === 'Launched' && !isUnderWay) {
    const headline = `Karpenter cannot launch the node that it chose for the pod (NodeClaim ${name})`;
    return SCALE_UP_CAUSES.ScaleUpFailed({ ...stuck, headline, heard: heardInStatus(claim) });
  }
  const health = pool && conditionOf(pool, 'NodeRegistrationHealthy');
  if (pool && health?.status === 'False' && !hasCondition(claim, 'Registered')) {
    const said = quote(condense(health.message || (health.reason ?? '')));
    const title = "check the role, network and start-up script in the pool's node class";
    return SCALE_UP_CAUSES.ScaleUpFailed({
      ...stuck,
      headline: `${asked}, and the new nodes of NodePool ${pool.metadata.name} fail to join`,
      evidence: [`The pool has NodeRegistrationHealthy=False: ${said}`, ...evidence],
      waitHelps: gone > 1 ? false : null,
      advice: [{ ...look, title, notes: ["The new machine's console or kubelet log says why it does not join."] }],
    });
  }
  const waitUntil = since + PROVISION_TIME;
  if (snapshot.now <= waitUntil)
    return SCALE_UP_CAUSES.ScaleUpUnderWay({ headline: asked, culprit, evidence, waitUntil, waitHelps: !gone || null });
  const waitHelps = snapshot.now - latest <= PROVISION_TIME ? null : undefined;
  return SCALE_UP_CAUSES.ScaleUpOverdue({ ...stuck, headline: `${asked}, and none has taken the pod`, waitHelps });
}

/** Karpenter overlooks start-up taints only on its own nodes, and only until they are initialized. */
function isStartingUp(name: string, snapshot: Snapshot): boolean {
  const labels = snapshot.node(name)?.labels ?? {};
  return POOL_LABEL in labels && labels['karpenter.sh/initialized'] !== 'true';
}

/** Its own simulation put the pod on a node that exists. */
function nodeExpected(name: string, event: KubeEvent, isStarting: boolean, { snapshot, verdicts }: Case): Finding {
  const [since, last] = [firstSeen(event), lastSeen(event)];
  const verdict = verdicts.find(({ node }) => node.name === name);
  const obstacles = verdict && distinctBlockers(verdict).map((blocker) => describeRejection({ ...verdict, blocker }));
  const evidence = (obstacles ?? []).slice(0, 2).map((obstacle) => `Now ${name} ${obstacle}.`);
  const culprit = `Node/${name}`;
  const advice = [{ title: 'see why the node does not take the pod', calls: describing('node', name) }];
  if (isStarting) {
    const headline = `Karpenter chose its new node ${name} for the pod ${ago(since, snapshot)}, and waits for it to start up`;
    const waitUntil = since + PROVISION_TIME;
    if (snapshot.now > waitUntil) return SCALE_UP_CAUSES.ScaleUpOverdue({ headline, culprit, evidence, advice });
    return SCALE_UP_CAUSES.ScaleUpUnderWay({ headline, culprit, evidence, waitHelps: true, waitUntil });
  }
  if (last - since > RETHINKING_TIME && snapshot.now - last <= RETHINKING_TIME) {
    const headline = `Karpenter adds no node, as it still expects ${name} to take the pod, as it first did ${ago(since, snapshot)}`;
    return NOMINATION_CAUSES.NodeExpectedToFit({ headline, culprit, evidence, waitHelps: false, advice });
  }
  const headline = `Karpenter expected ${name} to take the pod ${ago(last, snapshot)}, so it asked for no node`;
  evidence.push('Karpenter thinks again while the pod waits.');
  return NOMINATION_CAUSES.NodeExpectedToFit({ headline, culprit, evidence, waitHelps: null });
}

export const karpenterNomination: Detector<Case> = {
  needs: (pod, snapshot) =>
    attemptsFor(pod, snapshot).flatMap(({ name, isGone }) => [
      { kind: 'NodeClaim', name },
      ...(isGone ? [CLAIM_WARNINGS] : []),
    ]),
  detect(podCase) {
    const { pod, snapshot } = podCase;
    const [newest] = parsedEventsOf(pod, snapshot, parseKarpenterEvent);
    if (!newest || newest.says === 'refused' || !wantsNewNode(podCase)) return undefined;
    const attempts = attemptsFor(pod, snapshot);
    const claim = newest.nodeClaim ? attempts[0]?.claim : undefined;
    const node = newest.says === 'nominated' && (newest.node ?? claim?.status?.nodeName);
    if (node && !claim) return nodeExpected(node, newest.event, isStartingUp(node, snapshot), podCase);
    if (node && hasCondition(claim, 'Initialized')) return nodeExpected(node, newest.event, false, podCase);
    return isNonEmpty(attempts) && nodeComing(attempts, snapshot);
  },
};
