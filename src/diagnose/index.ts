// Answers a query. Only the analysis that it needs is loaded, and only once the first reads are on their way.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { LiveSource } from '../cluster/live/index.js';
import type { Source } from '../cluster/source.js';
import { isDefined, unique } from '../model/collections.js';
import { Failure } from '../model/failure.js';
import { KINDS } from '../model/kinds.js';
import { isPending } from '../model/pods.js';
import type { Report } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { spellingFor, withAimedNextStep, withAimNote } from './aim.js';
import { likelyNeeds, pendingPodsIn } from './first-reads.js';
import { analyse, type BuiltInTarget, type Hooks, type Query, type Scope } from './query.js';
import type { Survey } from './survey.js';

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

async function open(query: Query, hooks: Hooks): Promise<[Source, Scope]> {
  if (query.dumps.length === 0) return openCluster(query, hooks);
  const [source, where] = await (await import('./open-dump.js')).openFiles(query, hooks);
  return [source, scopeOf(query, where, source, hooks)];
}

/** Runs before anything is read. */
export async function checkSavePath({ save: path, release, dumps, connection }: Query): Promise<void> {
  if (path === undefined) return;
  const { refuseToOverwrite } = await import('../cluster/files/save.js');
  const { defaultPaths } = await import('../cluster/connection/kubeconfig.js');
  const credentials = [connection['certificate-authority'], connection['client-certificate'], connection['client-key']];
  const configuration = [connection.kubeconfig, ...defaultPaths(process.env), ...credentials].filter(isDefined);
  await refuseToOverwrite(path, [...Object.values(release ?? {}).flat(), ...dumps, ...configuration]);
}

export async function save({ save: path }: Query, snapshot: Snapshot, hooks: Hooks): Promise<void> {
  if (path === undefined) return;
  hooks.signal?.throwIfAborted();
  const { saveSnapshot } = await import('../cluster/files/save.js');
  await saveSnapshot(path, snapshot, hooks.interruptibly).catch((error: unknown) => {
    if (!hooks.saveFailed || !(error instanceof Failure)) throw error;
    hooks.saveFailed(error);
  });
}

async function withSource<T>(
  query: Query,
  hooks: Hooks,
  use: (source: Source, scope: Scope) => Promise<T>,
): Promise<T> {
  const [source, scope] = await open(query, hooks).catch((error: unknown) => {
    throw withAimedNextStep(error, spellingFor(query));
  });
  try {
    return await use(source, scope);
  } catch (error) {
    throw withAimedNextStep(error, scope.spelling);
  } finally {
    source.close?.();
  }
}

export type Completable = BuiltInTarget['kind'] | 'Namespace' | 'Node';

/** Names for the shell to complete. Of pods, only the Pending ones. */
export const candidates = (kind: Completable, query: Query, hooks: Hooks): Promise<string[]> =>
  withSource(query, hooks, async (source, scope) => {
    const namespace = KINDS[kind].namespaced ? scope.namespace : undefined;
    await source.read([kind === 'Pod' ? pendingPodsIn({ namespace }) : { kind, namespace }]);
    const objects = source.snapshot().list(kind, namespace);
    const offered = objects.filter((object) => object.kind !== 'Pod' || isPending(object));
    return unique(offered.map((object) => object.metadata.name)).sort();
  });

async function surveyOf({ release }: Query, source: Source, scope: Scope, hooks: Hooks): Promise<Survey> {
  if (!release) {
    source.readAhead?.(likelyNeeds(scope));
    await nextTurn();
    return (await import('./survey.js')).surveyCluster(scope, source);
  }
  const { openRelease } = await import('../cluster/manifests/index.js');
  const inputs = { ...hooks, ...release, namespace: scope.namespace ?? 'default', stdin: hooks.stdin() };
  return (await import('./release/index.js')).surveyRelease(await openRelease(inputs, source), scope, source);
}

async function reportFor(query: Query, source: Source, scope: Scope, hooks: Hooks): Promise<Report> {
  if (query.audit || query.drain) {
    const report = query.drain
      ? await (await import('./drain.js')).surveyDrain(query.drain, scope, source)
      : await (await import('./audit.js')).surveyAudit(scope, source);
    await save(query, source.snapshot(), hooks);
    return report;
  }
  const survey = await surveyOf(query, source, scope, hooks);
  await save(query, survey.snapshot, hooks);
  const { reportOf } = await import('./report.js');
  return analyse(hooks, undefined, () => reportOf(survey, scope));
}

/** Reads what the query needs, once, and answers it. */
export async function answerQuery(query: Query, hooks: Hooks): Promise<Report> {
  await checkSavePath(query);
  return withAimNote(await withSource(query, hooks, (source, scope) => reportFor(query, source, scope, hooks)), query);
}
