import { setTimeout as sleep } from 'node:timers/promises';
import type { LiveSource } from '../cluster/live/index.js';
import { uniqueBy } from '../model/collections.js';
import { isWorkloadKind } from '../model/kinds.js';
import { podsOf } from '../model/owners.js';
import { isTerminating } from '../model/pods.js';
import type { Need } from '../model/reads.js';
import type { Report } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { openCluster, save } from './open.js';
import type { Hooks, Query, Scope } from './query.js';
import { isMet, keyOf, widen } from './reader.js';
import { reportOf } from './report.js';
import { findSubjects } from './subjects.js';
import { surveyCluster, type Survey } from './survey.js';
import type { Target } from './targets.js';

/** Lets the watches of different kinds catch up with each other, and bounds the work on a busy cluster. */
const SETTLING_MS = 500;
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

/** A controller that makes its pods one by one has none Pending between two of them. */
function hasStarted({ answers, snapshot }: Survey, scope: Scope): boolean {
  const hasItsPods = findSubjects(scope, snapshot).workloads.every((workload) => {
    if (workload.kind === 'DaemonSet' || workload.kind === 'Job' || workload.kind === 'CronJob') return true;
    return podsOf(workload, snapshot).filter((pod) => !isTerminating(pod)).length >= (workload.spec.replicas ?? 1);
  });
  return hasItsPods && answers.every(({ report }) => report.verdict === 'running');
}

/** Most fixes replace the pod, so a pod that has gone hands the watch over to its workload. */
function handOver(scope: Scope, last: Survey, snapshot: Snapshot): Scope {
  const { missing } = findSubjects(scope, snapshot);
  const successorOf = (target: Target): Target => {
    const owner = last.answers.find(({ report }) => !report.kind && report.name === target.name)?.report.owner;
    const isReplaced = target.kind === 'Pod' && missing.includes(target);
    return isReplaced && owner && isWorkloadKind(owner.kind) ? { kind: owner.kind, name: owner.name } : target;
  };
  return { ...scope, targets: uniqueBy(scope.targets.map(successorOf), keyOf) };
}

/** Keeps the source's watches on what the last answer needed. */
class Follower {
  private key?: string;
  private stopper?: AbortController;
  private changes?: AsyncIterator<void>;

  constructor(
    private readonly source: LiveSource,
    private readonly signal: AbortSignal | undefined,
  ) {}

  async nextChange({ needs, snapshot }: Survey): Promise<void> {
    const readable = widen(needs).filter((need) => isMet(need, snapshot));
    const key = readable.map(keyOf).sort().join();
    if (key !== this.key) this.restart(readable);
    this.key = key;
    await this.changes?.next();
    await sleep(SETTLING_MS, undefined, { signal: this.signal });
  }

  stop(): void {
    this.stopper?.abort();
  }

  private restart(needs: readonly Need[]): void {
    this.stop();
    this.stopper = new AbortController();
    const signal = AbortSignal.any([this.stopper.signal, ...(this.signal ? [this.signal] : [])]);
    this.changes = this.source.follow(needs, signal)[Symbol.asyncIterator]();
  }
}

async function awaitReplacement(scope: Scope, source: LiveSource, signal: AbortSignal | undefined): Promise<void> {
  const isAbsent = (): boolean => findSubjects(scope, source.snapshot()).missing.some(({ kind }) => kind === 'Pod');
  for (let waited = 0; waited < REPLACEMENT_MS && isAbsent(); waited += SETTLING_MS) {
    await sleep(SETTLING_MS, undefined, { signal });
  }
}

/** Yields the first diagnosis and each different one, until the pods have started or `hooks.signal` aborts. */
export async function* watch(query: Query, hooks: Hooks): AsyncGenerator<Update> {
  const { signal } = hooks;
  const opened = await openCluster(query, hooks);
  const { source } = opened;
  const follower = new Follower(source, signal);
  let { scope } = opened;
  let shown: string | undefined;
  try {
    for (;;) {
      const survey = await surveyCluster(scope, source);
      const started = hasStarted(survey, scope);
      if (started || diagnosisOf(survey) !== shown) {
        shown = diagnosisOf(survey);
        await save(query, survey.snapshot);
        yield { report: reportOf(survey, scope), started };
      }
      if (started) return;
      await follower.nextChange(survey);
      source.refresh();
      const next = handOver(scope, survey, source.snapshot());
      if (next.targets.every((target, index) => target === scope.targets[index])) {
        await awaitReplacement(scope, source, signal);
      }
      scope = next;
    }
  } catch (error) {
    if (!signal?.aborted) throw error;
  } finally {
    follower.stop();
    opened.close();
  }
}
