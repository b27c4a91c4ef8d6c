// What to do first, so that the drain finishes and strands nothing.
import type { NewNodes } from '../capacity/fewest-nodes.js';
import { zoneOf } from '../capacity/pools.js';
import { newNodesStep } from '../fixes/scale-ups.js';
import { commandsFor } from '../fixes/spell/commands.js';
import type { Spelling } from '../fixes/spell/shell.js';
import { undoOf } from '../fixes/undo.js';
import type { DrainStep } from '../model/drain-report.js';
import type { Edit } from '../model/edit.js';
import { listOf } from '../model/prose.js';
import { forecast, troubledIn, type Forecast } from './forecast.js';
import type { Maintenance } from './maintenance.js';
import { emptiesZoneOf, growthFor, type DrainScaleUp } from './new-nodes.js';
import { remediesFor, type DrainRemedy } from './remedies.js';

/** One remedy can bring the next obstacle to light. */
const MOST_ROUNDS = 3;

export interface Preparation {
  growths: readonly DrainScaleUp[];
  remedies: readonly DrainRemedy[];
  after: Forecast;
}

/** New pods must not land on the nodes that are about to be drained. */
function cordonFor(remedies: readonly DrainRemedy[], { nodes, selector, snapshot }: Maintenance): DrainRemedy[] {
  const makesPods = remedies.some(({ edit }) => 'object' in edit && edit.object.kind !== 'PodDisruptionBudget');
  const open = nodes.filter((name) => !snapshot.node(name)?.node.spec?.unschedulable);
  const edit: Edit = { type: 'cordon', nodes: open, selector: open.length === nodes.length ? selector : undefined };
  const title = `cordon ${open.length === 1 ? 'the node' : 'the nodes'}, so that new pods start elsewhere`;
  return makesPods && open.length > 0 ? [{ title, edit, notes: [], helps: [] }] : [];
}

/** Edits first, since they change how many nodes are needed. Those titled as in `futile` are left out. */
export function prepare(maintenance: Maintenance, before: Forecast, futile: readonly string[] = []): Preparation {
  let [chosen, remedies, edited]: [DrainRemedy[], DrainRemedy[], Forecast] = [[], [], before];
  const edits = (): Edit[] => remedies.map(({ edit }) => edit);
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const known = [...futile, ...chosen.map(({ title }) => title)];
    const more = remediesFor(edited, maintenance).filter(({ title }) => !known.includes(title));
    if (more.length === 0) break;
    chosen = [...chosen, ...more];
    remedies = [...cordonFor(chosen, maintenance), ...chosen];
    edited = forecast(maintenance, edits());
  }
  const growths = growthFor(maintenance, edits(), edited);
  const after = growths.at(-1)?.after ?? edited;
  // A budget that is loosened in vain no longer guards a pod that has nowhere to go.
  const left = new Set(troubledIn(after));
  const inVain = chosen.filter(({ helps }) => helps.some((id) => left.has(id))).map(({ title }) => title);
  return inVain.length > 0 ? prepare(maintenance, before, [...futile, ...inVain]) : { growths, remedies, after };
}

function emptiedZoneNotes({ edits }: NewNodes, maintenance: Maintenance): string[] {
  const samples = edits.flatMap(({ like }) => maintenance.snapshot.node(like) ?? []);
  const zones = samples
    .filter((sample) => emptiesZoneOf(sample, maintenance))
    .flatMap((sample) => zoneOf(sample) ?? []);
  return zones.length > 0 ? [`This keeps ${listOf(zones)} in use, although all its present nodes are drained.`] : [];
}

const unlessEmpty = (notes: string[]): string[] | undefined => (notes.length > 0 ? notes : undefined);

export function stepsOf({ growths, remedies }: Preparation, maintenance: Maintenance, spelling: Spelling): DrainStep[] {
  const { snapshot } = maintenance;
  return [
    ...growths.map(({ newNodes, isFewest }) => {
      const { title, commands, nodes, notes = [] } = newNodesStep(newNodes, snapshot, spelling);
      const caveat = isFewest ? [] : ['Fewer may do: so large a drain is not searched for the fewest.'];
      return {
        title,
        commands,
        nodes,
        notes: unlessEmpty([...notes, ...emptiedZoneNotes(newNodes, maintenance), ...caveat]),
      };
    }),
    ...remedies.map(({ title, edit, notes }) => ({
      title,
      commands: commandsFor([edit], spelling),
      notes: unlessEmpty(notes),
      undo: commandsFor(undoOf([edit], snapshot), spelling).join(' && ') || undefined,
    })),
  ];
}
