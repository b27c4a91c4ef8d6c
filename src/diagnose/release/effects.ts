// What a release does to workloads that are no part of it.
import { roomFor } from '../../drain/forecast.js';
import { awaitsNode } from '../../explain/case.js';
import { unique } from '../../model/collections.js';
import { qualifiedName } from '../../model/kinds.js';
import { describeWorkload, idOf, liveVersionOf, workloadId, workloadOf } from '../../model/owners.js';
import type { WorkloadName } from '../../model/pod-report.js';
import { count, listOf } from '../../model/prose.js';
import { isStranded } from '../../simulate/progress.js';
import type { Run, WorkloadOutcome } from '../../simulate/run.js';
import type { Deployed } from '../../simulate/what-if.js';
import { oneOfEachShape } from '../alike.js';
import type { StageOutcome } from './stages.js';

const isOwn = (id: string, release: readonly Deployed[]): boolean =>
  release.some(({ manifest, run }) => workloadId(manifest, run.snapshot) === id);

export const preemptedBy = (release: readonly Deployed[]): WorkloadOutcome[] =>
  [...(release[0]?.outcome.workloads ?? [])].flatMap(([id, its]) =>
    its.preempted[0] && !isOwn(id, release) ? its : [],
  );

function preemptionNote(outcome: WorkloadOutcome, runs: readonly Run[]): string {
  const { workload, preempted, before, placed, best, unchecked } = outcome;
  const isCertain = runs.every(({ progress }) => progress.get(idOf(workload))?.preempted.length);
  const evicts = `The release ${isCertain ? 'would' : 'may'} preempt`;
  if (workload.kind === 'Pod') return `${evicts} ${describeWorkload(workload)}, which nothing makes again.`;
  const left = `${best.placed > placed ? 'may be' : 'is'} left with ${placed} of ${count(before.placed, 'pod')} on nodes`;
  const fate = unchecked ? 'may not find other room' : isStranded(outcome) ? left : 'finds other room';
  return `${evicts} ${listOf(preempted.map(qualifiedName))} of ${describeWorkload(workload)}, which ${fate}.`;
}

/** The workloads with a pod that waits now, and for which there is room only until the release takes it. */
function crowdedOut({ deployed, start }: StageOutcome): WorkloadName[] {
  const after = deployed[0]?.run.snapshot ?? start;
  const waiting = start.list('Pod').filter((pod) => awaitsNode(pod) && !liveVersionOf(pod, after)?.spec.nodeName);
  return oneOfEachShape(waiting.filter((pod) => !isOwn(workloadId(pod, start), deployed)))
    .filter((pod) => roomFor(pod, start, 1) > 0 && roomFor(pod, after, 1) === 0)
    .map((pod) => workloadOf(pod, start));
}

export function effectsOf(stage: StageOutcome): { displaces: string[]; notes: string[] } {
  const [hit, crowded] = [preemptedBy(stage.deployed), crowdedOut(stage)];
  const losers = hit.filter(({ placed, before }) => placed < before.placed).map(({ workload }) => workload);
  const notes = hit.map((outcome) => preemptionNote(outcome, stage.deployed[0]?.outcome.runs ?? []));
  const names = listOf(unique(crowded.map(describeWorkload)));
  if (names) notes.push(`The release may crowd out ${names}: a pod waits there now that fits only without it.`);
  return { displaces: [...losers, ...crowded].map(idOf), notes };
}
