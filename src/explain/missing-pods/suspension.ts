import type { Workload } from '../../model/kube/index.js';
import { controllerOf } from '../../model/pods.js';
import type { Snapshot } from '../../model/snapshot.js';
import { culpritOf } from '../case.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { isQueued, kueueFinding } from '../outside/kueue.js';
import type { ShortWorkload } from './cause.js';

export const SUSPENSION_CAUSES = defineCauses('workloads', {
  /**
   * A Job is suspended and no queue manages it, or a Deployment was paused before it made its pods. Resume it, or the
   * operator's object that owns it. This is said only of a workload that is named: a scan takes it as meant.
   */
  WorkloadSuspended: { deliberate: true },
});

export const isSuspended = (maker: Workload): boolean =>
  maker.kind === 'Job' ? maker.spec.suspend === true : maker.kind === 'Deployment' && maker.spec.paused === true;

function suspended(maker: Workload, snapshot: Snapshot): Finding {
  if (maker.kind === 'Job' && isQueued(maker, snapshot)) {
    return kueueFinding(maker, `Kueue resumes the suspended Job ${maker.metadata.name} itself`, snapshot);
  }
  const [{ name }, owner] = [maker.metadata, controllerOf(maker)];
  const [state, spec] = maker.kind === 'Job' ? ['suspended', { suspend: false }] : ['paused', { paused: false }];
  return SUSPENSION_CAUSES.WorkloadSuspended({
    headline: `${maker.kind} ${name} is ${state}, so it creates no pod`,
    culprit: culpritOf(maker),
    advice: [
      owner && owner.kind !== 'CronJob'
        ? { title: `resume its owner, ${owner.kind} ${owner.name}` }
        : {
            title: `resume it, unless whoever ${state} it still has reason to`,
            edits: [{ type: 'merge', object: maker, patch: { spec } }],
          },
    ],
  });
}

export const suspension: Detector<ShortWorkload, ShortWorkload> = {
  causes: SUSPENSION_CAUSES,
  detect: ({ shortfall: { maker }, snapshot }) => (isSuspended(maker) ? [suspended(maker, snapshot)] : []),
};
