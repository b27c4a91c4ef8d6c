// Having a Deployment's old pods give way to its new ones.
import { present } from '../../model/collections.js';
import { COST, type Step } from '../../model/edit.js';
import type { Deployment, Pod } from '../../model/kube/index.js';
import { setAt } from '../../model/patch.js';
import { isReady } from '../../model/pods.js';
import { count } from '../../model/prose.js';
import { rolloutBudget } from '../../simulate/revisions.js';
import { gradual, oldPodsOf, type Draft, type Remedy } from '../draft.js';
import type { HeldByOldPods } from '../judge.js';

/** The Deployment, if it has old pods and a rolling update that is still to be changed. */
function rollingDeployment(draft: Draft): Deployment | undefined {
  const { workload, workloadPatch } = draft;
  if (workload?.kind !== 'Deployment' || workload.spec.paused || workload.spec.strategy?.type === 'Recreate')
    return undefined;
  return workloadPatch.length === 0 && oldPodsOf(draft).length > 0 ? workload : undefined;
}

const allFirst = (deployment: Deployment): Step => ({
  kind: 'strategy',
  title: 'stop the old pods first (strategy Recreate)',
  cost: (deployment.spec.replicas ?? 1) === 1 ? COST.adjust : COST.lastResort,
  workloadPatch: [setAt(deployment, ['spec', 'strategy'], { type: 'Recreate' })],
  notes: ['Every later rollout does the same.'],
});

export function strategySteps(draft: Draft, held: HeldByOldPods): Step[] {
  const workload = rollingDeployment(draft);
  if (!workload) return [];
  const { replicas = 1 } = workload.spec;
  // Old pods that are down already count against the limit, so they must be allowed for.
  const down = draft.isRevised ? Math.max(0, replicas - draft.subject.pods.filter(isReady).length) : 0;
  const limit = Math.max(down, rolloutBudget(workload).maxUnavailable) + 1;
  const someFirst: Step = {
    kind: 'strategy',
    title: `let ${limit - down === 1 ? 'an old pod' : 'more old pods'} go first (maxUnavailable: ${limit})`,
    cost: held === 'room' ? COST.adjust + 1 : COST.complete,
    workloadPatch: [setAt(workload, ['spec', 'strategy', 'rollingUpdate', 'maxUnavailable'], limit)],
    notes: [`Rollouts may then run ${count(limit, 'replica')} short.`],
  };
  return present([limit <= (held === 'room' ? 1 : replicas) && someFirst, allFirst(workload)]);
}

/** The pod that is Pending now must be made anew too: see `waitsOnRepellers` in drafted.ts. */
export const repelled: Remedy<'repelled'> = ({ holders }, context) => {
  const deployment = rollingDeployment(context);
  if (!deployment || !holders.every((holder) => oldPodsOf(context).includes(holder))) return [];
  return context.isRevised ? strategySteps(context, 'rule') : { ...allFirst(deployment), specPatch: [] };
};

/** For something that the Deployment's own old pods are among the holders of. */
export const yieldingSteps = (holders: readonly Pod[], draft: Draft, held: HeldByOldPods = 'rule'): Step[] =>
  oldPodsOf(draft).some((old) => holders.includes(old)) ? gradual(strategySteps(draft, held)) : [];
