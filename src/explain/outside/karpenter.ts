// The cloud's instance types are not known, so a NodePool is only ever ruled out.
import { parseKarpenterEvent, type PoolError } from '../../events/autoscalers.js';
import { isPoolKey } from '../../knowledge/pools.js';
import { groupBy, isDefined, isNonEmpty, own, present, sortBy } from '../../model/collections.js';
import { describing, podsOfApp, type Proposal } from '../../model/edit.js';
import type { NodeClaim, NodePool, Pod, Requirement } from '../../model/kube/index.js';
import { conditionOf, controllerOf, isTerminating } from '../../model/pods.js';
import { count, listOf } from '../../model/prose.js';
import { amountOf, describeAmount, formatQuantity, largestOf } from '../../model/quantity.js';
import { podRequests } from '../../model/requests.js';
import { affinityTerms, describeRequirement, labelRequirements, meets, parseInt64 } from '../../model/selectors.js';
import { faultsIn } from '../../model/self-reports.js';
import type { Snapshot } from '../../model/snapshot.js';
import { allowedNodes } from '../../model/storage.js';
import { describeTaint, isHardTaint, isTolerated } from '../../model/taints.js';
import { HOSTNAME, isRetiredKey, otherNameOf, ZONE } from '../../model/well-known.js';
import { requiredNodeAffinity } from '../../predicates/node-affinity.js';
import { isOpen, type Case } from '../case.js';
import { defineCauses, type Detector, type Finding, type FindingDetails } from '../finding.js';
import { chainsOf } from '../storage/chain.js';
import type { TopologyTerms } from '../storage/topology.js';
import type { Debt, Heard } from '../ties/debt.js';
import { says } from '../wording.js';
import { parsedEventsOf, POOL_LABEL, wantsNewNode } from './autoscaling.js';

/** Labels that Karpenter or its cloud provider puts on every node, whether or not a pool mentions them. */
const PROVIDED =
  /^(kubernetes\.io\/(arch|os)$|(topology|node)\.kubernetes\.io\/|(topology|karpenter)\.|kubernetes\.azure\.com\/|eks\.amazonaws\.com\/(instance-|compute-type|capacity-reservation))/;

/** EKS Auto Mode's own pools can be switched on or off, but not edited. */
export const isBuiltInPool = ({ metadata, spec }: NodePool): boolean =>
  spec?.template?.spec?.nodeClassRef?.group === 'eks.amazonaws.com' &&
  ['system', 'general-purpose'].includes(metadata.name);

export const ADD_OWN_POOL: Proposal = {
  title: 'change the pod, or add a NodePool of your own',
  notes: ["EKS Auto Mode's built-in pools cannot be edited."],
};

/** The same requirement under the key and operator by which Karpenter compares it. */
function canonical({ key, operator, values }: Requirement): Requirement {
  const name = /\.csi\..*\/zone$/.test(key) ? ZONE : isRetiredKey(key) ? (otherNameOf(key) ?? key) : key;
  const bound = parseInt64(values?.[0]);
  if (bound !== undefined && operator === 'Gte') return { key: name, operator: 'Gt', values: [String(bound - 1n)] };
  if (bound !== undefined && operator === 'Lte') return { key: name, operator: 'Lt', values: [String(bound + 1n)] };
  return { key: name, operator, values };
}

/** If any value meets all the requirements, one of these does. */
function candidatesFor(requirements: readonly Requirement[]): string[] {
  const named = requirements.flatMap(({ values = [] }) => values);
  const bounds = named.map(parseInt64).filter(isDefined);
  return [...named, ...bounds.flatMap((bound) => [bound - 1n, bound + 1n].map(String)), `${named.join()} or another`];
}

/** What the pod and its volumes want of a node. Of each one's terms, any will do. */
function* demandsOf(pod: Pod, snapshot: Snapshot): Generator<[who: string, terms: TopologyTerms]> {
  for (const requirement of labelRequirements(pod.spec.nodeSelector)) yield ['the pod', [[requirement]]];
  yield ['the pod', affinityTerms(requiredNodeAffinity(pod))];
  for (const chain of chainsOf({ pod, snapshot })) {
    if (!chain.claim) continue;
    if (chain.volume) yield [`claim ${chain.name}`, affinityTerms(chain.volume.spec.nodeAffinity?.required)];
    else if (chain.storageClass) yield [`claim ${chain.name}`, affinityTerms(allowedNodes(chain.storageClass))];
  }
}

