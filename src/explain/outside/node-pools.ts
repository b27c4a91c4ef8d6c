// What a Karpenter NodePool has against a pod. The cloud's instance types are not known, so a pool is only ever ruled out.
import { isPoolKey } from '../../knowledge/pools.js';
import { groupBy, isDefined, own, present } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import type { NodeClaim, NodePool, Pod, Requirement } from '../../model/kube/index.js';
import { conditionOf, isTerminating } from '../../model/pods.js';
import { amountOf } from '../../model/quantity.js';
import { podRequests } from '../../model/requests.js';
import { affinityTerms, describeRequirement, labelRequirements, meets, parseInt64 } from '../../model/selectors.js';
import { faultsIn } from '../../model/self-reports.js';
import type { Snapshot } from '../../model/snapshot.js';
import { allowedNodes } from '../../model/storage.js';
import { describeTaint, isHardTaint, isTolerated } from '../../model/taints.js';
import { HOSTNAME, isRetiredKey, otherNameOf, ZONE } from '../../model/well-known.js';
import { requiredNodeAffinity } from '../../predicates/node-affinity.js';
import { chainsOf } from '../storage/chain.js';
import type { TopologyTerms } from '../storage/topology.js';
import type { Debt, Heard } from '../ties/debt.js';
import { POOL_LABEL } from './autoscaling.js';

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
