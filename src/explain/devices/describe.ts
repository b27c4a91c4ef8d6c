// Words and advice that the causes about devices share.
import { oneLine } from '../../events/condense.js';
import { groupBy, unique } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { DeviceConstraint, DeviceSelector, ResourceClaim } from '../../model/kube/index.js';
import { nearNames } from '../../model/near-names.js';
import { count, listOf } from '../../model/prose.js';
import { describeAmount } from '../../model/quantity.js';
import { describeRequirement } from '../../model/selectors.js';
import type { Snapshot } from '../../model/snapshot.js';
import { describeTaint } from '../../model/taints.js';
import type { Blocker } from '../../predicates/blockers.js';
import type { Demand, DeviceBlocker, DeviceMatches } from '../../predicates/dynamic-resources/blockers.js';
import { splitName, type PublishedDevice } from '../../predicates/dynamic-resources/inventory.js';
import {
  capacityDeficit,
  counterDeficit,
  holdingsOf,
  isHeldWhole,
  type Deficit,
  type DeviceUse,
  type Holding,
  type Holdings,
} from '../../predicates/dynamic-resources/usage.js';
import type { Case } from '../case.js';

/** How far a node's devices get, from the furthest miss to the nearest. */
const STAGES = ['noneInClass', 'noneSelected', 'tooSmall', 'tooFew', 'unusable', 'tainted', 'taken'] as const;
export function stageOf({
  inClass,
  selected,
  sized,
  usable,
  tolerated,
  wanted,
}: DeviceMatches): (typeof STAGES)[number] {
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

const MOST_SHOWN = 5;

interface Property {
  domain: string;
  id: string;
  /** As it would be written in a selector. */
  value: string;
}

function propertiesOf({ device, driver }: PublishedDevice): Property[] {
  const attributes = Object.entries(device.attributes ?? {}).map(
    ([name, { string, int, bool, version }]) => [name, version ?? JSON.stringify(string ?? int ?? bool)] as const,
  );
  const capacities = Object.entries(device.capacity ?? {}).map(([name, { value }]) => [name, value] as const);
  return [...attributes, ...capacities].map(([name, value]) => {
    const [domain, id] = splitName(name, driver);
    return { domain, id, value };
  });
}

export const expressionsOf = (selectors: readonly DeviceSelector[] | undefined): string[] =>
  (selectors ?? []).flatMap(({ cel }) => (cel ? oneLine(cel.expression) : []));

/** `model "a100" or "t4"`, for each attribute and capacity that the expressions mention. */
export function valuesMentioned(expressions: readonly string[], devices: readonly PublishedDevice[]): string[] {
  const words = new Set(expressions.join(' ').match(/\w+/g));
  const mentioned = devices.flatMap(propertiesOf).filter(({ id }) => words.has(id));
  return [...groupBy(mentioned, ({ id }) => id)].map(
    ([id, properties]) => `${id} ${listOf(unique(properties.map(({ value }) => value)).sort(), MOST_SHOWN, 'or')}`,
  );
}

/** What the devices have in place of an attribute that a selector looked for in vain. */
export function describeAlternatives(absent: string, devices: readonly PublishedDevice[]): string {
  const properties = devices.flatMap(propertiesOf);
  const domains = unique(properties.filter(({ id }) => id === absent).map(({ domain }) => domain));
  if (domains.length > 0) return `Devices that have ${absent} publish it under the domain ${listOf(domains)}.`;
  const ids = unique(properties.map(({ id }) => id)).sort();
  const near = nearNames(absent, ids);
  if (near.length > 0) return `The devices have ${listOf(valuesMentioned(near, devices))}.`;
  return ids.length > 0 ? `The devices have ${listOf(ids, 3 * MOST_SHOWN)}.` : 'The devices have no attributes.';
}

export const quoteSelectors = ({ selectors }: DeviceMatches['wish']): string[] =>
  expressionsOf(selectors).map((text) => `Selector: ${text}`);

/** A claim's spec cannot be edited, nor a template's, so a change means making it anew. */
export function changeRequest(change: string, demand: Demand, { pod }: Case): Proposal {
  if (demand.source === 'extended resource') return { title: `${change} in the pod's request for ${demand.name}` };
  const [kind, name] = demand.templateName
    ? ['ResourceClaimTemplate', demand.templateName]
    : [demand.source, demand.name];
  const then = demand.templateName ? ', then recreate the pod' : '';
  return {
    title: `${change} in ${kind} ${name}`,
    notes: [`Its spec cannot be edited: recreate it from the corrected manifest${then}.`],
    calls: [{ namespace: namespaceOf(pod), args: ['get', kind.toLowerCase(), name, '-o', 'yaml'] }],
  };
}

export const checkDriver = (className: string): Proposal => ({
  title: `check the DRA driver behind ${className}`,
  notes: ["A driver installs its DeviceClasses, and its pod on each node publishes that node's ResourceSlices."],
  calls: [{ args: ['get', 'deviceclasses,resourceslices'] }],
});

export const checkPool = ({ driver }: PublishedDevice): Proposal => ({
  title: `if this lasts, check the DRA driver ${driver}`,
  notes: ['A pool is incomplete for a moment while its driver publishes it anew.'],
  calls: [{ args: ['get', 'resourceslices', '--field-selector', `spec.driver=${driver}`] }],
});

const MOST_LINES = 3;

/** Thousandths of a capacity or a counter, whose unit only its size betrays. */
export function describeShare(thousandths: bigint): string {
  const isBytes = thousandths % 1000n === 0n && thousandths >= 1_000_000_000n;
  return isBytes ? describeAmount('memory', thousandths / 1000n) : describeAmount('cpu', thousandths);
}

const nameHolders = (held: readonly Holding[]): string =>
  listOf(unique(held.flatMap(({ claim }) => usersOf(claim))).sort(), 5);

function describeDeficit({ total, used, wanted = 0n }: Deficit, held: readonly Holding[]): string {
  const whole = describeShare(total);
  const taken = used === total ? `all ${whole}` : `${describeShare(used)} of ${whole}`;
  return `${describeShare(wanted)}, and ${held.length > 0 ? `${taken} is held by ${nameHolders(held)}` : `there is only ${whole}`}`;
}

function describePart(use: DeviceUse, holdings: Holdings): string[] {
  const { device } = use;
  const share = capacityDeficit(use, holdings);
  if (share)
    return [
      `Of the ${share.name} of ${describeDevice(device)} it wants ${describeDeficit(share, holdings.get(device.id) ?? [])}.`,
    ];
  const counter = counterDeficit(device, holdings);
  if (!counter) return [];
  const held = device.pool.devices
    .filter((other) => other.device.consumesCounters?.some(({ counterSet }) => counterSet === counter.counterSet))
    .flatMap(({ id }) => holdings.get(id) ?? []);
  return [
    `Of the ${counter.name} that the partitions of ${counter.counterSet ?? ''} share, ${describeDevice(device)} needs ${describeDeficit(counter, held)}.`,
  ];
}

/** One line for the devices that are held whole, and one for each of the first few of which too little is left. */
export function describeDeviceHolders(
  allMatches: readonly DeviceMatches[],
  snapshot: Snapshot,
): { whole: string[]; parts: string[] } {
  const holdings = holdingsOf(snapshot.list('ResourceClaim'));
  const uses = allMatches.flatMap(({ wish, tolerated }) => tolerated.map((device) => ({ wish, device })));
  const held = uses.flatMap(({ device }) => (isHeldWhole(device, holdings) ? (holdings.get(device.id) ?? []) : []));
  const parts = uses.flatMap((use) => (isHeldWhole(use.device, holdings) ? [] : describePart(use, holdings)));
  return {
    whole: held.length > 0 ? [`${parts.length > 0 ? 'Whole' : 'The'} devices are held by ${nameHolders(held)}.`] : [],
    parts: unique(parts).slice(0, MOST_LINES),
  };
}