function labelConflicts(pool: NodePool, pod: Pod, snapshot: Snapshot): string[] {
  const { metadata, spec } = pool.spec?.template ?? {};
  const { group, kind, name } = spec?.nodeClassRef ?? {};
  const ofClass = group && kind && name ? { [`${group}/${kind.toLowerCase()}`]: name } : {};
  const labels = { ...metadata?.labels, ...ofClass, [POOL_LABEL]: pool.metadata.name };
  const offered = [...labelRequirements(labels), ...(spec?.requirements ?? [])].map(canonical);
  // Each provider has keys of its own, which its nodes show if the group of its node class does not.
  const isProvided = (key: string): boolean =>
    PROVIDED.test(key) ||
    (key.split('/')[0] === group && !isPoolKey(key)) ||
    snapshot.nodes.some((node) => node.labels[POOL_LABEL] === pool.metadata.name && Object.hasOwn(node.labels, key));

  /** What the pool has to say against the first requirement that its nodes cannot meet. */
  function conflictOf(wanted: readonly Requirement[], who: string): string | undefined {
    for (const [key, ours] of groupBy(wanted.map(canonical), (requirement) => requirement.key)) {
      // Every node has a host name, though not one that can be known beforehand.
      if (key === HOSTNAME && ours.every(({ operator }) => operator !== 'In')) continue;
      const theirs = offered.filter((requirement) => requirement.key === key);
      const all = [...ours, ...theirs];
      const values = theirs.length > 0 || (key !== HOSTNAME && isProvided(key)) ? candidatesFor(all) : [];
      if ([undefined, ...values].some((value) => all.every((requirement) => meets(requirement, value)))) continue;
      const [offers, wants] = [theirs, ours].map((side) => side.map(describeRequirement).join(', '));
      return `${offers ? `makes only nodes with ${offers}` : `does not set the label ${key}`}; ${who} wants ${wants ?? ''}`;
    }
    return undefined;
  }

  return [...demandsOf(pod, snapshot)].flatMap(([who, terms]) => {
    const conflicts = terms.map((term) => conflictOf(term, who));
    return conflicts.every(isDefined) ? conflicts.slice(0, 1) : [];
  });
}

export function fitOf(pool: NodePool, pod: Pod, snapshot: Snapshot) {
  const { status = 'True', message, reason = 'no reason given' } = conditionOf(pool, 'Ready') ?? {};
  const isUnready = status !== 'True';
  const taints = (pool.spec?.template?.spec?.taints ?? []).filter(
    (taint) => isHardTaint(taint) && !isTolerated(taint, pod.spec.tolerations),
  );
  // Why the pool's nodes would not take the pod, or the pool makes none. Each reads on from the pool's name.
  const exclusions = present([
    isTerminating(pool) && 'is being deleted',
    isUnready && `is not ready (${message || reason})`,
    pool.spec?.replicas !== undefined && 'has a fixed number of nodes',
    ...labelConflicts(pool, pod, snapshot),
    ...taints.map((taint) => `has the taint ${describeTaint(taint)}, which the pod does not tolerate`),
  ]);
  const requests = podRequests(pod.spec, snapshot.behaviour);
  const limits = Object.entries(pool.spec?.limits ?? {}).map(([resource, quantity]) => {
    const [used, limit] = [amountOf(resource, own(pool.status?.resources, resource)), amountOf(resource, quantity)];
    return { resource, used, limit, wanted: requests.get(resource) ?? 0n };
  });
  // These leave no room for even the smallest node that could hold the pod, and every node has CPU and memory.
  const reached = limits.filter(({ resource, used, limit, wanted }) =>
    wanted > 0n ? used + wanted > limit : used >= limit && ['cpu', 'memory', 'nodes'].includes(resource),
  );
  const { name } = pool.metadata;
  return { pool, name, culprit: `NodePool/${name}`, isUnready, exclusions, limits, reached };
}

export type PoolFit = ReturnType<typeof fitOf>;

/** Karpenter itself, and the node class of the pool. */
export function karpenterDebt(pool: NodePool | undefined, ...names: string[]): Debt {
  const { group = 'karpenter', kind, name } = pool?.spec?.template?.spec?.nodeClassRef ?? {};
  return { role: 'autoscaler', program: 'karpenter', names, objects: kind && name ? [{ group, kind, name }] : [] };
}

export function heardInStatus({ kind, metadata: { name }, status }: NodePool | NodeClaim): Heard | undefined {
  const [says] = faultsIn(status);
  return says === undefined ? undefined : { who: `${kind} ${name}`, source: { kind, name, via: 'status', says } };
}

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
  NodePoolMayLaunch: { inconclusive: true, waitHelps: null, basis: 'guessed' },
});

