// A drain, replayed in the orders that decide it.
import { memoize, sortBy, unique, uniqueBy } from '../model/collections.js';
import type { Edit } from '../model/edit.js';
import { qualifiedName } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { isSimulated } from '../model/simulated.js';
import { schedulingShape } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';
import { idOf, workloadId, workloadPods } from '../model/workload-names.js';
import { prepareFilters } from '../predicates/index.js';
import { budgetsOf, podsUnder } from '../simulate/budgets.js';
import { unscheduled } from '../simulate/drain.js';
import { hasTopologyRules } from '../simulate/queue.js';
import { runByChance, settle, type Run } from '../simulate/settle.js';
import type { Progress } from '../simulate/simulation.js';
import { lacksNode, type Maintenance } from './maintenance.js';

/** A workload that may be left short, with the run in which it fares worst. */
export interface Shortfall {
  run: Run;
  progress: Progress;
  certain: boolean;
  /** A pod of it that has no node, or that got the last of the room. */
  pod?: Pod;
}

export interface Forecast {
  runs: readonly Run[];
  shortfalls: ReadonlyMap<string, Shortfall>;
  finishes: boolean | null;
  /** Every run hangs or strands something, if not always the same thing. */
  isHarmful: boolean;
}

/** A workload's new pod, and on how many nodes it would fit if it came first. */
interface Mover {
  id: string;
  evicted: Pod;
  replacement: Pod;
  room: number;
}

/** Bounds the replays for single workloads, each of which costs about its pods times the nodes. */
const MOST_WORK = 600_000;
const WORK_PER_POD = 300;
const MOST_DRAWS = 32;

export const isSafe = ({ finishes, shortfalls }: Forecast): boolean => finishes === true && shortfalls.size === 0;

/** The workloads whose pods without a node use up a budget on which the run hangs. */
const holdingUp = memoize(({ holdouts, snapshot }: Run): ReadonlySet<string> => {
  const budgets = unique(holdouts.flatMap((holdout) => (holdout.reason === 'budgetUsedUp' ? [holdout.budget] : [])));
  const waiting = budgets.flatMap((budget) => podsUnder(budget, snapshot)).filter(lacksNode);
  return new Set(waiting.map((pod) => workloadId(pod, snapshot)));
});

/** A pod without a controller is lost, not stranded. */
function shortIn(run: Run, { displaced, snapshot }: Maintenance): Progress[] {
  const waitsAlready = new Set(displaced.map((pod) => workloadId(pod, snapshot)));
  return [...run.progress.values()].filter(({ workload, placed, waiting, wanted, before }) => {
    const id = idOf(workload);
    if (workload.kind === 'DaemonSet') return waiting > 0 && placed < before.placed;
    const bare = workload.kind === 'Pod' && snapshot.get('Pod', workload.name, workload.namespace);
    if (bare && !bare.metadata.ownerReferences?.some(({ controller }) => controller) && waiting === 0) return false;
    const excused = waitsAlready.has(id) || holdingUp(run).has(id) ? 0 : before.waiting;
    return waiting > excused || placed < Math.min(before.placed, wanted);
  });
}

function roomFor(pod: Pod, snapshot: Snapshot, enough: number): number {
  const filters = prepareFilters(pod, snapshot);
  let room = 0;
  for (const node of snapshot.nodes) if (filters.accepts(node) && ++room >= enough) break;
  return room;
}

/** Those that other workloads' pods could crowd out, the most cramped first. */
function contestedMovers({ evicted, snapshot }: Maintenance, run: Run, isRanked: boolean): Mover[] {
  const made = uniqueBy(evicted, (pod) => workloadId(pod, snapshot)).map((pod) => ({
    pod,
    replacements: workloadPods(pod, run.snapshot).filter(isSimulated),
  }));
  if (made.filter(({ replacements }) => replacements.length > 0).length < 2) return [];
  const moved = made.flatMap(({ replacements }) => replacements);
  const byName = new Map(evicted.map((pod) => [qualifiedName(pod), pod]));
  const untaken = run.snapshot.with({ remove: moved });
  const movers = made.flatMap(({ pod, replacements }) =>
    uniqueBy(replacements.map(unscheduled), schedulingShape).map((replacement) => ({
      id: workloadId(pod, snapshot),
      evicted: byName.get(qualifiedName(replacement)) ?? pod,
      replacement,
      room: roomFor(replacement, untaken, isRanked ? moved.length + 1 : 1),
    })),
  );
  const isContested = ({ room, replacement }: Mover): boolean =>
    room > 0 && (room <= moved.length || hasTopologyRules(replacement));
  return sortBy(movers.filter(isContested), ({ room }) => room);
}

