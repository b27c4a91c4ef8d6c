import { sortBy, unique, uniqueBy } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import type { DeviceClass, DeviceRequest, DeviceWish, Pod, PodSpec, ResourceClaim } from '../../model/kube/index.js';
import { controllerOf, isTerminating } from '../../model/pods.js';
import { isExtendedResource } from '../../model/quantity.js';
import { podRequests } from '../../model/requests.js';
import type { Snapshot } from '../../model/snapshot.js';
import { isAbandoned, unreadyBinding } from './binding.js';
import type { Demand, DeviceBlocker, Unusable } from './blockers.js';

const IMPLICIT_PREFIX = 'deviceclass.resource.kubernetes.io/';

/** The class that serves an extended resource on nodes that do not report it. Of several, the newest does. */
export function deviceClassFor(resource: string, snapshot: Snapshot): DeviceClass | undefined {
  if (!snapshot.behaviour.extendedResourcesFromDevices) return undefined;
  if (resource.startsWith(IMPLICIT_PREFIX)) return snapshot.get('DeviceClass', resource.slice(IMPLICIT_PREFIX.length));
  return sortBy(
    snapshot.list('DeviceClass').filter(({ spec }) => spec?.extendedResourceName === resource),
    ({ metadata }) => -(Date.parse(metadata.creationTimestamp ?? '') || 0),
    ({ metadata }) => metadata.name,
  )[0];
}

/** The pod's requests that a DeviceClass could serve. */
export function extendedRequests(pod: Pod, snapshot: Snapshot): [resource: string, amount: bigint][] {
  const behaviour = snapshot.behaviour;
  if (!behaviour.extendedResourcesFromDevices) return [];
  return [...podRequests(pod.spec, behaviour)].filter(
    ([resource, amount]) => isExtendedResource(resource) && amount > 0n,
  );
}

/** The claims that the scheduler would make up for those requests. */
export const extendedDemands = (pod: Pod, snapshot: Snapshot): Demand[] =>
  extendedRequests(pod, snapshot).flatMap(([name, amount]): Demand[] => {
    const deviceClassName = deviceClassFor(name, snapshot)?.metadata.name;
    if (deviceClassName === undefined) return [];
    const requests = [{ name, exactly: { deviceClassName, count: Number(amount) } }];
    return [
      { source: 'extended resource', name, claimName: simulatedClaimName(pod, name), spec: { devices: { requests } } },
    ];
  });

export const usesDevices = (pod: Pod, snapshot: Snapshot): boolean =>
  Boolean(pod.spec.resourceClaims?.length) ||
  (snapshot.list('DeviceClass').length > 0 && extendedDemands(pod, snapshot).length > 0);

const rule = 'DynamicResources';
const MAX_CONSUMERS = 256;

type Reference = NonNullable<PodSpec['resourceClaims']>[number];

/** What stands behind a pod's `resourceClaims`. */
interface PodClaims {
  allocated: ResourceClaim[];
  demands: Demand[];
  /** These reject the pod on every node. */
  blockers: DeviceBlocker[];
  allRead: boolean;
}

/** A pod that does not exist yet. Its claims are still to be made from their templates. */
const isUncreated = (pod: Pod): boolean => pod.metadata.uid === undefined;

/** No real object can have such a name. */
const simulatedClaimName = (pod: Pod, purpose: string): string => `${pod.metadata.name}:${purpose}`;

/** The ways to meet a request, in order, each with the names by which a constraint can refer to it. */
export const wishesOf = ({ name, exactly, firstAvailable = [] }: DeviceRequest): [DeviceWish, string[]][] =>
  exactly ? [[exactly, [name]]] : firstAvailable.map((wish) => [wish, [name, `${name}/${wish.name}`]]);

