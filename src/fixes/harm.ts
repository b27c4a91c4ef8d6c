// What an outcome costs, and whom.
import { qualifiedName } from '../model/kinds.js';
import { count, listOf } from '../model/prose.js';
import { describeWorkload, idOf } from '../model/workload-names.js';
import type { Outcome, WorkloadOutcome } from '../simulate/settle.js';

export interface Harm {
  /** Every workload that may end with fewer pods on nodes. */
  displaces: string[];
  /** A sentence for each workload that suffers. */
  notes: string[];
  /** It takes a workload's last serving pods down. */
  isOutage: boolean;
  /** It leaves a pod that runs now with nowhere to go. */
  strands: boolean;
}

export const NO_HARM: Harm = { displaces: [], notes: [], isOutage: false, strands: false };

export const isStranded = ({ placed, before, wanted }: WorkloadOutcome): boolean =>
  placed < Math.min(before.placed, wanted);

const goesDown = ({ workload: { kind }, before, fewestReady }: WorkloadOutcome): boolean =>
  before.ready > 0 && fewestReady === 0 && kind !== 'Job' && kind !== 'CronJob';

function* notesOn(outcome: WorkloadOutcome): Generator<string> {
  const { workload, before, placed, best, preempted, unchecked } = outcome;
  const name = describeWorkload(workload);
  const may = best.placed > placed;
  if (preempted.length > 0) yield `It ${may ? 'may evict' : 'evicts'} ${listOf(preempted.map(qualifiedName))}.`;
  if (outcome.detached > 0)
    yield `${count(outcome.detached, 'pod')} of ${name} may then wait for a volume that is attached to another node.`;
  if (isStranded(outcome) && unchecked) {
    yield `Whether the new pods of ${name} find a node could not be checked.`;
  } else if (isStranded(outcome)) {
    const lost = before.placed - placed;
    const fate = may ? 'may have' : lost === 1 ? 'has' : 'have';
    yield `${count(lost, 'pod')} of ${name} ${fate} nowhere to go${placed === 0 ? ', which takes it down' : `, which leaves it ${placed} of ${before.placed}`}.`;
  } else if (goesDown(outcome)) {
    yield `It takes ${name} down: its last serving pods stop before new ones are ready.`;
  } else if (placed < before.placed) {
    yield `${name} goes from ${count(before.placed, 'pod')} on nodes to ${placed}.`;
  }
}

export function harmOf({ workloads }: Outcome): Harm {
  const all = [...workloads.values()];
  return {
    displaces: all
      .filter(({ placed, before }) => placed < before.placed)
      .map(({ workload }) => idOf(workload))
      .sort(),
    notes: all.flatMap((outcome) => [...notesOn(outcome)]),
    isOutage: all.some(goesDown),
    strands: all.some(isStranded),
  };
}

export const isSevere = ({ isOutage, strands }: Harm): boolean => isOutage || strands;
