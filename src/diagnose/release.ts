// Answers for manifests that are not applied yet.
import type { Source } from '../cluster/source.js';
import { isWorkloadKind, namespaceOf } from '../model/kinds.js';
import type { Release, Untried } from '../model/release.js';
import type { Answer } from './answer.js';
import type { Scope } from './query.js';
import { surveyManifests, type Survey } from './survey.js';

function untriedAnswer({ kind, namespace, name, place, reason }: Untried): Answer {
  const [code, summary] = ['NotTried', `${place}: ${reason}`] as const;
  const causes = [{ code, message: summary }];
  return {
    report: { kind, namespace, name, verdict: 'unknown', summary, waitHelps: null, causes, fixes: [] },
    findings: [{ code, culprit: place }],
  };
}

function underWrittenKind(answer: Answer, { writtenAs }: Release): Answer {
  const { kind, namespace, name } = answer.report;
  const [, written = kind] =
    [...writtenAs].find(([one]) => one.kind === kind && namespaceOf(one) === namespace && one.metadata.name === name) ??
    [];
  return { ...answer, report: { ...answer.report, kind: written } };
}

export async function surveyRelease(release: Release, scope: Scope, source: Source): Promise<Survey> {
  const { objects, untried, notes } = release;
  const hasWorkload = objects.some(({ kind }) => kind === 'Pod' || isWorkloadKind(kind));
  const survey =
    hasWorkload || untried.length === 0
      ? await surveyManifests(objects, scope, source)
      : { snapshot: source.snapshot(), needs: [], answers: [] };
  const answers = survey.answers.map((answer) => underWrittenKind(answer, release));
  return { ...survey, answers: [...answers, ...untried.map(untriedAnswer)], notes };
}
