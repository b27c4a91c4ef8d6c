// Holds a pod against a Karpenter NodePool. The cloud's instance types are not known, so a pool is only ever ruled out.
import { isPoolKey } from '../../knowledge/pools.js';
import { isDefined, own, unique } from '../../model/collections.js';
import { faultsIn } from '../../model/custom-status.js';
import type { Proposal } from '../../model/edit.js';
import type { NodeClaim, NodePool, Pod, Requirement } from '../../model/kube/index.js';
import { conditionOf, isTerminating } from '../../model/pods.js';
import { amountOf } from '../../model/quantity.js';
import { podRequests } from '../../model/requests.js';
import { describeRequirement, labelRequirements, meets, parseInt64 } from '../../model/selectors.js';
import type { Snapshot } from '../../model/snapshot.js';
import { describeTaint, isHardTaint, isTolerated } from '../../model/taints.js';
import { HOSTNAME, isRetiredKey, otherNameOf, ZONE } from '../../model/well-known-labels.js';
import { requiredNodeAffinity } from '../../predicates/node-affinity.js';
import { chainsOf } from '../storage/chain.js';
import { affinityTerms, topologyTerms, type TopologyTerms } from '../storage/topology.js';
import type { Debt, Heard } from '../ties/debt.js';

export const POOL_LABEL = 'karpenter.sh/nodepool';

/** Labels that Karpenter or its cloud provider puts on every node, whether or not a pool mentions them. */
const PROVIDED =
  /^(kubernetes\.io\/(arch|os)$|(topology|node)\.kubernetes\.io\/|(topology|karpenter)\.|kubernetes\.azure\.com\/|eks\.amazonaws\.com\/(instance-|compute-type|capacity-reservation))/;

/** One thing that the pod wants of its node. Any one of the terms will do. */
interface NodeDemand {
  who: string;
  terms: TopologyTerms;
}

/** The labels that a pool's nodes may get. */
interface Offer {
  offered: readonly Requirement[];
  isProvided: (key: string) => boolean;
}

export interface LimitReached {
  resource: string;
  used: bigint;
  limit: bigint;
  wanted: bigint;
}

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
  const beside = named
    .map(parseInt64)
    .filter(isDefined)
    .flatMap((bound) => [String(bound - 1n), String(bound + 1n)]);
  return [...named, ...beside, `${named.join()} or another`];
}

/** What the pool has to say against the first requirement that its nodes cannot meet. */
function conflictOf(wanted: readonly Requirement[], { offered, isProvided }: Offer, who: string): string | undefined {
  for (const key of unique(wanted.map((requirement) => requirement.key))) {
    const ours = wanted.filter((requirement) => requirement.key === key);
    const theirs = offered.filter((requirement) => requirement.key === key);
    const all = [...ours, ...theirs];
    const values = theirs.length > 0 || isProvided(key) ? [undefined, ...candidatesFor(all)] : [undefined];
    // Every node has a host name, though not one that can be known beforehand.
    if (key === HOSTNAME && ours.every(({ operator }) => operator !== 'In')) continue;
    if (values.some((value) => all.every((requirement) => meets(requirement, value)))) continue;
    const offer =
      theirs.length > 0
        ? `makes only nodes with ${theirs.map(describeRequirement).join(', ')}`
        : `does not set the label ${key}`;
    return `${offer}; ${who} wants ${ours.map(describeRequirement).join(', ')}`;
  }
  return undefined;
}

function volumeDemands(pod: Pod, snapshot: Snapshot): NodeDemand[] {
  return chainsOf({ pod, snapshot }).flatMap((chain): NodeDemand[] => {
    if (!chain.claim) return [];
    const { name, volume, storageClass } = chain;
    const terms = volume
      ? affinityTerms(volume.spec.nodeAffinity?.required)
      : storageClass && topologyTerms(storageClass);
    return terms ? [{ who: `claim ${name}`, terms }] : [];
  });
}

