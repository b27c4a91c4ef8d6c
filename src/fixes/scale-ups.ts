// New nodes as a fix: whether they may help, and how many.
import { estimateNodes, fewestNodes } from '../capacity/fewest-nodes.js';
import { samplesFor } from '../capacity/pools.js';
import { isOpen, type Case } from '../explain/case.js';
import type { Explanation } from '../explain/explanation.js';
import { present } from '../model/collections.js';
import type { Spelling } from '../model/edit.js';
import { controllerOf, DEFAULT_SCHEDULER, requiredTerms, schedulerOf } from '../model/pods.js';
import { prove } from '../simulate/prove.js';
import { isSetback, judge, replayFor, type Candidate, type Goal } from './judge.js';
import { newNodesProposal, sizingOf } from './pool-growth.js';

const POOLS_TRIED = 3;

/** New nodes lift no hold. And where a pod that will not go keeps a claim or a port, they would only hide that. */
export function mayNodesHelp({ pod, verdicts }: Case, { verdict, findings }: Explanation): boolean {
  const isHeld = findings.some(({ traits, holdsPod }) => holdsPod === true || traits.provisionerFault);
  const isHopeless =
    controllerOf(pod)?.kind === 'DaemonSet' ||
    schedulerOf(pod) !== DEFAULT_SCHEDULER ||
    findings[0]?.needsNoChange === true ||
    findings[0]?.traits.newNodeHidesIt === true;
  const isShutOut = verdicts.length > 0 && !verdicts.some(isOpen) && !pod.status?.nominatedNodeName;
  return verdict === 'blocked' && isShutOut && !isHeld && !isHopeless;
}

/** Some releases do not try a pod again on a new node if only other pods' anti-affinity refused it. */
export const isOverlooked = ({ pod, snapshot, verdicts }: Case): boolean =>
  snapshot.behaviour.repelledPodsMissNewNodes &&
  requiredTerms(pod, 'podAntiAffinity').length === 0 &&
  verdicts.every(({ blockers }) => blockers.every(({ reason }) => reason === 'repelled'));

const OVERLOOKED = 'the scheduler may take five minutes to try this pod on a new node. A new pod is tried at once';

const SOME_REFUSED = 'new nodes place only the pods that the API server admits';

/** The fewest new nodes of one pool that leave no pod of the pod's workload waiting. */
export function newNodesFor(stuck: Case, goal: Goal, spelling: Spelling): Candidate | undefined {
  const { pod, snapshot } = stuck;
  const { start, last, watched } = replayFor(goal);
  for (const samples of samplesFor(pod, snapshot).slice(0, POOLS_TRIED)) {
    const estimate = estimateNodes(samples, start, last, [watched]);
    const found = fewestNodes(estimate, (edits, tolerated) =>
      prove(start, [...edits, ...last], [watched], { countsOnly: true, tolerated }),
    );
    const own = found?.result.of(watched);
    if (!found || !own || own.waiting + own.detached > 0 || (goal.manifest && found.result.lacking > 0)) continue;
    const proposal = newNodesProposal(found, { snapshot, spelling, sizing: sizingOf(goal.findings) });
    const isRefused = own.placed < own.wanted && own.attempt?.refusal !== undefined;
    const doubts = present([isOverlooked(stuck) && OVERLOOKED, isRefused && SOME_REFUSED]);
    const candidate = judge({ ...proposal, doubts }, goal, undefined, found.result);
    if (!isSetback(candidate)) return candidate;
  }
  return undefined;
}
