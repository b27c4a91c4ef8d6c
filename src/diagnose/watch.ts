import { setTimeout as sleep } from 'node:timers/promises';
import type { LiveSource } from '../cluster/live/index.js';
import { ANNOTATION } from '../model/annotations.js';
import { uniqueBy } from '../model/collections.js';
import { isWorkloadKind } from '../model/kinds.js';
import type { Deployment, Pod, StatefulSet, Workload } from '../model/kube/index.js';
import { ownersOf, podsOf, revisionOf } from '../model/owners.js';
import { isTerminating } from '../model/pods.js';
import { needKey, type Need } from '../model/reads.js';
import type { Report } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { withAimedNextStep } from './index.js';
import { checkSavePath, openCluster, save } from './open.js';
import { analyse, type Hooks, type Query, type Scope } from './query.js';
import { isMet, widen } from './reader.js';
import { reportOf } from './report.js';
import { findSubjects } from './subjects.js';
import { surveyCluster, type Survey } from './survey.js';
import { targetKey, type Target } from './targets.js';

/** Bounds the work on a cluster that changes all the time. */
const REST_MS = 500;

/** Keeps a source's watches on what the last answer needed. */
export class Follower {
  private key?: string;
  private stopper?: AbortController;
  private changes?: AsyncGenerator<void>;
  private next?: Promise<unknown>;

  constructor(
    private readonly source: Pick<LiveSource, 'follow' | 'snapshot'>,
    private readonly signal: AbortSignal | undefined,
  ) {}

  /** Starts the watches anew if the needs are not the ones being followed. */
  async follow(needs: readonly Need[]): Promise<void> {
    const snapshot = this.source.snapshot();
    const readable = widen(needs).filter((need) => isMet(need, snapshot));
    const key = readable.map(needKey).sort().join();
    if (key === this.key) return;
    await this.stop();
    this.key = key;
    this.stopper = new AbortController();
    const signal = AbortSignal.any([this.stopper.signal, ...(this.signal ? [this.signal] : [])]);
    this.changes = this.source.follow(readable, signal);
  }

  /** Waits for a change, or until `patience` runs out. */
  async change(patience?: AbortSignal): Promise<void> {
    await sleep(REST_MS, undefined, { signal: this.signal });
    this.next ??= this.changes?.next().then(() => (this.next = undefined));
    const givenUp = new Promise((resolve) => {
      if (patience?.aborted) resolve(undefined);
      patience?.addEventListener('abort', resolve);
    });
    await Promise.race([this.next, givenUp]);
    this.signal?.throwIfAborted();
  }

  async stop(): Promise<void> {
    this.stopper?.abort();
    await this.changes?.return(undefined);
  }
}

const numberOf = ({ metadata }: Workload): string | undefined => metadata.annotations?.[ANNOTATION.deploymentRevision];

const isCurrentReplica = (pod: Pod, deployment: Deployment, snapshot: Snapshot): boolean =>
  ownersOf(pod, snapshot).chain.every((owner) => numberOf(owner) === numberOf(deployment));

function hasUpdatedMembers({ spec, status }: StatefulSet, pods: readonly Pod[]): boolean {
  const { replicas = 1, updateStrategy } = spec;
  const spared = updateStrategy?.type === 'OnDelete' ? replicas : (updateStrategy?.rollingUpdate?.partition ?? 0);
  return (
    pods.length >= replicas &&
    pods.filter((pod) => revisionOf(pod) === status?.updateRevision).length >= replicas - spared
  );
}

/**
 * Whether a workload has every pod that its present spec asks for. Right after an apply, or between two steps of a
 * rollout, none is Pending and yet the new ones have not started.
 */
export function hasAllItsPods(workload: Workload, snapshot: Snapshot): boolean {
  if (workload.kind === 'Job' || workload.kind === 'CronJob') return true;
  if ((workload.status?.observedGeneration ?? 0) < (workload.metadata.generation ?? 0)) return false;
  const pods = podsOf(workload, snapshot).filter((pod) => !isTerminating(pod));
  switch (workload.kind) {
    case 'Deployment':
      return pods.filter((pod) => isCurrentReplica(pod, workload, snapshot)).length >= (workload.spec.replicas ?? 1);
    case 'ReplicaSet':
    case 'ReplicationController':
      return pods.length >= (workload.spec.replicas ?? 1);
    case 'StatefulSet':
      return hasUpdatedMembers(workload, pods);
    case 'DaemonSet': {
      const { desiredNumberScheduled: wanted = 0, updatedNumberScheduled: updated = 0 } = workload.status ?? {};
      return pods.length >= wanted && (updated >= wanted || workload.spec.updateStrategy?.type === 'OnDelete');
    }
  }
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
    .map(({ report: { namespace, owner, name, verdict, waitHelps }, findings }) =>
      JSON.stringify([
        namespace,
        owner ?? name,
        verdict,
        waitHelps,
        findings.map(({ code, culprit }) => [code, culprit]),
      ]),
    )
    .sort()
    .join();

const hasStarted = ({ answers, snapshot }: Survey, scope: Scope): boolean =>
  answers.every(({ report }) => report.verdict === 'running') &&
  findSubjects(scope, snapshot).workloads.every((workload) => hasAllItsPods(workload, snapshot));

/** Most fixes replace the pod, so a pod that has gone hands the watch over to its workload. */
function successorOf(target: Target, last: Survey): Target {
  const owner = last.answers.find(({ report }) => !report.kind && report.name === target.name)?.report.owner;
  return target.kind === 'Pod' && owner && isWorkloadKind(owner.kind) ? { kind: owner.kind, name: owner.name } : target;
}

function handedOver(scope: Scope, last: Survey, snapshot: Snapshot): Target[] {
  const { missing } = findSubjects(scope, snapshot);
  return scope.targets.map((target) => (missing.some((one) => one === target) ? successorOf(target, last) : target));
}

/** A pod may also go while it is being answered for. */
async function surveyAfter(last: Survey | undefined, scope: Scope, source: LiveSource): Promise<[Survey, Scope]> {
  try {
    return [await surveyCluster(scope, source), scope];
  } catch (error) {
    const targets = last ? handedOver(scope, last, source.snapshot()) : scope.targets;
    if (targets.every((target) => scope.targets.includes(target))) throw error;
    return surveyAfter(last, { ...scope, targets: uniqueBy(targets, targetKey) }, source);
  }
}

/** Waits for the next change, and gives the scope to answer for after it. */
async function nextScope(scope: Scope, last: Survey, source: LiveSource, follower: Follower): Promise<Scope> {
  await follower.follow(last.needs);
  await follower.change();
  const targets = handedOver(scope, last, source.snapshot());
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
  let survey: Survey | undefined;
  try {
    for (;;) {
      [survey, scope] = await surveyAfter(survey, scope, source);
      const started = hasStarted(survey, scope);
      if (started || diagnosisOf(survey) !== shown) {
        const current = survey;
        shown = diagnosisOf(survey);
        await save(query, survey.snapshot, hooks);
        yield { report: await analyse(scope, undefined, () => reportOf(current, scope)), started };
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
