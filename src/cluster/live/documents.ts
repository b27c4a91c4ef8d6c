// The API's paths, and the reads whose answer is one small JSON document.
import { json } from 'node:stream/consumers';
import * as v from 'valibot';
import { AUTOSCALER_STATUS, KINDS, type Kind, type KubeObject } from '../../model/kinds.js';
import { valueAt } from '../../model/kube/values.js';
import type { Need } from '../../model/reads.js';
import { project, type Detail } from '../objects/project.js';
import type { Client } from './client.js';
import type { Reply } from './exchange.js';
import { BodyProblem, hasStatus, RequestProblem } from './problems.js';

type QueryParameters = Readonly<Record<string, string | undefined>>;

/** No object has such a name, and in a path it could lead to another resource. */
export const isImpossibleName = (name: string | undefined): boolean =>
  name !== undefined && /^\.{0,2}$|[/%]/.test(name);

/** Whether a need is for one object with its own address, as opposed to a list. */
export const isSingle = (need: Need): need is Need & { name: string } =>
  need.name !== undefined &&
  need.labelSelector === undefined &&
  need.fieldSelector === undefined &&
  (need.namespace !== undefined || !KINDS[need.kind].namespaced);

function resourcePath({ kind, namespace }: Need, version: string): string {
  const { group, resource, namespaced } = KINDS[kind];
  const scope = namespaced && namespace !== undefined ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${group ? `/apis/${group}` : '/api'}/${version}${scope}/${resource}`;
}

const objectPath = (need: Need & { name: string }, version: string): string =>
  `${resourcePath(need, version)}/${encodeURIComponent(need.name)}`;

export function listPath(need: Need, version: string, extra: QueryParameters): string {
  const byName = need.name && `metadata.name=${need.name.replace(/[\\,=]/g, '\\$&')}`;
  const fieldSelector = [byName, need.fieldSelector].filter(Boolean).join(',');
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries({ labelSelector: need.labelSelector, fieldSelector, ...extra })) {
    if (value) query.set(key, value);
  }
  return `${resourcePath(need, version)}${query.size > 0 ? '?' : ''}${query.toString()}`;
}

export const JSON_TYPE = 'application/json';
const ONLY_METADATA = `${JSON_TYPE};as=PartialObjectMetadata;g=meta.k8s.io;v=v1`;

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
    const path = objectPath(need, version);
    if (need.kind !== 'ConfigMap' || need.name === AUTOSCALER_STATUS.name)
      return await readDocument(client, path, (raw) => objectOfKind(raw, need.kind, 'whole'));
    const named = (raw: unknown) => objectOfKind({ metadata: valueAt(raw, 'metadata') }, need.kind, 'whole');
    return await readDocument(client, path, named, ONLY_METADATA);
  } catch (error) {
    if (hasStatus(error, 404) && error.refusal.name !== undefined) return undefined;
    throw error;
  }
}

/** For `catch`: a request that fails gives a fallback. Any other error ends the run. */
export const onProblem =
  <T>(fallback: (problem: RequestProblem) => T) =>
  (error: unknown): T => {
    if (error instanceof RequestProblem) return fallback(error);
    throw error;
  };

/** An answer can do without the version, so a failure only leaves it unknown. */
export const readServerInfo = (client: Client): Promise<ServerInfo> =>
  readDocument(client, '/version', (document, { headers }) => {
    const skew = Date.parse(headers.date ?? '') - Date.now();
    return { version: v.parse(VERSION, document).gitVersion, skew: Math.abs(skew) > NOTABLE_SKEW_MS ? skew : 0 };
  }).catch(onProblem(() => ({ skew: 0 })));

/** The versions in which a group is served; undefined if the server will not say. Every user may ask. */
export const readGroupVersions = (client: Client, group: string): Promise<string[] | undefined> =>
  readDocument(client, `/apis/${group}`, (document) =>
    v.parse(GROUP, document).versions.map(({ version }) => version),
  ).catch(onProblem((problem) => (hasStatus(problem, 404) ? [] : undefined)));

/** Undefined if the server will not say. Every user may ask. */
export function readOpenApi(client: Client, apiVersions: readonly string[]): Promise<unknown[] | undefined> {
  const wanted = new Set(apiVersions.map((one) => (one.includes('/') ? `apis/${one}` : `api/${one}`)));
  const read = (path: string): Promise<unknown> => readDocument(client, `/openapi/v3/${path}`, (document) => document);
  return readDocument(client, '/openapi/v3', (document) => Object.keys(v.parse(OPENAPI_INDEX, document).paths))
    .then((paths) => Promise.all(paths.filter((path) => wanted.has(path)).map(read)))
    .catch(onProblem(() => undefined));
}
