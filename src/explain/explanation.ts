import type { PodReport } from '../model/report.js';
import type { Finding } from './finding.js';

type Reported = 'verdict' | 'summary' | 'waitHelps' | 'nodes' | 'nodeGroups' | 'funnel' | 'scheduler' | 'preemption';

export interface Explanation extends Pick<PodReport, Reported> {
  /** Most important first. */
  findings: readonly Finding[];
  /** The names of the nodes that the pod was meant for. */
  intended: ReadonlySet<string>;
}
