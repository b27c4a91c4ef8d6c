// Letting a Deployment's old pods go before its new ones are ready.
import type { Pod } from '../../model/kube/index.js';
import { rolloutBudget } from '../../simulate/rollout-state.js';
import { editsOf, oldPodsOf, type Draft } from '../draft.js';
import { COST, type Step } from '../edit.js';
import { setAt } from '../patch.js';
import type { Context } from './remedy.js';

export function strategySteps(draft: Draft): Step[] {
  const { workload } = draft;
  if (workload?.kind !== 'Deployment' || workload.spec.paused || workload.spec.strategy?.type === 'Recreate') return [];
  if (editsOf(draft, 'workload').length > 0 || oldPodsOf(draft).length === 0) return [];
  const isAlone = (workload.spec.replicas ?? 1) === 1;
  const outage = 'The app is down from when the old pods stop until the new ones are ready.';
  const oneFirst: Step = {
    kind: 'strategy',
    title: 'let an old pod go first (maxUnavailable: 1)',
    cost: COST.complete,
    edit: { type: 'workload', patch: [setAt(workload, ['spec', 'strategy', 'rollingUpdate', 'maxUnavailable'], 1)] },
    notes: [
      isAlone
        ? 'With one replica, the app is down until the new pod is ready.'
        : 'Rollouts then run one replica short.',
    ],
  };
  const allFirst: Step = {
    kind: 'strategy',
    title: 'stop the old pods first (strategy Recreate)',
    cost: isAlone ? COST.adjust : COST.lastResort,
    edit: { type: 'workload', patch: [setAt(workload, ['spec', 'strategy'], { type: 'Recreate' })] },
    notes: [outage],
  };
  return rolloutBudget(workload).maxUnavailable === 0 ? [oneFirst, allFirst] : [allFirst];
}

/** For something that the Deployment's own old pods are among the holders of. */
export const yieldingSteps = (holders: readonly Pod[], { draft }: Context): Step[] =>
  oldPodsOf(draft).some((old) => holders.includes(old))
    ? strategySteps(draft).map((step) => ({ ...step, gradual: true }))
    : [];
