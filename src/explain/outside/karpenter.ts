import { parseKarpenterEvent, type PoolError } from '../../events/autoscalers.js';
import { memoize, sortBy } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import type { NodePool, Pod } from '../../model/kube/index.js';
import { conditionOf, controllerOf } from '../../model/pods.js';
import { count, listOf } from '../../model/prose.js';
import { amountOf, describeAmount, formatQuantity } from '../../model/quantity.js';
import type { Need } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import { describing, podsOfApp } from '../calls.js';
import type { Case } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';
import { isOpen } from '../rejections.js';
import { says } from '../wording.js';
import { parsedEventsOf, wantsNewNode, type OutsideController } from './controller.js';
import { NOMINATION_CAUSES, nominationFinding, nominationNeeds } from './karpenter-nomination.js';
import {
  ADD_OWN_POOL,
  exclusionsOf,
  heardInStatus,
  isBuiltInPool,
  karpenterDebt,
  limitsReached,
  POOL_LABEL,
  type LimitReached,
} from './node-pools.js';

const NODE_POOL_CAUSES = defineCauses('capacity', {
  /**
   * A Karpenter NodePool suits the pod, but its `status.resources` leave no room under `spec.limits`, or Karpenter
   * says so. Raise the limit; the command makes room for about one more node.
   */
  NodePoolLimitReached: {},
  /**
   * Every NodePool is ruled out, and the report says by what: a requirement or label against the pod's selector, node
   * affinity or volume topology; a taint; a fixed size; not being ready. A custom label must be set by the pool,
   * while zone, architecture and the like are open unless the pool narrows them. Where the pools show no reason, as
   * when no instance type is large enough, Karpenter's own is quoted. Change the pod, or add a pool. EKS Auto Mode's
   * built-in pools cannot be edited, and by default no pool serves a pod with device claims.
   */
  NoNodePoolMatches: {},
  /**
   * Nothing in some NodePool rules the pod out, yet Karpenter has not spoken. Instance types are not known, so this
   * is no promise. If it lasts, check that Karpenter runs.
   */
  NodePoolMayLaunch: { inconclusive: true },
});

const MOST_POOLS_SHOWN = 5;

interface PoolFit {
  pool: NodePool;
  exclusions: string[];
  limits: LimitReached[];
}

const namePools = (fits: readonly PoolFit[]): string => listOf(fits.map(({ pool }) => pool.metadata.name));

/** Whether a node or an event shows that the cluster runs Karpenter. */
export const showsKarpenter = memoize(
  (snapshot: Snapshot): boolean =>
    snapshot.nodes.some(({ labels }) => POOL_LABEL in labels) || snapshot.list('Event').some(parseKarpenterEvent),
);

function needs(pod: Pod, snapshot: Snapshot): Need[] {
  const events = parsedEventsOf(pod, snapshot, parseKarpenterEvent);
  const isWaiting = events.length > 0 || conditionOf(pod, 'PodScheduled')?.reason === 'Unschedulable';
  return isWaiting ? [{ kind: 'NodePool' }, ...nominationNeeds(events, snapshot)] : [];
}

/** Room for one more node as large as the pool's largest, or twice the pod if that is more. */
function raiseLimits({ pool, limits }: PoolFit, snapshot: Snapshot): Proposal {
  const { name } = pool.metadata;
  const nodes = snapshot.nodes.filter(({ labels }) => labels[POOL_LABEL] === name);
  const raised = limits.map(({ resource, used, limit, wanted }) => {
    const sizes = nodes.map(({ node }) => amountOf(resource, node.status?.capacity?.[resource]));
    const step = [...sizes, 2n * wanted].reduce(
      (a, b) => (a > b ? a : b),
      amountOf(resource, { cpu: '2', memory: '4Gi' }[resource] ?? '1'),
    );
    return [resource, formatQuantity(resource, (used > limit ? used : limit) + step)] as const;
  });
  const patch = { spec: { limits: Object.fromEntries(raised) } };
  return {
    title: `raise the limits of NodePool ${name}`,
    notes: ['This makes room for about one more node, and raises what the cluster may cost.'],
    edits: [{ type: 'merge', object: pool, patch }],
  };
}

