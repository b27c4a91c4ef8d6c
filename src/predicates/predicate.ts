import type { Pod } from '../model/kube/index.js';
import type { RuleName } from '../model/report.js';
import type { NodeInfo, Snapshot } from '../model/snapshot.js';
import type { Behaviour } from '../model/versions.js';
import type { Blocker } from './blockers.js';

/** What a rule is asked about. No node of `snapshot` holds `pod` itself. */
export interface Subject {
  pod: Pod;
  snapshot: Snapshot;
  behaviour: Behaviour;
  /** Other pods nominated to the node whose priority is at least the pod's. The scheduler keeps their room. */
  nominatedAhead: (node: NodeInfo) => readonly Pod[];
}

/** The rule found no blocker, but something that it depends on was not read. */
export const UNCHECKED = 'unchecked';

export const PASSED: readonly never[] = [];

export type BlockerOfRule<R extends RuleName> = Extract<Blocker, { rule: R }>;

/** Every reason for which a rule rejects the pod on a node: none if it passes. */
export type Judgement<R extends RuleName> = readonly BlockerOfRule<R>[] | typeof UNCHECKED;

export type Filter<R extends RuleName> = (node: NodeInfo) => Judgement<R>;

/** One scheduler plugin. It prepares once for a pod, and yields no filter if it passes that pod everywhere. */
export type Predicate<R extends RuleName> = (subject: Subject) => Filter<R> | undefined;

/** A blocker that was found stands whatever else is unknown; finding none proves nothing unless all was read. */
export const conclude = <B extends Blocker>(blockers: readonly B[], allRead: boolean): readonly B[] | typeof UNCHECKED =>
  blockers.length > 0 ? blockers : allRead ? PASSED : UNCHECKED;

/** The judgements of a rule's parts, as one. */
export function combine<B extends Blocker>(
  parts: readonly (readonly B[] | typeof UNCHECKED)[],
): readonly B[] | typeof UNCHECKED {
  let blockers: readonly B[] = PASSED;
  for (const part of parts) if (part !== UNCHECKED && part.length > 0) blockers = [...blockers, ...part];
  return conclude(blockers, !parts.includes(UNCHECKED));
}
