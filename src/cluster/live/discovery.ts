// What the server says of itself, which every user may ask. An answer can do without it, so a failure leaves it unknown.
import * as v from 'valibot';
import { memoize, memoizeByValue } from '../../model/collections.js';
import type { Client } from './client.js';
import type { Reply } from './exchange.js';
import { hasStatus, onProblem } from './problems.js';

/** A Date header has whole seconds, and takes time to arrive. */
const NOTABLE_SKEW_MS = 10_000;
const VERSION = v.object({ gitVersion: v.string() });
const GROUP = v.object({ versions: v.array(v.object({ version: v.string() })) });
const OPENAPI_INDEX = v.object({ paths: v.record(v.string(), v.unknown()) });

/** `skew` is how far the server's clock is ahead of this machine's, in milliseconds. */
export function readServerInfo(client: Client): Promise<{ serverVersion?: string; skew: number }> {
  const parse = (document: unknown, { headers }: Reply) => {
    const skew = Date.parse(headers.date ?? '') - Date.now();
    return { serverVersion: v.parse(VERSION, document).gitVersion, skew: Math.abs(skew) > NOTABLE_SKEW_MS ? skew : 0 };
  };
  return client.document('/version', parse).catch(onProblem(() => ({ skew: 0 })));
}

/** The versions in which a group is served. */
export const groupVersionsAt = memoize((client: Client) =>
  memoizeByValue((group: string) =>
    client
      .document(`/apis/${group}`, (document) => v.parse(GROUP, document).versions.map(({ version }) => version))
      .catch(onProblem((problem) => (hasStatus(problem, 404) ? [] : undefined))),
  ),
);

export function readOpenApi(client: Client, apiVersions: readonly string[]): Promise<unknown[] | undefined> {
  const wanted = new Set(apiVersions.map((one) => (one.includes('/') ? `apis/${one}` : `api/${one}`)));
  const read = (path: string): Promise<unknown> => client.document(`/openapi/v3/${path}`, (document) => document);
  return client
    .document('/openapi/v3', (document) => Object.keys(v.parse(OPENAPI_INDEX, document).paths))
    .then((paths) => Promise.all(paths.filter((path) => wanted.has(path)).map(read)))
    .catch(onProblem(() => undefined));
}