function limitFinding(full: readonly [PoolFit, ...PoolFit[]], snapshot: Snapshot): Finding {
  const evidence = full.flatMap(({ pool, limits }) =>
    limits.map(({ resource, used, limit, wanted }) => {
      const show = (amount: bigint): string => describeAmount(resource, amount);
      const need = used < limit ? `; the pod needs ${show(wanted)}` : '';
      return `NodePool ${pool.metadata.name} has ${show(used)} ${resource} of its limit of ${show(limit)}${need}.`;
    }),
  );
  return NODE_POOL_CAUSES.NodePoolLimitReached({
    headline: `Karpenter adds no node, as ${full.length === 1 ? `NodePool ${namePools(full)} is at its limit` : `NodePools ${namePools(full)} are at their limits`}`,
    culprit: `NodePool/${full[0].pool.metadata.name}`,
    evidence,
    advice: [raiseLimits(full[0], snapshot)],
  });
}

/** A pool that would take the pod, were it ready. */
function unreadyFinding(pool: NodePool): Finding {
  const { name } = pool.metadata;
  return NODE_POOL_CAUSES.NoNodePoolMatches({
    headline: `Karpenter adds no node, as NodePool ${name} is not ready`,
    culprit: `NodePool/${name}`,
    heard: heardInStatus(pool),
    debt: karpenterDebt(pool),
    advice: [
      { title: `mend NodePool ${name} or its node class`, calls: describing('nodepool', name), kinds: ['mendsRoot'] },
    ],
  });
}

function exclusionFinding(fits: readonly [PoolFit, ...PoolFit[]]): Finding {
  const nearest = sortBy(fits, ({ exclusions }) => exclusions.length);
  const { pool } = nearest.find((fit) => !isBuiltInPool(fit.pool)) ?? fits[0];
  const { name } = pool.metadata;
  const hidden = fits.length - MOST_POOLS_SHOWN;
  return NODE_POOL_CAUSES.NoNodePoolMatches({
    headline: 'Karpenter adds no node, as no NodePool can make one that would take the pod',
    culprit: `NodePool/${name}`,
    evidence: [
      ...nearest
        .slice(0, MOST_POOLS_SHOWN)
        .flatMap((fit) => fit.exclusions.map((why) => `NodePool ${fit.pool.metadata.name} ${why}.`)),
      hidden > 0 && `${count(hidden, 'other NodePool')} ruled out too.`,
    ],
    advice: [
      isBuiltInPool(pool)
        ? ADD_OWN_POOL
        : {
            title: `change the pod or NodePool ${name}, or add a pool`,
            notes: ["A change to a NodePool's template makes Karpenter replace the pool's nodes."],
            calls: [{ args: ['get', 'nodepool', name, '-o', 'yaml'] }],
          },
    ],
  });
}

/** Karpenter has refused for a reason that the pools do not show, such as the sizes of instance on offer. */
function refusalFinding(errors: readonly PoolError[], open: readonly PoolFit[], all: readonly PoolFit[]): Finding {
  const ruledOut = all.filter((fit) => !open.includes(fit)).map(({ pool }) => pool.metadata.name);
  const relevant = errors.filter(({ pool = '' }) => !ruledOut.includes(pool));
  const quoted = relevant.length > 0 ? [says('Karpenter', relevant.map(({ text }) => text).join('; '))] : [];
  const isAllLimits = relevant.length > 0 && relevant.every(({ atLimit }) => atLimit);
  const limited = open.filter(
    ({ pool }) => isAllLimits || relevant.some((error) => error.atLimit && error.pool === pool.metadata.name),
  );
  const atLimit = isAllLimits || limited.length > 0;
  const blamed = atLimit ? limited : open;
  const limits = limited.flatMap(({ pool: { metadata, spec, status } }) =>
    Object.entries(spec?.limits ?? {}).map(
      ([resource, limit]) =>
        `NodePool ${metadata.name} has ${status?.resources?.[resource] ?? '0'} ${resource} of its limit of ${limit}.`,
    ),
  );
  const editable = blamed.filter(({ pool }) => !isBuiltInPool(pool));
  const pools = editable.length > 0 ? `NodePool ${namePools(editable)}` : 'a NodePool';
  const change: Proposal = {
    title: atLimit ? `raise the limits of ${pools}` : `let ${pools} make a node that suits the pod`,
    calls: [{ args: ['get', 'nodepools', '-o', 'yaml'] }],
  };
  return NODE_POOL_CAUSES[atLimit ? 'NodePoolLimitReached' : 'NoNodePoolMatches']({
    headline: `Karpenter adds no node, as ${atLimit ? `any that suits the pod would exceed the limits of ${pools}` : 'it finds none to launch that would take the pod'}`,
    culprit: blamed[0] ? `NodePool/${blamed[0].pool.metadata.name}` : 'karpenter',
    evidence: [...quoted, ...limits],
    advice: [blamed.length > 0 && editable.length === 0 ? ADD_OWN_POOL : change],
  });
}

