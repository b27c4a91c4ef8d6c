import { once, setMaxListeners } from 'node:events';
import type { Client } from './client.js';
import type { Result, Store } from './store.js';
import { Watch } from './watch.js';

/** Changes come in bursts, as when a Deployment is scaled; one answer is enough for each. */
const GATHER_MS = 100;

/** Keeps some results in the store up to date, whether or not anyone is waiting for the next change. */
export class Following {
  private readonly stopper = new AbortController();
  private readonly ended: AbortSignal;
  private readonly changed = new Set<Watch>();
  private readonly events = new EventTarget();
  private hasNews = false;

  constructor(
    client: Client,
    private readonly store: Store,
    readonly results: readonly Result[],
    private readonly signal: AbortSignal,
  ) {
    this.ended = AbortSignal.any([signal, this.stopper.signal]);
    setMaxListeners(0, this.ended);
    for (const result of results) {
      const watch: Watch = new Watch(client, result, () => {
        this.gather(watch);
      });
      watch.run(this.ended).catch((error: unknown) => {
        this.stopper.abort(error);
      });
    }
  }

  get isActive(): boolean {
    return !this.ended.aborted;
  }

  /** Yields whenever the store has changed. Ends when the signal aborts, and throws if a watch is lost. */
  async *changes(): AsyncGenerator<void> {
    try {
      while (this.isActive) {
        if (!this.hasNews) await once(this.events, 'news', { signal: this.ended }).catch(() => undefined);
        if (!this.hasNews) continue;
        this.hasNews = false;
        yield;
      }
      if (!this.signal.aborted) throw this.stopper.signal.reason;
    } finally {
      this.stopper.abort();
    }
  }

  private gather(watch: Watch): void {
    if (this.changed.size === 0) {
      setTimeout(() => {
        this.publish();
      }, GATHER_MS);
    }
    this.changed.add(watch);
  }

  private publish(): void {
    if (!this.isActive) return;
    for (const watch of this.changed) this.store.put(watch.result);
    this.changed.clear();
    this.hasNews = true;
    this.events.dispatchEvent(new Event('news'));
  }
}
