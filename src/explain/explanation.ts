import type { PodReport, Verdict } from '../model/report.js';
import { defineCauses, type Finding, type Remarks } from './finding.js';

/** Whether waiting helps. Null if that is not known. */
export type WaitHelps = boolean | null;

export const waitHelpsOf = ({ waitHelps = false }: Finding): WaitHelps => waitHelps;

export const waitHelpsAll = (answers: readonly WaitHelps[]): WaitHelps =>
  answers.includes(false) ? false : answers.includes(null) ? null : true;

export const waitHelpsAny = (answers: readonly WaitHelps[]): WaitHelps =>
  answers.includes(true) ? true : answers.includes(null) ? null : false;

/** The answer for one pod or workload. What is a getter or a method here is computed only when it is asked for. */
export interface Explanation {
  verdict: Verdict;
  waitHelps: WaitHelps;
  /** Most important first. */
  findings: readonly Finding[];
  /** The names of the nodes that the pod was meant for. */
  intended: ReadonlySet<string>;
  readonly summary: string;
  /** For a pod without a node: what each node says, and the same in rows of nodes that fail alike. */
  nodeTable?(): Pick<PodReport, 'nodes' | 'nodeGroups'>;
  /** For such a pod: the funnel of rules, the check against the scheduler's last attempt, and the note on preemption. */
  schedulingNotes?(): Pick<PodReport, 'funnel' | 'scheduler' | 'preemption'>;
}

/** For an answer that has nothing to do with any node's filters. */
export function plainAnswer(verdict: Verdict, summary: string, ...findings: Finding[]): Explanation {
  return { verdict, summary, waitHelps: findings[0] ? waitHelpsOf(findings[0]) : null, findings, intended: new Set() };
}

export const blockedBy = (finding: Finding): Explanation => plainAnswer('blocked', finding.headline, finding);

/** Adds to the first cause. */
export const addingToFirst = (explanation: Explanation, remarks: Remarks): Explanation => ({
  ...explanation,
  findings: explanation.findings.map((finding, position) => (position === 0 ? finding.adding(remarks) : finding)),
});

export const NOT_TRIED_CAUSES = defineCauses('workloads', {
  /**
   * With `-f`: the cluster has no such kind in that API version, or an operator makes the object's pods. Mend the
   * typo, or accept the gap with `--allow-unchecked`. It is `blocked` if the API server would refuse the object
   * itself: a quota has no room for it, or it changes what cannot be changed, such as a selector or a Job's template.
   * Keep the live value, or delete the object first.
   */
  NotTried: {},
});
