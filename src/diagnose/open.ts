import type { LiveSource } from '../cluster/live/index.js';
import type { Source } from '../cluster/source.js';
import { isDefined } from '../model/collections.js';
import { Failure } from '../model/failure.js';
import type { Snapshot } from '../model/snapshot.js';
import { spellingFor } from './aim.js';
import type { Hooks, Query, Scope } from './query.js';

/** `where` is what the source adds to the query: at least a namespace, unless all are meant. */
function scopeOf(query: Query, where: Partial<Scope>, source: Source, { progress, interruptibly }: Hooks): Scope {
  const spelling = spellingFor(query, source.snapshot().facts.context);
  return { ...query, namespace: undefined, ...where, spelling, progress, interruptibly };
}

export async function openCluster(query: Query, hooks: Hooks): Promise<[LiveSource, Scope]> {
  const source = (await import('../cluster/live/index.js')).connect(query.connection, hooks);
  const namespace = query.connection.namespace ?? source.connection.target.namespace;
  return [source, scopeOf(query, query.allNamespaces ? {} : { namespace }, source, hooks)];
}

export async function open(query: Query, hooks: Hooks): Promise<[Source, Scope]> {
  if (query.dumps.length === 0) return openCluster(query, hooks);
  const [source, where] = await (await import('./open-dump.js')).openFiles(query, hooks);
  return [source, scopeOf(query, where, source, hooks)];
}

/** Runs before anything is read. */
export async function checkSavePath({ save: path, release, dumps, connection }: Query): Promise<void> {
  if (path === undefined) return;
  const { refuseToOverwrite } = await import('../cluster/files/index.js');
  const { defaultPaths } = await import('../cluster/connection/kubeconfig.js');
  const credentials = [connection['certificate-authority'], connection['client-certificate'], connection['client-key']];
  const configuration = [connection.kubeconfig, ...defaultPaths(process.env), ...credentials].filter(isDefined);
  await refuseToOverwrite(path, [...Object.values(release ?? {}).flat(), ...dumps, ...configuration]);
}

export async function save({ save: path }: Query, snapshot: Snapshot, hooks: Hooks): Promise<void> {
  if (path === undefined) return;
  hooks.signal?.throwIfAborted();
  const { saveSnapshot } = await import('../cluster/files/index.js');
  await saveSnapshot(path, snapshot, hooks.interruptibly).catch((error: unknown) => {
    if (!hooks.saveFailed || !(error instanceof Failure)) throw error;
    hooks.saveFailed(error);
  });
}
