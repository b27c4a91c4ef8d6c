// Letting a Deployment's old pods go before its new ones are ready.
import { COST } from '../../model/edit.js';
import type { Deployment, Pod } from '../../model/kube/index.js';
import { setAt, type Path } from '../../model/patch.js';
import { isReady } from '../../model/pods.js';
import { count } from '../../model/prose.js';
import { ordinalOf } from '../../simulate/controller-pods.js';
import { rolloutBudget } from '../../simulate/revisions.js';
import { whyTemplateIsIgnored } from '../delivery.js';
import { deliveryFor, isRevised, oldPodsOf, stepEdits, type Draft, type Step } from '../draft.js';
import type { HeldByOldPods } from '../judge.js';
import type { Context, Remedy } from './remedy.js';

/** The Deployment, if it has old pods and a rolling update that is still to be changed. */
function rollingDeployment(draft: Draft): Deployment | undefined {
  const { workload } = draft;
  if (workload?.kind !== 'Deployment' || workload.spec.paused || workload.spec.strategy?.type === 'Recreate')
    return undefined;
  return stepEdits(draft, 'workload').length === 0 && oldPodsOf(draft).length > 0 ? workload : undefined;
}

const allFirst = (deployment: Deployment, restarts: boolean): Step => ({
  kind: 'strategy',
  title: 'stop the old pods first (strategy Recreate)',
  cost: (deployment.spec.replicas ?? 1) === 1 ? COST.adjust : COST.lastResort,
  edit: { type: 'workload', patch: [setAt(deployment, ['spec', 'strategy'], { type: 'Recreate' })], restarts },
  notes: ['Every later rollout does the same.'],
});

export function strategySteps(draft: Draft, held: HeldByOldPods): Step[] {
  const workload = rollingDeployment(draft);
  if (!workload) return [];
  const replicas = workload.spec.replicas ?? 1;
  // Old pods that are down already count against the limit, so they must be allowed for.
  const down = isRevised(draft) ? Math.max(0, replicas - draft.subject.pods.filter(isReady).length) : 0;
  const limit = Math.max(down, rolloutBudget(workload).maxUnavailable) + 1;
  const someFirst: Step = {
    kind: 'strategy',
    title: `let ${limit - down === 1 ? 'an old pod' : 'more old pods'} go first (maxUnavailable: ${limit})`,
    cost: held === 'room' ? COST.adjust + 1 : COST.complete,
    edit: {
      type: 'workload',
      patch: [setAt(workload, ['spec', 'strategy', 'rollingUpdate', 'maxUnavailable'], limit)],
    },
    notes: [`Rollouts may then run ${count(limit, 'replica')} short.`],
  };
  return [...(limit <= (held === 'room' ? 1 : replicas) ? [someFirst] : []), allFirst(workload, false)];
}

/** Lets an edit to the template reach a pod that a pause or a partition would keep on the old one. */
export function releaseSteps(draft: Draft): Step[] {
  const { workload, subject } = draft;
  if (
    !workload ||
    subject.hypothetical ||
    deliveryFor(draft)?.way !== 'byHand' ||
    !whyTemplateIsIgnored(workload, subject.pod)
  )
    return [];
  const release = (title: string, path: Path, value: unknown, note: string): Step[] => [
    {
      kind: 'release',
      title,
      cost: COST.adjust,
      edit: { type: 'workload', patch: [setAt(workload, path, value)] },
      notes: [note],
    },
  ];
  if (workload.kind === 'Deployment') {
    return release(
      'resume the rollout',
      ['spec', 'paused'],
      false,
      'Whatever else was changed during the pause rolls out too.',
    );
  }
  const ordinal = ordinalOf(subject.pod.metadata);
  const note = `Every member from ordinal ${ordinal} up then gets the present template, which the partition was holding back.`;
  return workload.kind === 'StatefulSet'
    ? release(
        `lower the partition to ${ordinal}`,
        ['spec', 'updateStrategy', 'rollingUpdate', 'partition'],
        ordinal,
        note,
      )
    : [];
}

/** The pod that is Pending now must go too: see `waitsOnRepellers` in drafted.ts. */
export const repelled: Remedy<'repelled'> = ({ holders }, { draft }) => {
  const deployment = rollingDeployment(draft);
  if (!deployment || !holders.every((holder) => oldPodsOf(draft).includes(holder))) return [];
  return isRevised(draft) ? strategySteps(draft, 'rule') : [allFirst(deployment, true)];
};

/** For something that the Deployment's own old pods are among the holders of. */
export const yieldingSteps = (holders: readonly Pod[], { draft }: Context, held: HeldByOldPods = 'rule'): Step[] =>
  oldPodsOf(draft).some((old) => holders.includes(old))
    ? strategySteps(draft, held).map((step) => ({ ...step, gradual: true }))
    : [];
