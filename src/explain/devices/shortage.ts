// Causes that lie with the devices: there are none, none is selected, or too few are free.
import { sortBy, unique } from '../../model/collections.js';
import { count, listOf } from '../../model/prose.js';
import type { NodeInfo } from '../../model/snapshot.js';
import type { BlockerOf } from '../../predicates/blockers.js';
import type { DeviceMatches } from '../../predicates/dynamic-resources/blockers.js';
import { capacityDeficit } from '../../predicates/dynamic-resources/usage.js';
import type { Case } from '../case.js';
import { defineCauses, type CauseDefinition, type Finding, type FindingDetails } from '../finding.js';
import type { Alike } from '../rejections.js';
import { changeRequest, checkDriver, checkPool } from './advice.js';
import { describeAlternatives, expressionsOf, valuesMentioned } from './attributes.js';
import {
  describeDemand,
  describeDevice,
  describePool,
  describeTaints,
  nearestMatches,
  nearness,
  stageOf,
  type AllocationStage,
} from './describe.js';
import { describeHolders, describeShare } from './holders.js';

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
interface DeviceShortage extends BlockerOf<'devicesLacking'> {
  situation: Case;
  /** The nearest miss, and its node. */
  matches: DeviceMatches;
  node: NodeInfo;
  alike: readonly DeviceMatches[];
  /** Narrows a statement to the nodes that the pod may use, when others have such devices. */
  where: string;
}

type ShortageFinding = Omit<FindingDetails, 'culprit'> & { cause: CauseDefinition };

function noneInClass({ matches, demand, where, situation: { snapshot } }: DeviceShortage): ShortageFinding {
  const className = matches.wish.deviceClassName;
  const drivers = unique(snapshot.list('ResourceSlice').map(({ spec }) => spec.driver)).sort();
  const selectors = expressionsOf(snapshot.get('DeviceClass', className)?.spec?.selectors);
  const published =
    drivers.length === 0
      ? ['There is no ResourceSlice: no DRA driver is publishing devices.']
      : [...selectors.map((text) => `The class selects: ${text}`), `ResourceSlices come from ${listOf(drivers)}.`];
  return {
    cause: DEVICE_CAUSES.NoDevicesPublished,
    headline: `its ${describeDemand(demand)} wants a device of class ${className}, and no driver publishes one${where}`,
    evidence: where ? [] : published,
    advice: where ? [] : [checkDriver(className)],
  };
}

function noneSelected({ matches, alike, demand, where, situation }: DeviceShortage): ShortageFinding {
  const { deviceClassName, selectors } = matches.wish;
  const devices = unique(alike.flatMap(({ inClass }) => inClass));
  const expressions = expressionsOf(selectors);
  const absent = alike
    .flatMap(({ faults }) => [...faults.values()])
    .find((fault) => fault.kind === 'attributeAbsent')?.absentAttribute;
  const values = valuesMentioned(expressions, devices);
  const theirs = `The ${count(devices.length, 'device')} of the class ${devices.length === 1 ? 'has' : 'have'}`;
  return {
    cause: DEVICE_CAUSES[absent ? 'DeviceSelectorFails' : 'DeviceSelectorUnmatched'],
    headline: absent
      ? `the selector of its ${describeDemand(demand)} reads ${absent}, which ${deviceClassName} devices${where} lack`
      : `no ${deviceClassName} device${where} meets the selector of its ${describeDemand(demand)}`,
    evidence: [
      ...expressions.map((text) => `Selector: ${text}`),
      ...(absent ? [describeAlternatives(absent, devices)] : values.map((value) => `${theirs} ${value}.`)),
    ],
    advice: [changeRequest('correct the selector', demand, situation)],
  };
}

function tooSmall({ matches: { wish }, alike, demand, where, situation }: DeviceShortage): ShortageFinding {
  const asked = Object.entries(wish.capacity?.requests ?? {}).map(([name, amount]) => `${amount} of ${name}`);
  const misses = alike
    .flatMap(({ selected }) => selected)
    .flatMap((device) => {
      const deficit = capacityDeficit({ device, wish });
      return deficit ? [{ device, ...deficit }] : [];
    });
  const evidence = sortBy(misses, ({ total }) => -total)
    .slice(0, 1)
    .map(({ device, name, total, wanted }) => {
      const has = Object.keys(device.device.capacity ?? {});
      if (!has.includes(name))
        return `No such device has a capacity named ${name}${has.length > 0 ? `; there is ${listOf(has)}` : ''}.`;
      const largest = `The largest, ${describeDevice(device)}, has ${describeShare(total)} of ${name}`;
      return wanted === undefined ? `${largest}, and its requestPolicy grants no such amount.` : `${largest}.`;
    });
  return {
    cause: DEVICE_CAUSES.DevicesTooSmall,
    headline: `its ${describeDemand(demand)} wants ${listOf(asked)} from one ${wish.deviceClassName} device, and none${where} grants that`,
    evidence,
    advice: [changeRequest('correct the capacity request', demand, situation)],
  };
}

