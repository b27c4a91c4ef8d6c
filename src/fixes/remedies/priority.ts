import { sortBy } from '../../model/collections.js';
import { setAt } from '../../model/patch.js';
import { controllerOf, priorityOf } from '../../model/pods.js';
import { COST } from '../../model/proposal.js';
import { SYSTEM_PRIORITIES } from '../../simulate/admission.js';
import { victimsOn } from '../../simulate/preemption.js';
import type { Step } from '../step.js';
import { specEdit, type Context } from './remedy.js';

const CLASSES_TRIED = 4;

/** A DaemonSet's pod has one node to go to, so it is the others that should make way. For any other it is a late choice. */
export function prioritySteps({ draft, pod, snapshot, node }: Context): Step[] {
  const kind = draft.workload?.kind;
  if (kind === undefined || kind === 'Job' || kind === 'CronJob') return [];
  const chosen = snapshot
    .list('PriorityClass')
    .filter(({ metadata, preemptionPolicy }) => preemptionPolicy !== 'Never' && !SYSTEM_PRIORITIES.has(metadata.name))
    .map(({ metadata, value }) => [metadata.name, value] as const);
  const lowestFirst = sortBy(chosen, ([, value]) => value).filter(([, value]) => value > priorityOf(pod));
  const forNodeAgents = kind === 'DaemonSet' ? [...SYSTEM_PRIORITIES].slice(-1) : [];
  for (const [name, priority] of [...lowestFirst.slice(0, CLASSES_TRIED), ...forNodeAgents]) {
    const evicts = victimsOn(
      snapshot.node(node.name) ?? node,
      { ...pod, spec: { ...pod.spec, priority, preemptionPolicy: undefined } },
      snapshot,
    );
    // A pod without a controller would not come back.
    if (!evicts?.every((victim) => controllerOf(victim))) continue;
    return [
      {
        kind: 'priority',
        title: `give the ${kind} priority class ${name}`,
        cost: kind === 'DaemonSet' ? COST.adjust : COST.loosen,
        edit: specEdit(setAt(draft.spec, ['priorityClassName'], name)),
        frees: evicts,
        notes: ['Its pods then evict less important ones on any node that is full.'],
      },
    ];
  }
  return [];
}
