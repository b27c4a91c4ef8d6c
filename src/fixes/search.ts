// A cheapest-first search over combinations of steps. It is bounded by counts, never by time, so it is deterministic.
import type { Blamed } from '../changes/index.js';
import { describeRejection } from '../explain/blocker-messages.js';
import type { Case } from '../explain/case.js';
import type { Explanation } from '../explain/explanation.js';
import { explain } from '../explain/index.js';
import { operatorOf } from '../knowledge/owners.js';
import { own, present } from '../model/collections.js';
import { COST, type Edit, type Spelling, type Step } from '../model/edit.js';
import { fingerprint, setAt } from '../model/patch.js';
import { isPlaced } from '../model/pods.js';
import { listOf } from '../model/prose.js';
import type { Fix } from '../model/report.js';
import { describeLabel } from '../model/selectors.js';
import type { NodeInfo } from '../model/snapshot.js';
import { isPasted } from '../model/unprinted.js';
import { HOSTNAME } from '../model/well-known.js';
import { replay } from '../predicates/index.js';
import { ordinalOf } from '../simulate/controller-pods.js';
import { isOutdated } from '../simulate/revisions.js';
import { costOfSteps, editedPodOf, emptyDraft, extend, type Draft } from './draft.js';
import { judgeDraft, UNFORESEEN } from './drafted.js';
import { isSetback, type Candidate, type Setback } from './judge.js';
import { nodesAllowed, problemKey, problemsOf, problemsOn, targetsAmong, type NodeProblems } from './problems.js';
import { costOf, isWorthProving, MOST_FIXES, rank, type Choice } from './ranking.js';
import { nextProblem, stepsFor } from './remedies/index.js';
import { strategySteps } from './remedies/room.js';
import { asFix } from './spell/fix.js';
import { goalOf, subjectOf, whyTemplateIsIgnored, type Subject } from './subject.js';

const MOST_EXPANSIONS = 300;
const MOST_PROOFS = 10;
const MOST_STEPS = 8;
const CHANGES_TAKEN_BACK = 2;
/** A fix that costs this much more than the best one is not worth the reader's time. */
const COST_SPAN = 5;

interface Branch {
  draft: Draft;
  /** Taken only if the branch's turn comes. */
  step?: Step;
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

/** The same for drafts that change the same, in whichever order. */
const identityOf = ({ spec, workloadPatch, edits }: Draft): string =>
  fingerprint([spec, workloadPatch, edits.map(fingerprint).sort()]);

/** Lets an edit to the template reach a pod that a pause or a partition would keep on the old one. */
function releaseStep({ workload, delivery, subject: { pod, hypothetical } }: Draft): Step | undefined {
  if (!workload || hypothetical || delivery?.way !== 'byHand' || !whyTemplateIsIgnored(workload, pod)) return undefined;
  const release = { kind: 'release', cost: COST.adjust };
  if (workload.kind === 'Deployment') {
    const notes = ['Whatever else was changed during the pause rolls out too.'];
    const workloadPatch = [setAt(workload, ['spec', 'paused'], false)];
    return { ...release, title: 'resume the rollout', workloadPatch, notes };
  }
  const ordinal = ordinalOf(pod.metadata);
  const workloadPatch = [setAt(workload, ['spec', 'updateStrategy', 'rollingUpdate', 'partition'], ordinal)];
  const note = `Every member from ordinal ${ordinal} up then gets the present template, which the partition was holding back.`;
  return { ...release, title: `lower the partition to ${ordinal}`, workloadPatch, notes: [note] };
}

class Search {
  private readonly queue: Branch[] = [];
  private readonly visited = new Set<string>();
  private readonly judged = new Set<string>();
  private best: Candidate[] = [];
  private costLimit = Infinity;
  private setback?: string;
  private deadEnd?: string;

  /** `choice` starts with the candidates that there are already, beside which some fixes would not be offered. */
  constructor(
    private choice: Choice,
    private readonly intended: ReadonlySet<string>,
  ) {}

