// A cheapest-first search over combinations of steps. It is bounded by counts, never by time, so it is deterministic.
import type { Blamed } from '../changes/index.js';
import { describeRejection } from '../explain/blocker-messages.js';
import type { Explanation } from '../explain/explanation.js';
import { sortBy } from '../model/collections.js';
import { listOf } from '../model/prose.js';
import { isPasted } from '../model/unprinted.js';
import { prepareFilters, replay } from '../predicates/index.js';
import { isOutdated } from '../simulate/revisions.js';
import { whyTemplateIsIgnored } from './delivery.js';
import { costOfSteps, editedPodOf, emptyDraft, extend, type Draft, type Step } from './draft.js';
import { judgeDraft, reversalsOf } from './drafted.js';
import { harmsSeverely, isSetback, type Candidate, type Goal, type Setback } from './judge.js';
import { holdsOn, mayGoTo, nodeProblemsOn, problemKey, targetsAmong, type NodeProblems } from './problems.js';
import { costOf, isWhole, MOST_FIXES } from './ranking.js';
import { nextProblem, stepsFor } from './remedies/index.js';
import { releaseSteps, strategySteps } from './remedies/rollout.js';
import type { Subject } from './subject.js';

const MOST_EXPANSIONS = 300;
const MOST_PROOFS = 10;
const MOST_STEPS = 8;
/** A fix that costs this much more than the best one is not worth the reader's time. */
const COST_SPAN = 5;
interface QueuedDraft {
  /** Built only if the attempt's turn comes. */
  draft: () => Draft;
  node: string;
  /** The least that a fix by this way can cost. */
  estimate: number;
  mustClear?: string;
}

export interface SearchResult {
  found: Candidate[];
  /** The first thing that was tried in vain, or else the first problem without a remedy. */
  whyNone?: string;
}

type Judge = (draft: Draft, opened?: NodeProblems) => Candidate | Setback;

const addsTo = (kinds: readonly string[] = [], smaller: Candidate): boolean =>
  (smaller.proposal.kinds ?? []).every((kind) => kinds.includes(kind));

const titlesOf = ({ steps }: Draft): string =>
  steps
    .map(({ title }) => title)
    .sort()
    .join('\n');

export class Search {
  private readonly queue: QueuedDraft[] = [];
  private readonly visited = new Set<string>();
  private readonly judged = new Set<string>();

  private readonly found: Candidate[] = [];
  private setback?: string;
  private deadEnd?: string;

  constructor(
    private readonly explanation: Pick<Explanation, 'findings' | 'intended'>,
    private readonly judge: Judge,
  ) {}

  /** The best few of the ways to open one of the target nodes, and of the drafts that are `known` already. */
  run(root: Draft, targets: readonly NodeProblems[], known: readonly Draft[] = []): SearchResult {
    for (const draft of known) this.submit(draft);
    for (const { node, problems } of targets)
      this.queue.push({ draft: () => root, node: node.name, estimate: problems.length });
    for (let expansions = 0; expansions < MOST_EXPANSIONS && this.judged.size < MOST_PROOFS; expansions++) {
      const attempt = this.takeCheapest();
      if (!attempt || attempt.estimate > this.worthwhileCost()) break;
      this.pursue(attempt);
    }
    return { found: this.best(), whyNone: this.setback ?? this.deadEnd };
  }

  /** Cheapest first, without any that only adds steps to a better one, or does severe harm that another avoids. */
  private best(): Candidate[] {
    const safe = this.found.filter((candidate) => !harmsSeverely(candidate));
    const candidates = safe.some(({ isProven }) => isProven) ? safe : this.found;
    const ranked = sortBy(candidates, costOf, ({ places }) => -(places?.placed ?? 0));
    const isNeedless = (candidate: Candidate, position: number): boolean =>
      ranked
        .slice(0, position)
        .some((better) => addsTo(candidate.proposal.kinds, better) && (isWhole(better) || !isWhole(candidate)));
    return ranked.filter((candidate, position) => !isNeedless(candidate, position)).slice(0, MOST_FIXES);
  }

