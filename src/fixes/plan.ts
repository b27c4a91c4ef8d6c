// One list of steps for all that is stuck. Fixes that work alone may count on the same room, so they are replayed together.
import { fewestNodes } from '../capacity/fewest-nodes.js';
import { samplesFor } from '../capacity/samples.js';
import { sortBy, uniqueBy } from '../model/collections.js';
import type { Edit } from '../model/edit.js';
import type { Pod } from '../model/kube/index.js';
import { isPlaced, isTerminating } from '../model/pods.js';
import type { Plan, PlanStep } from '../model/recovery.js';
import type { Fix } from '../model/report.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import { workloadPods } from '../model/workload-names.js';
import { settle, type Outcome } from '../simulate/settle.js';
import { harmOf, isSevere } from './harm.js';
import { describeNewNodes, type Sizing } from './scale-ups.js';
import type { Spelling } from './spell/shell.js';
import { COST } from './step.js';

const POOLS_GROWN = 5;
/** A plan with more steps than this is not read. */
const MOST_DEFERRED_SEARCHES = 50;

/** A fix that displaces nothing, and is proven alone or would be without rivals for the room. */
export interface PlanOption {
  fix: Fix;
  edits: readonly Edit[];
  rank: number;
}

export interface StuckWorkload {
  /** `namespace/Kind/name`. */
  id: string;
  /** One that waits for a node, unless something holds it that no replay lifts. */
  pod?: Pod;
  options: readonly PlanOption[];
  /** Among many, options are searched for only if the plan comes to need them. `like` are those of the same cause. */
  deferred?: { like?: readonly PlanOption[]; search: () => readonly PlanOption[] };
  /** New nodes may help it. */
  wantsNodes: boolean;
  sizing: Sizing;
}

type OwnOption = PlanOption & Pick<StuckWorkload, 'id'>;

const stepOf = ({ title, commands, notes }: Fix): Omit<PlanStep, 'clears'> => ({ title, commands, notes, nodes: [] });

class Planner {
  readonly steps: PlanStep[] = [];
  private edits: readonly Edit[] = [];
  private outcome: Outcome;
  private readonly searched = new Set<string>();
  /** Workloads that may have a fix, but whose turn never came. New nodes are not the answer for these. */
  private readonly passedOver = new Set<string>();

  constructor(
    private readonly stuck: readonly (StuckWorkload & { pod: Pod })[],
    private readonly snapshot: Snapshot,
    private readonly spelling: Spelling,
    private readonly onReplay: () => void,
  ) {
    this.outcome = this.replay([]);
  }

  isClear(id: string, outcome = this.outcome): boolean {
    const own = outcome.workloads.get(id);
    return own?.waiting === 0 && own.detached === 0;
  }

  /** Each workload takes the first of its fixes that helps after the steps so far. */
  takeFixes(isAllowed: (option: PlanOption) => boolean): void {
    const tried = new Set<string>();
    const ranked = (workloads: readonly Pick<StuckWorkload, 'id' | 'options'>[]): OwnOption[] =>
      sortBy(
        workloads.flatMap(({ id, options }) => options.filter(isAllowed).map((option) => ({ id, ...option }))),
        ({ rank }) => rank,
      );
    const takeInTurn = (options: readonly OwnOption[]): void => {
      for (const { id, fix, edits } of options) {
        if (this.isClear(id) || tried.has(fix.commands.join()) || anyOverlap(this.edits, edits)) continue;
        tried.add(fix.commands.join());
        this.take(stepOf(fix), edits);
      }
    };
    const known = ranked(this.stuck);
    // Among many, each replay is costly.
    const areMany = this.stuck.some(({ deferred }) => deferred);
    if (!areMany || !this.takeTogether(uniqueBy(known, ({ id }) => id))) takeInTurn(known);
    const later = ranked(this.searchDeferred(isAllowed)).filter(({ fix }) => !tried.has(fix.commands.join()));
    if (!this.takeTogether(uniqueBy(later, ({ id }) => id))) takeInTurn(later);
  }

  growPools(): void {
    for (let grown = 0; grown < POOLS_GROWN; grown++) {
      const { snapshot: after } = this.outcome.runs[0];
      const waiting = this.stuck
        .filter(({ id, wantsNodes }) => wantsNodes && !this.isClear(id) && !this.passedOver.has(id))
        .flatMap(({ pod }) => workloadPods(pod, after).find((each) => !isPlaced(each) && !isTerminating(each)) ?? []);
      const pools = uniqueBy(
        waiting.slice(0, 20).flatMap((pod) => samplesFor(pod, this.snapshot).slice(0, 1)),
        ([first]) => first,
      );
      const isTaken = pools.some((samples) => {
        // The nodes that are chosen are nearly always the last that were replayed in full.
        let last: { key: string; outcome: Outcome } | undefined;
        const replayInFull = (more: readonly Edit[]): Outcome => {
          const key = JSON.stringify(more);
          if (last?.key !== key) last = { key, outcome: more.length > 0 ? this.replay(more) : this.outcome };
          return last.outcome;
        };
        const found = fewestNodes(
          samples,
          (more) => this.lacking(replayInFull(more)),
          (more) => this.lackingAtBest(more),
        );
        if (!found) return false;
        const { title, commands, nodes, notes } = describeNewNodes(
          found,
          this.snapshot,
          this.spelling,
          this.sizingOf(samples),
        );
        return this.take({ title, commands, nodes, notes }, found.edits, replayInFull(found.edits));
      });
      if (!isTaken) return;
    }
  }

