import { requirementTypo } from '../../explain/typos.js';
import { own } from '../../model/collections.js';
import { setAt, type Path } from '../../model/patch.js';
import { COST } from '../../model/proposal.js';
import type { Step } from '../step.js';
import { provenLabelSteps } from './labels.js';
import { specEdit, type Context } from './remedy.js';

/** For a spread constraint or an affinity term, at `path`, whose `topologyKey` the node lacks. */
export function topologyKeySteps(key: string, path: Path, context: Context, taken: readonly string[] = []): Step[] {
  const { draft, node } = context;
  const requirement = { key, operator: 'Exists' };
  const meant = requirementTypo(requirement, draft.subject.snapshot.nodes)?.meant;
  const labelling = provenLabelSteps(requirement, context).map((step) => ({ ...step, cost: COST.complete }));
  if (meant === undefined || taken.includes(meant) || own(node.labels, meant) === undefined) return labelling;
  const edit = specEdit(setAt(draft.spec, [...path, 'topologyKey'], meant));
  return [
    { kind: 'mendTopologyKey', title: `change topologyKey ${key} to ${meant}`, cost: COST.mend, edit },
    ...labelling,
  ];
}
