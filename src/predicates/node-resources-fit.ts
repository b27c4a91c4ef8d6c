import { isExtenderResource } from '../knowledge/drivers.js';
import { sortBy } from '../model/collections.js';
import { isExtendedResource } from '../model/quantity.js';
import { heldBy, podRequests } from '../model/requests.js';
import type { NodeInfo } from '../model/snapshot.js';
import { isPasted, isUnprinted } from '../model/unprinted.js';
import type { BlockerOf } from './blockers.js';
import { deviceClassFor } from './dynamic-resources/claims.js';
import { conclude, PASSED, type FilterInput, type Predicate } from './predicate.js';

const rule = 'NodeResourcesFit';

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

/** A quick test that is true only of nodes that the rule rejects. In an incident most nodes are full. */
export function lacksRoom({ pod, snapshot, behaviour }: FilterInput): (node: NodeInfo) => boolean {
  if (!snapshot.knows('Pod')) return () => false;
  const requests = podRequests(pod.spec, behaviour);
  const [cpu, memory] = [Number(requests.get('cpu') ?? 0n), Number(requests.get('memory') ?? 0n)];
  return (node) => {
    const { freeCpu, freeMemory } = node.room(behaviour);
    return (cpu > 0 && cpu > freeCpu) || (memory > 0 && memory > freeMemory);
  };
}

export const nodeResourcesFit: Predicate<typeof rule> = (subject) => {
  const { snapshot, behaviour, nominatedAhead } = subject;
  const knowsPods = snapshot.knows('Pod');
  const requests = testedRequests(subject).map(([resource, requested]) => ({
    resource,
    requested,
    servedByDevices: isServedByDevices(resource, subject),
  }));

  return (node) => {
    const nominated = nominatedAhead(node);
    let blockers: readonly BlockerOf<'insufficient'>[] = PASSED;
    let allRead = knowsPods;
    const knowsUsage = knowsPods || (isPasted(node.node) && !isUnprinted(node.node, 'pods'));
    for (const { resource, requested, servedByDevices } of requests) {
      const allocatable = node.allocatable.get(resource) ?? 0n;
      if (allocatable <= 0n && servedByDevices !== false) {
        allRead &&= servedByDevices === true;
        continue;
      }
      let used = node.room(behaviour).used.get(resource) ?? 0n;
      for (const other of nominated) used += heldBy(other, resource, behaviour);
      // With only some pods at hand, the usage is no figure to show, so the node's size alone decides.
      if (requested <= (knowsUsage ? allocatable - used : allocatable)) continue;
      const blocker = { rule, reason: 'insufficient', resource, requested, used, allocatable, nominated } as const;
      blockers = blockers.length > 0 ? [...blockers, blocker] : [blocker];
    }
    return conclude(blockers, allRead);
  };
};
