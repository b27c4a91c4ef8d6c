import { isExtenderResource } from '../knowledge/drivers.js';
import { memoize, sortBy } from '../model/collections.js';
import { isExtendedResource } from '../model/quantity.js';
import { allocatableOf, heldBy, nodeUsage, podRequests } from '../model/requests.js';
import type { NodeInfo } from '../model/snapshot.js';
import { isPasted, isUnprinted } from '../model/unprinted.js';
import type { Behaviour } from '../model/versions.js';
import type { BlockerOf } from './blockers.js';
import { deviceClassFor } from './dynamic-resources/claims.js';
import { conclude, PASSED, type FilterInput, type Predicate } from './predicate.js';

interface ResourceOnNode {
  allocatable: bigint;
  used: bigint;
  free: bigint;
}

const BASIC = ['cpu', 'memory', 'ephemeral-storage'];

/** What the scheduler compares with each node. Older releases test zero too, which fails on an overcommitted node. */
function testedRequests({ pod, behaviour }: FilterInput): (readonly [resource: string, amount: bigint])[] {
  const requests = podRequests(pod.spec, behaviour);
  const basic = BASIC.map((resource) => [resource, requests.get(resource) ?? 0n] as const);
  const others = sortBy(requests, ([resource]) => resource).filter(([resource]) => !BASIC.includes(resource));
  const asksForAnything = others.length > 0 || basic.some(([, amount]) => amount > 0n);
  return [
    ...basic.filter(([, amount]) => amount > 0n || (asksForAnything && !behaviour.zeroRequestsSkipped)),
    ...others.filter(([, amount]) => amount > 0n || !behaviour.zeroExtendedRequestsSkipped),
    ['pods', 1n],
  ];
}

/** Whether DynamicResources decides on nodes that report none of the resource. Undefined if that is not known. */
function isServedByDevices(resource: string, { snapshot, behaviour }: FilterInput): boolean | undefined {
  // An extender decides, and is not replayed.
  if (isExtenderResource(resource)) return undefined;
  if (!behaviour.extendedResourcesFromDevices || !isExtendedResource(resource)) return false;
  return deviceClassFor(resource, snapshot) !== undefined || (snapshot.knows('DeviceClass') ? false : undefined);
}

/** One resource on every node. Kept, as each of many pods asks it of the same nodes. */
const resourcesOnNodes = memoize((behaviour: Behaviour) => {
  const byResource = new Map<string, (node: NodeInfo) => ResourceOnNode>();
  return (resource: string): ((node: NodeInfo) => ResourceOnNode) => {
    const on =
      byResource.get(resource) ??
      memoize((node: NodeInfo) => {
        const [allocatable, used] = [
          allocatableOf(node.node, resource),
          nodeUsage(node, behaviour).get(resource) ?? 0n,
        ];
        return { allocatable, used, free: allocatable - used };
      });
    byResource.set(resource, on);
    return on;
  };
});

/** A quick test that is true only of nodes that the rule rejects. In an incident most nodes are full. */
export function lacksRoom({ pod, snapshot, behaviour }: FilterInput): (node: NodeInfo) => boolean {
  if (!snapshot.knows('Pod')) return () => false;
  const requests = podRequests(pod.spec, behaviour);
  const [cpu, memory] = [requests.get('cpu') ?? 0n, requests.get('memory') ?? 0n];
  const [cpuOn, memoryOn] = [resourcesOnNodes(behaviour)('cpu'), resourcesOnNodes(behaviour)('memory')];
  return (node) => (cpu > 0n && cpu > cpuOn(node).free) || (memory > 0n && memory > memoryOn(node).free);
}

export const nodeResourcesFit: Predicate<'NodeResourcesFit'> = (subject) => {
  const { snapshot, behaviour, nominatedAhead } = subject;
  const knowsPods = snapshot.knows('Pod');
  const requests = testedRequests(subject).map(([resource, requested]) => ({
    resource,
    requested,
    on: resourcesOnNodes(behaviour)(resource),
    servedByDevices: isServedByDevices(resource, subject),
  }));

  return (node) => {
    const nominated = nominatedAhead(node);
    let blockers: readonly BlockerOf<'insufficient'>[] = PASSED;
    let allRead = knowsPods;
    const knowsUsage = knowsPods || (isPasted(node.node) && !isUnprinted(node.node, 'pods'));
    for (const { resource, requested, on, servedByDevices } of requests) {
      const { allocatable, used: placed, free } = on(node);
      if (allocatable <= 0n && servedByDevices !== false) {
        allRead &&= servedByDevices === true;
        continue;
      }
      let used = placed;
      for (const other of nominated) used += heldBy(other, resource, behaviour);
      // With only some pods at hand, the usage is no figure to show, so the node's size alone decides.
      if (requested <= (!knowsUsage ? allocatable : nominated.length > 0 ? allocatable - used : free)) continue;
      const blocker = {
        rule: 'NodeResourcesFit',
        reason: 'insufficient',
        resource,
        requested,
        used,
        allocatable,
        nominated,
      } as const;
      blockers = blockers.length > 0 ? [...blockers, blocker] : [blocker];
    }
    return conclude(blockers, allRead);
  };
};