  /** The best few of the ways to open one of the target nodes, and of the drafts that are `known` already. */
  run(root: Draft, targets: readonly NodeProblems[], known: readonly Draft[] = []): SearchResult {
    for (const draft of known) this.submit(draft);
    for (const { node, problems } of targets)
      this.queue.push({ draft: root, node: node.name, estimate: problems.length });
    for (let expansions = 0; expansions < MOST_EXPANSIONS && this.judged.size < MOST_PROOFS; expansions++) {
      const estimates = this.queue.map(({ estimate }) => estimate);
      const [branch] = this.queue.splice(estimates.indexOf(Math.min(...estimates)), 1);
      if (!branch || branch.estimate > this.costLimit) break;
      this.pursue(branch);
    }
    return { found: this.best, whyNone: this.setback ?? this.deadEnd };
  }

  private pursue({ draft: before, step, node: name, estimate, mustClear }: Branch): void {
    const kinds = present([...before.steps, step]).map(({ kind }) => kind);
    if (!isWorthProving(kinds, this.choice)) {
      this.costLimit = Math.min(this.costLimit, estimate + COST_SPAN);
      return;
    }
    const confirmed = step?.confirm?.();
    if (step?.confirm && !confirmed) return;
    const draft = step ? extend(before, confirmed ? { ...step, notes: [confirmed] } : step) : before;
    const visit = name + identityOf(draft);
    if (this.visited.has(visit)) return;
    this.visited.add(visit);

    const edited = editedPodOf(draft);
    const node = edited?.snapshot.node(name);
    if (!edited) this.setback ??= UNFORESEEN;
    if (!edited || !node) return;
    const opened = problemsOn(node, edited, this.choice.goal.findings);
    const { problems } = opened;
    if (problems.some((problem) => problemKey(problem, node) === mustClear)) return;
    const problem = nextProblem(problems);
    if (!problem) {
      this.conclude(draft, opened);
      return;
    }
    const context = { ...draft, ...edited, node, isIntended: this.intended.has(name), choice: this.choice };
    const steps = stepsFor(problem, context);
    if (steps.every(({ confirm }) => confirm) && 'rule' in problem)
      this.deadEnd ??= `the nearest node, ${name}, ${describeRejection({ node, blocker: problem })}, and no safe edit changes that`;
    this.enqueue(draft, steps, name, problems.length - 1, problemKey(problem, node));
  }

  private enqueue(draft: Draft, steps: readonly Step[], node: string, problemsLeft = 0, problem?: string): void {
    for (const step of draft.steps.length < MOST_STEPS ? steps : []) {
      const estimate = costOfSteps(draft.steps) + step.cost + problemsLeft;
      const mustClear = step.gradual ? undefined : problem;
      this.queue.push({ draft, step, node: step.leadsTo ?? node, estimate, mustClear });
    }
  }

  private conclude(draft: Draft, opened: NodeProblems): void {
    const [identity, release] = [identityOf(draft), releaseStep(draft)];
    if (draft.steps.length === 0 || this.judged.has(identity)) return;
    if (release) {
      this.enqueue(draft, [release], opened.node.name);
      return;
    }
    this.judged.add(identity);
    const { trap, stalls } = this.submit(draft, opened) ?? {};
    if (trap) this.queue.push({ draft, node: trap, estimate: costOfSteps(draft.steps) });
    if (stalls) this.enqueue(draft, strategySteps(draft, stalls), opened.node.name);
  }

