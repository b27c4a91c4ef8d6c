// What to do today, so that a loss strands less. Each remedy is proven by replaying the loss after it.
import type { NewNodes } from '../capacity/fewest-nodes.js';
import { forecast, HUGE, MOST_WORK, strandedPods, workOf, type Forecast, type Maintenance } from '../drain/forecast.js';
import { estimateAfter, growthFor, poolsFor } from '../drain/steps.js';
import { unproven, type Goal } from '../fixes/judge.js';
import { newNodesStep } from '../fixes/scale-ups.js';
import type { Spelling } from '../fixes/spell/commands.js';
import { asFix } from '../fixes/spell/fix.js';
import { flatten, groupBy, isDefined, unique } from '../model/collections.js';
import { COST, type Edit, type Proposal } from '../model/edit.js';
import { describeWorkload } from '../model/owners.js';
import { claimNamesOf, isSimulated } from '../model/pods.js';
import { listOf } from '../model/prose.js';
import type { AuditRemedy, DrainStep } from '../model/report.js';
import { replay } from '../predicates/index.js';
import { prove } from '../simulate/prove.js';
import { nameOfLoss, type LossGroup } from './losses.js';

/** What the causes of one stranded workload propose, best first. */
export interface Suggestions {
  id: string;
  goal: Goal;
  proposals: readonly Proposal[];
}

const MOST_MEMBERS = 12;
const MOST_GROWTHS = 3;
const MOST_PROPOSALS = 4;

/** Edits that give up no pod, no data and no replica. Nobody should do those for a loss that may never come. */
const HARMLESS: readonly Edit['type'][] = [
  'patch',
  'merge',
  'annotate',
  'create',
  'rollBack',
  'label',
  'uncordon',
  'untaint',
];

const namesOfCovered = (members: readonly Maintenance[], edits: readonly Edit[], clears: readonly string[]): string[] =>
  members
    .filter((member, position) => {
      const after = position > 0 ? forecast(member, edits) : undefined;
      return !clears.some((id) => after?.shortfalls.has(id));
    })
    .map(nameOfLoss);

function asOneStep(
  pools: readonly NewNodes[],
  { loss, snapshot }: Maintenance,
  spelling: Spelling,
  caveat?: string,
): DrainStep {
  // Nodes in the zone that is lost would be no help, so the zone is then always named.
  const steps = pools.map(({ edits, zoneMatters }) =>
    newNodesStep({ edits, zoneMatters: zoneMatters || loss?.zone !== undefined }, snapshot, spelling),
  );
  const notes = unique([caveat, ...steps.flatMap((step) => step.notes)]).filter(isDefined);
  return {
    title: steps.map(({ title }) => title).join(', and '),
    commands: steps.flatMap(({ commands }) => commands),
    nodes: steps.flatMap(({ nodes }) => nodes),
    notes: notes.length > 0 ? notes : undefined,
  };
}

/** For a loss that is too large to search: the nodes that one replay opens as pods need them, as an autoscaler would. */
function estimatedNodes(member: Maintenance, before: Forecast, spelling: Spelling): AuditRemedy[] {
  const pools = poolsFor(before, member);
  const samples = flatten(pools);
  const { counts } = estimateAfter(before, samples, member);
  const added = pools
    .map((pool) =>
      pool.map((sample) => ({
        type: 'addNodes' as const,
        like: sample.name,
        count: counts[samples.indexOf(sample)] ?? 0,
      })),
    )
    .map((edits) => ({ edits: edits.filter(({ count }) => count > 0), zoneMatters: false }))
    .filter(({ edits }) => edits.length > 0);
  const caveat = `An estimate from one replay of the loss of ${nameOfLoss(member)}, which moves too many pods for a search.`;
  return added.length > 0
    ? [{ ...asOneStep(added, member, spelling, caveat), proven: false, covers: [], clears: [] }]
    : [];
}

/** The fewest nodes for the worst member, then for the worst of those that they do not cover. */
function newNodesAgainst(members: readonly Maintenance[], worst: Forecast, spelling: Spelling): AuditRemedy[] {
  const remedies: AuditRemedy[] = [];
  for (let left = members; left[0] && remedies.length < MOST_GROWTHS;) {
    const [member] = left;
    const before = member === members[0] ? worst : forecast(member);
    const growths = growthFor(member, [], before);
    const after = growths.at(-1)?.after ?? before;
    const clears = [...before.shortfalls.keys()].filter((id) => !after.shortfalls.has(id)).sort();
    if (clears.length === 0) break;
    const covers = namesOfCovered(
      left,
      growths.flatMap(({ newNodes }) => newNodes.edits),
      clears,
    );
    const caveat = growths.every(({ isFewest }) => isFewest)
      ? undefined
      : 'Fewer may do: the fewest were not searched for.';
    remedies.push({
      ...asOneStep(
        growths.map(({ newNodes }) => newNodes),
        member,
        spelling,
        caveat,
      ),
      proven: true,
      covers,
      clears,
    });
    left = left.filter((each) => !covers.includes(nameOfLoss(each)));
  }
  return remedies;
}

