// Letting a Deployment's old pods go before its new ones are ready.
import type { Pod } from '../../model/kube/index.js';
import { isReady } from '../../model/pods.js';
import { count } from '../../model/prose.js';
import { rolloutBudget } from '../../simulate/rollout-state.js';
import { editsOf, isRevised, oldPodsOf, type Draft } from '../draft.js';
import { COST, type Step } from '../edit.js';
import { setAt } from '../patch.js';
import type { Context } from './remedy.js';

export function strategySteps(draft: Draft): Step[] {
  const { workload } = draft;
  if (workload?.kind !== 'Deployment' || workload.spec.paused || workload.spec.strategy?.type === 'Recreate') return [];
  if (editsOf(draft, 'workload').length > 0 || oldPodsOf(draft).length === 0) return [];
  const replicas = workload.spec.replicas ?? 1;
  const outage = 'The app is down from when its old pods stop until new ones are ready.';
  // Old pods that are down already count against the limit, so they must be allowed for.
  const down = isRevised(draft) ? Math.max(0, replicas - draft.subject.pods.filter(isReady).length) : 0;
  const limit = Math.max(down, rolloutBudget(workload).maxUnavailable) + 1;
  const someFirst: Step = {
    kind: 'strategy',
    title: `let ${limit - down === 1 ? 'an old pod' : 'more old pods'} go first (maxUnavailable: ${limit})`,
    cost: COST.complete,
    edit: {
      type: 'workload',
      patch: [setAt(workload, ['spec', 'strategy', 'rollingUpdate', 'maxUnavailable'], limit)],
    },
    notes: [limit >= replicas ? outage : `Rollouts may then run ${count(limit, 'replica')} short.`],
  };
  const allFirst: Step = {
    kind: 'strategy',
    title: 'stop the old pods first (strategy Recreate)',
    cost: replicas === 1 ? COST.adjust : COST.lastResort,
    edit: { type: 'workload', patch: [setAt(workload, ['spec', 'strategy'], { type: 'Recreate' })] },
    notes: [outage],
  };
  return limit <= replicas ? [someFirst, allFirst] : [allFirst];
}

/** For something that the Deployment's own old pods are among the holders of. */
export const yieldingSteps = (holders: readonly Pod[], { draft }: Context): Step[] =>
  oldPodsOf(draft).some((old) => holders.includes(old))
    ? strategySteps(draft).map((step) => ({ ...step, gradual: true }))
    : [];
