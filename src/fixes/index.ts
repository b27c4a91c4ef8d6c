// Every way out, in the order in which a careful engineer would try them.
import type { NewNodes } from '../capacity/fewest-nodes.js';
import type { Blamed } from '../changes/index.js';
import type { Explanation } from '../explain/explanation.js';
import type { Advice, Finding, Situation } from '../explain/finding.js';
import { uniqueBy } from '../model/collections.js';
import { controllerOf } from '../model/pods.js';
import { count } from '../model/prose.js';
import type { ScaleUp } from '../model/recovery.js';
import type { Fix } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { candidatesFor } from './candidates.js';
import { caveatsAboutNewNodes } from './caveats.js';
import { editsOf } from './draft-edits.js';
import { isSevere } from './harm.js';
import type { PlanOption } from './plan.js';
import { describeNewNodes, nodesFor, totalOf, type Sizing } from './scale-ups.js';
import { rankOf, type Candidate } from './search.js';
import { adviceAsFix, asFix } from './spell/fix.js';
import type { Spelling } from './spell/shell.js';
import { helmRollback } from './spell/sources.js';
import { COST } from './step.js';

export { findFocusFixes } from './named-node.js';
export { fixNeeds } from './needs.js';
export { planFor, type PlanOption, type StuckWorkload } from './plan.js';
export type { Spelling };

const MOST_SHOWN = 3;

export interface WaysOut {
  fixes: Fix[];
  scaleUps: ScaleUp[];
  /** The proven fixes, for a plan to choose from. */
  options: PlanOption[];
}

const adviceIn = (findings: readonly Finding[]): Advice[] =>
  uniqueBy(
    findings.flatMap(({ advice = [] }) => advice),
    ({ title }) => title,
  );

export const adviceFixes = (findings: readonly Finding[], snapshot: Snapshot, spelling: Spelling): Fix[] =>
  adviceIn(findings)
    .slice(0, MOST_SHOWN)
    .map((advice) => adviceAsFix(advice, snapshot, spelling));

/** Where a pod that will not go holds a claim or a port, a node more would only hide that. */
function mayNodesHelp(situation: Situation, { verdict, findings }: Explanation): boolean {
  const { pod, verdicts } = situation;
  const isHopeless =
    controllerOf(pod)?.kind === 'DaemonSet' ||
    findings[0]?.needsNoChange === true ||
    findings[0]?.code === 'PodStuckTerminating';
  const isShutOut =
    verdicts.length > 0 && verdicts.every(({ blockers }) => blockers.length > 0) && !pod.status?.nominatedNodeName;
  return (
    verdict === 'blocked' &&
    isShutOut &&
    !isHopeless &&
    !situation.origin &&
    caveatsAboutNewNodes(situation, findings).length === 0
  );
}

const nodeOnItsWay = ({ findings, waitHelps }: Explanation): Finding | undefined =>
  waitHelps === true ? findings.find(({ waitUntil }) => waitUntil !== undefined) : undefined;

/** Whether a plan should try new nodes for it. Nothing is replayed. */
export const wantsNewNodes = (situation: Situation, explanation: Explanation): boolean =>
  mayNodesHelp(situation, explanation) && !nodeOnItsWay(explanation);

export function sizingOf(findings: readonly Pick<Finding, 'code'>[]): Sizing {
  if (findings.some(({ code }) => code === 'ScaleUpAtLimit')) return 'autoscalerAtMaximum';
  // `ScaleUpRefused` says that no group of the autoscaler suits the pod, so a pool that does is none of its.
  return findings.some(({ code }) => code.startsWith('ScaleUp') && code !== 'ScaleUpRefused') ? 'autoscaler' : 'byHand';
}

function waitFix(
  { waitUntil = 0, nodesComing }: Finding,
  newNodes: NewNodes | undefined,
  snapshot: Snapshot,
  spelling: Spelling,
): Fix {
  const needed = newNodes && totalOf(newNodes.edits);
  const reach =
    needed === undefined || nodesComing === undefined
      ? []
      : nodesComing >= needed
        ? [`In the replay, ${count(needed, 'new node')} ${needed === 1 ? 'places' : 'place'} all of its pods.`]
        : [
            `${count(nodesComing, 'node')} will place only some of its pods. It needs ${needed}, so the autoscaler must ask again.`,
          ];
  const next = newNodes
    ? describeNewNodes(newNodes, snapshot, spelling).title
    : "look at the autoscaler's log and the cloud's quota";
  const time = `${new Date(waitUntil).toISOString().slice(11, 16)} UTC`;
  const notes = [...reach, `If none has come by then, ask again, or ${next}.`];
  return {
    title: `do nothing until ${time}: a node is on its way`,
    proven: false,
    commands: [],
    displaces: [],
    opens: [],
    notes,
  };
}

