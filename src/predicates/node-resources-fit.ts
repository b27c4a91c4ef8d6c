import { memoize, sortBy } from '../model/collections.js';
import { isExtendedResource } from '../model/quantity.js';
import { allocatableOf, heldBy, nodeUsage, podRequests } from '../model/requests.js';
import type { NodeInfo } from '../model/snapshot.js';
import type { Behaviour } from '../model/versions.js';
import type { BlockerOf } from './blockers.js';
import { deviceClassFor } from './dynamic-resources/index.js';
import { conclude, PASSED, type Predicate, type FilterInput } from './predicate.js';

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

/** No node offers these. They send the pod to an extender, which is not replayed. */
const OF_EXTENDERS = ['topolvm.io/capacity', 'topolvm.cybozu.com/capacity'];

/** Whether DynamicResources decides on nodes that report none of the resource. Undefined if that is not known. */
function isServedByDevices(resource: string, { snapshot, behaviour }: FilterInput): boolean | undefined {
  if (OF_EXTENDERS.includes(resource)) return undefined;
  if (!behaviour.extendedResourcesFromDevices || !isExtendedResource(resource)) return false;
  return deviceClassFor(resource, snapshot) !== undefined || (snapshot.knows('DeviceClass') ? false : undefined);
}

/** Undefined where the node reports none. */
const roomOn = memoize((behaviour: Behaviour) =>
  memoize((node: NodeInfo) => {
    const [cpu, memory] = ['cpu', 'memory'].map((resource) => {
      const allocatable = allocatableOf(node.node, resource);
      return allocatable > 0n ? allocatable - (nodeUsage(node, behaviour).get(resource) ?? 0n) : undefined;
    });
    return { cpu, memory };
  }),
);

/** A quick test that is true only of nodes that the rule rejects. In an incident most nodes are full. */
export function lacksRoom({ pod, snapshot, behaviour }: FilterInput): (node: NodeInfo) => boolean {
  if (!snapshot.knows('Pod')) return () => false;
  const [requests, roomOf] = [podRequests(pod.spec, behaviour), roomOn(behaviour)];
  const [cpu, memory] = [requests.get('cpu') ?? 0n, requests.get('memory') ?? 0n];
  return (node) => {
    const room = roomOf(node);
    return (cpu > 0n && cpu > (room.cpu ?? cpu)) || (memory > 0n && memory > (room.memory ?? memory));
  };
}

export const nodeResourcesFit: Predicate<'NodeResourcesFit'> = (subject) => {
  const { snapshot, behaviour, nominatedAhead } = subject;
  const knowsPods = snapshot.knows('Pod');
  const requests = testedRequests(subject).map(([resource, requested]) => ({
    resource,
    requested,
    servedByDevices: isServedByDevices(resource, subject),
  }));

  return (node) => {
    const usage = nodeUsage(node, behaviour);
    const nominated = nominatedAhead(node);
    let blockers: readonly BlockerOf<'insufficient'>[] = PASSED;
    let allRead = knowsPods;
    for (const { resource, requested, servedByDevices } of requests) {
      const allocatable = allocatableOf(node.node, resource);
      if (allocatable <= 0n && servedByDevices !== false) {
        allRead &&= servedByDevices === true;
        continue;
      }
      let used = usage.get(resource) ?? 0n;
      for (const other of nominated) used += heldBy(other, resource, behaviour);
      // With only some pods at hand, the usage is no figure to show, so the node's size alone decides.
      if (requested > (knowsPods ? allocatable - used : allocatable))
        blockers = [
          ...blockers,
          { rule: 'NodeResourcesFit', reason: 'insufficient', resource, requested, used, allocatable, nominated },
        ];
    }
    return conclude(blockers, allRead);
  };
};
