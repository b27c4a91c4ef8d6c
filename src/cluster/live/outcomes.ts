import { isDefined } from '../../model/collections.js';
import { KINDS } from '../../model/kinds.js';
import { listOf } from '../../model/prose.js';
import type { Need, Read } from '../../model/reads.js';
import type { Client } from './client.js';
import { readGroupVersions, readObject } from './documents.js';
import { readList, type Listing, type ListOptions } from './lists.js';
import { isImpossibleName, isSingle } from './paths.js';
import { hasStatus, RequestProblem } from './problems.js';
import type { Result } from './store.js';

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
      return { read: { ...need, ...(await judge(client, need, error)) }, objects: [] };
    }
  };
  return readAt(versions[0]);
}

export async function readObjects(client: Client, need: Need, version: string, options: ListOptions): Promise<Listing> {
  if (!isSingle(need)) return readList(client, need, version, options);
  return { objects: [await readObject(client, need, version)].filter(isDefined) };
}

async function judge(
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
