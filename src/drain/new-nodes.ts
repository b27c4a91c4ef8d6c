// The nodes to add before a drain.
import { fewestNodes, type NewNodes } from '../capacity/fewest-nodes.js';
import { nodesOfPool, zoneOf } from '../capacity/pools.js';
import { samplesFor } from '../capacity/samples.js';
import { poolOf } from '../knowledge/pools.js';
import { groupBy, sortBy, uniqueBy } from '../model/collections.js';
import type { Edit } from '../model/edit.js';
import type { Pod } from '../model/kube/index.js';
import { claimNamesOf } from '../model/pods.js';
import { allocatableOf, heldBy, nodeUsage } from '../model/requests.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { behaviourOf } from '../model/versions.js';
import { workloadId } from '../model/workload-names.js';
import { prepareFilters } from '../predicates/index.js';
import { isEvicted, unscheduled } from '../simulate/drain.js';
import { withInfrastructure } from '../simulate/edited-objects.js';
import { forecast, troubledIn, type Forecast } from './forecast.js';
import { workOf, type Maintenance } from './maintenance.js';
import { strandedPods } from './stranded.js';

/** Some nodes of one pool, and the drain after them. */
export interface DrainScaleUp {
  newNodes: NewNodes;
  isFewest: boolean;
  after: Forecast;
}

/** A pool, as one node of it for each zone. */
type Samples = readonly NodeInfo[];
type Replay = (added: readonly Edit[], only?: readonly string[]) => Forecast;

const MOST_KINDS_OF_POD = 30;
/** The search for the fewest takes some twenty replays. Beyond this much work for each, the number is estimated. */
const MOST_WORK_TO_SEARCH = 150_000;
const MOST_ESTIMATES = 3;

/** How many pods end without a node, or stay on a drained one, at worst. */
function podsInTrouble({ shortfalls, runs }: Forecast): number {
  const short = [...shortfalls.values()].map(({ progress }) => Math.max(1, progress.wanted - progress.placed));
  return short.reduce((sum, pods) => sum + pods, 0) + Math.max(...runs.map(({ holdouts }) => holdouts.length));
}

const whereItMayGo = (pod: Pod): string => {
  const { nodeSelector, affinity, tolerations, containers } = pod.spec;
  const requests = containers.map(({ resources }) => resources?.requests);
  return JSON.stringify([nodeSelector, affinity?.nodeAffinity, tolerations, claimNamesOf(pod), requests]);
};

export const emptiesZoneOf = (sample: NodeInfo, { nodes, snapshot }: Maintenance): boolean =>
  snapshot.nodes.every((node) => zoneOf(node) !== zoneOf(sample) || nodes.includes(node.name));

/** The best pool for each kind of stranded pod. A pool or a zone that is being emptied comes last. */
function poolsFor({ shortfalls }: Forecast, maintenance: Maintenance): Samples[] {
  const { nodes, snapshot } = maintenance;
  const drained = new Set(nodes);
  const shareOf = (some: readonly NodeInfo[]): number =>
    some.filter(({ name }) => drained.has(name)).length / some.length;
  const rankOf = ([sample]: Samples): number => {
    const share = shareOf(nodesOfPool((sample && poolOf(sample.node)?.name) ?? '', snapshot));
    return share === 1 ? 2 : share > 0 ? 0 : 1;
  };
  const stranded = [...shortfalls.values()].flatMap((shortfall) =>
    strandedPods(shortfall).map((pod) => ({ pod, end: shortfall.run.snapshot })),
  );
  const pools = uniqueBy(stranded, ({ pod }) => whereItMayGo(pod))
    .slice(0, MOST_KINDS_OF_POD)
    .flatMap(({ pod, end }) => sortBy(samplesFor(pod, end), rankOf).slice(0, 1));
  return uniqueBy(pools, ([sample]) => sample?.name).map((samples) =>
    sortBy(samples, (sample) => Number(emptiesZoneOf(sample, maintenance))),
  );
}

