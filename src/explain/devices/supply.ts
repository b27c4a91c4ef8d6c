// The causes that lie with the devices, and why one request finds too few: none is published, selected or free.
import { present, sortBy, unique } from '../../model/collections.js';
import type { DeviceWish } from '../../model/kube/index.js';
import { count, listOf } from '../../model/prose.js';
import { describeAmount } from '../../model/quantity.js';
import type { Snapshot } from '../../model/snapshot.js';
import { blockersOf, type NodeVerdict } from '../../predicates/blockers.js';
import {
  capacityDeficit,
  counterDeficit,
  holdingsOf,
  isHeldWhole,
} from '../../predicates/dynamic-resources/holdings.js';
import type { Deficit, DeviceUse, Holding, Holdings } from '../../predicates/dynamic-resources/holdings.js';
import { classSelectorsOf, type DeviceMatches } from '../../predicates/dynamic-resources/selectors.js';
import { nodesOf, type Alike, type Case, type Rejection } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';
import type { Debt } from '../ties/debt.js';
import { nameNodes } from '../wording.js';
import {
  changeRequest,
  checkDriver,
  checkPool,
  describeAlternatives,
  describeDemand,
  describeDevice,
  describePool,
  describeTaints,
  expressionsOf,
  missOf,
  nearestOption,
  nearness,
  quoteSelectors,
  requestCulprit,
  usersOf,
  valuesMentioned,
} from './describe.js';

export const DEVICE_CAUSES = defineCauses('capacity', {
  /**
   * The class exists, but no current ResourceSlice has a device that it selects on a node that the pod may use. Check
   * that the driver's pod runs on the nodes that have the hardware.
   */
  NoDevicesPublished: {},
  /**
   * The request's CEL selector is false for every device of the class. The report shows the selector, and the values
   * that the devices have for each attribute and capacity that it mentions. Correct the selector.
   */
  DeviceSelectorUnmatched: {},
  /** No matching device has the capacity that the request asks for, or its `requestPolicy` grants no such amount. */
  DevicesTooSmall: {},
  /** The driver's pool lacks some of its ResourceSlices, or is invalid. If that lasts, check the driver. */
  DevicePoolUnusable: { waitHelps: null },
  /**
   * Enough devices match, but the request does not tolerate their taints. The driver sets those or, from 1.37, a
   * DeviceTaintRule, which the report names.
   */
  DevicesTainted: {},
  /**
   * Enough devices match, but other claims hold them, too much of their capacity, or the counters that partitions
   * share. The report names the pods behind those claims. Wait, stop a holder, or add a node. Priority does not help,
   * as the scheduler preempts no pod for a device.
   */
  DevicesTaken: { waitHelps: null },
  /**
   * No node has as many matching devices as one request wants, or as all the pod's requests want together. Lower the
   * count or add a larger node.
   */
  TooFewDevices: {},
  /**
   * The selector reads an attribute that a device lacks. In CEL that is an error, and it ends the scheduler's attempt
   * on all nodes. It is found by the replay, or in the scheduler's message. Correct the name or its domain, or guard
   * it with `has()`.
   */
  DeviceSelectorFails: {},
  /**
   * Enough devices are free, but no set of them meets the claim's `matchAttribute` or `distinctAttribute`. The report
   * shows the values of the free ones. Free a suitable device, or drop the constraint. With `allocationMode: All`, a
   * breach on one node ends the scheduler's attempt on all.
   */
  DeviceConstraintUnmet: {},
  /**
   * No other rule rejects the pod on some node, and the allocation there cannot be replayed faithfully. The verdict
   * is `unknown` unless the scheduler has refused the pod. The reasons:
   *
   * - Claims, classes, slices or, from 1.37, DeviceTaintRules could not be read, or the release is older than 1.33.
   * - A selector uses one of Kubernetes' CEL libraries other than strings, optionals, `cel.bind`, quantities and
   *   versions.
   * - An alpha feature is in use: list or derived attributes, compatibility groups, node-allocatable resources, or
   *   skipped node operations.
   * - It is left to chance whether the scheduler meets an error, or the search takes over 20,000 steps on one node.
   */
  DevicesUnchecked: { unchecked: true },
});

