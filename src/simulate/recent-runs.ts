import { memoize } from '../model/collections.js';
import type { Edit } from '../model/edit.js';
import type { Snapshot } from '../model/snapshot.js';

/** As many as one search for a count of nodes usually takes. Each holds a changed cluster. */
const MOST_KEPT = 8;

/**
 * Remembers the last replays of new nodes alone. A count is tried in one scenario, then in all, and again by the plan.
 * `run` must depend on nothing but the other arguments.
 */
export function recentRuns<R>(): (
  start: Snapshot,
  edits: readonly Edit[],
  watched: readonly object[],
  run: () => R,
) => R {
  const keptFor = memoize<Snapshot, { key: string; watched: readonly object[]; result: R }[]>(() => []);
  return (start, edits, watched, run) => {
    if (edits.some(({ type }) => type !== 'addNodes')) return run();
    const [kept, key] = [keptFor(start), JSON.stringify(edits)];
    const isSame = (other: readonly object[]): boolean =>
      other.length === watched.length && other.every((object, position) => object === watched[position]);
    const known = kept.find((each) => each.key === key && isSame(each.watched));
    if (known) return known.result;
    const result = run();
    if (kept.push({ key, watched, result }) > MOST_KEPT) kept.shift();
    return result;
  };
}
