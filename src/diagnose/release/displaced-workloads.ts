// What a release does to workloads that are no part of it.
import { awaitsNode } from '../../explain/case.js';
import { unique } from '../../model/collections.js';
import { qualifiedName } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { describeWorkload, idOf, workloadId, workloadOf } from '../../model/owners.js';
import { count, listOf } from '../../model/prose.js';
import type { Snapshot } from '../../model/snapshot.js';
import { prepareFilters } from '../../predicates/index.js';
import { isStranded } from '../../simulate/prove.js';
import type { WorkloadOutcome } from '../../simulate/run.js';
import type { Deployed } from '../../simulate/what-if.js';
import { oneOfEachShape } from '../alike.js';

export interface Effects {
  displaces: string[];
  notes: string[];
}

const ownIds = (release: readonly Deployed[]): string[] =>
  release.map(({ manifest, after }) => workloadId(manifest, after));

function bystandersOf(release: readonly Deployed[]): WorkloadOutcome[] {
  const own = ownIds(release);
  return [...(release[0]?.outcome.workloads ?? [])].flatMap(([id, outcome]) => (own.includes(id) ? [] : outcome));
}

export const victimsOf = (release: readonly Deployed[]): Pod[] =>
  bystandersOf(release).flatMap(({ preempted }) => preempted);

function preemptionNote(outcome: WorkloadOutcome, isCertain: boolean): string {
  const { workload, preempted, before, placed, best, unchecked } = outcome;
  const evicts = `The release ${isCertain ? 'would' : 'may'} preempt`;
  if (workload.kind === 'Pod') return `${evicts} ${describeWorkload(workload)}, which nothing makes again.`;
  const left = `${best.placed > placed ? 'may be' : 'is'} left with ${placed} of ${count(before.placed, 'pod')} on nodes`;
  const fate = unchecked ? 'may not find other room' : isStranded(outcome) ? left : 'finds other room';
  return `${evicts} ${listOf(preempted.map(qualifiedName))} of ${describeWorkload(workload)}, which ${fate}.`;
}

function fitsAnywhere(pod: Pod, snapshot: Snapshot): boolean {
  const filters = prepareFilters(pod, snapshot);
  return snapshot.nodes.some((node) => filters.accepts(node));
}

/** Pods that wait now, and for which there is room only until the release takes it. */
function crowdedOut(release: readonly Deployed[], start: Snapshot): Pod[] {
  const [own, after] = [ownIds(release), release[0]?.after ?? start];
  const waiting = start.list('Pod').filter((pod) => awaitsNode(pod) && !own.includes(workloadId(pod, start)));
  const stillWaits = ({ metadata }: Pod): boolean =>
    !after.get('Pod', metadata.name, metadata.namespace)?.spec.nodeName;
  return oneOfEachShape(waiting.filter(stillWaits)).filter(
    (pod) => fitsAnywhere(pod, start) && !fitsAnywhere(pod, after),
  );
}

export function effectsOf(release: readonly Deployed[], start: Snapshot): Effects {
  const hit = bystandersOf(release).filter(({ preempted }) => preempted.length > 0);
  const isCertain = ({ workload }: WorkloadOutcome): boolean =>
    release[0]?.outcome.runs.every(({ progress }) => progress.get(idOf(workload))?.preempted.length) ?? false;
  const crowded = crowdedOut(release, start).map((pod) => workloadOf(pod, start));
  const names = listOf(unique(crowded.map(describeWorkload)));
  const losers = hit.filter(({ placed, before }) => placed < before.placed).map(({ workload }) => workload);
  return {
    displaces: unique([...losers, ...crowded].map(idOf)).sort(),
    notes: [
      ...hit.map((outcome) => preemptionNote(outcome, isCertain(outcome))),
      ...(names ? [`The release may crowd out ${names}: a pod waits there now that fits only without it.`] : []),
    ],
  };
}
