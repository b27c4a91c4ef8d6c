// Every way out of one pod's or workload's trouble: propose, prove, rank.
import { totalOf } from '../capacity/fewest-nodes.js';
import { componentRollbacks } from '../changes/components.js';
import type { Blamed } from '../changes/index.js';
import type { Case } from '../explain/case.js';
import type { Explanation } from '../explain/explanation.js';
import { present, type Finding } from '../explain/finding.js';
import { uniqueBy } from '../model/collections.js';
import { count } from '../model/prose.js';
import { judgeAdvice, unproven, type Candidate, type Goal } from './judge.js';
import { leavingNode } from './leave-node.js';
import { rank } from './ranking.js';
import { mayNodesHelp, newNodesFor } from './scale-ups.js';
import { searchFixes } from './search.js';
import type { Spelling } from './spell/commands.js';
import { helmRollback } from './spell/sources.js';
import { goalOf, subjectOf } from './subject.js';

export interface WaysOut {
  goal: Goal;
  /** Best first. */
  ranked: readonly Candidate[];
  /** Why the search found no fix, if it ran. */
  whyNone?: string;
  countsNodes?: boolean;
}

const adviceFor = (goal: Goal): Candidate[] =>
  uniqueBy(
    goal.findings.flatMap(({ advice = [] }) => advice),
    ({ title }) => title,
  ).map((proposal) => judgeAdvice(proposal, goal));

/** Only what the causes propose. Nothing is searched for. */
export const adviceOnly = (goal: Goal): WaysOut => ({
  goal,
  ranked: rank({ candidates: adviceFor(goal), changes: [], goal }),
});

const awaitedFinding = ({ findings, waitHelps }: Explanation): Finding | undefined =>
  waitHelps === true ? findings.find(({ waitUntil }) => waitUntil !== undefined) : undefined;

function waiting({ waitUntil = 0, nodesComing, awaited, traits }: Finding, newNodes: Candidate | undefined): Candidate {
  const needed = totalOf(newNodes?.proposal.edits ?? []);
  const isEnough = nodesComing === undefined || nodesComing >= needed;
  const reach = isEnough
    ? `In the replay, ${count(needed, 'new node')} ${needed === 1 ? 'places' : 'place'} all of its pods.`
    : `${count(nodesComing, 'node')} will place only some of its pods. It needs ${needed}${traits.nodeGroup ? ', so the autoscaler must ask again' : ''}.`;
  const next = newNodes?.proposal.title ?? "look at the autoscaler's log and the cloud's quota";
  return unproven({
    title: `do nothing until ${new Date(waitUntil).toISOString().slice(11, 16)} UTC: ${awaited ?? 'a node is on its way'}`,
    kinds: isEnough || traits.nodeGroup ? ['wait', 'enoughComing'] : ['wait'],
    cost: 0,
    notes: awaited
      ? ['If that has not happened by then, ask again.']
      : present([newNodes && nodesComing !== undefined && reach, `If none has come by then, ask again, or ${next}.`]),
  });
}

/** Whether a plan should try new nodes for it. Nothing is replayed. */
export const wantsNewNodes = (stuck: Case, explanation: Explanation): boolean =>
  mayNodesHelp(stuck, explanation) && !awaitedFinding(explanation);

/** `countsNodes` is false among many workloads: the others would fill this one's new nodes, so only a plan counts them. */
export function findWaysOut(
  stuck: Case,
  explanation: Explanation,
  changes: readonly Blamed[],
  spelling: Spelling,
  countsNodes = true,
): WaysOut {
  const subject = subjectOf(stuck);
  const goal = goalOf(subject, explanation.findings);
  const newNodes = countsNodes && mayNodesHelp(stuck, explanation) ? newNodesFor(stuck, goal, spelling) : undefined;
  const coming = awaitedFinding(explanation);
  const helm = helmRollback(stuck.owners.top, changes[0], spelling);
  const { found, whyNone } = searchFixes(subject, explanation, changes, goal);
  const candidates = present([
    coming && waiting(coming, newNodes),
    helm && unproven(helm),
    ...componentRollbacks(changes).map((proposal) => unproven(proposal)),
    newNodes,
    leavingNode(stuck, goal),
    ...found,
    ...adviceFor(goal),
  ]);
  return { goal, ranked: rank({ candidates, changes, goal }), whyNone, countsNodes };
}
