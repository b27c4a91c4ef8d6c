import { once, setMaxListeners } from 'node:events';
import { pause, type Client } from './client.js';
import type { Result, Store } from './store.js';
import { Watch } from './watch.js';

/** Changes come in bursts, as when a Deployment is scaled; one answer is enough for each. */
const GATHER_MS = 100;

/** Watches the results, and yields whenever changes to them have been put in the store. Ends when `signal` aborts. */
export async function* followResults(
  client: Client,
  store: Store,
  results: readonly Result[],
  signal: AbortSignal,
): AsyncGenerator<void> {
  const stop = new AbortController();
  const ended = AbortSignal.any([signal, stop.signal]);
  setMaxListeners(0, ended);
  const changed = new Set<Watch>();
  const changes = new EventTarget();
  for (const result of results) {
    const watch: Watch = new Watch(client, result, () => {
      changed.add(watch);
      changes.dispatchEvent(new Event('change'));
    });
    watch.run(ended).catch((error: unknown) => {
      stop.abort(error);
    });
  }
  try {
    for (;;) {
      if (changed.size === 0) await once(changes, 'change', { signal: ended });
      await pause(GATHER_MS, ended);
      for (const watch of changed) store.put(watch.result);
      changed.clear();
      client.budget.restart();
      yield;
    }
  } catch (error) {
    if (!signal.aborted) throw stop.signal.aborted ? stop.signal.reason : error;
  } finally {
    stop.abort();
  }
}
