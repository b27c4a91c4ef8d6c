import { unique } from '../../model/collections.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { ResourceClaim } from '../../model/kube/index.js';
import { count, listOf } from '../../model/prose.js';
import { describeRequirement } from '../../model/selectors.js';
import { describeTaint } from '../../model/taints.js';
import type { Demand, DeviceBlocker, Tally } from '../../predicates/dynamic-resources/blockers.js';
import type { PublishedDevice } from '../../predicates/dynamic-resources/inventory.js';

/** How far a node's devices get, from the furthest miss to the nearest. */
export const STAGES = ['noneInClass', 'noneSelected', 'tooFew', 'tainted', 'taken'] as const;
export type Stage = (typeof STAGES)[number];

export function stageOf({ inClass, selected, tolerated, wanted }: Tally): Stage {
  if (inClass.length === 0) return 'noneInClass';
  if (selected.length === 0) return 'noneSelected';
  if (selected.length < wanted) return 'tooFew';
  return tolerated.length < wanted ? 'tainted' : 'taken';
}

export const nearness = (tally: Tally): number => STAGES.indexOf(stageOf(tally));

export const nearestTally = (tallies: readonly [Tally, ...Tally[]]): Tally =>
  tallies.reduce((best, tally) => (nearness(tally) > nearness(best) ? tally : best));

export const describeDemand = ({ source, name, templateName }: Demand): string =>
  templateName ? `ResourceClaim ${name} (from template ${templateName})` : `${source} ${name}`;

export const describeTaints = (devices: readonly PublishedDevice[]): string =>
  listOf(unique(devices.flatMap(({ device }) => device.taints ?? []).map(describeTaint)));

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
} as const;

function describeTally(tally: Tally): string {
  const { wish, inClass, selected, tolerated, free, wanted } = tally;
  const ofClass = `${wish.deviceClassName} device`;
  switch (stageOf(tally)) {
    case 'noneInClass':
      return `has no ${ofClass}`;
    case 'noneSelected':
      return `has ${count(inClass.length, ofClass)}; the selector accepts none`;
    case 'tooFew':
      return `has ${count(selected.length, `matching ${ofClass}`)}; the pod wants ${wanted}`;
    case 'tainted':
      return `has ${count(selected.length - tolerated.length, ofClass)} tainted ${describeTaints(selected)}`;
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
      return describeTally(nearestTally(blocker.tallies));
    case 'devicesConflict':
      return `has ${count(blocker.free.length, 'free matching device')}, but no set of them meets all requests at once`;
  }
}
