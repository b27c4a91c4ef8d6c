// Causes that lie with the devices: there are none, none is selected, or too few are free.
import { sortBy, unique } from '../../model/collections.js';
import { count, listOf } from '../../model/prose.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import type { Demand, DeviceMatches } from '../../predicates/dynamic-resources/blockers.js';
import { capacityDeficit } from '../../predicates/dynamic-resources/usage.js';
import type { Case } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';
import type { Alike, Rejection } from '../rejections.js';
import { nameNodes } from '../wording.js';
import {
  changeRequest,
  checkDriver,
  checkPool,
  describeAlternatives,
  describeDemand,
  describeDevice,
  describeDeviceHolders,
  describePool,
  describeShare,
  describeTaints,
  expressionsOf,
  nearestMatches,
  nearness,
  quoteSelectors,
  stageOf,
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
  DevicePoolUnusable: {},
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
  DevicesTaken: {},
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
});

/** One request, on the nodes where it gets furthest. */
interface DeviceShortage {
  situation: Case;
  demand: Demand;
  culprit: string;
  /** The nearest miss, and its node. */
  matches: DeviceMatches;
  node: NodeInfo;
  alike: readonly DeviceMatches[];
  /** Narrows a statement to the nodes that the pod may use, when others have such devices. */
  where: string;
}

function describePublished(className: string, snapshot: Snapshot): string[] {
  const drivers = unique(snapshot.list('ResourceSlice').map(({ spec }) => spec.driver)).sort();
  if (drivers.length === 0) return ['There is no ResourceSlice: no DRA driver is publishing devices.'];
  const selectors = expressionsOf(snapshot.get('DeviceClass', className)?.spec?.selectors);
  return [...selectors.map((text) => `The class selects: ${text}`), `ResourceSlices come from ${listOf(drivers)}.`];
}

const noneInClass = ({ situation, demand, culprit, matches: { wish }, where }: DeviceShortage): Finding =>
  DEVICE_CAUSES.NoDevicesPublished({
    culprit,
    headline: () =>
      `its ${describeDemand(demand)} wants a device of class ${wish.deviceClassName}, and no driver publishes one${where}`,
    evidence: () => (where ? [] : describePublished(wish.deviceClassName, situation.snapshot)),
    // A driver's own class has its name.
    debt: where ? undefined : { role: 'device driver', program: wish.deviceClassName },
    advice: [!where && checkDriver(wish.deviceClassName)],
  });

function noneSelected({ situation, demand, culprit, matches: { wish }, alike, where }: DeviceShortage): Finding {
  const devices = unique(alike.flatMap(({ inClass }) => inClass));
  const faults = alike.flatMap((matches) => [...matches.faults.values()]);
  const absent = faults.find((fault) => fault.kind === 'attributeAbsent')?.absentAttribute;
  const theirs = `The ${count(devices.length, 'device')} of the class ${devices.length === 1 ? 'has' : 'have'}`;
  const values = (): string[] =>
    valuesMentioned(expressionsOf(wish.selectors), devices).map((value) => `${theirs} ${value}.`);
  return DEVICE_CAUSES[absent ? 'DeviceSelectorFails' : 'DeviceSelectorUnmatched']({
    culprit,
    headline: absent
      ? `the selector of its ${describeDemand(demand)} reads ${absent}, which ${wish.deviceClassName} devices${where} lack`
      : `no ${wish.deviceClassName} device${where} meets the selector of its ${describeDemand(demand)}`,
    evidence: () => [...quoteSelectors(wish), ...(absent ? [describeAlternatives(absent, devices)] : values())],
    advice: [changeRequest('correct the selector', demand, situation)],
  });
}

function describeLargest({ matches: { wish }, alike }: DeviceShortage): string | undefined {
  const misses = alike
    .flatMap(({ selected }) => selected)
    .flatMap((device) => {
      const deficit = capacityDeficit({ device, wish });
      return deficit ? [{ device, ...deficit }] : [];
    });
  const [miss] = sortBy(misses, ({ total }) => -total);
  if (!miss) return undefined;
  const { device, name, total, wanted } = miss;
  const has = Object.keys(device.device.capacity ?? {});
  if (!has.includes(name))
    return `No such device has a capacity named ${name}${has.length > 0 ? `; there is ${listOf(has)}` : ''}.`;
  const largest = `The largest, ${describeDevice(device)}, has ${describeShare(total)} of ${name}`;
  return wanted === undefined ? `${largest}, and its requestPolicy grants no such amount.` : `${largest}.`;
}

function tooSmall(shortage: DeviceShortage): Finding {
  const { situation, demand, culprit, matches, where } = shortage;
  const asked = Object.entries(matches.wish.capacity?.requests ?? {}).map(([name, amount]) => `${amount} of ${name}`);
  return DEVICE_CAUSES.DevicesTooSmall({
    culprit,
    headline: () =>
      `its ${describeDemand(demand)} wants ${listOf(asked)} from one ${matches.wish.deviceClassName} device, and none${where} grants that`,
    evidence: () => [describeLargest(shortage)],
    advice: [changeRequest('correct the capacity request', demand, situation)],
  });
}