  /** Only the pods that want this pool say who sizes it. */
  private sizingOf([sample]: readonly NodeInfo[]): Sizing | undefined {
    return this.stuck
      .filter(({ sizing }) => sizing !== 'byHand')
      .slice(0, 20)
      .find(({ pod }) => samplesFor(pod, this.snapshot)[0]?.[0] === sample)?.sizing;
  }

  private searchDeferred(isAllowed: (option: PlanOption) => boolean): Pick<StuckWorkload, 'id' | 'options'>[] {
    return this.stuck.flatMap(({ id, deferred }) => {
      if (!deferred || this.isClear(id) || deferred.like?.some(isAllowed) === false) return [];
      if (this.searched.size < MOST_DEFERRED_SEARCHES) this.searched.add(id);
      if (this.searched.has(id)) return { id, options: deferred.search() };
      if (deferred.like) this.passedOver.add(id);
      return [];
    });
  }

  /** One replay for many steps, if each clears its workload. */
  private takeTogether(options: readonly OwnOption[]): boolean {
    if (uniqueBy(options, ({ fix }) => fix.commands.join()).length < options.length) return false;
    let edits: readonly Edit[] = [];
    for (const option of options) {
      if (anyOverlap([...this.edits, ...edits], option.edits)) return false;
      edits = [...edits, ...option.edits];
    }
    const outcome = options.length > 1 && this.replay(edits);
    if (!outcome || !this.helps(outcome)) return false;
    const cleared = this.clearedBy(outcome);
    if (cleared.length !== options.length || !options.every(({ id }) => cleared.includes(id))) return false;
    this.steps.push(...options.map(({ id, fix }) => ({ ...stepOf(fix), clears: [id] })));
    [this.edits, this.outcome] = [[...this.edits, ...edits], outcome];
    return true;
  }

  private helps(outcome: Outcome): boolean {
    const harm = harmOf(outcome);
    return this.lacking(outcome) < this.lacking(this.outcome) && harm.displaces.length === 0 && !isSevere(harm);
  }

  private clearedBy(outcome: Outcome): string[] {
    return this.stuck.map(({ id }) => id).filter((id) => !this.isClear(id) && this.isClear(id, outcome));
  }

  /** In one scenario, and from where the steps so far have ended, so that those are not replayed again. */
  private lackingAtBest(more: readonly Edit[]): number {
    this.onReplay();
    const watched = this.stuck.map(({ pod }) => pod);
    return this.lacking(settle(this.outcome.runs[0].snapshot, more, watched, { countsOnly: true, oneScenario: true }));
  }

  private replay(more: readonly Edit[]): Outcome {
    this.onReplay();
    return settle(
      this.snapshot,
      [...this.edits, ...more],
      this.stuck.map(({ pod }) => pod),
      { countsOnly: true },
    );
  }

  /** Summed within each scenario: which workload gets the last place differs between them. */
  private lacking({ runs }: Outcome): number {
    const lackOf = ({ waiting = 0, wanted = 0, placed = 0, outdated = 0, detached = 0 } = {}): number =>
      detached + (waiting && Math.max(waiting, wanted - placed + outdated));
    return Math.max(
      ...runs.map(({ progress }) => this.stuck.reduce((sum, { id }) => sum + lackOf(progress.get(id)), 0)),
    );
  }

  private take(step: Omit<PlanStep, 'clears'>, edits: readonly Edit[], outcome = this.replay(edits)): boolean {
    if (!this.helps(outcome)) return false;
    this.steps.push({ ...step, clears: this.clearedBy(outcome) });
    [this.edits, this.outcome] = [[...this.edits, ...edits], outcome];
    return true;
  }
}

/** A command is spelled for the object as it is now, so no object is edited twice. */
function overlap(a: Edit, b: Edit): boolean {
  if ('object' in a && 'object' in b) return a.object === b.object;
  return (
    'nodes' in a &&
    'nodes' in b &&
    a.type === b.type &&
    a.nodes.some((name) => b.nodes.includes(name)) &&
    a.type !== 'uncordon'
  );
}

const anyOverlap = (done: readonly Edit[], edits: readonly Edit[]): boolean =>
  done.some((a) => edits.some((b) => overlap(a, b)));

/** First what takes a change back or mends a typo, then new nodes, and last what loosens a rule. Nothing is cut or stopped. */
export function planFor(
  stuck: readonly StuckWorkload[],
  snapshot: Snapshot,
  spelling: Spelling,
  onReplay = (): void => undefined,
): Plan {
  const planner = new Planner(
    stuck.flatMap(({ pod, ...rest }) => (pod ? { ...rest, pod } : [])),
    snapshot,
    spelling,
    onReplay,
  );
  planner.takeFixes(({ rank }) => rank < COST.supply);
  planner.growPools();
  planner.takeFixes(({ rank }) => rank < COST.cut);
  return {
    steps: planner.steps,
    left: stuck
      .filter(({ id, pod }) => !pod || !planner.isClear(id))
      .map(({ id }) => id)
      .sort(),
  };
}