const IGNORES_DEVICES = NODE_POOL_CAUSES.NoNodePoolMatches({
  headline: 'Karpenter adds no node for a pod with device claims',
  culprit: 'karpenter',
  evidence: ['Karpenter ignores such pods by default, so no change to a NodePool helps.'],
  advice: [{ title: 'add a node with the device another way, or run Karpenter with --ignore-dra-requests=false' }],
});

const restricted = (label: string): Finding =>
  NODE_POOL_CAUSES.NoNodePoolMatches({
    headline: `Karpenter adds no node, as a pod may not select the label ${label}`,
    culprit: 'karpenter',
    evidence: ["In its own and its provider's domains it accepts only well-known labels, whatever the NodePools say."],
    advice: [{ title: `select nodes by ${POOL_LABEL}, or by a label of your own that a NodePool sets` }],
  });

const mayLaunch = (open: readonly PoolFit[], { pod, hypothetical }: Case): Finding =>
  NODE_POOL_CAUSES.NodePoolMayLaunch({
    headline: `Karpenter may add a node, as nothing in NodePool ${namePools(open)} rules the pod out`,
    culprit: 'karpenter',
    evidence: [
      !hypothetical && 'It has not nominated one, which it normally does within seconds.',
      pod.spec.resourceClaims?.[0] && 'By default it adds none for a pod with device claims.',
    ],
    waitHelps: null,
    basis: 'guessed',
    debt: { ...karpenterDebt(open[0]?.pool), onceTraced: 'Karpenter has added no node' },
    advice: [
      !hypothetical && {
        title: 'if that lasts, check that Karpenter is running',
        calls: podsOfApp('karpenter'),
        lastResort: true,
      },
    ],
  });

function findings(situation: Case): Finding[] {
  const { pod, snapshot } = situation;
  const events = parsedEventsOf(pod, snapshot, parseKarpenterEvent);
  const said = events[0]?.parsed;
  const pools = sortBy(snapshot.list('NodePool'), ({ metadata }) => metadata.name);
  if ((!said && pools.length === 0) || !wantsNewNode(situation)) return [];
  if (said && said.says !== 'refused') return [nominationFinding(events, situation) ?? []].flat();
  if (said?.ignoresDevices) return [IGNORES_DEVICES];
  if (said?.restrictedLabel) return [restricted(said.restrictedLabel)];
  // Karpenter launches no node for these, and says nothing of them.
  const isIgnored = controllerOf(pod)?.kind === 'DaemonSet' || pod.status?.nominatedNodeName !== undefined;
  if (!said && (isIgnored || situation.verdicts.some(isOpen))) return [];

  const fits = pools.map((pool) => ({
    pool,
    exclusions: exclusionsOf(pool, pod, snapshot),
    limits: limitsReached(pool, pod, snapshot),
  }));
  const suited = fits.filter(({ exclusions }) => exclusions.length === 0);
  const open = suited.filter(({ limits }) => limits.length === 0);
  if (open.length === 0 && suited[0]) return [limitFinding([suited[0], ...suited.slice(1)], snapshot)];
  const unready = fits.find(
    ({ pool, exclusions }) => exclusions.length === 1 && (conditionOf(pool, 'Ready')?.status ?? 'True') !== 'True',
  );
  if (open.length === 0 && unready) return [unreadyFinding(unready.pool)];
  if (open.length === 0 && fits[0]) return [exclusionFinding([fits[0], ...fits.slice(1)])];
  return [said ? refusalFinding(said.errors, open, fits) : mayLaunch(open, situation)];
}

export const karpenter: OutsideController = {
  causes: { ...NODE_POOL_CAUSES, ...NOMINATION_CAUSES },
  needs,
  detect: findings,
};
