import type { Case } from '../explain/case.js';
import type { Finding } from '../explain/finding.js';
import type { CronJob, Pod, PodSpec, Workload } from '../model/kube/index.js';
import { isBuiltInOwner, podsOf, templateOf } from '../model/owners.js';
import type { Path } from '../model/patch.js';
import { isSamePod, isTerminating } from '../model/pods.js';
import type { Goal } from './judge.js';

/** The pod, seen as something to edit. */
export interface Subject extends Case {
  /** Whose template makes the pods that are stuck now. Absent for a bare pod, or one whose owner is not at hand. */
  workload?: Workload;
  /** Makes the Jobs to come, which need the same edit. */
  cronJob?: CronJob;
  /** The template's spec, or else the pod's own. */
  spec: PodSpec;
  /** The workload's pods that are not terminating, this one first. */
  pods: readonly Pod[];
}

export const specPathOf = (object: Workload | Pod): Path => {
  if (object.kind === 'Pod') return ['spec'];
  return object.kind === 'CronJob' ? ['spec', 'jobTemplate', 'spec', 'template', 'spec'] : ['spec', 'template', 'spec'];
};

export function subjectOf(situation: Case): Subject {
  const { pod, snapshot, owners } = situation;
  // An edit below an owner that could not be read would be undone at once.
  const top = owners.beyond && isBuiltInOwner(owners.beyond) && owners.top?.kind !== 'Job' ? undefined : owners.top;
  const cronJob = top?.kind === 'CronJob' && owners.chain.length > 1 ? top : undefined;
  const workload = cronJob ? owners.chain.at(-2) : top;
  const siblings = workload
    ? podsOf(workload, snapshot).filter((other) => !isSamePod(other, pod) && !isTerminating(other))
    : [];
  return {
    ...situation,
    workload,
    cronJob,
    spec: workload ? templateOf(workload).spec : pod.spec,
    pods: [pod, ...siblings],
  };
}

export const goalOf = ({ pod, snapshot, origin, workload, spec }: Subject, findings: readonly Finding[]): Goal => ({
  subject: pod,
  snapshot,
  findings,
  manifest: origin && { origin, object: workload ?? { ...pod, spec } },
});
