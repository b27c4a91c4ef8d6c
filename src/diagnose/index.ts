import type { Source } from '../cluster/source.js';
import type { Report } from '../model/report.js';
import { withAimedNextStep, withAimNote } from './aim.js';
import { analyse } from './analyse.js';
import { checkSavePath, open, save, type Opened } from './open.js';
import type { Hooks, Query } from './query.js';
import { surveyRelease } from './release/index.js';
import { reportOf } from './report.js';
import { surveyCluster, type Survey } from './survey.js';

async function surveyOf(query: Query, { source, scope }: Opened<Source>, hooks: Hooks): Promise<Survey> {
  const { manifests, kustomizations } = query;
  if (manifests.length + kustomizations.length === 0) return surveyCluster(scope, source);
  const { openRelease } = await import('../cluster/manifests/index.js');
  const namespace = scope.namespace ?? 'default';
  const { signal, interruptibly } = hooks;
  const inputs = { manifests, kustomizations, namespace, stdin: hooks.stdin(), signal, interruptibly };
  return surveyRelease(await openRelease(inputs, source), scope, source);
}

async function reportFor(query: Query, opened: Opened<Source>, hooks: Hooks): Promise<Report> {
  if (query.drain.length > 0) {
    const { surveyDrain } = await import('./drain.js');
    const report = await surveyDrain(query.drain, opened.source, opened.scope.spelling, hooks);
    await save(query, opened.source.snapshot(), hooks);
    return report;
  }
  const survey = await surveyOf(query, opened, hooks);
  await save(query, survey.snapshot, hooks);
  return analyse(hooks, undefined, () => reportOf(survey, opened.scope));
}

/** Reads what the query needs, once, and answers it. */
export async function answerQuery(query: Query, hooks: Hooks): Promise<Report> {
  await checkSavePath(query);
  let opened: Opened<Source> | undefined;
  try {
    opened = await open(query, hooks);
    return withAimNote(await reportFor(query, opened, hooks), query);
  } catch (error) {
    throw withAimedNextStep(error, (opened?.scope ?? query).spelling);
  } finally {
    opened?.close();
  }
}
