// What following a tie finds, and how much each kind of it weighs.
import type { KubectlCall } from '../../model/edit.js';
import type { Pod } from '../../model/kube/index.js';
import type { CauseSource } from '../../model/pod-report.js';

/** One thing that a tied object says, or that is seen of it. */
export interface Statement {
  source: CauseSource;
  /** A clause without a full stop. */
  text: string;
  /** Whose fault it would be, as a remedy names it. */
  component: string;
  culprit: string;
  weight: number;
  /** The command that shows more. */
  calls: readonly KubectlCall[];
  /** What to do, if no row knows its words. */
  remedy: string;
  /** That it does not pass by itself: whatever its words mean, or unless a row says that they may. */
  outlook?: 'lasts' | 'lastsUnlessKnown';
  pod?: Pod;
  /** The line of a log that it quotes. */
  line?: string;
}

/** How surely a statement is the reason. The heaviest leads. */
export const WEIGHT = {
  /** The component is down. */
  down: 4,
  /** A fault in the status of a tied custom resource. */
  status: 3,
  /** An error that names the stuck object. */
  named: 2.5,
  /** An event on the stuck object. Anything lighter may be about something else. */
  heard: 2,
  /** A fault of the storage system as a whole, or of the pod's owner. */
  health: 1.5,
  /** The last error of a component that runs. */
  lastError: 1,
  /** One that it has not repeated lately. */
  oldError: 0.5,
  /** Shown, and never the reason. */
  aside: 0,
} as const;
