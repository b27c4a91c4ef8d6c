// What a pod asks for by its claims and extended resources, and what is wrong with that whatever the node.
import { unique, uniqueBy } from '../../model/collections.js';
import { newestFirst } from '../../model/history.js';
import { namespaceOf } from '../../model/kinds.js';
import type { DeviceRequest, DeviceWish, Pod, ResourceClaim, ResourceClaimSpec } from '../../model/kube/index.js';
import { controllerOf, isTerminating } from '../../model/pods.js';
import { isExtendedResource } from '../../model/quantity.js';
import { podRequests } from '../../model/requests.js';
import type { Snapshot } from '../../model/snapshot.js';
import { unreadyBinding } from './binding.js';

const rule = 'DynamicResources';
const IMPLICIT_PREFIX = 'deviceclass.resource.kubernetes.io/';
const MAX_CONSUMERS = 256;

/** The most devices that one claim can hold. */
export const MAX_DEVICES_PER_CLAIM = 32;

/** Devices that are still to be allocated for a pod. */
export interface Demand {
  /** What asks for them. */
  source: 'ResourceClaim' | 'ResourceClaimTemplate' | 'extended resource';
  name: string;
  spec: ResourceClaimSpec;
  /** The claim that holds the devices once they are allocated. */
  claimName: string;
  /** The template that a claim was made from. */
  templateName?: string;
}

type Needed = 'ResourceClaim' | 'ResourceClaimTemplate' | 'DeviceClass';
type Unusable = 'deleting' | 'notOwned' | 'full' | 'bindingAbandoned';

/** These reject the pod on every node. */
export type ClaimBlocker = { rule: typeof rule } & (
  | { reason: 'deviceObjectMissing'; kind: Needed; name: string; demand?: Demand }
  | { reason: 'deviceClaimNotMade'; templateName: string }
  | { reason: 'deviceClaimUnusable'; claim: ResourceClaim; why: Unusable }
);

/** The class that serves an extended resource on nodes that do not report it. Of several, the newest does. */
export function deviceClassFor(resource: string, snapshot: Snapshot) {
  if (!snapshot.behaviour.extendedResourcesFromDevices) return undefined;
  if (resource.startsWith(IMPLICIT_PREFIX)) return snapshot.get('DeviceClass', resource.slice(IMPLICIT_PREFIX.length));
  return newestFirst(snapshot.list('DeviceClass').filter(({ spec }) => spec?.extendedResourceName === resource))[0];
}

/** The pod's requests that a DeviceClass could serve. */
export function extendedRequests(pod: Pod, { behaviour }: Snapshot): [resource: string, amount: bigint][] {
  const requests = behaviour.extendedResourcesFromDevices ? [...podRequests(pod.spec, behaviour)] : [];
  return requests.filter(([resource, amount]) => isExtendedResource(resource) && amount > 0n);
}

/** The claims that the scheduler would make up for those requests. */
export const extendedDemands = (pod: Pod, snapshot: Snapshot): Demand[] =>
  extendedRequests(pod, snapshot).flatMap(([name, amount]) => {
    const deviceClassName = deviceClassFor(name, snapshot)?.metadata.name;
    if (deviceClassName === undefined) return [];
    const spec = { devices: { requests: [{ name, exactly: { deviceClassName, count: Number(amount) } }] } };
    return { source: 'extended resource', name, claimName: simulatedClaimName(pod, name), spec };
  });

export const usesDevices = (pod: Pod, snapshot: Snapshot): boolean =>
  Boolean(pod.spec.resourceClaims?.length) ||
  (snapshot.list('DeviceClass').length > 0 && extendedDemands(pod, snapshot).length > 0);

/** No real object can have such a name. */
const simulatedClaimName = (pod: Pod, purpose: string): string => `${pod.metadata.name}:${purpose}`;

export const requestsOf = ({ spec }: Demand): readonly DeviceRequest[] => spec.devices?.requests ?? [];