function offerOf(pool: NodePool, snapshot: Snapshot): Offer {
  const { metadata, spec } = pool.spec?.template ?? {};
  const { group, kind, name } = spec?.nodeClassRef ?? {};
  const ofClass = group && kind && name ? { [`${group}/${kind.toLowerCase()}`]: name } : {};
  const labels = { ...metadata?.labels, ...ofClass, [POOL_LABEL]: pool.metadata.name };
  // Each provider has keys of its own, which its nodes show if the group of its node class does not.
  const isOfProvider = (key: string): boolean =>
    (key.split('/')[0] === group && !isPoolKey(key)) ||
    snapshot.nodes.some((node) => node.labels[POOL_LABEL] === pool.metadata.name && Object.hasOwn(node.labels, key));
  return {
    offered: [...labelRequirements(labels), ...(spec?.requirements ?? [])].map(canonical),
    isProvided: (key) => PROVIDED.test(key) || (key !== HOSTNAME && isOfProvider(key)),
  };
}

/** EKS Auto Mode's own pools can be switched on or off, but not edited. */
export const isBuiltInPool = ({ metadata, spec }: NodePool): boolean =>
  spec?.template?.spec?.nodeClassRef?.group === 'eks.amazonaws.com' &&
  ['system', 'general-purpose'].includes(metadata.name);

export const ADD_OWN_POOL: Proposal = {
  title: 'change the pod, or add a NodePool of your own',
  notes: ["EKS Auto Mode's built-in pools cannot be edited."],
};

function labelConflicts(pool: NodePool, pod: Pod, snapshot: Snapshot): string[] {
  const offer = offerOf(pool, snapshot);
  const demands: NodeDemand[] = [
    ...labelRequirements(pod.spec.nodeSelector).map((requirement) => ({ who: 'the pod', terms: [[requirement]] })),
    { who: 'the pod', terms: affinityTerms(requiredNodeAffinity(pod)) },
    ...volumeDemands(pod, snapshot),
  ];
  return demands.flatMap(({ who, terms }) => {
    const conflicts = terms.map((term) => conflictOf(term.map(canonical), offer, who));
    return conflicts.every(isDefined) ? conflicts.slice(0, 1) : [];
  });
}

/** Why the pool's nodes would not take the pod, or the pool makes none. Each reads on from the pool's name. */
export function exclusionsOf(pool: NodePool, pod: Pod, snapshot: Snapshot): string[] {
  const ready = conditionOf(pool, 'Ready');
  const taints = pool.spec?.template?.spec?.taints?.filter(
    (taint) => isHardTaint(taint) && !isTolerated(taint, pod.spec.tolerations),
  );
  return [
    ...(isTerminating(pool) ? ['is being deleted'] : []),
    ...(ready && ready.status !== 'True'
      ? [`is not ready (${ready.message || (ready.reason ?? 'no reason given')})`]
      : []),
    ...(pool.spec?.replicas === undefined ? [] : ['has a fixed number of nodes']),
    ...labelConflicts(pool, pod, snapshot),
    ...(taints ?? []).map((taint) => `has the taint ${describeTaint(taint)}, which the pod does not tolerate`),
  ];
}

/** The limits that leave no room for even the smallest node that could hold the pod. */
export function limitsReached(pool: NodePool, pod: Pod, snapshot: Snapshot): LimitReached[] {
  const requests = podRequests(pod.spec, snapshot.behaviour);
  return Object.entries(pool.spec?.limits ?? {}).flatMap(([resource, quantity]) => {
    const [used, limit] = [amountOf(resource, own(pool.status?.resources, resource)), amountOf(resource, quantity)];
    const wanted = requests.get(resource) ?? 0n;
    const everyNodeHasSome = ['cpu', 'memory', 'nodes'].includes(resource);
    const isReached = (wanted > 0n && used + wanted > limit) || (everyNodeHasSome && used >= limit);
    return isReached ? [{ resource, used, limit, wanted }] : [];
  });
}

/** Karpenter itself, and the node class of the pool. */
export function karpenterDebt(pool: NodePool | undefined, ...names: string[]): Debt {
  const { group = 'karpenter', kind, name } = pool?.spec?.template?.spec?.nodeClassRef ?? {};
  return { role: 'autoscaler', program: 'karpenter', names, objects: kind && name ? [{ group, kind, name }] : [] };
}

export function heardInStatus({ kind, metadata: { name }, status }: NodePool | NodeClaim): Heard | undefined {
  const [says] = faultsIn(status);
  return says === undefined ? undefined : { who: `${kind} ${name}`, source: { kind, name, via: 'status', says } };
}