/** One request, on the nodes where it gets furthest. The pod is not meant for the `others`. */
function nearestMissOf(rejections: Alike<'devicesLacking'>, others: readonly NodeVerdict[], { pod, snapshot }: Case) {
  const missIn = ({ node, blocker }: Rejection<'devicesLacking'>) => ({ ...blocker, ...nearestOption(blocker), node });
  const misses = rejections.map(missIn);
  const [nearest = missIn(rejections[0])] = sortBy(
    misses,
    (miss) => -nearness(miss),
    ({ free }) => -free.length,
    ({ sized }) => -sized.length,
  );
  const { demand, request, wish } = nearest;
  const getsFurther = (verdict: NodeVerdict): boolean => {
    const lacking = blockersOf(verdict, 'devicesLacking').find((blocker) => blocker.request.name === request.name);
    if (lacking) return nearness(nearestOption(lacking)) > nearness(nearest);
    return !isRejectedForDevices(verdict) && !verdict.unchecked.includes('DynamicResources');
  };
  const better = nameNodes(nodesOf(others.filter(getsFurther)));
  // Narrows a statement to the nodes that the pod may use, when others have such devices.
  const where = better && ' on a node that it may use';
  const alike = misses.filter((other) => other.wish === wish && missOf(other) === missOf(nearest));
  const [its, noun] = [`its ${describeDemand(demand)}`, `${wish.deviceClassName} device`];
  const change = (what: string) => changeRequest(what, demand, pod);
  return { ...nearest, alike, snapshot, better, where, its, noun, change };
}

type NearestMiss = ReturnType<typeof nearestMissOf>;

function describePublished(wish: DeviceWish, snapshot: Snapshot): string[] {
  const drivers = unique(snapshot.list('ResourceSlice').map(({ spec }) => spec.driver)).sort();
  if (drivers.length === 0) return ['There is no ResourceSlice: no DRA driver is publishing devices.'];
  const selectors = expressionsOf(classSelectorsOf(wish, snapshot));
  return [...selectors.map((text) => `The class selects: ${text}`), `ResourceSlices come from ${listOf(drivers)}.`];
}

function noneInClass({ wish, snapshot, its, where }: NearestMiss): Finding {
  const headline = `${its} wants a device of class ${wish.deviceClassName}, and no driver publishes one${where}`;
  if (where) return DEVICE_CAUSES.NoDevicesPublished({ headline });
  // A driver's own class has its name.
  const debt: Debt = { role: 'device driver', program: wish.deviceClassName };
  const [evidence, advice] = [() => describePublished(wish, snapshot), checkDriver(wish.deviceClassName)];
  return DEVICE_CAUSES.NoDevicesPublished({ headline, evidence, debt, advice });
}

function noneSelected({ wish, alike, its, noun, where, change }: NearestMiss): Finding {
  const devices = unique(alike.flatMap(({ inClass }) => inClass));
  const faults = alike.flatMap((matches) => [...matches.faults.values()]);
  const absent = faults.find((fault) => fault.kind === 'attributeAbsent')?.absentAttribute;
  const theirs = `The ${count(devices.length, 'device')} of the class ${devices.length === 1 ? 'has' : 'have'}`;
  const values = () => valuesMentioned(expressionsOf(wish.selectors), devices).map((value) => `${theirs} ${value}.`);
  return DEVICE_CAUSES[absent ? 'DeviceSelectorFails' : 'DeviceSelectorUnmatched']({
    headline: absent
      ? `the selector of ${its} reads ${absent}, which ${noun}s${where} lack`
      : `no ${noun}${where} meets the selector of ${its}`,
    evidence: () => [...quoteSelectors(wish), ...(absent ? [describeAlternatives(absent, devices)] : values())],
    advice: change('correct the selector'),
  });
}

