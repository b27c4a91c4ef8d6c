// Which of the fixes that were found are offered, given what changed and whether new nodes would do.
import type { Blamed } from '../changes/index.js';
import { podsOf } from '../model/owners.js';
import { isPlaced } from '../model/pods.js';
import type { Snapshot } from '../model/snapshot.js';
import { isSevere } from './harm.js';
import { rankOf, type Candidate } from './search.js';
import { COST } from './step.js';

const takes = ({ draft }: Candidate, kind: string): boolean => draft.steps.some((step) => step.kind === kind);
const isProven = ({ proof }: Candidate): boolean => proof.caveats.length === 0;

export function worthOffering(
  found: readonly Candidate[],
  blamed: readonly Blamed[],
  nodes: { areOffered: boolean; areComing: boolean },
): Candidate[] {
  const hasNodes = nodes.areOffered || nodes.areComing;
  // A request that ran well until something else changed is not what is wrong.
  const keepsRequests =
    nodes.areComing ||
    found.some((candidate) => rankOf(candidate) < COST.mend || (takes(candidate, 'rollBack') && isProven(candidate))) ||
    (nodes.areOffered && blamed.length > 0);
  const keepsCordon =
    blamed[0]?.isLasting === true &&
    (nodes.areOffered || found.some((candidate) => !takes(candidate, 'uncordon') && isProven(candidate)));
  return found.filter((candidate) => {
    const { harm } = candidate.proof;
    if (takes(candidate, 'request') && (keepsRequests || (hasNodes && isSevere(harm)))) return false;
    if ((takes(candidate, 'priority') || isSevere(harm)) && !isProven(candidate)) return false;
    return !(hasNodes && harm.strands) && !(keepsCordon && takes(candidate, 'uncordon'));
  });
}

/** The backlog of a Job that took the room would take that of new nodes too, so such a Job gives way first. */
export function placeAmongFixes(candidate: Candidate, [culprit]: readonly Blamed[], snapshot: Snapshot): number {
  const [neighbour] = culprit?.isOfNeighbour ? culprit.objects : [];
  const job = neighbour?.kind === 'Job' ? snapshot.get('Job', neighbour.name, neighbour.namespace) : undefined;
  const { parallelism = 1, completions = parallelism } = job?.spec ?? {};
  const placed = job ? podsOf(job, snapshot).filter(isPlaced).length : Infinity;
  const hasBacklog = completions - (job?.status?.succeeded ?? 0) > placed;
  return hasBacklog && takes(candidate, 'limitJob') && isProven(candidate)
    ? Math.min(rankOf(candidate), COST.complete)
    : rankOf(candidate);
}