/** Whether one more such pod would find no node, and on some only for want of room. */
function usesUpRoom(pod: Pod, { snapshot }: Run): boolean {
  const filters = prepareFilters({ ...pod, metadata: { ...pod.metadata, name: '' } }, snapshot);
  return (
    !snapshot.nodes.some((node) => filters.accepts(node)) &&
    snapshot.nodes.some((node) => filters.judge(node).blockers.every(({ reason }) => reason === 'insufficient'))
  );
}

function shortfallsIn(runs: readonly Run[], maintenance: Maintenance): Map<string, Shortfall> {
  const shortfalls = new Map<string, Shortfall>();
  const times = new Map<string, number>();
  for (const run of runs) {
    for (const progress of shortIn(run, maintenance)) {
      const id = idOf(progress.workload);
      times.set(id, (times.get(id) ?? 0) + Number(!progress.unchecked));
      if (progress.placed < (shortfalls.get(id)?.progress.placed ?? Infinity))
        shortfalls.set(id, { run, progress, certain: false });
    }
  }
  for (const [id, shortfall] of shortfalls) {
    // A pod that was Pending from the start stays so in a run that never came to it.
    const untouched = runs.filter(({ progress }) => !progress.has(id) && shortfall.progress.before.waiting > 0);
    shortfall.certain = (times.get(id) ?? 0) + untouched.length === runs.length;
  }
  return shortfalls;
}

/**
 * Replays the drain after the edits `first`. Each workload that others could crowd out is also replayed going first
 * and last. Where the drain is too large for that, such a workload is at risk if its room runs out.
 */
export function forecast(maintenance: Maintenance, first: readonly Edit[] = []): Forecast {
  const { snapshot, nodes, evicted, displaced } = maintenance;
  const edits: Edit[] = [...first, { type: 'drain', nodes, flags: [] }];
  const shared = settle(snapshot, edits, displaced).runs;
  const affordable = Math.floor(MOST_WORK / (evicted.length * (snapshot.nodes.length + WORK_PER_POD)));
  const movers = contestedMovers(maintenance, shared[0], affordable > 0);
  const followed = movers.slice(0, affordable).map((mover) => mover.evicted);
  const runs = [...shared, ...followed.flatMap((pod) => settle(snapshot, edits, [pod]).runs)];
  const draws = followed.length === 0 ? 0 : Math.min(MOST_DRAWS, 3 * (affordable - followed.length));
  for (let seed = 0; seed < draws; seed++) {
    // Those that no run has stranded yet go last in turn.
    const known = shortfallsIn(runs, maintenance);
    const spared = followed.filter((pod) => !known.has(workloadId(pod, snapshot)));
    runs.push(runByChance(snapshot, edits, spared.slice(seed % (spared.length + 1)).slice(0, 1), seed));
  }
  const shortfalls = shortfallsIn(runs, maintenance);

  let mayHang = false;
  for (const { id, evicted: pod, replacement } of movers.slice(affordable)) {
    const [known, progress] = [shortfalls.get(id), shared[0].progress.get(id)];
    const run = known?.run ?? shared.find((each) => usesUpRoom(replacement, each));
    if (!run || !progress) continue;
    shortfalls.set(id, { run, progress, pod: replacement, ...known, certain: false });
    mayHang ||= budgetsOf(pod, snapshot).length > 0;
  }
  const isChecked = (run: Run, pod: Pod): boolean => !run.progress.get(workloadId(pod, snapshot))?.unchecked;
  const hangs = (run: Run): boolean =>
    run.holdouts.some(({ pod, reason }) => reason !== 'budgetUsedUp' || isChecked(run, pod));
  const neverHangs = !mayHang && runs.every(({ holdouts }) => holdouts.length === 0);
  const isHarmful =
    runs.every((run) => hangs(run) || shortIn(run, maintenance).some(({ unchecked }) => !unchecked)) ||
    [...shortfalls.values()].some(({ certain }) => certain);
  return { runs, shortfalls, isHarmful, finishes: runs.every(hangs) ? false : neverHangs ? true : null };
}
