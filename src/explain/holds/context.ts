import type { Case } from '../case.js';
import type { Finding } from '../finding.js';

export interface HoldContext extends Case {
  /** Whether a scheduler has said anything about the pod. */
  wasTried: boolean;
  /** Whether a queue, or a scheduler other than the default one, has been found to hold it. */
  isQueued: boolean;
  isQueueGate: (gate: string) => boolean;
  /** What has been found about its volumes and devices. */
  attached: readonly Finding[];
}
