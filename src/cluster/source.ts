import type { Need } from '../model/reads.js';
import type { Snapshot } from '../model/snapshot.js';

/** Where objects come from: an API server or files. */
export interface Source {
  /**
   * Reads what is not at hand yet. A read that is denied or fails is recorded in the snapshot;
   * a `Failure` is thrown only when the source as a whole cannot be used.
   */
  read(needs: readonly Need[]): Promise<void>;
  /** Everything read so far. */
  snapshot(): Snapshot;
}
