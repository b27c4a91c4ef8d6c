import type { CustomNeed } from '../model/custom-resources.js';
import type { Interruptibly } from '../model/failure.js';
import type { LogNeed } from '../model/logs.js';
import type { Need, ReadOutcome, Snapshot } from '../model/snapshot.js';

/** Where objects come from: an API server or files. */
export interface Source {
  /**
   * Reads what is not at hand yet. A read that is denied or fails is recorded in the snapshot;
   * a `Failure` is thrown only when the source as a whole cannot be used.
   */
  read(needs: readonly Need[]): Promise<void>;
  /** Sends for what `read` will probably be asked for. Until it is, the snapshot shows nothing of it. */
  readAhead?(needs: readonly Need[]): void;
  /** Adds to the snapshot's custom resources. A dump has all of its own from the start. */
  readCustom?(need: CustomNeed): Promise<ReadOutcome>;
  /** Adds to the snapshot's logs. A dump has those that were saved. */
  readLogs?(needs: readonly LogNeed[]): Promise<void>;
  /** The server's OpenAPI documents for those of these API versions that it has; undefined if it gives none. */
  readOpenApi?(apiVersions: readonly string[]): Promise<unknown[] | undefined>;
  /** Everything read so far. */
  snapshot(): Snapshot;
  close?(): void;
}

export interface SourceHooks {
  /** Gets each request with its status, time and bytes. */
  log?: (line: string) => void;
  /** Told what is being done, often enough to move a spinner. */
  progress?: (text: string) => void;
  /** Called before a credential plugin is given the terminal. Without it, the plugin can neither prompt nor print. */
  beforePrompt?: () => void;
  signal?: AbortSignal;
  interruptibly?: Interruptibly;
}
