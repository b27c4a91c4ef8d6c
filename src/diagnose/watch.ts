import type { LiveSource } from '../cluster/live/index.js';
import { uniqueBy } from '../model/collections.js';
import { isWorkloadKind } from '../model/kinds.js';
import type { Report } from '../model/report.js';
import { withAimedNextStep } from './aim.js';
import { analyse } from './analyse.js';
import { Follower } from './follower.js';
import { checkSavePath, openCluster, save } from './open.js';
import type { Hooks, Query, Scope } from './query.js';
import { reportOf } from './report.js';
import { hasAllItsPods } from './rolled-out.js';
import { findSubjects } from './subjects.js';
import { surveyCluster, type Survey } from './survey.js';
import { targetKey, type Target } from './targets.js';

/** How long a bare pod may be absent while it is made anew. */
const REPLACEMENT_MS = 5000;

export interface Update {
  report: Report;
  /** Nothing is left to wait for: this is the last update. */
  started: boolean;
}

/** What counts as a change. Ages and amounts move all the time, and do not. */
const diagnosisOf = ({ answers }: Survey): string =>
  JSON.stringify(
    answers.map(({ report, findings }) => [
      report.verdict === 'running' ? (report.owner ?? report.name) : [report.namespace, report.name, report.node],
      report.verdict,
      report.waitHelps,
      findings.map(({ code, culprit }) => [code, culprit]),
    ]),
  );

const hasStarted = ({ answers, snapshot }: Survey, scope: Scope): boolean =>
  answers.every(({ report }) => report.verdict === 'running') &&
  findSubjects(scope, snapshot).workloads.every((workload) => hasAllItsPods(workload, snapshot));

/** Most fixes replace the pod, so a pod that has gone hands the watch over to its workload. */
function successorOf(target: Target, last: Survey): Target {
  const owner = last.answers.find(({ report }) => !report.kind && report.name === target.name)?.report.owner;
  return target.kind === 'Pod' && owner && isWorkloadKind(owner.kind) ? { kind: owner.kind, name: owner.name } : target;
}

/** Waits for the next change, and gives the scope to answer for after it. */
async function nextScope(scope: Scope, last: Survey, source: LiveSource, follower: Follower): Promise<Scope> {
  await follower.follow(last.needs);
  await follower.change();
  const { missing } = findSubjects(scope, source.snapshot());
  const targets = scope.targets.map((target) =>
    missing.some((one) => one === target) ? successorOf(target, last) : target,
  );
  const isAbsent = (): boolean =>
    findSubjects({ ...scope, targets }, source.snapshot()).missing.some(({ kind }) => kind === 'Pod');
  const patience = AbortSignal.timeout(REPLACEMENT_MS);
  while (isAbsent() && !patience.aborted) await follower.change(patience);
  source.refresh();
  return { ...scope, targets: uniqueBy(targets, targetKey) };
}

/** Yields the first diagnosis and each different one, until the pods have started or `hooks.signal` aborts. */
export async function* watch(query: Query, hooks: Hooks): AsyncGenerator<Update> {
  const { signal } = hooks;
  await checkSavePath(query);
  const opened = await openCluster(query, hooks);
  const { source } = opened;
  const follower = new Follower(source, signal);
  let scope: Scope = { ...opened.scope, shown: query.shown === 'summary' ? 'updates' : query.shown };
  let shown: string | undefined;
  try {
    for (;;) {
      const survey = await surveyCluster(scope, source);
      const started = hasStarted(survey, scope);
      if (started || diagnosisOf(survey) !== shown) {
        shown = diagnosisOf(survey);
        await save(query, survey.snapshot, hooks);
        yield { report: await analyse(scope, undefined, () => reportOf(survey, scope)), started };
      }
      if (started) return;
      hooks.progress?.('Watching for changes');
      scope = await nextScope(scope, survey, source, follower);
    }
  } catch (error) {
    if (!signal?.aborted) throw withAimedNextStep(error, scope.spelling);
  } finally {
    await follower.stop();
    opened.close();
  }
}
