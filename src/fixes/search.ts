// A cheapest-first search over combinations of steps. It is bounded by counts, never by time, so it is deterministic.
import type { Explanation } from '../explain/explanation.js';
import { sortBy, unique } from '../model/collections.js';
import { prepareFilters } from '../predicates/index.js';
import { hasProgress } from './delivery.js';
import { costOf, deliveryFor, extend, foresee, type Draft } from './draft.js';
import { isSevere } from './harm.js';
import { COST, type Step } from './step.js';
import { holdsOn, problemKey, nodeProblemsOn, type NodeProblems } from './problems.js';
import type { Proof, Setback } from './proof.js';
import { nextProblem, stepsFor } from './remedies/index.js';
import { releaseSteps, strategySteps } from './remedies/rollout.js';

const MOST_EXPANSIONS = 300;
const MOST_PROOFS = 10;
const MOST_STEPS = 8;
const MOST_FIXES = 3;
/** A fix that costs this much more than the best one is not worth the reader's time. */
const COST_SPAN = 5;
/** Added to the cost of a fix that leaves some of the workload's pods Pending, or that could not be proven. */
const SHORTCOMING = 3.5;

export interface Candidate {
  draft: Draft;
  proof: Proof;
}

interface QueuedDraft {
  /** Built only if the attempt's turn comes. */
  draft: () => Draft;
  node: string;
  /** The least that a fix by this way can cost. */
  estimate: number;
  mustClear?: string;
}

export type Judge = (draft: Draft, standing: NodeProblems) => Proof | Setback;

const isWhole = ({ proof }: Candidate): boolean => proof.caveats.length === 0 && !proof.places && !isSevere(proof.harm);
const kindsOf = ({ steps }: Draft): string[] => unique(steps.map(({ kind }) => kind));
const addsTo = (larger: Draft, smaller: Draft): boolean =>
  kindsOf(smaller).every((kind) => kindsOf(larger).includes(kind));
const titlesOf = ({ steps }: Draft): string =>
  steps
    .map(({ title }) => title)
    .sort()
    .join('\n');

function losesWork(draft: Draft): boolean {
  const delivery = deliveryFor(draft);
  return (
    delivery?.way === 'recreate' && delivery.object.kind === 'Job' && hasProgress(delivery.object, draft.subject.pods)
  );
}

export const rankOf = (candidate: Candidate): number =>
  costOf(candidate.draft) +
  (isWhole(candidate) ? 0 : SHORTCOMING) +
  (losesWork(candidate.draft) || isSevere(candidate.proof.harm) ? COST.lastResort : 0);

class Search {
  private readonly queue: QueuedDraft[] = [];
  private readonly visited = new Set<string>();
  private readonly judged = new Set<string>();

  constructor(
    private readonly explanation: Pick<Explanation, 'findings' | 'intended'>,
    private readonly judge: Judge,
    private readonly found: Candidate[],
  ) {}

  run(root: Draft, targets: readonly NodeProblems[]): Candidate[] {
    for (const { node, problems } of targets)
      this.queue.push({ draft: () => root, node: node.name, estimate: problems.length });
    for (let expansions = 0; expansions < MOST_EXPANSIONS && this.judged.size < MOST_PROOFS; expansions++) {
      const attempt = this.takeCheapest();
      if (!attempt || attempt.estimate > this.worthwhileCost()) break;
      this.pursue(attempt);
    }
    return this.best();
  }

  /** Cheapest first, without any that only adds steps to a better one, or does severe harm that another avoids. */
  private best(): Candidate[] {
    const isSafe = ({ proof }: Candidate): boolean => !isSevere(proof.harm);
    const hasSafeProof = this.found.some((candidate) => isSafe(candidate) && candidate.proof.caveats.length === 0);
    const ranked = sortBy(
      hasSafeProof ? this.found.filter(isSafe) : this.found,
      rankOf,
      ({ proof }) => -(proof.places?.placed ?? 0),
    );
    const isNeedless = (candidate: Candidate, position: number): boolean =>
      ranked
        .slice(0, position)
        .some((better) => addsTo(candidate.draft, better.draft) && (isWhole(better) || !isWhole(candidate)));
    return ranked.filter((candidate, position) => !isNeedless(candidate, position)).slice(0, MOST_FIXES);
  }

  private worthwhileCost(): number {
    const ranks = this.best().map(rankOf);
    return Math.min((ranks[0] ?? Infinity) + COST_SPAN, ranks[MOST_FIXES - 1] ?? Infinity);
  }

  private takeCheapest(): QueuedDraft | undefined {
    const cheapest = Math.min(...this.queue.map(({ estimate }) => estimate));
    return this.queue.splice(
      this.queue.findIndex(({ estimate }) => estimate === cheapest),
      1,
    )[0];
  }

  private pursue({ draft: build, node: nodeName, mustClear }: QueuedDraft): void {
    const draft = build();
    const visit = `${nodeName}\n${titlesOf(draft)}`;
    if (this.visited.has(visit) || this.found.some((better) => isWhole(better) && addsTo(draft, better.draft))) return;
    this.visited.add(visit);
    const edited = foresee(draft);
    const node = edited?.snapshot.node(nodeName);
    if (!edited || !node) return;

    const verdict = prepareFilters(edited.pod, edited.snapshot).judge(node);
    const standing = nodeProblemsOn(verdict, holdsOn(edited, this.explanation.findings), edited);
    const { problems } = standing;
    if (problems.some((problem) => problemKey(problem, node) === mustClear)) return;
    const problem = nextProblem(problems);
    if (!problem) {
      this.conclude(draft, standing);
      return;
    }
    const context = { ...edited, draft, node, isIntended: this.explanation.intended.has(nodeName) };
    for (const step of stepsFor(problem, context)) {
      this.enqueue(draft, step, nodeName, problems.length - 1, step.gradual ? undefined : problemKey(problem, node));
    }
  }

  private enqueue(draft: Draft, step: Step, node: string, problemsLeft: number, mustClear?: string): void {
    if (draft.steps.length >= MOST_STEPS) return;
    const estimate = costOf(draft) + step.cost + problemsLeft;
    this.queue.push({ draft: () => extend(draft, step), node: step.leadsTo ?? node, estimate, mustClear });
  }

  private conclude(draft: Draft, standing: NodeProblems): void {
    if (draft.steps.length === 0 || this.judged.has(titlesOf(draft))) return;
    const releases = releaseSteps(draft);
    for (const step of releases) this.enqueue(draft, step, standing.node.name, 0);
    if (releases.length > 0) return;
    this.judged.add(titlesOf(draft));
    const proof = this.judge(draft, standing);
    if (!('setback' in proof)) this.found.push({ draft, proof });
    else if (proof.setback === 'trapNode')
      this.queue.push({ draft: () => draft, node: proof.node, estimate: costOf(draft) });
    else if (proof.setback === 'stalls')
      for (const step of strategySteps(draft, proof.held)) this.enqueue(draft, step, standing.node.name, 0);
  }
}

/** The best few of the ways to open one of the target nodes, and of those that are `known` already. */
export const search = (
  root: Draft,
  targets: readonly NodeProblems[],
  explanation: Pick<Explanation, 'findings' | 'intended'>,
  judge: Judge,
  known: readonly Candidate[] = [],
): Candidate[] => new Search(explanation, judge, [...known]).run(root, targets);
