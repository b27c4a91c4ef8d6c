import type { PodReport } from '../model/report.js';
import type { Finding } from './finding.js';
import { waitHelpsOf } from './wait-helps.js';

type ExplainedField =
  'verdict' | 'summary' | 'waitHelps' | 'nodes' | 'nodeGroups' | 'funnel' | 'scheduler' | 'preemption';

export interface Explanation extends Pick<PodReport, ExplainedField> {
  /** Most important first. */
  findings: readonly Finding[];
  /** The names of the nodes that the pod was meant for. */
  intended: ReadonlySet<string>;
}

/** For a cause that has nothing to do with any node's filters. */
export const blockedBy = (finding: Finding): Explanation => ({
  verdict: 'blocked',
  summary: finding.headline,
  waitHelps: waitHelpsOf(finding),
  findings: [finding],
  intended: new Set(),
});
