// What to do first, so that the drain finishes and strands nothing.
import type { Spelling } from '../fixes/index.js';
import { commandsFor } from '../fixes/spell/commands.js';
import { undoOf } from '../fixes/undo.js';
import { unique } from '../model/collections.js';
import type { DrainStep } from '../model/drain-report.js';
import type { Edit } from '../model/edit.js';
import { workloadId } from '../model/workload-names.js';
import { forecast, isSafe, type Forecast } from './forecast.js';
import type { Maintenance } from './maintenance.js';
import { remediesFor, type Remedy } from './remedies.js';

/** One remedy can bring the next obstacle to light. */
const MOST_ROUNDS = 3;

export interface Preparation {
  remedies: readonly Remedy[];
  after: Forecast;
}

/** The workloads that hang the drain, or may be stranded. */
export const troubledIn = ({ runs, shortfalls }: Forecast): string[] =>
  unique([
    ...shortfalls.keys(),
    ...runs.flatMap(({ holdouts, snapshot }) => holdouts.map(({ pod }) => workloadId(pod, snapshot))),
  ]).sort();

/** New pods must not land on the nodes that are about to be drained. */
function cordonFor(remedies: readonly Remedy[], { nodes, selector, snapshot }: Maintenance): Remedy[] {
  const makesPods = remedies.some(({ edit }) => 'object' in edit && edit.object.kind !== 'PodDisruptionBudget');
  const open = nodes.filter((name) => !snapshot.node(name)?.node.spec?.unschedulable);
  const edit: Edit = { type: 'cordon', nodes: open, selector: open.length === nodes.length ? selector : undefined };
  const title = `cordon ${open.length === 1 ? 'the node' : 'the nodes'}, so that new pods start elsewhere`;
  return makesPods && open.length > 0 ? [{ title, edit, notes: [], helps: [] }] : [];
}

function replayed(remedies: readonly Remedy[], maintenance: Maintenance): Preparation {
  const all = [...cordonFor(remedies, maintenance), ...remedies];
  return {
    remedies: all,
    after: forecast(
      maintenance,
      all.map(({ edit }) => edit),
    ),
  };
}

export function prepare(maintenance: Maintenance, before: Forecast): Preparation {
  const nothing: Preparation = { remedies: [], after: before };
  let [remedies, preparation]: [Remedy[], Preparation] = [[], nothing];
  for (let round = 0; round < MOST_ROUNDS && !isSafe(preparation.after); round++) {
    const more = remediesFor(preparation.after, maintenance).filter(
      ({ title }) => !remedies.some((each) => each.title === title),
    );
    if (more.length === 0) break;
    remedies = [...remedies, ...more];
    preparation = replayed(remedies, maintenance);
  }
  // A budget that is loosened in vain no longer guards a pod that has nowhere to go.
  const left = new Set(troubledIn(preparation.after));
  const useful = remedies.filter(({ helps }) => !helps.some((id) => left.has(id)));
  if (useful.length === remedies.length) return preparation;
  return useful.length > 0 ? replayed(useful, maintenance) : nothing;
}

export const stepsOf = ({ remedies }: Preparation, { snapshot }: Maintenance, spelling: Spelling): DrainStep[] =>
  remedies.map(({ title, edit, notes }) => ({
    title,
    commands: commandsFor([edit], spelling),
    notes: notes.length > 0 ? notes : undefined,
    undo: commandsFor(undoOf([edit], snapshot), spelling).join(' && ') || undefined,
  }));
