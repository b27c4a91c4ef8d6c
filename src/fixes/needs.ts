import { sortBy } from '../model/collections.js';
import { namespaceOf } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { controllerOf } from '../model/pods.js';
import type { Need } from '../model/reads.js';
import type { Snapshot } from '../model/snapshot.js';
import type { NodeVerdict } from '../predicates/verdicts.js';
import { jobPodsOn } from './remedies/jobs.js';
import { mayYieldToMove, moversFor, needsOfMove } from './remedies/move.js';
import { shortfall } from './targets.js';

const NODES_READ_FOR = 3;

/** What the fix search may want beyond the replay's own inputs. It is nothing unless other pods are in the way. */
export function fixNeeds(pod: Pod, verdicts: readonly NodeVerdict[], snapshot: Snapshot): Need[] {
  const crowded = verdicts
    .filter(({ blockers }) => blockers.every(mayYieldToMove))
    .map(({ node, blockers }) => ({ node, problems: blockers, unchecked: [] }));
  const targets = sortBy(crowded, shortfall).slice(0, NODES_READ_FOR);
  const movers = targets.flatMap(({ node, problems }) =>
    problems.flatMap((problem) => moversFor(problem, node, pod, snapshot)),
  );
  const isShort = targets.some(({ problems }) => problems.some(({ reason }) => reason === 'insufficient'));
  const jobs = targets
    .flatMap(({ node }) => jobPodsOn(node, pod))
    .map((holder): Need => ({ kind: 'Job', namespace: namespaceOf(holder), name: controllerOf(holder)?.name }));
  return [...movers.flatMap(needsOfMove), ...(isShort ? [{ kind: 'PriorityClass' as const }, ...jobs] : [])];
}