/** The ways to meet a request, in order. */
export const wishesOf = ({ exactly, firstAvailable = [] }: DeviceRequest): readonly DeviceWish[] =>
  exactly ? [exactly] : firstAvailable;

export const isReservedFor = ({ status }: ResourceClaim, pod: Pod): boolean =>
  status?.reservedFor?.some(({ uid }) => uid === pod.metadata.uid) ?? false;

function whyUnusable(claim: ResourceClaim, pod: Pod, isGenerated: boolean, now: number): Unusable | undefined {
  if (isTerminating(claim)) return 'deleting';
  const { kind, name, uid } = controllerOf(claim) ?? {};
  const isOwned = kind === 'PodGroup' ? name === pod.spec.schedulingGroup?.podGroupName : uid === pod.metadata.uid;
  if (isGenerated && !isOwned) return 'notOwned';
  if (unreadyBinding(claim, now)?.isAbandoned) return 'bindingAbandoned';
  return (claim.status?.reservedFor?.length ?? 0) >= MAX_CONSUMERS && !isReservedFor(claim, pod) ? 'full' : undefined;
}

/** What stands behind a pod's `resourceClaims`. */
export function deviceClaimsOf(pod: Pod, snapshot: Snapshot) {
  const namespace = namespaceOf(pod);
  const allocated: ResourceClaim[] = [];
  const demands: Demand[] = [];
  const blockers: ClaimBlocker[] = [];
  // An older release keeps its claims under an API version that is not read.
  let allRead = snapshot.behaviour.dynamicResources;
  // The claims of a pod that does not exist yet are still to be made from their templates.
  const isCreated = pod.metadata.uid !== undefined;

  function lookUp<K extends Needed>(kind: K, name: string, demand?: Demand) {
    const object = snapshot.get(kind, name, namespace);
    if (object) return object;
    if (snapshot.knows(kind, namespace, name))
      blockers.push({ rule, reason: 'deviceObjectMissing', kind, name, demand });
    else allRead = false;
    return undefined;
  }

  function addClaim(name: string, templateName?: string): void {
    const claim = lookUp('ResourceClaim', name);
    if (!claim) return;
    const why = whyUnusable(claim, pod, templateName !== undefined, snapshot.now);
    if (why) blockers.push({ rule, reason: 'deviceClaimUnusable', claim, why });
    else if (claim.status?.allocation) allocated.push(claim);
    else demands.push({ source: 'ResourceClaim', name, claimName: name, spec: claim.spec ?? {}, templateName });
  }

  function addTemplate(name: string, claimName: string): void {
    const template = lookUp('ResourceClaimTemplate', name);
    if (!template) return;
    if (isCreated) blockers.push({ rule, reason: 'deviceClaimNotMade', templateName: name });
    else demands.push({ source: 'ResourceClaimTemplate', name, claimName, spec: template.spec?.spec ?? {} });
  }

  const references = uniqueBy(pod.spec.resourceClaims ?? [], (one) => one.resourceClaimName ?? one);
  for (const { name, resourceClaimName, resourceClaimTemplateName: templateName } of allRead ? references : []) {
    const made = isCreated && pod.status?.resourceClaimStatuses?.find((entry) => entry.name === name);
    const simulated = simulatedClaimName(pod, name);
    if (resourceClaimName !== undefined) addClaim(resourceClaimName);
    else if (templateName === undefined) continue;
    else if (snapshot.get('ResourceClaim', simulated, namespace)) addClaim(simulated, templateName);
    else if (!made) addTemplate(templateName, simulated);
    // A status without a claim's name says that none was needed.
    else if (made.resourceClaimName) addClaim(made.resourceClaimName, templateName);
  }
  for (const demand of demands) {
    const wishes = requestsOf(demand).flatMap(wishesOf);
    for (const name of unique(wishes.map((wish) => wish.deviceClassName))) lookUp('DeviceClass', name, demand);
  }
  return { allocated, demands, blockers, allRead };
}
