import type { Pod } from '../../model/kube/index.js';
import type { Need, Read } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { Finding, Situation } from '../finding.js';
import { clusterAutoscaler } from './cluster-autoscaler.js';
import type { OutsideController } from './controller.js';
import { gangScheduling } from './gang.js';
import { kai } from './kai.js';
import { karpenter, showsKarpenter } from './karpenter.js';
import { kueue } from './kueue.js';
import { topolvm } from './topolvm.js';
import { volcano } from './volcano.js';
import { yunikorn } from './yunikorn.js';

/** In the order in which a pod meets them. */
const CONTROLLERS: readonly OutsideController[] = [
  kueue,
  volcano,
  yunikorn,
  kai,
  gangScheduling,
  topolvm,
  clusterAutoscaler,
  karpenter,
];

export const outsideNeeds = (pod: Pod, snapshot: Snapshot): Need[] =>
  CONTROLLERS.flatMap((controller) => controller.needs?.(pod, snapshot) ?? []);

export const outsideFindings = (situation: Situation): Finding[] =>
  CONTROLLERS.flatMap((controller) => controller.findings(situation));

export const isQueueGate = (name: string): boolean => CONTROLLERS.some((controller) => controller.ownsGate?.(name));

/** Whether a failed read is worth reporting. NodePools are asked for on the chance that there are some. */
export function isMissed({ kind, outcome }: Read, snapshot: Snapshot): boolean {
  if (kind === 'NodePool') return showsKarpenter(snapshot);
  // The autoscaler's status only adds to its events, and few dumps hold it.
  return kind !== 'ConfigMap' || outcome !== 'notInDump';
}
