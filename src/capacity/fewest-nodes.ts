import type { Edit, EditOf } from '../model/edit.js';
import type { NodeInfo } from '../model/snapshot.js';

const MOST_IN_A_ZONE = 256;

export interface NewNodes {
  edits: EditOf<'addNodes'>[];
  /** What is still lacking with them. More of these nodes would not lessen it. */
  shortfall: number;
  /** The same number in one other zone would not do. */
  zoneMatters: boolean;
}

/**
 * The fewest copies of a pool's `samples`, one for each zone, that bring a shortfall as low as it goes: with any one
 * node fewer it is higher. Earlier samples are preferred. Undefined if no number helps.
 * `shortfallWith` replays some new nodes, and says how much is lacking then, such as pods without a node.
 */
export function fewestNodes(
  samples: readonly NodeInfo[],
  shortfallWith: (edits: readonly Edit[]) => number,
): NewNodes | undefined {
  const editsFor = (counts: readonly number[]): EditOf<'addNodes'>[] =>
    samples
      .map(({ name }, zone) => ({ type: 'addNodes', like: name, count: counts[zone] ?? 0 }) as const)
      .filter(({ count }) => count > 0);
  const known = new Map<string, number>();
  const shortfallOf = (counts: readonly number[]): number => {
    const key = JSON.stringify(editsFor(counts));
    if (!known.has(key)) known.set(key, shortfallWith(editsFor(counts)));
    return known.get(key) ?? 0;
  };
  const inEachZone = (count: number): number[] => samples.map(() => count);

  let counts = [1];
  if (shortfallOf(counts) > 0) {
    // Rivals may fill the first few nodes, so a number that changes nothing is doubled twice more.
    let [enough, tried] = [0, 1];
    for (
      ;
      tried <= Math.min(MOST_IN_A_ZONE, 4 * Math.max(enough, 2)) && shortfallOf(inEachZone(enough)) > 0;
      tried *= 2
    )
      if (shortfallOf(inEachZone(tried)) < shortfallOf(inEachZone(enough))) enough = tried;
    // Room for all of it in the first zone, if that will do.
    counts = inEachZone(enough).with(0, enough * samples.length);
    if (shortfallOf(counts) > shortfallOf(inEachZone(enough))) counts = inEachZone(enough);
  }
  const shortfall = shortfallOf(counts);
  if (shortfall >= shortfallOf([])) return undefined;
  for (let zone = counts.length - 1; zone >= 0; zone--) {
    let [low, high] = [0, counts[zone] ?? 0];
    for (let middle = 0; low < high; middle = (low + high) >> 1) {
      if (shortfallOf(counts.with(zone, middle)) <= shortfall) high = middle;
      else low = middle + 1;
    }
    counts = counts.with(zone, high);
  }
  const total = counts.reduce((sum, count) => sum + count, 0);
  const zoneMatters = samples.some((_, zone) => shortfallOf(inEachZone(0).with(zone, total)) > shortfall);
  return { edits: editsFor(counts), shortfall, zoneMatters };
}