function whyUnusable(claim: ResourceClaim, pod: Pod, generated: boolean, now: number): Unusable | undefined {
  if (isTerminating(claim)) return 'deleting';
  const owner = controllerOf(claim);
  const isOwned =
    owner?.kind === 'PodGroup'
      ? owner.name === pod.spec.schedulingGroup?.podGroupName
      : owner?.uid === pod.metadata.uid;
  if (generated && !isOwned) return 'notOwned';
  const binding = unreadyBinding(claim, now);
  if (binding && isAbandoned(binding)) return 'bindingAbandoned';
  const consumers = claim.status?.reservedFor ?? [];
  const isFull = consumers.length >= MAX_CONSUMERS && !consumers.some(({ uid }) => uid === pod.metadata.uid);
  return isFull ? 'full' : undefined;
}

export function claimsOf(pod: Pod, snapshot: Snapshot): PodClaims {
  const namespace = namespaceOf(pod);
  const found: PodClaims = { allocated: [], demands: [], blockers: [], allRead: true };
  // An older release keeps its claims under an API version that is not read.
  if (!snapshot.behaviour.dynamicResources) return { ...found, allRead: false };
  const noteAbsent = (known: boolean, blocker: DeviceBlocker): void => {
    if (known) found.blockers.push(blocker);
    else found.allRead = false;
  };

  const addClaim = (claimName: string, templateName?: string): void => {
    const claim = snapshot.get('ResourceClaim', claimName, namespace);
    const why = claim && whyUnusable(claim, pod, templateName !== undefined, snapshot.now);
    if (!claim) {
      noteAbsent(snapshot.knows('ResourceClaim', namespace, claimName), {
        rule,
        reason: 'deviceClaimMissing',
        claimName,
      });
    } else if (why) found.blockers.push({ rule, reason: 'deviceClaimUnusable', claim, why });
    else if (claim.status?.allocation) found.allocated.push(claim);
    else
      found.demands.push({ source: 'ResourceClaim', name: claimName, claimName, spec: claim.spec ?? {}, templateName });
  };

  const addTemplate = (templateName: string, claimName: string): void => {
    const source = 'ResourceClaimTemplate';
    const template = snapshot.get(source, templateName, namespace);
    if (!template) {
      noteAbsent(snapshot.knows(source, namespace, templateName), {
        rule,
        reason: 'deviceTemplateMissing',
        templateName,
      });
    } else if (isUncreated(pod))
      found.demands.push({ source, name: templateName, claimName, spec: template.spec?.spec ?? {} });
    else found.blockers.push({ rule, reason: 'deviceClaimNotMade', templateName });
  };

  const addGenerated = ({ name, resourceClaimTemplateName: templateName }: Reference): void => {
    if (templateName === undefined) return;
    const made = isUncreated(pod) ? undefined : pod.status?.resourceClaimStatuses?.find((entry) => entry.name === name);
    const claimName = simulatedClaimName(pod, name);
    if (snapshot.get('ResourceClaim', claimName, namespace)) addClaim(claimName, templateName);
    else if (!made) addTemplate(templateName, claimName);
    // A status without a claim's name says that none was needed.
    else if (made.resourceClaimName) addClaim(made.resourceClaimName, templateName);
  };

  for (const reference of uniqueBy(pod.spec.resourceClaims ?? [], (one) => one.resourceClaimName ?? one)) {
    if (reference.resourceClaimName === undefined) addGenerated(reference);
    else addClaim(reference.resourceClaimName);
  }
  for (const demand of found.demands) {
    for (const className of classNamesOf(demand).filter((name) => !snapshot.get('DeviceClass', name))) {
      noteAbsent(snapshot.knows('DeviceClass', undefined, className), {
        rule,
        reason: 'deviceClassMissing',
        demand,
        className,
      });
    }
  }
  return found;
}

const classNamesOf = ({ spec }: Demand): string[] =>
  unique((spec.devices?.requests ?? []).flatMap(wishesOf).map(([wish]) => wish.deviceClassName));

/** The most devices that one claim can hold. */
export const MAX_DEVICES_PER_CLAIM = 32;
