import type { Workload } from '../../model/kube/index.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { Finding } from '../finding.js';
import type { ReplicaShortfall } from './shortfall.js';

/** A workload whose pods the API server refuses. */
export interface Refused {
  workload: Workload;
  shortfall: ReplicaShortfall;
  snapshot: Snapshot;
}

/** A finding but for its headline, in which `cause` follows the number of pods that are missing. */
export type MissingPodsCause = Omit<Finding, 'headline' | 'message'> & { cause: string };

export const RETRY_NOTE = 'The controller tries again by itself, at intervals that grow to about 16 minutes.';