  private submit(draft: Draft, opened?: NodeProblems): Setback | undefined {
    const result = judgeDraft(draft, this.choice.goal, opened);
    if (isSetback(result)) {
      this.setback ??= `it would not do to ${listOf(draft.steps.map(({ title }) => title))}, since ${result.why}`;
      return result;
    }
    this.choice = { ...this.choice, candidates: [...this.choice.candidates, result] };
    const contenders = [...this.best, result];
    this.best = rank(this.choice)
      .filter((candidate) => contenders.includes(candidate))
      .slice(0, MOST_FIXES);
    const toBeat = this.best.length < MOST_FIXES ? Infinity : Math.max(...this.best.map(costOf));
    this.costLimit = Math.min(this.costLimit, costOf(result) + COST_SPAN, toBeat);
    return undefined;
  }
}

/** A StatefulSet never replaces a Pending pod, even when its template has been mended since. */
function firstDraft(subject: Subject): Draft {
  const { pod, workload } = subject;
  if (!workload || !isOutdated(pod, workload) || whyTemplateIsIgnored(workload, pod)) return emptyDraft(subject);
  return extend(emptyDraft(subject), {
    kind: 'replacePod',
    title: `have ${pod.metadata.name} made anew from the current template`,
    cost: 0,
    specPatch: [],
    notes: [
      'The template has changed since the pod was made, and a StatefulSet does not replace a pod that never ran.',
    ],
  });
}

/** kubectl refuses to roll back a paused Deployment, and an operator puts back its own template and replicas. */
const canBeMade = (edit: Edit): boolean =>
  (edit.type !== 'rollBack' && edit.type !== 'scale') ||
  !(operatorOf(edit.object) ?? (edit.type === 'rollBack' && 'paused' in edit.object.spec && edit.object.spec.paused));

/** Taking a change back is a fix like any other: a draft of one step. */
const reversalsOf = (subject: Subject, changes: readonly Blamed[]): Draft[] =>
  changes
    .slice(0, CHANGES_TAKEN_BACK)
    .flatMap(({ reversals }) => present(reversals))
    .filter(({ edits = [] }) => edits.every(canBeMade))
    .map(({ cost = COST.undo, ...step }, order) => extend(emptyDraft(subject), { ...step, cost: cost + order / 10 }));

/** The edits that take a change back or open a node. */
export function searchFixes(subject: Subject, explanation: Explanation, choice: Choice): SearchResult {
  const { pod, verdicts } = subject;
  const { verdict, findings, waitHelps, intended } = explanation;
  // Where only the scheduler's word gives the cause, an edit would mend something else.
  if (verdict !== 'blocked' || verdicts.length === 0 || (isPasted(pod) && !findings[0]?.nodes)) return { found: [] };
  const root = firstDraft(subject);
  const next = editedPodOf(root);
  const judged = next && (next.pod === pod ? verdicts : replay(next.pod, next.snapshot));
  const nodes = judged ? judged.map(problemsOf(next, findings)) : [];
  // With a node open, or promised to it, the pod waits for something that no edit brings sooner.
  const isOpen = nodes.some(({ problems, unchecked }) => problems.length + unchecked.length === 0);
  const isPromised = pod.status?.nominatedNodeName !== undefined && waitHelps === true;
  if (root.steps.length === 0 && (isOpen || isPromised || findings[0]?.needsNoChange)) return { found: [] };
  const usable = nodes.filter(nodesAllowed(subject, explanation));
  return new Search(choice, intended).run(root, targetsAmong(usable, intended), reversalsOf(subject, choice.changes));
}

/** A role that only this node has says more than its name does. */
function attraction(node: NodeInfo, { spec, snapshot }: Subject): Step | undefined {
  const isOnlyHere = (key: string): boolean =>
    key in node.labels &&
    snapshot.nodes.every((other) => other === node || own(other.labels, key) !== node.labels[key]);
  const roles = Object.keys(node.labels).filter((key) => key.startsWith('node-role.kubernetes.io/'));
  const key = [...roles.sort(), HOSTNAME].find(isOnlyHere);
  if (key === undefined) return undefined;
  const value = node.labels[key] ?? '';
  return {
    kind: 'select',
    title: `add nodeSelector ${describeLabel(key, value)}`,
    cost: COST.complete,
    specPatch: [setAt(spec, ['nodeSelector', key], value)],
    notes: [`The pod can then run only on ${node.name}.`],
  };
}

/** For `--node`: what would let the pod onto that node, or draw it there. */
export function findFocusFixes(stuck: Case, nodeName: string, spelling: Spelling): Fix[] {
  const { pod, snapshot } = stuck;
  const node = snapshot.node(nodeName);
  if (!node || pod.spec.nodeName === nodeName) return [];
  const subject = subjectOf(stuck);
  const unbound = { pod: { ...pod, spec: { ...pod.spec, nodeName: undefined } }, snapshot };
  const root = emptyDraft({ ...subject, ...unbound });
  const target = problemsOn(node, unbound);
  const goal = goalOf(subject, target.problems.length > 0 ? explain(stuck).findings : []);
  const choice = { candidates: [], changes: [], goal };
  const search = new Search(choice, new Set([nodeName]));
  const step = isPlaced(pod) && target.problems.length + target.unchecked.length === 0 && attraction(node, subject);
  const { found } = search.run(root, [target], step ? [extend(root, step)] : []);
  return found.map((candidate) => asFix(candidate, goal, spelling));
}
