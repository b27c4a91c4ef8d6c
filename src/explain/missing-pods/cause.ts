import type { Workload } from '../../model/kube/index.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { CauseDefinition, FindingDetails } from '../finding.js';
import type { ReplicaShortfall } from './shortfall.js';

/** A workload that has fewer pods than it wants. */
export interface ShortWorkload {
  workload: Workload;
  shortfall: ReplicaShortfall;
  snapshot: Snapshot;
}

/** A finding but for its headline, in which `because` follows the number of pods that are missing. */
export type MissingPodsCause = Omit<FindingDetails, 'headline' | 'message'> & {
  cause: CauseDefinition;
  because: string;
};

export const RETRY_NOTE = 'The controller tries again by itself, at intervals that grow to about 16 minutes.';