function searched(samples: Samples, before: Forecast, replay: Replay): DrainScaleUp | undefined {
  let growth: DrainScaleUp | undefined;
  for (const only of [troubledIn(before), undefined]) {
    const newNodes = fewestNodes(samples, (added) => podsInTrouble(added.length > 0 ? replay(added, only) : before));
    growth = newNodes && { newNodes, isFewest: true, after: replay(newNodes.edits) };
    if (!growth || podsInTrouble(growth.after) <= growth.newNodes.shortfall) break;
  }
  return growth;
}

/** How many copies of the node hold what the pods request, beside its DaemonSets. */
function copiesFor(pods: readonly Pod[], sample: NodeInfo, snapshot: Snapshot): number {
  const behaviour = behaviourOf(snapshot.facts.serverVersion);
  const taken = nodeUsage({ pods: sample.pods.filter((pod) => !isEvicted(pod, snapshot)) }, behaviour);
  const shares = [...nodeUsage({ pods }, behaviour).keys()].map((resource) => {
    const free = Number(allocatableOf(sample.node, resource) - (taken.get(resource) ?? 0n));
    // A pod takes its share of what is left when no other like it fits.
    const shareOf = (pod: Pod): number => 1 / Math.max(1, Math.floor(free / Number(heldBy(pod, resource, behaviour))));
    return pods.reduce((sum, pod) => sum + (heldBy(pod, resource, behaviour) > 0n ? shareOf(pod) : 0), 0);
  });
  return Math.ceil(Math.max(0, ...shares));
}

/** For each zone, the nodes that its pods in trouble would fill, and one to spare. Each goes to the first that suits. */
function estimateFor(samples: Samples, { shortfalls, runs: [run] }: Forecast): number[] {
  if (!run) return [];
  const held = run.holdouts.filter(({ pod }) => shortfalls.has(workloadId(pod, run.snapshot)));
  const pods = [
    ...[...shortfalls.values()].flatMap((shortfall) => strandedPods({ ...shortfall, run, pod: undefined })),
    ...held.map(({ pod }) => unscheduled(pod)),
  ];
  const grown = samples.reduce(
    (snapshot, { name }) => withInfrastructure({ type: 'addNodes', like: name, count: 1 }, snapshot),
    run.snapshot,
  );
  const copies = grown.nodes.slice(-samples.length);
  const byZone = groupBy(pods, (pod) => {
    const filters = prepareFilters(pod, grown);
    return copies.findIndex((copy) => filters.accepts(copy));
  });
  return samples.map((sample, zone) =>
    byZone.has(zone) || zone === 0 ? copiesFor(byZone.get(zone) ?? [], sample, run.snapshot) + 1 : 0,
  );
}

function estimated(samples: Samples, before: Forecast, replay: Replay): DrainScaleUp | undefined {
  let growth: DrainScaleUp | undefined;
  let counts = samples.map(() => 0);
  for (let round = 0; round < MOST_ESTIMATES; round++) {
    const last = growth?.after ?? before;
    const more = estimateFor(samples, last);
    counts = counts.map((count, zone) => count + (more[zone] ?? 0));
    const edits = samples
      .map(({ name }, zone) => ({ type: 'addNodes', like: name, count: counts[zone] ?? 0 }) as const)
      .filter(({ count }) => count > 0);
    const after = replay(edits);
    const shortfall = podsInTrouble(after);
    if (shortfall >= podsInTrouble(last)) break;
    growth = { newNodes: { edits, shortfall, zoneMatters: samples.length > 1 }, isFewest: false, after };
    if (after.shortfalls.size === 0) break;
  }
  return growth;
}

/** Pool by pool, the nodes that lessen the trouble of `before`, which is the drain after `edits`. */
export function growthFor(maintenance: Maintenance, edits: readonly Edit[], before: Forecast): DrainScaleUp[] {
  const find = workOf(maintenance) > MOST_WORK_TO_SEARCH ? estimated : searched;
  const growths: DrainScaleUp[] = [];
  for (const samples of poolsFor(before, maintenance)) {
    const last = growths.at(-1)?.after ?? before;
    const earlier = growths.flatMap(({ newNodes }) => newNodes.edits);
    const replay: Replay = (added, only) => forecast(maintenance, [...earlier, ...added, ...edits], only);
    const growth = last.shortfalls.size > 0 ? find(samples, last, replay) : undefined;
    if (growth) growths.push(growth);
  }
  return growths;
}
