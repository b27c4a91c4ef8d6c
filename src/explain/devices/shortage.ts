// Causes that lie with the devices: there are none, none is selected, or too few are free.
import { sortBy, unique } from '../../model/collections.js';
import { count, listOf } from '../../model/prose.js';
import type { NodeInfo } from '../../model/snapshot.js';
import type { BlockerOf } from '../../predicates/blockers.js';
import { MAX_DEVICES_PER_CLAIM } from '../../predicates/dynamic-resources/allocation.js';
import type { Tally } from '../../predicates/dynamic-resources/blockers.js';
import { holdersOf } from '../../predicates/dynamic-resources/inventory.js';
import type { Finding, Situation } from '../finding.js';
import type { Alike } from '../rejections.js';
import { changeRequest, checkDriver } from './advice.js';
import { describeAlternatives, expressionsOf, valuesMentioned } from './attributes.js';
import { describeDemand, describeTaints, nearestTally, nearness, stageOf, usersOf, type Stage } from './describe.js';
import { deviceFinding } from './device-finding.js';

/** One request, on the nodes where it gets furthest. */
interface Shortage extends BlockerOf<'devicesLacking'> {
  situation: Situation;
  /** The nearest miss, and its node. */
  tally: Tally;
  node: NodeInfo;
  alike: readonly Tally[];
  /** Narrows a statement to the nodes that the pod may use, when others have such devices. */
  where: string;
}

type Account = Omit<Finding, 'message' | 'culprit'>;

function noneInClass({ tally, demand, where, situation: { snapshot } }: Shortage): Account {
  const className = tally.wish.deviceClassName;
  const drivers = unique(snapshot.list('ResourceSlice').map(({ spec }) => spec.driver)).sort();
  const selectors = expressionsOf(snapshot.get('DeviceClass', className)?.spec?.selectors);
  const published =
    drivers.length === 0
      ? ['There is no ResourceSlice: no DRA driver is publishing devices.']
      : [...selectors.map((text) => `The class selects: ${text}`), `ResourceSlices come from ${listOf(drivers)}.`];
  return {
    code: 'NoDevicesPublished',
    headline: `its ${describeDemand(demand)} wants a device of class ${className}, and no driver publishes one${where}`,
    evidence: where ? [] : published,
    advice: where ? [] : [checkDriver(className)],
  };
}

