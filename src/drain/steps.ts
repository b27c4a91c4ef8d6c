import { combined, editsOf, judgePrecaution, unproven } from '../fixes/judge.js';
import { asStep } from '../fixes/spell/fix.js';
import { present } from '../model/collections.js';
import type { Edit, Spelling } from '../model/edit.js';
import { forecast, troubledIn, type Forecast, type Maintenance } from './forecast.js';
import { lossesOf } from './losses.js';
import { addingNodes, growthFor, type DrainScaleUp } from './new-nodes.js';
import { actionOf, remediesFor, type DrainRemedy } from './remedies.js';

/** One remedy can bring the next obstacle to light. */
const MOST_ROUNDS = 3;

interface Preparation {
  growths: readonly DrainScaleUp[];
  remedies: readonly DrainRemedy[];
  after: Forecast;
}

/** New pods must not land on the nodes that are about to be drained. */
function cordonFor(edits: readonly Edit[], { nodes, selector, snapshot }: Maintenance): DrainRemedy[] {
  const makesPods = edits.some((edit) => 'object' in edit && edit.object.kind !== 'PodDisruptionBudget');
  const open = nodes.filter((name) => !snapshot.node(name)?.node.spec?.unschedulable);
  const edit: Edit = { type: 'cordon', nodes: open, selector: open.length === nodes.length ? selector : undefined };
  const title = `cordon ${open.length === 1 ? 'the node' : 'the nodes'}, so that new pods start elsewhere`;
  return makesPods && open.length > 0 ? [{ title, edits: [edit], helps: [] }] : [];
}

/** Edits first, since they change how many nodes are needed. Those whose action is `futile` are left out. */
function prepare(maintenance: Maintenance, before: Forecast, futile: readonly string[] = []): Preparation {
  let [chosen, remedies, edited]: [DrainRemedy[], DrainRemedy[], Forecast] = [[], [], before];
  const edits = (): Edit[] => remedies.flatMap(editsOf);
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const known = chosen.map(actionOf);
    const more = remediesFor(edited, maintenance, futile).filter((remedy) => !known.includes(actionOf(remedy)));
    if (more.length === 0) break;
    chosen = [...chosen, ...more];
    remedies = [...cordonFor(chosen.flatMap(editsOf), maintenance), ...chosen];
    edited = forecast(maintenance, edits());
  }
  const growths = growthFor(maintenance, edits(), edited);
  const after = growths.at(-1)?.after ?? edited;
  // A budget that is loosened in vain no longer guards a pod that has nowhere to go.
  const left = new Set(troubledIn(after));
  const inVain = chosen.filter(({ helps }) => helps.some((id) => left.has(id))).map(actionOf);
  return inVain.length > 0 ? prepare(maintenance, before, [...futile, ...inVain]) : { growths, remedies, after };
}

/**
 * The steps are judged as one. The last says what more the drain costs after them, and why they are not proven, unless
 * that is only what is `left`. `gap` is what kept the forecast from being certain.
 */
export function stepsOf(maintenance: Maintenance, before: Forecast, spelling: Spelling, gap?: string) {
  const { snapshot } = maintenance;
  const { growths = [], remedies = [], after = before } = snapshot.knows('Pod') ? prepare(maintenance, before) : {};
  const proposals = [...growths.map((growth) => addingNodes(growth, maintenance, spelling)), ...remedies];
  const left = troubledIn(after);
  const helped = [...left, ...remedies.flatMap(({ helps }) => helps)];
  const costs = proposals.length > 0 ? lossesOf(after, maintenance, lossesOf(before, maintenance)) : [];
  const losesPod = costs.some(({ code }) => code === 'NoController') && 'a pod without a controller may be preempted';
  const whole = { ...combined(proposals), doubts: present([gap, losesPod]) };
  const { isProven, doubts } = judgePrecaution(whole, helped, snapshot, left);
  const added = costs.map(({ message }) => message).join(' ');
  const steps = proposals.map((proposal) => {
    if (proposal !== proposals.at(-1)) return unproven(proposal);
    const notes = [...(proposal.notes ?? []), ...(added ? [`The drain then costs more. ${added}`] : [])];
    return unproven({ ...proposal, notes }, left.length === 0 ? doubts : []);
  });
  return { steps: steps.map((step) => asStep(step, snapshot, spelling)), left, isProven };
}
