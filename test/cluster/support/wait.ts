import { setTimeout as sleep } from 'node:timers/promises';

/** Asks until the answer is truthy, and returns it. `what` completes "Timed out waiting for …". */
export async function waitFor(what, ask, { timeout = 45_000, interval = 50 } = {}) {
  const deadline = Date.now() + timeout;
  for (;;) {
    const answer = await ask();
    if (answer) return answer;
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${what}.`);
    await sleep(interval);
  }
}
