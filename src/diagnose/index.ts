// Answers a query. Only the analysis that it needs is loaded, and only once the first reads are on their way.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Source } from '../cluster/source.js';
import { unique } from '../model/collections.js';
import { KINDS } from '../model/kinds.js';
import { isPending } from '../model/pods.js';
import type { Report } from '../model/report.js';
import { spellingFor, withAimedNextStep, withAimNote } from './aim.js';
import { likelyNeeds, pendingPodsIn } from './first-reads.js';
import { checkSavePath, open, save } from './open.js';
import { analyse, type Hooks, type Query, type Scope } from './query.js';
import type { Survey } from './survey.js';
import type { BuiltInTarget } from './targets.js';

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
      ? await (await import('./drain.js')).surveyDrain(query.drain, source, scope.spelling, hooks)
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
