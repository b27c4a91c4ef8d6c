import { gateOwner } from '../../knowledge/owners.js';
import { removeAt, setAt } from '../../model/patch.js';
import { DEFAULT_SCHEDULER, schedulerOf } from '../../model/pods.js';
import { COST } from '../../model/proposal.js';
import { specEdit, type Remedy } from './remedy.js';

export const gated: Remedy<'gated'> = ({ gate }, { draft, pod }) => {
  // A gate that the template lacks was put there by a webhook, whose controller will lift it.
  const index = draft.spec.schedulingGates?.findIndex(({ name }) => name === gate) ?? -1;
  if (index < 0 || gateOwner(gate, pod) !== undefined) return [];
  const notes = ['Check first that whatever the gate waits for has happened.'];
  const edit = specEdit(removeAt(['schedulingGates', index]));
  return [{ kind: 'liftGate', title: `lift gate ${gate}`, cost: COST.complete, edit, notes }];
};

export const noSuchScheduler: Remedy<'noSuchScheduler'> = ({ meant }, { draft, pod }) => [
  {
    kind: 'scheduler',
    title: `set schedulerName to ${meant ?? DEFAULT_SCHEDULER}`,
    cost: meant ? COST.mend : COST.loosen,
    edit: specEdit(setAt(draft.spec, ['schedulerName'], meant ?? DEFAULT_SCHEDULER)),
    notes: meant ? [] : [`The pod loses whatever ${schedulerOf(pod)} was chosen for.`],
  },
];
