// What a cause is made of: its definition, the detector that looks for it, and the findings that it yields.
import { isDefined, memoize, present, type Some } from '../model/collections.js';
import type { Proposal } from '../model/edit.js';
import { qualifiedName } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { capitalised } from '../model/prose.js';
import type { Cause, CauseSource, ResourceBar, RuleName } from '../model/report.js';
import type { Need, NodeInfo, Snapshot } from '../model/snapshot.js';
import type { AnyObject, Debt, Heard } from './ties/debt.js';
import type { Traits } from './traits.js';

/** A value, or a function that makes it. The function is called once at most, and only if the value is asked for. */
type Lazy<T> = T | (() => T);

/** What is said about a finding. No logic reads it, so it is computed only for what is shown. */
interface FindingText {
  /** Starts in lower case and has no full stop; the first finding's is the report's summary. */
  headline: Lazy<string>;
  /** One sentence that stands alone. By default, the headline. */
  message?: Lazy<string>;
  /** Sentences, one fact each. */
  evidence?: Lazy<Some<string>>;
  bars?: Lazy<ResourceBar[]>;
  /** How to keep it from happening again. */
  prevention?: Lazy<string>;
  advice?: Lazy<Some<Proposal>>;
}

/** What a detector says of one finding: its facts, and its text. */
export type FindingDetails = Partial<Omit<Finding, 'code' | 'traits' | 'with' | 'adding' | keyof FindingText>> &
  FindingText;

export type Remarks = Pick<FindingText, 'evidence' | 'advice'>;

const callOnce = memoize((make: () => unknown) => make());
const evaluate = <T>(value: Lazy<T>): T => (typeof value === 'function' ? callOnce(value as () => T) : value) as T;

/** Undefined if none of them is given. */
function evaluateList<T>(...lists: Lazy<Some<T>>[]): T[] | undefined {
  const given = lists.map(evaluate).filter(isDefined);
  return given.length > 0 ? given.flatMap(present) : undefined;
}

const PLAIN_OPENING = /^(it|its|no|the|an?|all|each|every|only|other|nothing|both|host|on) /;

/** A headline that opens with a name keeps the name's case. */
export const asSentence = (headline: string): string => `${headline.replace(PLAIN_OPENING, capitalised)}.`;

/** The pages of docs/causes. */
type ManualPage = 'scheduling' | 'preemption' | 'storage' | 'capacity' | 'start-up' | 'workloads';

/** Facts that a cause's definition may give for all its findings. A finding's own take their place. */
type UsualFacts = Pick<FindingDetails, 'holdsPod' | 'waitHelps' | 'needsNoChange' | 'basis' | 'rules'>;

/** One cause. Calling it makes a finding, and nothing else does. */
export type CauseDefinition = ((details: FindingDetails) => Finding) & { traits: Traits };

/** A cause, as found for one pod or workload. */
export class Finding {
  /**
   * The thing at fault, such as `StorageClass/gp3`. It is only ever compared: triage groups pods by code and culprit.
   * Left out where that is the pod's own spec, for which `explain` puts in the pod's workload.
   */
  readonly culprit: string = '';
  readonly rules?: RuleName[];
  /** Of the nodes that the pod was meant for, those that it is kept from. */
  readonly nodes?: readonly NodeInfo[];
  /** Null if not known. Left out where waiting does not help. */
  readonly waitHelps?: boolean | null;
  /** When to stop waiting for what is `awaited`: by default some nodes, `nodesComing` of them. */
  readonly waitUntil?: number;
  readonly awaited?: string;
  readonly nodesComing?: number;
  /** The pod gets no node while this lasts, whatever the filters say. */
  readonly holdsPod?: boolean;
  /** No change to the pod's spec is called for, so none is searched for, and no owner is named for it. */
  readonly needsNoChange?: boolean;
  /** For a mistyped name, the one that exists. */
  readonly meant?: string;
  /** The image that cannot be pulled. */
  readonly image?: string;
  /** Who owes the pod what it lacks, and what was said of that. `withEvidence` turns these two into those that follow. */
  readonly debt?: Debt;
  readonly heard?: Heard;
  /** By default `replayed` for a cause that the filters or the simulator judge, and else `reported`. */
  readonly basis?: Cause['basis'];
  readonly sources?: CauseSource[];
  /** The workload or custom resource that is surely at fault. Causes of any code that have one root are one event. */
  readonly root?: string;
  readonly quotedLines?: readonly string[];
  /** The pods of the component in debt. Those that are down come first. */
  readonly tiedPods?: readonly Pod[];
  /** A Pending pod of that component. Its own cause leads, unless the tie is a guess. */
  readonly waitsFor?: { pod: Pod; isGuess: boolean };
  readonly #details: FindingDetails;

