// Every way out, in the order in which a careful engineer would try them.
import type { NewNodes } from '../capacity/fewest-nodes.js';
import type { Blamed } from '../changes/index.js';
import type { Case } from '../explain/case.js';
import type { Explanation } from '../explain/explanation.js';
import type { Advice, Finding } from '../explain/finding.js';
import { uniqueBy } from '../model/collections.js';
import { controllerOf } from '../model/pods.js';
import { count } from '../model/prose.js';
import type { ScaleUp } from '../model/recovery.js';
import type { Fix } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { candidatesFor } from './candidates.js';
import { caveatsAboutNewNodes } from './caveats.js';
import { editsOf } from './draft-edits.js';
import { placeAmongFixes, worthOffering } from './offered.js';
import type { PlanOption } from './plan.js';
import { asScaleUp, describeNewNodes, nodesFor, totalOf, type Sizing } from './scale-ups.js';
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
function mayNodesHelp(situation: Case, { verdict, findings }: Explanation): boolean {
  const { pod, verdicts } = situation;
  const isHopeless =
    controllerOf(pod)?.kind === 'DaemonSet' ||
    findings[0]?.needsNoChange === true ||
    findings[0]?.traits.newNodeHidesIt === true;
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
export const wantsNewNodes = (situation: Case, explanation: Explanation): boolean =>
  mayNodesHelp(situation, explanation) && !nodeOnItsWay(explanation);

export function sizingOf(findings: readonly Pick<Finding, 'traits'>[]): Sizing {
  if (findings.some(({ traits }) => traits.nodeGroup === 'atMaximum')) return 'autoscalerAtMaximum';
  return findings.some(({ traits }) => traits.nodeGroup) ? 'autoscaler' : 'byHand';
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
  situation: Case,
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
  const candidates = worthOffering(found, blamed, {
    areOffered: newNodes !== undefined,
    areComing: coming !== undefined,
  });
  const spelled = new Map(candidates.map((candidate) => [asFix(candidate, spelling), candidate]));
  const placeOf = (candidate: Candidate): number => placeAmongFixes(candidate, blamed, snapshot);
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
    blamed[0]?.isOfLastRevision !== undefined && owners.top
      ? helmRollback(owners.top, blamed[0].isOfLastRevision, spelling)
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
    rollback?.commands.length
      ? { ...fix, notes: [...(fix.notes ?? []), `Or ${rollback.title}: ${rollback.commands.join()}`] }
      : fix;
  const position = fixes.filter((fix) => first.includes(fix)).length;
  return {
    fixes,
    scaleUps:
      newNodes && !coming
        ? [{ ...asScaleUp(describeNewNodes(newNodes, snapshot, spelling, sizingOf(findings)), situation), position }]
        : [],
    options: [...spelled].flatMap(([fix, candidate]) =>
      optionsOf(fix, candidate, spelling).map((one) => ({ ...one, fix: withHelm(one.fix) })),
    ),
  };
}

function optionsOf(fix: Fix, candidate: Candidate, spelling: Spelling): PlanOption[] {
  const { draft, proof } = candidate;
  if (fix.commands.length === 0 || fix.displaces.length > 0) return [];
  if (fix.proven) return [{ fix, edits: editsOf(draft), rank: rankOf(candidate) }];
  if (!proof.isContested) return [];
  // Its turn comes after new nodes, which may have taken its rivals.
  const rank = Math.max(rankOf(candidate), COST.supply);
  return [{ fix: asFix({ draft, proof: { ...proof, caveats: [] } }, spelling), edits: editsOf(draft), rank }];
}