function unusable({ demand, culprit, matches }: DeviceShortage): Finding {
  const flawed = matches.sized.filter((device) => !matches.usable.includes(device)).slice(0, 1);
  return DEVICE_CAUSES.DevicePoolUnusable({
    culprit,
    waitHelps: null,
    headline: () =>
      `the devices that its ${describeDemand(demand)} could use are passed over, as ${flawed.map(describePool).join()}`,
    advice: flawed.map(checkPool),
  });
}

const tooFew = ({ situation, demand, culprit, matches: { wish, sized, wanted }, node }: DeviceShortage): Finding =>
  DEVICE_CAUSES.TooFewDevices({
    culprit,
    headline: () =>
      `its ${describeDemand(demand)} wants ${count(wanted, `${wish.deviceClassName} device`)} on one node, and the most is ${sized.length}, on ${node.name}`,
    evidence: () => quoteSelectors(wish),
    advice: [
      changeRequest(`lower the count to ${sized.length}`, demand, situation),
      { title: `add a node with ${wanted} such devices` },
    ],
  });

function tainted({ culprit, matches, alike, demand, where }: DeviceShortage): Finding {
  const devices = unique(
    alike.flatMap(({ usable, tolerated }) => usable.filter((device) => !tolerated.includes(device))),
  );
  const rules = unique(alike.flatMap(({ taints }) => taints.flatMap(({ rule }) => rule?.metadata.name ?? [])));
  const byRules = rules.length > 0 ? ` by DeviceTaintRule ${listOf(rules)}` : '';
  return DEVICE_CAUSES.DevicesTainted({
    culprit,
    headline: `the ${matches.wish.deviceClassName} devices${where} that its ${describeDemand(demand)} could use are tainted ${describeTaints(alike)}${byRules}`,
    evidence: () => [`Tainted: ${listOf(devices.map(describeDevice))}.`],
    advice: [
      rules.length > 0
        ? {
            title: 'ask whoever made the rule whether it is still needed',
            notes: ['An administrator takes devices out of service that way. Deleting the rule brings them back.'],
            calls: [{ args: ['get', 'devicetaintrules', ...rules, '-o', 'yaml'] }],
          }
        : {
            title: 'ask whoever runs the devices why they are tainted',
            notes: ['A driver taints a device that is unhealthy or under maintenance.'],
          },
    ],
  });
}

function taken({ culprit, matches, alike, node, demand, where, situation: { snapshot } }: DeviceShortage): Finding {
  const { whole, parts } = describeDeviceHolders(alike, snapshot);
  const { wish, wanted, free } = matches;
  const devices = `${wish.deviceClassName} device`;
  return DEVICE_CAUSES.DevicesTaken({
    culprit,
    headline:
      free.length === 0
        ? `every ${devices}${where} that its ${describeDemand(demand)} could use is ${parts.length > 0 ? 'allocated, or has too little left' : 'allocated already'}`
        : `its ${describeDemand(demand)} wants ${count(wanted, devices)}, and the most free on one node is ${free.length}, on ${node.name}`,
    evidence: [...whole, ...parts],
    waitHelps: null,
    advice: [
      {
        title: 'wait for a holder, have one stopped, or add such a node',
        notes: ['Priority does not help: the scheduler preempts no pod for a device.'],
        calls: [{ args: ['get', 'resourceclaims', '--all-namespaces'] }],
      },
    ],
  });
}

const BY_STAGE = { noneInClass, noneSelected, tooSmall, tooFew, unusable, tainted, taken };

/** Why one request cannot be met on the nodes that come nearest. `betterNodes` are those that it is not meant for. */
export function shortageFinding(
  rejections: Alike<'devicesLacking'>,
  betterNodes: readonly NodeInfo[],
  situation: Case,
): Finding {
  const missOf = (rejection: Rejection<'devicesLacking'>) => ({
    ...rejection,
    matches: nearestMatches(rejection.blocker.allMatches),
  });
  const misses = rejections.map(missOf);
  const [{ node, blocker, matches } = missOf(rejections[0])] = sortBy(
    misses,
    ({ matches }) => -nearness(matches),
    ({ matches }) => -matches.free.length,
    ({ matches }) => -matches.sized.length,
  );
  const { demand, request, allMatches } = blocker;
  const alike = misses
    .map((miss) => miss.matches)
    .filter((other) => other.wish === matches.wish && stageOf(other) === stageOf(matches));
  const culprit = `DeviceClass/${matches.wish.deviceClassName}`;
  const where = betterNodes.length > 0 ? ' on a node that it may use' : '';
  return BY_STAGE[stageOf(matches)]({ situation, demand, culprit, matches, node, alike, where }).adding({
    evidence: () => [
      allMatches.length > 1 &&
        `None of the ${allMatches.length} alternatives of request ${request.name} can be met; this is the nearest.`,
      where && `Other rules keep it off ${nameNodes(betterNodes)}, where there are such devices.`,
    ],
  });
}
