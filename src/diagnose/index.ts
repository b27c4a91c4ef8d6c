import type { Source } from '../cluster/source.js';
import type { Report } from '../model/report.js';
import { open, save, type Opened } from './open.js';
import type { Hooks, Query } from './query.js';
import { reportOf } from './report.js';
import { surveyCluster, surveyManifests, type Survey } from './survey.js';

async function surveyOf({ manifests }: Query, { source, scope }: Opened<Source>, hooks: Hooks): Promise<Survey> {
  if (manifests.length === 0) return surveyCluster(scope, source);
  const { readManifests } = await import('../cluster/files/index.js');
  return surveyManifests(await readManifests(manifests, hooks.stdin(), scope.namespace ?? 'default'), scope, source);
}

/** Reads what the query needs, once, and answers it. */
export async function diagnose(query: Query, hooks: Hooks): Promise<Report> {
  const opened = await open(query, hooks);
  try {
    const survey = await surveyOf(query, opened, hooks);
    await save(query, survey.snapshot);
    return reportOf(survey, opened.scope);
  } finally {
    opened.close();
  }
}