const MOST_POOLS_SHOWN = 5;

const namePools = (fits: readonly PoolFit[]): string => listOf(fits.map(({ name }) => name));

/** `why` reads on from "Karpenter adds no node". */
const addsNone = (why: string, details: Partial<FindingDetails>, cause = NODE_POOL_CAUSES.NoNodePoolMatches): Finding =>
  cause({ ...details, headline: `Karpenter adds no node${why}`, culprit: details.culprit ?? 'karpenter' });

/** Room for one more node as large as the pool's largest, or twice the pod if that is more. */
function raiseLimits({ pool, name, reached }: PoolFit, snapshot: Snapshot): Proposal {
  const nodes = snapshot.nodes.filter(({ labels }) => labels[POOL_LABEL] === name);
  const limits: Record<string, string> = {};
  for (const { resource, used, limit, wanted } of reached) {
    const sizes = nodes.map(({ node }) => amountOf(resource, node.status?.capacity?.[resource]));
    const least = amountOf(resource, { cpu: '2', memory: '4Gi' }[resource] ?? '1');
    const step = largestOf([least, ...sizes, 2n * wanted]);
    limits[resource] = formatQuantity(resource, largestOf([used, limit]) + step);
  }
  return {
    title: `raise the limits of NodePool ${name}`,
    notes: ['This makes room for about one more node, and raises what the cluster may cost.'],
    edits: [{ type: 'merge', object: pool, patch: { spec: { limits } } }],
  };
}

/** The limits that are reached. If none is, all of them: any instance on offer may be too large for what is left. */
const describeLimits = ({ name, limits, reached }: PoolFit): string[] =>
  (reached.length > 0 ? reached : limits).map(({ resource, used, limit, wanted }) => {
    const show = (amount: bigint): string => describeAmount(resource, amount);
    const need = reached.length > 0 && used < limit ? `; the pod needs ${show(wanted)}` : '';
    return `NodePool ${name} uses ${show(used)} ${resource}, and its limit is ${show(limit)}${need}.`;
  });

function limitFinding(full: readonly [PoolFit, ...PoolFit[]], snapshot: Snapshot): Finding {
  const [{ name, culprit }, second] = full;
  const which = second ? `NodePools ${namePools(full)} are at their limits` : `NodePool ${name} is at its limit`;
  const details = { culprit, evidence: full.flatMap(describeLimits), advice: raiseLimits(full[0], snapshot) };
  return addsNone(`, as ${which}`, details, NODE_POOL_CAUSES.NodePoolLimitReached);
}

/** A pool that would take the pod, were it ready. */
function unreadyFinding({ pool, name, culprit }: PoolFit): Finding {
  const calls = describing('nodepool', name);
  const advice = { title: `mend NodePool ${name} or its node class`, calls, kinds: ['mendsRoot'] };
  const details = { culprit, heard: heardInStatus(pool), debt: karpenterDebt(pool), advice };
  return addsNone(`, as NodePool ${name} is not ready`, details);
}

function exclusionFinding(fits: readonly [PoolFit, ...PoolFit[]]): Finding {
  const nearest = sortBy(fits, ({ exclusions }) => exclusions.length);
  const editable = nearest.find(({ pool }) => !isBuiltInPool(pool));
  const [shown, hidden] = [nearest.slice(0, MOST_POOLS_SHOWN), fits.length - MOST_POOLS_SHOWN];
  const change = editable && {
    title: `change the pod or NodePool ${editable.name}, or add a pool`,
    notes: ["A change to a NodePool's template makes Karpenter replace the pool's nodes."],
    calls: [{ args: ['get', 'nodepool', editable.name, '-o', 'yaml'] }],
  };
  const evidence = shown.flatMap(({ name, exclusions }) => exclusions.map((why) => `NodePool ${name} ${why}.`));
  if (hidden > 0) evidence.push(`${count(hidden, 'other NodePool')} ruled out too.`);
  const [{ culprit }, advice] = [editable ?? fits[0], change ?? ADD_OWN_POOL];
  return addsNone(', as no NodePool can make one that would take the pod', { culprit, evidence, advice });
}