  private worthwhileCost(): number {
    const ranks = this.best().map(costOf);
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
    const kinds = draft.steps.map(({ kind }) => kind);
    if (this.visited.has(visit) || this.found.some((better) => isWhole(better) && addsTo(kinds, better))) return;
    this.visited.add(visit);
    const edited = editedPodOf(draft);
    const node = edited?.snapshot.node(nodeName);
    if (!edited) this.setback ??= 'a webhook changes the field that a fix would, so the new pod cannot be foreseen';
    if (!edited || !node) return;

    const verdict = prepareFilters(edited.pod, edited.snapshot).judge(node);
    const opened = nodeProblemsOn(verdict, holdsOn(edited, this.explanation.findings), edited);
    const { problems } = opened;
    if (problems.some((problem) => problemKey(problem, node) === mustClear)) return;
    const problem = nextProblem(problems);
    if (!problem) {
      this.conclude(draft, opened);
      return;
    }
    const context = { ...edited, draft, node, isIntended: this.explanation.intended.has(nodeName) };
    const steps = stepsFor(problem, context);
    if (steps.length === 0 && 'rule' in problem)
      this.deadEnd ??= `the nearest node, ${nodeName}, ${describeRejection({ node, blocker: problem })}, and no safe edit changes that`;
    for (const step of steps) {
      this.enqueue(draft, step, nodeName, problems.length - 1, step.gradual ? undefined : problemKey(problem, node));
    }
  }

  private enqueue(draft: Draft, step: Step, node: string, problemsLeft: number, mustClear?: string): void {
    if (draft.steps.length >= MOST_STEPS) return;
    const estimate = costOfSteps(draft) + step.cost + problemsLeft;
    this.queue.push({ draft: () => extend(draft, step), node: step.leadsTo ?? node, estimate, mustClear });
  }

  private conclude(draft: Draft, opened: NodeProblems): void {
    if (draft.steps.length === 0 || this.judged.has(titlesOf(draft))) return;
    const releases = releaseSteps(draft);
    for (const step of releases) this.enqueue(draft, step, opened.node.name, 0);
    if (releases.length > 0) return;
    this.judged.add(titlesOf(draft));
    const { trap, stalls } = this.submit(draft, opened) ?? {};
    if (trap) this.queue.push({ draft: () => draft, node: trap, estimate: costOfSteps(draft) });
    for (const step of stalls ? strategySteps(draft, stalls) : []) this.enqueue(draft, step, opened.node.name, 0);
  }

  private submit(draft: Draft, opened?: NodeProblems): Setback | undefined {
    const result = this.judge(draft, opened);
    if (!isSetback(result)) return void this.found.push(result);
    this.setback ??= `it would not do to ${listOf(draft.steps.map(({ title }) => title))}, since ${result.why}`;
    return result;
  }
}

/** A StatefulSet never replaces a Pending pod, even when its template has been mended since. */
function firstDraft(subject: Subject): Draft {
  const draft = emptyDraft(subject);
  const { pod, workload } = subject;
  if (!workload || !isOutdated(pod, workload) || whyTemplateIsIgnored(workload, pod)) return draft;
  const title = `have ${pod.metadata.name} made anew from the current template`;
  const notes = [
    'The template has changed since the pod was made, and a StatefulSet does not replace a pod that never ran.',
  ];
  return extend(draft, { kind: 'replacePod', title, cost: 0, edit: { type: 'replacePod' }, notes });
}

/** The edits that take a change back or open a node. */
export function searchFixes(
  subject: Subject,
  explanation: Explanation,
  changes: readonly Blamed[],
  goal: Goal,
): SearchResult {
  const { pod, verdicts } = subject;
  const { verdict, findings, waitHelps, intended } = explanation;
  if (verdict !== 'blocked' || verdicts.length === 0) return { found: [] };
  // Where only the scheduler's word gives the cause, an edit would mend something else.
  if (isPasted(pod) && !findings[0]?.nodes) return { found: [] };
  const root = firstDraft(subject);
  const next = editedPodOf(root);
  const holds = next && holdsOn(next, findings);
  const nodes = holds
    ? (next.pod === pod ? verdicts : replay(next.pod, next.snapshot)).map((each) => nodeProblemsOn(each, holds, next))
    : [];
  // With a node open, or promised to it, the pod waits for something that no edit brings sooner.
  const isOpen = nodes.some(({ problems, unchecked }) => problems.length + unchecked.length === 0);
  const isPromised = pod.status?.nominatedNodeName !== undefined && waitHelps === true;
  if (root.steps.length === 0 && (isOpen || isPromised || findings[0]?.needsNoChange)) return { found: [] };
  const targets = targetsAmong(
    nodes.filter(({ node }) => mayGoTo(node, subject, explanation)),
    intended,
  );
  const search = new Search(explanation, (draft, opened) => judgeDraft(draft, goal, opened));
  return search.run(root, targets, reversalsOf(subject, changes));
}
