// What becomes of claims and devices as a replay places pods, ends them and adds nodes.
import { groupBy, own, unique } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { DeviceAllocation, NodeSelector, Pod, ResourceClaim, ResourceSlice } from '../../model/kube/index.js';
import { controllerOf } from '../../model/pods.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import { assessSupply, type Grant } from './allocation.js';
import { deviceClaimsOf, extendedDemands, usesDevices } from './claims.js';
import { amountTaken } from './holdings.js';
import { unmetOn } from './index.js';

/** The nodes that can reach all the devices. Undefined if any node can. */
function reachOf(grants: readonly Grant[], node: NodeInfo): NodeSelector | undefined {
  const reaches = unique(grants.map(({ device }) => device.reach));
  if (grants.some(({ device: { reach, device } }) => reach.nodeName ?? device.bindsToNode))
    return { nodeSelectorTerms: [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [node.name] }] }] };
  // The API allows a device's selector one term only, so they can be joined into one.
  const terms = reaches.flatMap(({ nodeSelector }) => nodeSelector?.nodeSelectorTerms ?? []);
  const matchExpressions = terms.flatMap((term) => term.matchExpressions ?? []);
  const matchFields = terms.flatMap((term) => term.matchFields ?? []);
  return terms.length > 0 ? { nodeSelectorTerms: [{ matchExpressions, matchFields }] } : undefined;
}

function resultOf({ wish, device: { driver, pool, device } }: Grant): DeviceAllocation {
  const whole = { driver, pool: pool.name, device: device.name, adminAccess: wish.adminAccess };
  if (!device.allowMultipleAllocations) return whole;
  const taken = Object.entries(device.capacity ?? {}).map(
    ([name, capacity]) => [name, `${amountTaken(capacity, own(wish.capacity?.requests, name)) ?? 0n}m`] as const,
  );
  return { ...whole, shareID: 'simulated', consumedCapacity: Object.fromEntries(taken) };
}

const otherUsers = ({ status }: ResourceClaim, pod: Pod) =>
  (status?.reservedFor ?? []).filter(
    ({ resource = 'pods', name }) => resource !== 'pods' || name !== pod.metadata.name,
  );

/** Allocates and reserves the pod's claims on a node that accepts it, making those that do not exist yet. */
export function reserveDevices(pod: Pod, node: NodeInfo, snapshot: Snapshot): Snapshot {
  if (!usesDevices(pod, snapshot)) return snapshot;
  const [{ name, uid }, namespace] = [pod.metadata, namespaceOf(pod)];
  const claims = deviceClaimsOf(pod, snapshot);
  const demands = [...claims.demands, ...unmetOn(node, extendedDemands(pod, snapshot), pod, snapshot)];
  const byDemand = groupBy(assessSupply(demands, node, snapshot).grants ?? [], ({ slot }) => slot.demand);
  const fresh = [...byDemand].map(([{ claimName, spec }, grants]): ResourceClaim => {
    const metadata = { name: claimName, namespace, ownerReferences: [{ kind: 'Pod', name, uid, controller: true }] };
    const claim = snapshot.get('ResourceClaim', claimName, namespace) ?? { kind: 'ResourceClaim', metadata, spec };
    const allocation = { nodeSelector: reachOf(grants, node), devices: { results: grants.map(resultOf) } };
    return { ...claim, status: { allocation } };
  });
  const put = [...claims.allocated, ...fresh].map((claim) => {
    const reservedFor = [...otherUsers(claim, pod), { resource: 'pods', name, uid }];
    return { ...claim, status: { ...claim.status, reservedFor } };
  });
  return snapshot.with({ put });
}

/** The pod is gone: the claims made for it go too, and any other is deallocated once its last user has left. */
export function releaseDevices(pod: Pod, snapshot: Snapshot): Snapshot {
  if (!usesDevices(pod, snapshot)) return snapshot;
  const put: ResourceClaim[] = [];
  const remove: ResourceClaim[] = [];
  for (const claim of snapshot.list('ResourceClaim', namespaceOf(pod))) {
    const owner = controllerOf(claim);
    const others = otherUsers(claim, pod);
    if (others.length === 0 && owner?.kind === 'Pod' && owner.name === pod.metadata.name) remove.push(claim);
    else if (others.length < (claim.status?.reservedFor?.length ?? 0))
      put.push({ ...claim, status: others.length > 0 ? { ...claim.status, reservedFor: others } : {} });
  }
  return snapshot.with({ put, remove });
}

/**
 * What a new node like this one would publish: the slices that a kubelet plugin made, which the Node owns. Nothing shows
 * that anyone would make the others for it. Devices on the network it reaches by its labels.
 */
export const devicesOfCopy = (node: NodeInfo, nodeName: string, snapshot: Snapshot): ResourceSlice[] =>
  snapshot.list('ResourceSlice').flatMap(({ apiVersion, kind, metadata, spec }) => {
    if (spec.nodeName !== node.name || !metadata.ownerReferences?.some((owner) => owner.kind === 'Node')) return [];
    const pool = { ...spec.pool, name: spec.pool.name === node.name ? nodeName : `${nodeName}/${spec.pool.name}` };
    return { apiVersion, kind, metadata: { name: `${nodeName}-${metadata.name}` }, spec: { ...spec, nodeName, pool } };
  });