function noneSelected({ tally, alike, demand, where, situation }: Shortage): Account {
  const { deviceClassName, selectors } = tally.wish;
  const devices = unique(alike.flatMap(({ inClass }) => inClass));
  const expressions = expressionsOf(selectors);
  const absent = alike.find(({ absentAttribute }) => absentAttribute)?.absentAttribute;
  const values = valuesMentioned(expressions, devices);
  const theirs = `The ${count(devices.length, 'device')} of the class ${devices.length === 1 ? 'has' : 'have'}`;
  return {
    code: absent ? 'DeviceSelectorFails' : 'DeviceSelectorUnmatched',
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

function tooFew({ tally: { wish, selected, wanted }, node, demand, situation }: Shortage): Account {
  const most = selected.length;
  return {
    code: 'TooFewDevices',
    headline: `its ${describeDemand(demand)} wants ${count(wanted, `${wish.deviceClassName} device`)} on one node, and the most is ${most}, on ${node.name}`,
    evidence: expressionsOf(wish.selectors).map((text) => `Selector: ${text}`),
    advice: [
      changeRequest(`lower the count to ${most}`, demand, situation),
      { title: `add a node with ${wanted} such devices` },
    ],
  };
}

function tainted({ tally, alike, demand, where }: Shortage): Account {
  const devices = alike.flatMap(({ selected, tolerated }) => selected.filter((device) => !tolerated.includes(device)));
  return {
    code: 'DevicesTainted',
    headline: `the ${tally.wish.deviceClassName} devices${where} that its ${describeDemand(demand)} could use are tainted ${describeTaints(devices)}`,
    evidence: [`Tainted: ${listOf(unique(devices.map(({ id }) => id)))}.`],
    advice: [
      {
        title: 'ask whoever runs the devices why they are tainted',
        notes: ['A driver taints a device that is unhealthy or under maintenance.'],
      },
    ],
  };
}

function taken({ tally, alike, node, demand, where, situation: { snapshot } }: Shortage): Account {
  const holders = holdersOf(snapshot.list('ResourceClaim'));
  const claims = unique(alike.flatMap(({ tolerated }) => tolerated.flatMap(({ id }) => holders.get(id) ?? [])));
  const { wish, wanted, free } = tally;
  const devices = `${wish.deviceClassName} device`;
  return {
    code: 'DevicesTaken',
    headline:
      free.length === 0
        ? `every ${devices}${where} that its ${describeDemand(demand)} could use is allocated already`
        : `its ${describeDemand(demand)} wants ${count(wanted, devices)}, and the most free on one node is ${free.length}, on ${node.name}`,
    evidence: [`The devices are held by ${listOf(unique(claims.flatMap(usersOf)).sort(), 5)}.`],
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

const ACCOUNTS: Record<Stage, (shortage: Shortage) => Account> = { noneInClass, noneSelected, tooFew, tainted, taken };

/** Why one request cannot be met, told from the nodes that come nearest. `betterNodes` are those it is not meant for. */
export function shortageFinding(
  rejections: Alike<'devicesLacking'>,
  betterNodes: string | undefined,
  situation: Situation,
): Finding {
  const misses = rejections.map(({ node, blocker }) => ({ node, blocker, tally: nearestTally(blocker.tallies) }));
  const ranked = sortBy(
    misses,
    ({ tally }) => -nearness(tally),
    ({ tally }) => -tally.free.length,
    ({ tally }) => -tally.selected.length,
  );
  const { node, blocker, tally } = ranked[0] ?? { ...rejections[0], tally: rejections[0].blocker.tallies[0] };
  const alike = misses
    .map((miss) => miss.tally)
    .filter((other) => other.wish === tally.wish && stageOf(other) === stageOf(tally));
  const where = betterNodes ? ' on a node that it may use' : '';
  const account = ACCOUNTS[stageOf(tally)]({ ...blocker, situation, tally, node, alike, where });
  const evidence = [
    ...(account.evidence ?? []),
    ...(blocker.tallies.length > 1
      ? [
          `None of the ${blocker.tallies.length} alternatives of request ${blocker.request.name} can be met; this is the nearest.`,
        ]
      : []),
    ...(betterNodes ? [`Other rules keep it off ${betterNodes}, where there are such devices.`] : []),
  ];
  return deviceFinding({ ...account, evidence, culprit: `DeviceClass/${tally.wish.deviceClassName}` });
}

export function conflictFinding(rejections: Alike<'devicesConflict'>, situation: Situation): Finding {
  const [{ node, blocker }] = rejections;
  const { demands, free } = blocker;
  const constrained = demands.find(({ spec }) => spec.devices?.constraints?.length);
  const constraints = constrained?.spec.devices?.constraints ?? [];
  const names = listOf(unique(demands.map(describeDemand)));
  const wanted = demands
    .flatMap(({ spec }) => spec.devices?.requests ?? [])
    .reduce((sum, { exactly }) => sum + (exactly?.count ?? 1), 0);
  const supply = `${node.name} has ${count(free.length, 'free device')} that the requests accept`;
  const culprit = `${demands[0]?.source ?? ''}/${demands[0]?.name ?? ''}`;
  if (!constrained || wanted > free.length) {
    const limit = wanted > MAX_DEVICES_PER_CLAIM ? [`A claim can hold ${MAX_DEVICES_PER_CLAIM} devices at most.`] : [];
    return deviceFinding({
      code: 'TooFewDevices',
      headline: `no node has enough free devices for all the requests of its ${names} at once`,
      culprit,
      evidence: [`They want ${wanted} or more in all, and cannot share one; ${supply}.`, ...limit],
      advice: [{ title: 'ask for fewer devices, free some, or add a node with more' }],
    });
  }
  const attributes = constraints.flatMap(
    ({ matchAttribute, distinctAttribute }) => matchAttribute ?? distinctAttribute ?? [],
  );
  const wishes = constraints.map(({ matchAttribute, distinctAttribute = '' }) =>
    matchAttribute ? `the same ${matchAttribute}` : `a different ${distinctAttribute} each`,
  );
  const values = valuesMentioned(
    attributes.map((name) => name.slice(name.indexOf('/') + 1)),
    free,
  );
  return deviceFinding({
    code: 'DeviceConstraintUnmet',
    headline: `its ${describeDemand(constrained)} wants devices with ${listOf(wishes)}, and no node has such a set free`,
    culprit,
    evidence: [`${supply}, with ${values.length > 0 ? values.join('; ') : 'no such attribute'}.`],
    advice: [changeRequest('if it is not needed, drop the constraint', constrained, situation)],
  });
}
