// Reads what a `Need` asks for: a list, page by page, or one object.
import { isDefined } from '../../model/collections.js';
import { KINDS, type KubeObject } from '../../model/kinds.js';
import { count, listOf } from '../../model/prose.js';
import type { Need, Read } from '../../model/reads.js';
import { decodeJsonList, type ListMeta } from '../objects/json.js';
import type { Detail } from '../objects/project.js';
import { decodeList } from '../protobuf/index.js';
import type { Client } from './client.js';
import { isImpossibleName, isSingle, JSON_TYPE, listPath, readGroupVersions, readObject } from './documents.js';
import type { Reply } from './exchange.js';
import { BodyProblem, hasStatus, PROTOBUF, RequestProblem } from './problems.js';
import type { Result } from './store.js';

const PROGRESS_STEP = 1000;
const OPTIONAL_READ_LIMIT_MS = 500;

interface Listing {
  objects: KubeObject[];
  resourceVersion?: string;
}

interface ListOptions {
  /** The newest version seen of an object of the kind. */
  notOlderThan?: string;
  progress?: (text: string) => void;
}

/** How a list is asked for. Each falls back to the plainer way if it does not work. */
interface ListMode {
  protobuf: boolean;
  cached: boolean;
}

const isWholeCluster = ({ namespace, name }: Need): boolean => namespace === undefined && name === undefined;

export const detailOf = (need: Need): Detail =>
  need.kind === 'Pod' && isWholeCluster(need) && !need.fieldSelector?.startsWith('spec.nodeName=') ? 'slim' : 'whole';

/**
 * Reads a whole list or throws: a failed attempt's objects are dropped with it.
 * Pods come from the watch cache, since any other list of them makes an older etcd scan them all.
 */
export function readList(client: Client, need: Need, version: string, options: ListOptions): Promise<Listing> {
  const plan: ListMode = {
    protobuf: (need.kind === 'Pod' || need.kind === 'Node') && isWholeCluster(need),
    cached: need.kind === 'Pod' && need.name === undefined,
  };
  const attempt = async (): Promise<Listing> => {
    try {
      return await readPages(client, need, version, { ...plan, ...options });
    } catch (error) {
      if (plan.cached && isCacheBehind(error)) plan.cached = false;
      else if (plan.protobuf && (error instanceof BodyProblem || hasStatus(error, 406))) plan.protobuf = false;
      else throw error;
      return attempt();
    }
  };
  return KINDS[need.kind].isOptional ? attempt() : client.retrying(attempt);
}

/**
 * The version of the newest of some objects of one kind. A list's own version would not do: it counts changes to
 * every kind, and a cache that is asked for one waits for a change that may never come.
 */
export function newestVersion(objects: Iterable<KubeObject>): string | undefined {
  let newest: string | undefined;
  for (const { metadata } of objects) {
    if (Number(metadata.resourceVersion) > Number(newest ?? 0)) newest = metadata.resourceVersion;
  }
  return newest;
}

const isCacheBehind = (error: unknown): boolean =>
  error instanceof RequestProblem && /too large resource version/i.test(error.message);

// No `limit` is set, as it would bypass the cache. A gateway may page all the same.
async function readPages(client: Client, need: Need, version: string, way: ListMode & ListOptions): Promise<Listing> {
  const objects: KubeObject[] = [];
  const add = (object: KubeObject): void => {
    if (objects.push(object) % PROGRESS_STEP > 0) return;
    way.progress?.(`Read ${count(objects.length, need.kind, KINDS[need.kind].resource)}`);
  };
  const page = (query: Record<string, string | undefined>): Promise<ListMeta> =>
    client.get(
      {
        path: listPath(need, version, query),
        accept: way.protobuf ? `${PROTOBUF}, ${JSON_TYPE}` : JSON_TYPE,
        consume: (reply) => decode(need, reply, add),
      },
      KINDS[need.kind].isOptional ? OPTIONAL_READ_LIMIT_MS : undefined,
    );
  let meta = await page(way.cached ? freshness(way.notOlderThan) : {});
  const tokens = new Set<string>();
  while (meta.continue) {
    if (tokens.has(meta.continue)) throw new RequestProblem('the pages of the list went round in a circle');
    tokens.add(meta.continue);
    meta = await page({ continue: meta.continue });
  }
  return { objects, resourceVersion: meta.resourceVersion };
}

const freshness = (notOlderThan: string | undefined): Record<string, string> =>
  notOlderThan ? { resourceVersion: notOlderThan, resourceVersionMatch: 'NotOlderThan' } : { resourceVersion: '0' };

function decode(need: Need, { headers, body }: Reply, add: (object: KubeObject) => void): Promise<ListMeta> {
  const { kind } = need;
  return (kind === 'Pod' || kind === 'Node') && headers['content-type']?.startsWith(PROTOBUF)
    ? decodeList(kind, body, detailOf(need), add)
    : decodeJsonList(kind, body, detailOf(need), add);
}

/** A scheduler cannot run without these, so a 404 for one is a fault on the way, not proof that there are none. */
const ALWAYS_SERVED = [
  '',
  'apps',
  'batch',
  'coordination.k8s.io',
  'node.k8s.io',
  'policy',
  'scheduling.k8s.io',
  'storage.k8s.io',
];

/** Reads one need and says how it went. Throws only what ends the whole run. */
export async function readNeed(client: Client, need: Need, options: ListOptions): Promise<Result> {
  if (isImpossibleName(need.name) || isImpossibleName(need.namespace)) {
    return { read: { ...need, outcome: 'read' }, objects: [] };
  }
  const { versions, isOptional } = KINDS[need.kind];
  const readAt = async (version: string): Promise<Result> => {
    try {
      return {
        read: { ...need, outcome: 'read' },
        version: isOptional ? undefined : version,
        ...(await readObjects(client, need, version, options)),
      };
    } catch (error) {
      if (!(error instanceof RequestProblem)) throw error;
      if (isOptional) return { read: { ...need, outcome: 'failed', detail: error.message }, objects: [] };
      const next = versions[versions.indexOf(version) + 1];
      if (next !== undefined && hasStatus(error, 404)) return readAt(next);
      return { read: { ...need, ...(await outcomeOfProblem(client, need, error)) }, objects: [] };
    }
  };
  return readAt(versions[0]);
}

export async function readObjects(client: Client, need: Need, version: string, options: ListOptions): Promise<Listing> {
  if (!isSingle(need)) return readList(client, need, version, options);
  return { objects: [await readObject(client, need, version)].filter(isDefined) };
}

async function outcomeOfProblem(
  client: Client,
  { kind }: Need,
  problem: RequestProblem,
): Promise<Pick<Read, 'outcome' | 'detail'>> {
  const { group, versions } = KINDS[kind];
  const [denied, absent] = [hasStatus(problem, 403), hasStatus(problem, 404)];
  const refused = { outcome: denied ? 'forbidden' : 'failed', detail: problem.message } as const;
  if (!(denied || absent) || ALWAYS_SERVED.includes(group)) return refused;
  // Rights are checked before routes, so an add-on that is not installed is denied too.
  const served = await readGroupVersions(client, group);
  if (denied && served?.length !== 0) return refused;
  if (!served?.length || served.some((version) => versions.includes(version))) return { outcome: 'notServed' };
  return { outcome: 'failed', detail: `${group} is served only as ${listOf(served)}, which this plugin cannot read` };
}