/** The proposal as it applies today, when the pods that it was made for do not exist yet. */
function forToday(proposal: Proposal): Proposal[] {
  const edits = (proposal.edits ?? []).filter((edit) => edit.type !== 'delete' || !edit.pods.every(isSimulated));
  const isHarmless = (edit: Edit): boolean =>
    HARMLESS.includes(edit.type) && !('object' in edit && edit.object.kind === 'Pod');
  return edits.every(isHarmless) && !proposal.losesWork && !proposal.lastResort ? [{ ...proposal, edits }] : [];
}

/** The best proposal after which the workload keeps its pods and no other loses any. For a restart, else advice. */
function changeAgainst(members: LossGroup['members'], { id, goal, proposals }: Suggestions, spelling: Spelling) {
  const [member] = members;
  const possible = proposals.flatMap(forToday).slice(0, MOST_PROPOSALS);
  const editsOf = ({ edits = [], byHand = [] }: Proposal): Edit[] => [...edits, ...byHand];
  const holds = (proposal: Proposal): boolean => {
    const [edits, { doubts = [] }] = [editsOf(proposal), proposal];
    if (edits.length === 0 || doubts.length > 0 || forecast(member, edits).shortfalls.has(id)) return false;
    const { harm, outcome } = prove(member.snapshot, edits, [], { countsOnly: true });
    return harm.displaces.length === 0 && !harm.isOutage && !outcome.workloads.get(id)?.outdated;
  };
  const proven = possible.find(holds);
  const proposal = proven ?? (member.loss?.workload && possible.find((each) => editsOf(each).length === 0));
  if (!proposal) return [];
  const { title, commands, notes, undo, yaml } = asFix(unproven(proposal), goal, spelling);
  const covers = proven ? namesOfCovered(members, editsOf(proposal), [id]) : [];
  const remedy = { title, commands, notes, undo, yaml, proven: Boolean(proven), covers, clears: proven ? [id] : [] };
  return [{ id, remedy, isCheap: proven !== undefined && (proposal.cost ?? 0) < COST.supply }];
}

/** No edit moves a volume. */
function volumeAdvice({ shortfalls }: Forecast, { loss }: Maintenance, proven: readonly AuditRemedy[]): AuditRemedy[] {
  const tied = [...shortfalls].filter(([id, shortfall]) => {
    const [pod] = strandedPods(shortfall);
    if (!loss?.zone || !pod || claimNamesOf(pod).length === 0 || proven.some(({ clears }) => clears.includes(id)))
      return false;
    return replay(pod, shortfall.run.snapshot).every(({ blockers }) =>
      blockers.some(({ rule }) => rule === 'VolumeBinding' || rule === 'VolumeZone'),
    );
  });
  const names = listOf(tied.map(([, { progress }]) => describeWorkload(progress.workload)));
  const notes = [
    'Use a class that replicates across zones, or replicas that can serve without the member that is lost.',
  ];
  const title = `keep the data of ${names} outside the zone too`;
  return tied.length > 0 ? [{ title, commands: [], notes, proven: false, covers: [], clears: [] }] : [];
}

/** A change that is dearer than new nodes is offered for a restart, and where they are no help. */
export function remediesAgainst(
  all: LossGroup['members'],
  worst: Forecast,
  suggestions: readonly Suggestions[],
  spelling: Spelling,
): AuditRemedy[] {
  const [first, ...others] = all;
  const members = [first, ...others.slice(0, Math.min(MOST_MEMBERS, MOST_WORK / workOf(first)))] as const;
  const nodes =
    workOf(first) > HUGE ? estimatedNodes(first, worst, spelling) : newNodesAgainst(members, worst, spelling);
  const changes = suggestions.flatMap((each) => changeAgainst(members, each, spelling));
  const isWanted = (id: string): boolean => first.loss?.workload !== undefined || !nodes[0]?.clears.includes(id);
  const remedies = [
    ...changes.filter(({ isCheap }) => isCheap).map(({ remedy }) => remedy),
    ...nodes,
    ...changes.filter(({ id, isCheap }) => !isCheap && isWanted(id)).map(({ remedy }) => remedy),
  ];
  remedies.push(...volumeAdvice(worst, first, remedies));
  return [
    ...groupBy(remedies, ({ title, commands, covers }) => JSON.stringify([title, commands, covers])).values(),
  ].map((same) => ({ ...same[0], clears: unique(same.flatMap(({ clears }) => clears)) }));
}
