import { setTimeout as sleep } from 'node:timers/promises';
import type { LiveSource } from '../cluster/live/index.js';
import { needKey, type Need } from '../model/reads.js';
import { isMet, widen } from './reader.js';

/** Bounds the work on a cluster that changes all the time. */
const REST_MS = 500;

/** Keeps a source's watches on what the last answer needed. */
export class Follower {
  private key?: string;
  private stopper?: AbortController;
  private changes?: AsyncGenerator<void>;
  private next?: Promise<unknown>;

  constructor(
    private readonly source: Pick<LiveSource, 'follow' | 'snapshot'>,
    private readonly signal: AbortSignal | undefined,
  ) {}

  /** Starts the watches anew if the needs are not the ones being followed. */
  async follow(needs: readonly Need[]): Promise<void> {
    const snapshot = this.source.snapshot();
    const readable = widen(needs).filter((need) => isMet(need, snapshot));
    const key = readable.map(needKey).sort().join();
    if (key === this.key) return;
    await this.stop();
    this.key = key;
    this.stopper = new AbortController();
    const signal = AbortSignal.any([this.stopper.signal, ...(this.signal ? [this.signal] : [])]);
    this.changes = this.source.follow(readable, signal);
  }

  /** Waits for a change, or until `patience` runs out. */
  async change(patience?: AbortSignal): Promise<void> {
    await sleep(REST_MS, undefined, { signal: this.signal });
    this.next ??= this.changes?.next().then(() => (this.next = undefined));
    const givenUp = new Promise((resolve) => {
      if (patience?.aborted) resolve(undefined);
      patience?.addEventListener('abort', resolve);
    });
    await Promise.race([this.next, givenUp]);
    this.signal?.throwIfAborted();
  }

  async stop(): Promise<void> {
    this.stopper?.abort();
    await this.changes?.return(undefined);
  }
}
