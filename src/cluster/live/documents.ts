// The reads whose answer is one small JSON document.
import { json } from 'node:stream/consumers';
import * as v from 'valibot';
import type { Kind, KubeObject } from '../../model/kinds.js';
import type { Need } from '../../model/reads.js';
import { project, type Detail } from '../objects/index.js';
import type { Client } from './client.js';
import type { Reply } from './exchange.js';
import { objectPath } from './paths.js';
import { BodyProblem, hasStatus, RequestProblem } from './problems.js';

export const JSON_TYPE = 'application/json';

/** A Date header has whole seconds, and takes time to arrive. */
const NOTABLE_SKEW_MS = 10_000;

const VERSION = v.object({ gitVersion: v.string() });
const GROUP = v.object({ versions: v.array(v.object({ version: v.string() })) });
const OPENAPI_INDEX = v.object({ paths: v.record(v.string(), v.unknown()) });

export interface ServerInfo {
  version?: string;
  /** How far the server's clock is ahead of this machine's, in milliseconds. */
  skew: number;
}

export const readDocument = <T>(
  client: Client,
  path: string,
  parse: (document: unknown, reply: Reply) => T,
  accept = JSON_TYPE,
): Promise<T> =>
  client.retrying(() => client.get({ path, accept, consume: async (reply) => parse(await json(reply.body), reply) }));

export function objectOfKind(raw: unknown, kind: Kind, detail: Detail): KubeObject {
  const object = project(raw, detail, kind);
  if (object?.kind !== kind) throw new BodyProblem(`the answer was not a ${kind}`);
  return object;
}

/** Undefined if the server says that this very object does not exist. */
export async function readObject(
  client: Client,
  need: Need & { name: string },
  version: string,
): Promise<KubeObject | undefined> {
  try {
    return await readDocument(client, objectPath(need, version), (raw) => objectOfKind(raw, need.kind, 'whole'));
  } catch (error) {
    if (hasStatus(error, 404) && error.refusal.name !== undefined) return undefined;
    throw error;
  }
}

/** An answer can do without the version, so a failure only leaves it unknown. */
export async function readServerInfo(client: Client): Promise<ServerInfo> {
  try {
    return await readDocument(client, '/version', (document, { headers }) => {
      const skew = Date.parse(headers.date ?? '') - Date.now();
      return { version: v.parse(VERSION, document).gitVersion, skew: Math.abs(skew) > NOTABLE_SKEW_MS ? skew : 0 };
    });
  } catch (error) {
    if (error instanceof RequestProblem) return { skew: 0 };
    throw error;
  }
}

/** The versions in which a group is served; undefined if the server will not say. Every user may ask. */
export async function readGroupVersions(client: Client, group: string): Promise<string[] | undefined> {
  try {
    const { versions } = await readDocument(client, `/apis/${group}`, (document) => v.parse(GROUP, document));
    return versions.map(({ version }) => version);
  } catch (error) {
    if (error instanceof RequestProblem) return hasStatus(error, 404) ? [] : undefined;
    throw error;
  }
}

/** Undefined if the server will not say. Every user may ask. */
export async function readOpenApi(client: Client, apiVersions: readonly string[]): Promise<unknown[] | undefined> {
  const wanted = new Set(apiVersions.map((one) => (one.includes('/') ? `apis/${one}` : `api/${one}`)));
  try {
    const { paths } = await readDocument(client, '/openapi/v3', (document) => v.parse(OPENAPI_INDEX, document));
    const served = Object.keys(paths).filter((path) => wanted.has(path));
    return await Promise.all(served.map((path) => readDocument(client, `/openapi/v3/${path}`, (document) => document)));
  } catch (error) {
    if (error instanceof RequestProblem) return undefined;
    throw error;
  }
}