/** Thousandths of a capacity or a counter, whose unit only its size betrays. */
function describeShare(thousandths: bigint): string {
  const isBytes = thousandths % 1000n === 0n && thousandths >= 1_000_000_000n;
  return isBytes ? describeAmount('memory', thousandths / 1000n) : describeAmount('cpu', thousandths);
}

function describeLargest(wish: DeviceWish, alike: readonly DeviceMatches[]): string | undefined {
  const misses = alike.flatMap(({ selected }) =>
    selected.map((device) => ({ device, ...capacityDeficit({ device, wish }) })),
  );
  const [{ device, name, total = 0n, wanted } = {}] = sortBy(misses, (miss) => -(miss.total ?? 0n));
  if (!device || name === undefined) return undefined;
  const has = Object.keys(device.device.capacity ?? {});
  if (!has.includes(name))
    return `No such device has a capacity named ${name}${has.length > 0 ? `; there is ${listOf(has)}` : ''}.`;
  const largest = `The largest, ${describeDevice(device)}, has ${describeShare(total)} of ${name}`;
  return wanted === undefined ? `${largest}, and its requestPolicy grants no such amount.` : `${largest}.`;
}

function tooSmall({ wish, alike, its, noun, where, change }: NearestMiss): Finding {
  const asked = Object.entries(wish.capacity?.requests ?? {}).map(([name, amount]) => `${amount} of ${name}`);
  const headline = `${its} wants ${listOf(asked)} from one ${noun}, and none${where} grants that`;
  const advice = change('correct the capacity request');
  return DEVICE_CAUSES.DevicesTooSmall({ headline, evidence: () => describeLargest(wish, alike), advice });
}

function tooFew({ wish, sized, wanted, node, its, noun, change }: NearestMiss): Finding {
  const headline = `${its} wants ${count(wanted, noun)} on one node, and the most is ${sized.length}, on ${node.name}`;
  const advice = [change(`lower the count to ${sized.length}`), { title: `add a node with ${wanted} such devices` }];
  return DEVICE_CAUSES.TooFewDevices({ headline, evidence: quoteSelectors(wish), advice });
}

function unusable({ sized, usable, its }: NearestMiss): Finding {
  const flawed = sized.filter((device) => !usable.includes(device)).slice(0, 1);
  const headline = `the devices that ${its} could use are passed over, as ${flawed.map(describePool).join()}`;
  return DEVICE_CAUSES.DevicePoolUnusable({ headline, advice: flawed.map(checkPool) });
}

function tainted({ alike, its, noun, where }: NearestMiss): Finding {
  const devices = unique(alike.flatMap(({ usable, tolerated }) => usable.filter((one) => !tolerated.includes(one))));
  const rules = unique(alike.flatMap(({ taints }) => taints.flatMap(({ rule }) => rule ?? [])));
  const byRules = rules.length > 0 ? ` by DeviceTaintRule ${listOf(rules)}` : '';
  return DEVICE_CAUSES.DevicesTainted({
    headline: `the ${noun}s${where} that ${its} could use are tainted ${describeTaints(alike)}${byRules}`,
    evidence: () => `Tainted: ${listOf(devices.map(describeDevice))}.`,
    advice: byRules
      ? {
          title: 'ask whoever made the rule whether it is still needed',
          notes: ['An administrator takes devices out of service that way. Deleting the rule brings them back.'],
          calls: [{ args: ['get', 'devicetaintrules', ...rules, '-o', 'yaml'] }],
        }
      : {
          title: 'ask whoever runs the devices why they are tainted',
          notes: ['A driver taints a device that is unhealthy or under maintenance.'],
        },
  });
}

const MOST_LINES = 3;

const nameHolders = (held: readonly Holding[]): string =>
  listOf(unique(held.flatMap(({ claim }) => usersOf(claim))).sort(), 5);

