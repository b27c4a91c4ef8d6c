import { AUTOSCALER_STATUS } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import type { Need, Read } from '../../model/reads.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { Case } from '../case.js';
import { detectAll, needsOfAll, type Finding } from '../finding.js';
import { OUTSIDE_STAGE } from '../registry.js';
import { showsKarpenter } from './karpenter.js';

export const outsideNeeds = (pod: Pod, snapshot: Snapshot): Need[] => needsOfAll(OUTSIDE_STAGE, pod, snapshot);

export const outsideFindings = (situation: Case): Finding[] => detectAll(OUTSIDE_STAGE, situation);

export const isQueueGate = (name: string): boolean => OUTSIDE_STAGE.some((controller) => controller.ownsGate?.(name));

/** Whether a failed read is worth reporting. NodePools are asked for on the chance that there are some. */
export function isMissed({ kind, name, outcome }: Read, snapshot: Snapshot): boolean {
  if (kind === 'NodePool') return showsKarpenter(snapshot);
  // The autoscaler's status only adds to its events, and few dumps hold it.
  return kind !== 'ConfigMap' || name !== AUTOSCALER_STATUS.name || outcome !== 'notInDump';
}
