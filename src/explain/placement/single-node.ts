import { operatorOf } from '../../knowledge/owners.js';
import type { Pod } from '../../model/kube/index.js';
import { revisionOf } from '../../model/owners.js';
import { isReady, isTerminating } from '../../model/pods.js';
import { isSibling } from '../case.js';
import type { Advice } from '../finding.js';
import type { PlacementContext } from './context.js';

/** Charts default to two replicas that keep apart, which a cluster of one node can never run. */
export function oneReplicaAdvice(scope: PlacementContext, holder: Pod | undefined): Advice[] {
  const {
    pod,
    owners: { top },
    verdicts,
  } = scope;
  if (verdicts.length > 1 || top?.kind !== 'Deployment' || (top.spec.replicas ?? 1) < 2 || operatorOf(top)) return [];
  if (!holder || !isSibling(scope, holder) || revisionOf(holder) !== revisionOf(pod)) return [];
  if (!isReady(holder) || isTerminating(holder)) return [];
  return [
    {
      title: 'run one replica, since the cluster has one node',
      edits: [{ type: 'scale', object: top, replicas: 1 }],
      notes: [`${holder.metadata.name} keeps running. Set the same in the manifest or the chart's values.`],
    },
  ];
}
