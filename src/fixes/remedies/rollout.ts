// Letting a Deployment's old pods go before its new ones are ready, and letting a rollout reach the pod.
import { present } from '../../explain/finding.js';
import { COST, type Step } from '../../model/edit.js';
import type { Deployment, Pod } from '../../model/kube/index.js';
import { setAt } from '../../model/patch.js';
import { isReady } from '../../model/pods.js';
import { count } from '../../model/prose.js';
import { ordinalOf } from '../../simulate/controller-pods.js';
import { rolloutBudget } from '../../simulate/revisions.js';
import { gradual, oldPodsOf, type Draft, type Remedy } from '../draft.js';
import type { HeldByOldPods } from '../judge.js';
import { whyTemplateIsIgnored } from '../subject.js';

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

/** Lets an edit to the template reach a pod that a pause or a partition would keep on the old one. */
export function releaseStep({ workload, delivery, subject: { pod, hypothetical } }: Draft): Step | undefined {
  if (!workload || hypothetical || delivery?.way !== 'byHand' || !whyTemplateIsIgnored(workload, pod)) return undefined;
  const release = { kind: 'release', cost: COST.adjust };
  if (workload.kind === 'Deployment') {
    const notes = ['Whatever else was changed during the pause rolls out too.'];
    const workloadPatch = [setAt(workload, ['spec', 'paused'], false)];
    return { ...release, title: 'resume the rollout', workloadPatch, notes };
  }
  const ordinal = ordinalOf(pod.metadata);
  const workloadPatch = [setAt(workload, ['spec', 'updateStrategy', 'rollingUpdate', 'partition'], ordinal)];
  const note = `Every member from ordinal ${ordinal} up then gets the present template, which the partition was holding back.`;
  return { ...release, title: `lower the partition to ${ordinal}`, workloadPatch, notes: [note] };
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
