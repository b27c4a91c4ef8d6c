import type { ConnectionFlags } from './flags.js';
import type { Surroundings } from './target.js';

export interface Credential {
  token?: string;
  username?: string;
  password?: string;
  /** PEM. */
  certificate?: string;
  key?: string;
  /** Milliseconds since the epoch. */
  expires?: number;
}

export interface Login {
  flags: ConnectionFlags;
  surroundings: Surroundings;
  signal: AbortSignal;
  beforePrompt?: () => void;
}
