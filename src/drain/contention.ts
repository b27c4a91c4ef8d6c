// Which evicted pods compete for the room that is left.
import { sortBy, uniqueBy } from '../model/collections.js';
import { qualifiedName } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { schedulingShape } from '../model/pods.js';
import { isSimulated } from '../model/simulated.js';
import type { Snapshot } from '../model/snapshot.js';
import { workloadId, workloadPods } from '../model/workload-names.js';
import { prepareFilters } from '../predicates/index.js';
import { hasTopologyRules } from '../simulate/cluster-state.js';
import { unscheduled } from '../simulate/drain.js';
import type { Run } from '../simulate/run.js';
import type { Maintenance } from './maintenance.js';

/** A workload's new pod, and on how many nodes it would fit if it came first. */
interface Contender {
  id: string;
  evicted: Pod;
  replacement: Pod;
  room: number;
}

function roomFor(pod: Pod, snapshot: Snapshot, enough: number): number {
  const filters = prepareFilters(pod, snapshot);
  let room = 0;
  for (const node of snapshot.nodes) if (filters.accepts(node) && ++room >= enough) break;
  return room;
}

/** Those that other workloads' pods could crowd out, the most cramped first. */
export function contendersIn(run: Run, { evicted, snapshot }: Maintenance, isRanked: boolean): Contender[] {
  const made = uniqueBy(evicted, (pod) => workloadId(pod, snapshot)).map((pod) => ({
    pod,
    replacements: workloadPods(pod, run.snapshot).filter(isSimulated),
  }));
  if (made.filter(({ replacements }) => replacements.length > 0).length < 2) return [];
  const moved = made.flatMap(({ replacements }) => replacements);
  const byName = new Map(evicted.map((pod) => [qualifiedName(pod), pod]));
  const untaken = run.snapshot.with({ remove: moved });
  const contenders = made.flatMap(({ pod, replacements }) =>
    uniqueBy(replacements.map(unscheduled), schedulingShape).map((replacement) => ({
      id: workloadId(pod, snapshot),
      evicted: byName.get(qualifiedName(replacement)) ?? pod,
      replacement,
      room: roomFor(replacement, untaken, isRanked ? moved.length + 1 : 1),
    })),
  );
  const isContested = ({ room, replacement }: Contender): boolean =>
    room > 0 && (room <= moved.length || hasTopologyRules(replacement));
  return sortBy(contenders.filter(isContested), ({ room }) => room);
}

/** Whether one more such pod would find no node, and on some only for want of room. */
export function usesUpRoom(pod: Pod, { snapshot }: Run): boolean {
  const filters = prepareFilters({ ...pod, metadata: { ...pod.metadata, name: '' } }, snapshot);
  return (
    !snapshot.nodes.some((node) => filters.accepts(node)) &&
    snapshot.nodes.some((node) => filters.judge(node).blockers.every(({ reason }) => reason === 'insufficient'))
  );
}
