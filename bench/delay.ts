// Loopback hides what a real API server costs most: the round trips that wait on each other.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

export const ROUND_TRIP_MS = 80;

/** Passes bytes on in order, half a round trip late, and none before `opensAt`. */
function relay(from, to, opensAt) {
  let sent = Promise.resolve();
  const later = (act) => {
    const due = Math.max(performance.now(), opensAt) + ROUND_TRIP_MS / 2;
    sent = sent.then(() => due > performance.now() && sleep(due - performance.now())).then(act);
  };
  from.setNoDelay();
  from.on('data', (bytes) => later(() => to.write(bytes)));
  from.on('close', () => later(() => to.end()));
  // The command ends without closing its connections.
  from.on('error', () => to.destroy());
}

/** Calls `use` with an address at which `server` seems far away. */
export async function withDelay(server, use) {
  const { hostname, port } = new URL(server);
  const proxy = createServer((client) => {
    // A real connection takes a round trip to open.
    const [upstream, opensAt] = [connect(Number(port), hostname), performance.now() + ROUND_TRIP_MS];
    relay(client, upstream, opensAt);
    relay(upstream, client, opensAt);
  });
  await once(proxy.listen(0, hostname), 'listening');
  try {
    return await use(`https://${hostname}:${proxy.address().port}`);
  } finally {
    proxy.close();
  }
}
