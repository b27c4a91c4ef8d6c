// Having a Job give up room. What it has completed stays done.
import { operatorOf } from '../../knowledge/owners.js';
import { memoize, sortBy, uniqueBy } from '../../model/collections.js';
import type { Edit } from '../../model/edit.js';
import { namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { Job, Pod } from '../../model/kube/index.js';
import { setAt } from '../../model/patch.js';
import { controllerOf, isPlaced, priorityOf } from '../../model/pods.js';
import { COST } from '../../model/proposal.js';
import type { NodeInfo } from '../../model/snapshot.js';
import { tenancyOf } from '../../model/tenancy.js';
import { controlledPods, controllerKey } from '../../model/workload-names.js';
import { prove } from '../../simulate/prove.js';
import type { Step } from '../step.js';
import type { Subject } from '../subject.js';
import { clusterEdit, type Context } from './remedy.js';
import { largestThat } from './round-amounts.js';

const JOBS_TRIED = 2;

/** A pod of each other Job on the node that is no more important than `pod`, the Job with most pods there first. */
export function jobPodsOn({ pods }: NodeInfo, pod: Pod): Pod[] {
  const lesser = tenancyOf(pods).runByJobs.filter(
    (other) => priorityOf(other) <= priorityOf(pod) && controllerKey(other) !== controllerKey(pod),
  );
  const crowd = (one: Pod): number => lesser.filter((other) => controllerKey(other) === controllerKey(one)).length;
  return sortBy(uniqueBy(lesser, controllerKey), (one) => -crowd(one)).slice(0, JOBS_TRIED);
}

const limitTo = (job: Job, parallelism: number): Edit => ({
  type: 'patch',
  object: job,
  patch: [parallelism > 0 ? setAt(job, ['spec', 'parallelism'], parallelism) : setAt(job, ['spec', 'suspend'], true)],
});

const stepsFor = memoize(({ pod, snapshot }: Subject) =>
  memoize((job: Job): Step[] => {
    const running = controlledPods(job, snapshot).filter(isPlaced);
    const suffices = (parallelism: bigint): boolean =>
      prove(snapshot, [limitTo(job, Number(parallelism))], [pod]).lacking === 0;
    if (running.length === 0 || !suffices(0n)) return [];
    const parallelism = Number(largestThat(suffices, BigInt(running.length - 1)));
    const name = `Job ${qualifiedName(job)}`;
    return [
      {
        kind: 'limitJob',
        title: parallelism > 0 ? `lower the parallelism of ${name} to ${parallelism}` : `suspend ${name}`,
        cost: parallelism > 0 ? COST.supply + 0.2 : COST.adjust,
        edit: clusterEdit(limitTo(job, parallelism)),
        frees: running,
        notes: ['The Job keeps its completions, and later repeats the work of the pods that it stops.'],
      },
    ];
  }),
);

/** Only as a fix by itself: how far the Job must give way is found by replaying just that. */
export function jobSteps({ draft: { subject, steps }, node, pod }: Context): Step[] {
  if (steps.length > 0 || subject.origin) return [];
  return jobPodsOn(node, pod).flatMap((holder) => {
    const job = subject.snapshot.get('Job', controllerOf(holder)?.name ?? '', namespaceOf(holder));
    return job && !operatorOf(job) ? stepsFor(subject)(job) : [];
  });
}
