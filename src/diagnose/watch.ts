import { setTimeout as sleep } from 'node:timers/promises';
import type { LiveSource } from '../cluster/live/index.js';
import { uniqueBy } from '../model/collections.js';
import { isWorkloadKind } from '../model/kinds.js';
import type { Deployment, Pod, StatefulSet, Workload } from '../model/kube/index.js';
import { ownersOf, podsOf, revisionOf } from '../model/owners.js';
import { isTerminating } from '../model/pods.js';
import type { Report } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { partitionOf, revisionNumber } from '../simulate/revisions.js';
import { withAimedNextStep } from './aim.js';
import { likelyNeeds } from './first-reads.js';
import { checkSavePath, openCluster, save } from './index.js';
import { analyse, targetKey, type Hooks, type Query, type Scope, type Target } from './query.js';
import { widen } from './reader.js';
import { reportOf } from './report.js';
import { findSubjects } from './subjects.js';
import { surveyCluster, type Survey } from './survey.js';

/** Bounds the work on a cluster that changes all the time. */
const REST_MS = 500;

const isCurrentReplica = (pod: Pod, deployment: Deployment, snapshot: Snapshot): boolean =>
  ownersOf(pod, snapshot).chain.every((owner) => revisionNumber(owner) === revisionNumber(deployment));

function hasUpdatedMembers(set: StatefulSet, pods: readonly Pod[]): boolean {
  const { replicas = 1, updateStrategy } = set.spec;
  const spared = updateStrategy?.type === 'OnDelete' ? replicas : partitionOf(set);
  const updated = pods.filter((pod) => revisionOf(pod) === set.status?.updateRevision);
  return pods.length >= replicas && updated.length >= replicas - spared;
}

/**
 * Whether a workload has every pod that its present spec asks for. Right after an apply, or between two steps of a
 * rollout, none is Pending and yet the new ones have not started.
 */
export function hasAllItsPods(workload: Workload, snapshot: Snapshot): boolean {
  if (workload.kind === 'Job' || workload.kind === 'CronJob') return true;
  if ((workload.status?.observedGeneration ?? 0) < (workload.metadata.generation ?? 0)) return false;
  const pods = podsOf(workload, snapshot).filter((pod) => !isTerminating(pod));
  if (workload.kind === 'StatefulSet') return hasUpdatedMembers(workload, pods);
  if (workload.kind === 'DaemonSet') {
    const { desiredNumberScheduled: wanted = 0, updatedNumberScheduled: updated = 0 } = workload.status ?? {};
    return pods.length >= wanted && (updated >= wanted || workload.spec.updateStrategy?.type === 'OnDelete');
  }
  const current = pods.filter((pod) => workload.kind !== 'Deployment' || isCurrentReplica(pod, workload, snapshot));
  return current.length >= (workload.spec.replicas ?? 1);
}

/** How long a bare pod may be absent while it is made anew. */
const REPLACEMENT_MS = 5000;

export interface Update {
  report: Report;
  /** Nothing is left to wait for: this is the last update. */
  started: boolean;
}

/** What counts as a change. Ages and amounts move all the time, and a pod's replacement has another name. */
const diagnosisOf = ({ answers }: Survey): string =>
  answers
    .map(({ report: { namespace, owner, name, verdict, waitHelps }, findings }) => {
      const causes = findings.map(({ code, culprit }) => [code, culprit]);
      return JSON.stringify([namespace, owner ?? name, verdict, waitHelps, causes]);
    })
    .sort()
    .join();

const hasStarted = ({ answers, snapshot }: Survey, scope: Scope): boolean =>
  answers.every(({ report }) => report.verdict === 'running') &&
  findSubjects(scope, snapshot).workloads.every((workload) => hasAllItsPods(workload, snapshot));

/** Most fixes replace the pod, so a pod that has gone hands the watch over to its workload. */
function successorOf(pod: Target, last: Survey): Target {
  const owner = last.answers.find(({ report }) => !report.kind && report.name === pod.name)?.report.owner;
  return owner && isWorkloadKind(owner.kind) ? { kind: owner.kind, name: owner.name } : pod;
}

async function nextChange({ watches, connection }: LiveSource, patience?: AbortSignal): Promise<void> {
  await sleep(REST_MS, undefined, { signal: connection.closed });
  await watches.change(patience);
}

/** The next survey, and the scope that it is for: a named pod may have gone, even while it is being answered for. */
async function surveyAfter(
  last: Survey,
  scope: Scope,
  source: LiveSource,
  patience: AbortSignal,
): Promise<[Survey, Scope]> {
  source.refresh();
  try {
    return [await surveyCluster(scope, source), scope];
  } catch (error) {
    const gone: Target[] = findSubjects(scope, source.snapshot()).missing.filter(({ kind }) => kind === 'Pod');
    const targets = scope.targets.map((target) => (gone.includes(target) ? successorOf(target, last) : target));
    const isAwaited = gone.some((pod) => targets.includes(pod));
    if (gone.length === 0 || (isAwaited && patience.aborted)) throw error;
    if (isAwaited) await nextChange(source, patience);
    return surveyAfter(last, { ...scope, targets: uniqueBy(targets, targetKey) }, source, patience);
  }
}

/** Yields the first diagnosis and each different one, until the pods have started or `hooks.signal` aborts. */
export async function* watch(query: Query, hooks: Hooks): AsyncGenerator<Update> {
  await checkSavePath(query);
  const [source, opened] = await openCluster(query, hooks);
  let scope: Scope = { ...opened, shown: query.shown === 'summary' ? 'updates' : query.shown };
  let shown: string | undefined;
  try {
    source.readAhead(likelyNeeds(scope));
    for (let survey = await surveyCluster(scope, source); ;) {
      const started = hasStarted(survey, scope);
      if (started || diagnosisOf(survey) !== shown) {
        shown = diagnosisOf(survey);
        await save(query, survey.snapshot, hooks);
        yield { report: await analyse(scope, undefined, () => reportOf(survey, scope)), started };
      }
      if (started) return;
      hooks.progress?.('Watching for changes');
      await source.follow(widen(survey.needs).filter((need) => source.snapshot().hasRead(need)));
      await nextChange(source);
      [survey, scope] = await surveyAfter(survey, scope, source, AbortSignal.timeout(REPLACEMENT_MS));
    }
  } catch (error) {
    if (!hooks.signal?.aborted) throw withAimedNextStep(error, scope.spelling);
  } finally {
    source.close();
  }
}