  private constructor(
    readonly code: string,
    readonly traits: Traits,
    details: FindingDetails,
  ) {
    this.#details = details;
    Object.assign(this, Object.fromEntries(Object.entries(details).filter(([key]) => !(key in Finding.prototype))));
  }

  /**
   * Defines causes by their codes, traits and usual facts. The comment above each is its entry on that page of the
   * manual, which `npm run docs` writes. Scripts depend on the codes: add, never rename.
   */
  static readonly defineCauses = <Code extends string>(_: ManualPage, causes: Record<Code, Traits & UsualFacts>) => {
    const definitions = Object.entries<Traits & UsualFacts>(causes).map(([code, definition]) => {
      const { holdsPod, waitHelps, needsNoChange, basis, rules, ...traits } = definition;
      const usual = { holdsPod, waitHelps, needsNoChange, basis, rules };
      const find = (details: FindingDetails) => new Finding(code, traits, { ...usual, ...details });
      return [code, Object.assign(find, { traits })];
    });
    return Object.fromEntries(definitions) as Record<Code, CauseDefinition>;
  };

  get headline(): string {
    return evaluate(this.#details.headline);
  }

  get message(): string {
    return evaluate(this.#details.message) ?? asSentence(this.headline);
  }

  get evidence(): string[] | undefined {
    return evaluateList(this.#details.evidence);
  }

  get bars(): ResourceBar[] | undefined {
    return evaluate(this.#details.bars);
  }

  get prevention(): string | undefined {
    return evaluate(this.#details.prevention);
  }

  get advice(): Proposal[] | undefined {
    return evaluateList(this.#details.advice);
  }

  /** A copy with some details replaced. */
  with(changes: Partial<FindingDetails>): Finding {
    return new Finding(this.code, this.traits, { ...this.#details, ...changes });
  }

  /** A copy with more evidence or advice, after its own. */
  adding(more: Lazy<Remarks | undefined>): Finding {
    return this.with({
      evidence: () => evaluateList(this.evidence, evaluate(more)?.evidence),
      advice: () => evaluateList(this.advice, evaluate(more)?.advice),
    });
  }
}

export const { defineCauses } = Finding;

export const isHold = ({ holdsPod }: Finding): boolean => holdsPod === true;

/** `earlier` is what the stage's detectors before it have found, so that nothing is said twice. */
type Detect<Context> = (context: Context, earlier: readonly Finding[]) => Some<Finding>;

/** What it needs read, as far as `snapshot` shows. It is asked again after each read. */
type Needs<Subject> = (subject: Subject, snapshot: Snapshot) => Need[];

/** Looks for a cause, or for a family of causes that one decision tells apart. It runs once it is in the registry. */
export type Detector<Context, Subject = Pod> = Detect<Context> | { needs: Needs<Subject>; detect: Detect<Context> };

export function detectAll<Context>(stage: readonly Detector<Context, never>[], context: Context): Finding[] {
  const found: Finding[] = [];
  for (const detector of stage) {
    const detect = 'detect' in detector ? detector.detect : detector;
    found.push(...present(detect(context, found)));
  }
  return found;
}

export const needsOfAll = <Subject>(
  stage: readonly Detector<never, Subject>[],
  subject: Subject,
  snapshot: Snapshot,
): Need[] => stage.flatMap((detector) => ('needs' in detector ? detector.needs(subject, snapshot) : []));

export const culpritOf = (object: AnyObject): string => `${object.kind}/${qualifiedName(object)}`;