function describeDeficit({ total, used, wanted = 0n }: Deficit, held: readonly Holding[]): string {
  const whole = describeShare(total);
  const taken = used === total ? `all ${whole}` : `${describeShare(used)} of ${whole}`;
  return `${describeShare(wanted)}, and ${held.length > 0 ? `${taken} is held by ${nameHolders(held)}` : `there is only ${whole}`}`;
}

/** For a device that is shared or is a partition: what too little is left of. */
function describePart({ device, wish }: DeviceUse, holdings: Holdings): string | undefined {
  const [share, which] = [capacityDeficit({ device, wish }, holdings), describeDevice(device)];
  if (share)
    return `Of the ${share.name} of ${which} it wants ${describeDeficit(share, holdings.get(device.id) ?? [])}.`;
  const counter = counterDeficit(device, holdings);
  if (!counter) return undefined;
  const held = device.pool.devices
    .filter((other) => other.device.consumesCounters?.some(({ counterSet }) => counterSet === counter.counterSet))
    .flatMap(({ id }) => holdings.get(id) ?? []);
  return `Of the ${counter.name} that the partitions of ${counter.counterSet ?? ''} share, ${which} needs ${describeDeficit(counter, held)}.`;
}

function taken({ wish, free, wanted, node, alike, snapshot, its, noun, where }: NearestMiss): Finding {
  const holdings = holdingsOf(snapshot.list('ResourceClaim'));
  const devices = alike.flatMap(({ tolerated }) => tolerated);
  const held = devices.flatMap((device) => (isHeldWhole(device, holdings) ? (holdings.get(device.id) ?? []) : []));
  const parts = present(
    devices.map((device) => !isHeldWhole(device, holdings) && describePart({ device, wish }, holdings)),
  );
  const whole = held.length > 0 && `${parts[0] ? 'Whole' : 'The'} devices are held by ${nameHolders(held)}.`;
  return DEVICE_CAUSES.DevicesTaken({
    headline:
      free.length === 0
        ? `every ${noun}${where} that ${its} could use is ${parts[0] ? 'allocated, or has too little left' : 'allocated already'}`
        : `${its} wants ${count(wanted, noun)}, and the most free on one node is ${free.length}, on ${node.name}`,
    evidence: [whole, ...unique(parts).slice(0, MOST_LINES)],
    advice: {
      title: 'wait for a holder, have one stopped, or add such a node',
      notes: ['Priority does not help: the scheduler preempts no pod for a device.'],
      calls: [{ args: ['get', 'resourceclaims', '--all-namespaces'] }],
    },
  });
}

const BY_MISS = { noneInClass, noneSelected, tooSmall, tooFew, unusable, tainted, taken };

/** These lie with the request. The others lie with the devices, and so hit every pod that asks for their class. */
const OF_REQUEST = ['noneSelected', 'tooSmall', 'tooFew'];

/** Why one request cannot be met on the nodes that come nearest. */
export function shortageFinding(rejections: Alike<'devicesLacking'>, others: readonly NodeVerdict[], podCase: Case) {
  const miss = nearestMissOf(rejections, others, podCase);
  const { demand, wish, request, options, better } = miss;
  const alternatives = `None of the ${options.length} alternatives of request ${request.name} can be met; this is the nearest.`;
  const elsewhere = better && `Other rules keep it off ${better}, where there are such devices.`;
  const how = missOf(miss);
  const culprit = OF_REQUEST.includes(how)
    ? requestCulprit(demand, podCase.pod)
    : `DeviceClass/${wish.deviceClassName}`;
  const finding = BY_MISS[how](miss).with({ culprit });
  return finding.adding({ evidence: [options.length > 1 && alternatives, elsewhere] });
}

export const isRejectedForDevices = ({ blockers }: NodeVerdict): boolean =>
  blockers.some(({ rule }) => rule === 'DynamicResources');