function unusable({ matches, demand }: DeviceShortage): ShortageFinding {
  const flawed = matches.sized.filter((device) => !matches.usable.includes(device)).slice(0, 1);
  return {
    cause: DEVICE_CAUSES.DevicePoolUnusable,
    headline: `the devices that its ${describeDemand(demand)} could use are passed over, as ${flawed.map(describePool).join()}`,
    waitHelps: null,
    advice: flawed.map(checkPool),
  };
}

function tooFew({ matches: { wish, sized, wanted }, node, demand, situation }: DeviceShortage): ShortageFinding {
  const most = sized.length;
  return {
    cause: DEVICE_CAUSES.TooFewDevices,
    headline: `its ${describeDemand(demand)} wants ${count(wanted, `${wish.deviceClassName} device`)} on one node, and the most is ${most}, on ${node.name}`,
    evidence: expressionsOf(wish.selectors).map((text) => `Selector: ${text}`),
    advice: [
      changeRequest(`lower the count to ${most}`, demand, situation),
      { title: `add a node with ${wanted} such devices` },
    ],
  };
}

function tainted({ matches, alike, demand, where }: DeviceShortage): ShortageFinding {
  const devices = unique(
    alike.flatMap(({ usable, tolerated }) => usable.filter((device) => !tolerated.includes(device))),
  );
  const rules = unique(alike.flatMap(({ taints }) => taints.flatMap(({ rule }) => rule?.metadata.name ?? [])));
  const byRules = rules.length > 0 ? ` by DeviceTaintRule ${listOf(rules)}` : '';
  return {
    cause: DEVICE_CAUSES.DevicesTainted,
    headline: `the ${matches.wish.deviceClassName} devices${where} that its ${describeDemand(demand)} could use are tainted ${describeTaints(alike)}${byRules}`,
    evidence: [`Tainted: ${listOf(devices.map(describeDevice))}.`],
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
  };
}

function taken({ matches, alike, node, demand, where, situation: { snapshot } }: DeviceShortage): ShortageFinding {
  const { whole, parts } = describeHolders(alike, snapshot);
  const { wish, wanted, free } = matches;
  const devices = `${wish.deviceClassName} device`;
  return {
    cause: DEVICE_CAUSES.DevicesTaken,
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
  };
}

const ACCOUNTS: Record<AllocationStage, (shortage: DeviceShortage) => ShortageFinding> = {
  noneInClass,
  noneSelected,
  tooSmall,
  tooFew,
  unusable,
  tainted,
  taken,
};

/** Why one request cannot be met, told from the nodes that come nearest. `betterNodes` are those it is not meant for. */
export function shortageFinding(
  rejections: Alike<'devicesLacking'>,
  betterNodes: string | undefined,
  situation: Case,
): Finding {
  const misses = rejections.map(({ node, blocker }) => ({
    node,
    blocker,
    matches: nearestMatches(blocker.allMatches),
  }));
  const ranked = sortBy(
    misses,
    ({ matches }) => -nearness(matches),
    ({ matches }) => -matches.free.length,
    ({ matches }) => -matches.sized.length,
  );
  const { node, blocker, matches } = ranked[0] ?? { ...rejections[0], matches: rejections[0].blocker.allMatches[0] };
  const alike = misses
    .map((miss) => miss.matches)
    .filter((other) => other.wish === matches.wish && stageOf(other) === stageOf(matches));
  const where = betterNodes ? ' on a node that it may use' : '';
  const { cause, ...account } = ACCOUNTS[stageOf(matches)]({ ...blocker, situation, matches, node, alike, where });
  const evidence = [
    ...(blocker.allMatches.length > 1
      ? [
          `None of the ${blocker.allMatches.length} alternatives of request ${blocker.request.name} can be met; this is the nearest.`,
        ]
      : []),
    ...(betterNodes ? [`Other rules keep it off ${betterNodes}, where there are such devices.`] : []),
  ];
  return cause({ ...account, culprit: `DeviceClass/${matches.wish.deviceClassName}` }).adding({ evidence });
}
