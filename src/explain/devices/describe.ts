import { unique } from '../../model/collections.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { DeviceConstraint, ResourceClaim } from '../../model/kube/index.js';
import { count, listOf } from '../../model/prose.js';
import { describeRequirement } from '../../model/selectors.js';
import { describeTaint } from '../../model/taints.js';
import type { Blocker } from '../../predicates/blockers.js';
import type { Demand, DeviceBlocker, DeviceMatches } from '../../predicates/dynamic-resources/blockers.js';
import type { PublishedDevice } from '../../predicates/dynamic-resources/inventory.js';

/** How far a node's devices get, from the furthest miss to the nearest. */
export const STAGES = ['noneInClass', 'noneSelected', 'tooSmall', 'tooFew', 'unusable', 'tainted', 'taken'] as const;
export type AllocationStage = (typeof STAGES)[number];

export function stageOf({ inClass, selected, sized, usable, tolerated, wanted }: DeviceMatches): AllocationStage {
  if (inClass.length === 0) return 'noneInClass';
  if (selected.length === 0) return 'noneSelected';
  if (sized.length === 0) return 'tooSmall';
  if (sized.length < wanted) return 'tooFew';
  if (usable.length < wanted) return 'unusable';
  return tolerated.length < wanted ? 'tainted' : 'taken';
}

export const nearness = (matches: DeviceMatches): number => STAGES.indexOf(stageOf(matches));

export const nearestMatches = (allMatches: readonly [DeviceMatches, ...DeviceMatches[]]): DeviceMatches =>
  allMatches.reduce((best, matches) => (nearness(matches) > nearness(best) ? matches : best));

export const describeDemand = ({ source, name, templateName }: Demand): string =>
  templateName ? `ResourceClaim ${name} (from template ${templateName})` : `${source} ${name}`;

export const describeDevice = ({ device, reach, pool }: PublishedDevice): string =>
  `${device.name} ${reach.nodeName ? `on ${reach.nodeName}` : `in pool ${pool.name}`}`;

export function describePool({ driver, pool: { name, slices, flaw } }: PublishedDevice): string {
  const pool = `the pool ${name} of ${driver}`;
  return flaw === 'incomplete'
    ? `${pool} has ${count(slices.length, 'ResourceSlice')} where it announces ${slices[0]?.spec.pool.resourceSliceCount ?? 0}`
    : `${pool} names a device or a counter set twice, or a counter that it lacks`;
}

export const describeConstraint = ({ matchAttribute, distinctAttribute = '' }: DeviceConstraint): string =>
  matchAttribute ? `the same ${matchAttribute}` : `a different ${distinctAttribute} each`;

/** The pods that use a claim, or else the claim itself. */
export function usersOf(claim: ResourceClaim): string[] {
  const users = (claim.status?.reservedFor ?? []).map(({ name }) => `${namespaceOf(claim)}/${name}`);
  return users.length > 0 ? users : [`ResourceClaim ${qualifiedName(claim)}`];
}

/** `node a`, or `nodes with zone=b`. */
export const describeReach = (claim: ResourceClaim): string =>
  (claim.status?.allocation?.nodeSelector?.nodeSelectorTerms ?? [])
    .map(({ matchFields = [], matchExpressions = [] }) =>
      matchFields[0]?.operator === 'In'
        ? `node ${matchFields[0].values?.join() ?? ''}`
        : `nodes with ${[...matchFields, ...matchExpressions].map(describeRequirement).join(', ')}`,
    )
    .join(' or ');

export const UNUSABLE = {
  deleting: 'is being deleted',
  notOwned: 'was made for another pod',
  full: 'is used by as many pods as a claim allows',
  bindingAbandoned: 'has a device that its driver did not prepare',
} as const;

export const describeTaints = (allMatches: readonly DeviceMatches[]): string =>
  listOf(unique(allMatches.flatMap(({ taints }) => taints).map(describeTaint)));

function describeMatches(matches: DeviceMatches): string {
  const { wish, inClass, selected, sized, usable, tolerated, free, wanted } = matches;
  const ofClass = `${wish.deviceClassName} device`;
  switch (stageOf(matches)) {
    case 'noneInClass':
      return `has no ${ofClass}`;
    case 'noneSelected':
      return `has ${count(inClass.length, ofClass)}; the selector accepts none`;
    case 'tooSmall':
      return `has ${count(selected.length, `matching ${ofClass}`)}; none grants the capacity asked for`;
    case 'unusable':
      return `has ${count(sized.length - usable.length, ofClass)} in an incomplete or invalid pool`;
    case 'tooFew':
      return `has ${count(sized.length, `matching ${ofClass}`)}; the pod wants ${wanted}`;
    case 'tainted':
      return `has ${count(usable.length - tolerated.length, ofClass)} tainted ${describeTaints([matches])}`;
    case 'taken':
      return `has ${free.length} of ${count(tolerated.length, ofClass)} free; the pod wants ${wanted}`;
  }
}

/** Reads on from the node's name. */
export function describeDeviceBlocker(blocker: DeviceBlocker): string {
  switch (blocker.reason) {
    case 'deviceClaimMissing':
      return `ResourceClaim ${blocker.claimName} does not exist`;
    case 'deviceTemplateMissing':
      return `ResourceClaimTemplate ${blocker.templateName} does not exist`;
    case 'deviceClaimNotMade':
      return `no claim has been made from ResourceClaimTemplate ${blocker.templateName}`;
    case 'deviceClaimUnusable':
      return `ResourceClaim ${blocker.claim.metadata.name} ${UNUSABLE[blocker.why]}`;
    case 'deviceClassMissing':
      return `DeviceClass ${blocker.className} does not exist`;
    case 'deviceClaimElsewhere':
      return `cannot reach the devices of ${blocker.claim.metadata.name}, which are on ${describeReach(blocker.claim)}`;
    case 'devicesLacking':
      return describeMatches(nearestMatches(blocker.allMatches));
    case 'deviceError':
      return `the scheduler gives up on ${describeDemand(blocker.error.demand)} with an error`;
    case 'devicesConflict':
      return `has ${count(blocker.free.length, 'free matching device')}, but no set of them meets all requests at once`;
  }
}

/** Whether the node has none of the devices that the pod selects, so that the pod was not meant for it. */
export const hasNoSuchDevices = (blocker: Blocker): boolean =>
  blocker.reason === 'devicesLacking' && nearness(nearestMatches(blocker.allMatches)) <= STAGES.indexOf('noneSelected');
