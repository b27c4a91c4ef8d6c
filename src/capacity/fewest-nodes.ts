import type { Edit, EditOf } from '../model/edit.js';
import type { NodeInfo } from '../model/snapshot.js';

const MOST_IN_A_ZONE = 256;
/** Half of what Kubernetes supports in one cluster. */
const MOST_ESTIMATED = 2500;

export interface NewNodes {
  edits: EditOf<'addNodes'>[];
  /** What is still lacking with them. More of these nodes would not lessen it. */
  shortfall: number;
  /** The same number in one other zone would not do. */
  zoneMatters: boolean;
}

/** Replays some new nodes, and says how much is lacking then, such as pods without a node. */
export type Shortfall = (edits: readonly Edit[]) => number;

/** New nodes by zone. */
type Counts = readonly number[];
type Probe = (counts: Counts) => number;

/** The least count above `tooFew` that is enough. `enough` is usually it, or just above it. */
function least(tooFew: number, enough: number, isEnough: (count: number) => boolean): number {
  let [low, high] = [tooFew + 1, enough];
  for (let middle = high - 1; low < high; middle = (low + high) >> 1) {
    if (isEnough(middle)) high = middle;
    else low = middle + 1;
  }
  return high;
}

/** Extrapolates from what the last nodes brought, in the first zone. Undefined unless that leaves nothing lacking. */
function estimated(probe: Probe): Counts | undefined {
  for (let [tooFew, count] = [0, 1]; count <= MOST_ESTIMATED;) {
    const left = probe([count]);
    const gain = probe([tooFew]) - left;
    if (gain <= 0) return undefined;
    if (left === 0) return [least(tooFew, count, (fewer) => probe([fewer]) === 0)];
    [tooFew, count] = [count, count + Math.ceil((left * (count - tooFew)) / gain)];
  }
  return undefined;
}

/** Doubles the nodes of every zone while that helps, and takes back those that are not needed. */
function doubled(probe: Probe, zones: number): Counts | undefined {
  const inEachZone = (count: number): number[] => Array.from({ length: zones }, () => count);
  // Rivals may fill the first few nodes, so a number that changes nothing is doubled twice more.
  let enough = 0;
  for (let tried = 1; tried <= Math.min(MOST_IN_A_ZONE, 4 * Math.max(enough, 2)); tried *= 2)
    if (probe(inEachZone(enough)) > 0 && probe(inEachZone(tried)) < probe(inEachZone(enough))) enough = tried;
  if (enough === 0) return undefined;
  // Room for all of it in the first zone, if that will do.
  let counts = inEachZone(enough).with(0, enough * zones);
  if (probe(counts) > probe(inEachZone(enough))) counts = inEachZone(enough);
  const shortfall = probe(counts);
  for (let zone = zones - 1; zone >= 0; zone--) {
    const isEnough = (count: number): boolean => probe(counts.with(zone, count)) <= shortfall;
    counts = counts.with(zone, isEnough(0) ? 0 : least(0, counts[zone] ?? 0, isEnough));
  }
  return counts;
}

/**
 * The fewest copies of a pool's `samples`, one for each zone, that bring a shortfall as low as it goes: with any one
 * node fewer it is higher. Earlier samples are preferred. Undefined if no number helps.
 * `lowerBoundWith` is quicker than `shortfallWith`, and never higher. It leads the search, unless it proves too low.
 */
export function fewestNodes(
  samples: readonly NodeInfo[],
  shortfallWith: Shortfall,
  lowerBoundWith?: Shortfall,
): NewNodes | undefined {
  const editsFor = (counts: Counts): EditOf<'addNodes'>[] =>
    samples
      .map(({ name }, zone) => ({ type: 'addNodes', like: name, count: counts[zone] ?? 0 }) as const)
      .filter(({ count }) => count > 0);
  const probeOf = (replay: Shortfall): Probe => {
    const known = new Map<string, number>();
    return (counts) => {
      const key = JSON.stringify(editsFor(counts));
      if (!known.has(key)) known.set(key, replay(editsFor(counts)));
      return known.get(key) ?? 0;
    };
  };
  const certain = probeOf(shortfallWith);
  const bound = lowerBoundWith ? probeOf(lowerBoundWith) : certain;
  const search = (probe: Probe): Counts | undefined => estimated(probe) ?? doubled(probe, samples.length);

  const guess = search(bound);
  const leading = certain(guess ?? []) === bound(guess ?? []) ? bound : certain;
  const counts = search(leading);
  if (!counts) return undefined;
  const shortfall = certain(counts);
  const total = counts.reduce((sum, count) => sum + count, 0);
  const allIn = (zone: number): Counts => samples.map(() => 0).with(zone, total);
  const zoneMatters = samples.some((_, zone) => leading(allIn(zone)) > shortfall);
  return { edits: editsFor(counts), shortfall, zoneMatters };
}