/** Karpenter has refused for a reason that the pools do not show, such as the sizes of instance on offer. */
function refusalFinding(errors: readonly PoolError[], open: readonly PoolFit[], all: readonly PoolFit[]): Finding {
  const relevant = errors.filter(({ pool }) => all.every((fit) => fit.name !== pool || open.includes(fit)));
  const isAllLimits = relevant.length > 0 && relevant.every(({ atLimit }) => atLimit);
  const limited = open.filter(
    ({ name }) => isAllLimits || relevant.some(({ atLimit, pool }) => atLimit && pool === name),
  );
  const isAtLimit = isAllLimits || limited.length > 0;
  const blamed = isAtLimit ? limited : open;
  const editable = blamed.filter(({ pool }) => !isBuiltInPool(pool));
  const pools = editable.length > 0 ? `NodePool ${namePools(editable)}` : 'a NodePool';
  const title = isAtLimit ? `raise the limits of ${pools}` : `let ${pools} make a node that suits the pod`;
  const change = { title, calls: [{ args: ['get', 'nodepools', '-o', 'yaml'] }] };
  const advice = blamed.length > 0 && editable.length === 0 ? ADD_OWN_POOL : change;
  const quoted = relevant.length > 0 && says('Karpenter', relevant.map(({ text }) => text).join('; '));
  const details = { culprit: blamed[0]?.culprit, evidence: [quoted, ...limited.flatMap(describeLimits)], advice };
  if (!isAtLimit) return addsNone(', as it finds none to launch that would take the pod', details);
  const why = `, as any that suits the pod would exceed the limits of ${pools}`;
  return addsNone(why, details, NODE_POOL_CAUSES.NodePoolLimitReached);
}

const IGNORES_DEVICES = addsNone(' for a pod with device claims', {
  evidence: 'Karpenter ignores such pods by default, so no change to a NodePool helps.',
  advice: { title: 'add a node with the device another way, or run Karpenter with --ignore-dra-requests=false' },
});

const restricted = (label: string): Finding =>
  addsNone(`, as a pod may not select the label ${label}`, {
    evidence: "In its own and its provider's domains it accepts only well-known labels, whatever the NodePools say.",
    advice: { title: `select nodes by ${POOL_LABEL}, or by a label of your own that a NodePool sets` },
  });

function mayLaunch(open: readonly PoolFit[], { pod, hypothetical }: Case): Finding {
  const calls = podsOfApp('karpenter');
  return NODE_POOL_CAUSES.NodePoolMayLaunch({
    headline: `Karpenter may add a node, as nothing in NodePool ${namePools(open)} rules the pod out`,
    culprit: 'karpenter',
    evidence: [
      !hypothetical && 'It has not nominated one, which it normally does within seconds.',
      pod.spec.resourceClaims?.[0] && 'By default it adds none for a pod with device claims.',
    ],
    debt: { ...karpenterDebt(open[0]?.pool), onceTraced: 'Karpenter has added no node' },
    advice: !hypothetical && { title: 'if that lasts, check that Karpenter is running', calls, lastResort: true },
  });
}

function findingOf(podCase: Case): Finding | undefined {
  const { pod, snapshot } = podCase;
  const [said] = parsedEventsOf(pod, snapshot, parseKarpenterEvent);
  const pools = sortBy(snapshot.list('NodePool'), ({ metadata }) => metadata.name);
  if (said && said.says !== 'refused') return undefined;
  if ((!said && pools.length === 0) || !wantsNewNode(podCase)) return undefined;
  if (said?.ignoresDevices) return IGNORES_DEVICES;
  if (said?.restrictedLabel) return restricted(said.restrictedLabel);
  // Karpenter launches no node for these, and says nothing of them.
  const isIgnored = controllerOf(pod)?.kind === 'DaemonSet' || pod.status?.nominatedNodeName !== undefined;
  if (!said && (isIgnored || podCase.verdicts.some(isOpen))) return undefined;

  const fits = pools.map((pool) => fitOf(pool, pod, snapshot));
  const suited = fits.filter(({ exclusions }) => exclusions.length === 0);
  const open = suited.filter(({ reached }) => reached.length === 0);
  if (open.length > 0 || !isNonEmpty(fits))
    return said ? refusalFinding(said.errors, open, fits) : mayLaunch(open, podCase);
  if (isNonEmpty(suited)) return limitFinding(suited, snapshot);
  const unready = fits.find(({ isUnready, exclusions }) => isUnready && exclusions.length === 1);
  return unready ? unreadyFinding(unready) : exclusionFinding(fits);
}

export const karpenter: Detector<Case> = {
  needs(pod, snapshot) {
    const isRefused = conditionOf(pod, 'PodScheduled')?.reason === 'Unschedulable';
    return isRefused || snapshot.eventsAbout(pod).some(parseKarpenterEvent) ? [{ kind: 'NodePool' }] : [];
  },
  detect: findingOf,
};