export function findWaysOut(
  situation: Situation,
  explanation: Explanation,
  blamed: readonly Blamed[],
  spelling: Spelling,
  countsNodes = true,
): WaysOut {
  const { pod, snapshot, owners } = situation;
  const { findings } = explanation;
  const newNodes = countsNodes && mayNodesHelp(situation, explanation) ? nodesFor(pod, snapshot) : undefined;
  const coming = nodeOnItsWay(explanation);
  const found = candidatesFor(situation, explanation, blamed);
  const hasBetter =
    coming !== undefined ||
    found.some((candidate) => rankOf(candidate) < COST.mend) ||
    (newNodes !== undefined && blamed.length > 0);
  const takes = ({ draft }: Candidate, kind: string): boolean => draft.steps.some((step) => step.kind === kind);
  const isPoolReplaced =
    blamed[0]?.isLasting === true &&
    (newNodes !== undefined || found.some((each) => !takes(each, 'uncordon') && each.proof.caveats.length === 0));
  const candidates = found.filter(
    (candidate) =>
      // A request that ran well until something else changed is not what is wrong.
      !(hasBetter && takes(candidate, 'request')) &&
      !((takes(candidate, 'priority') || isSevere(candidate.proof.harm)) && candidate.proof.caveats.length > 0) &&
      !((newNodes ?? coming) && candidate.proof.harm.strands) &&
      !((newNodes ?? coming) && takes(candidate, 'request') && isSevere(candidate.proof.harm)) &&
      !(isPoolReplaced && takes(candidate, 'uncordon')),
  );
  const spelled = new Map(candidates.map((candidate) => [asFix(candidate, spelling), candidate]));
  // The backlog of a Job that took the room would take that of new nodes too, so it gives way first.
  const isJobToBlame = blamed[0]?.code.startsWith('Neighbour') === true && blamed[0].objects[0]?.kind === 'Job';
  const placeOf = (candidate: Candidate): number =>
    isJobToBlame && takes(candidate, 'limitJob') && candidate.proof.caveats.length === 0
      ? Math.min(rankOf(candidate), COST.complete)
      : rankOf(candidate);
  const ranked = (from: number, below: number): Fix[] =>
    [...spelled]
      .filter(([, candidate]) => placeOf(candidate) >= from && placeOf(candidate) < below)
      .map(([fix]) => fix);
  const [before, gentle, costly] = [
    ranked(0, COST.supply),
    ranked(COST.supply, COST.drop),
    ranked(COST.drop, Infinity),
  ];
  const needsLastResort = !newNodes && !coming && ![...before, ...gentle].some(({ proven }) => proven);
  const advised = (isLastResort: boolean): Fix[] =>
    adviceIn(findings)
      .filter(({ lastResort = false }) => lastResort === isLastResort && (!lastResort || needsLastResort))
      .map((each) => adviceAsFix(each, snapshot, spelling));
  const rollback =
    blamed[0]?.code === 'TemplateChanged' && owners.top
      ? helmRollback(owners.top, blamed[0].isOfLastRevision === true, spelling)
      : undefined;
  const first = [
    ...(coming ? [waitFix(coming, newNodes, snapshot, spelling)] : []),
    ...(rollback ? [rollback] : []),
    ...before,
  ];
  const [urgent, lastResorts] = [advised(false), advised(true)];
  const fallbacks = candidates.length === 0 ? lastResorts : lastResorts.slice(0, urgent.length > 0 ? 0 : 1);
  const all = uniqueBy(
    [...first, ...gentle, ...urgent, ...costly.slice(0, 1), ...fallbacks, ...costly.slice(1)],
    ({ commands, title }) => commands[0] ?? title,
  );

  // Advice never crowds out the only fix that was replayed.
  const shown = all.slice(0, MOST_SHOWN - Number(newNodes !== undefined && !coming));
  const replayed = all.find(({ proven }) => proven) ?? all.find((fix) => spelled.has(fix));
  const fixes = !replayed || shown.includes(replayed) ? shown : shown.with(-1, replayed);
  const withHelm = (fix: Fix): Fix =>
    rollback ? { ...fix, notes: [...(fix.notes ?? []), `Or ${rollback.title}: ${rollback.commands.join()}`] } : fix;
  const position = fixes.filter((fix) => first.includes(fix)).length;
  return {
    fixes,
    scaleUps:
      newNodes && !coming
        ? [{ ...describeNewNodes(newNodes, snapshot, spelling, sizingOf(findings)), proven: true, position }]
        : [],
    options: [...spelled].flatMap(([fix, candidate]) => optionOf(withHelm(fix), candidate)),
  };
}

const optionOf = (fix: Fix, candidate: Candidate): PlanOption[] =>
  fix.proven && fix.commands.length > 0 && fix.displaces.length === 0
    ? [{ fix, edits: editsOf(candidate.draft), rank: rankOf(candidate) }]
    : [];
