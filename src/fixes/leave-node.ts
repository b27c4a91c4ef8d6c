// One node that cannot start pods, while others can.
import type { Case } from '../explain/case.js';
import type { Finding } from '../explain/finding.js';
import { COST, type Edit } from '../model/edit.js';
import { createdAt } from '../model/history.js';
import type { Pod } from '../model/kube/index.js';
import { workloadPods } from '../model/owners.js';
import { isPending, isPlaced, isReady, isTerminating } from '../model/pods.js';
import { count } from '../model/prose.js';
import type { Snapshot } from '../model/snapshot.js';
import { isSetback, judge, type Candidate, type Goal } from './judge.js';

/** Replicas that were made this close together met the same cluster. */
const SAME_ROLLOUT = 60_000;
const MADE_ANEW = ['Deployment', 'ReplicaSet', 'ReplicationController', 'StatefulSet'];

/** A DaemonSet's pod would come back to the same node, and a Job counts a deleted pod as a failure. */
export const mayLeaveNode = ({ owners }: Pick<Case, 'owners'>, [first]: readonly Finding[]): boolean =>
  first?.traits.faultOfNode === true && MADE_ANEW.includes(owners.top?.kind ?? '') && !owners.beyond;

/** Whether a pod like this one has started on another node since it was made. The fault is then not the cluster's. */
function startsElsewhere(pod: Pod, { nodes }: Snapshot, siblings: readonly Pod[]): boolean {
  const isLike = (other: Pod): boolean =>
    !other.spec.hostNetwork &&
    other.spec.runtimeClassName === pod.spec.runtimeClassName &&
    (createdAt(other) ?? 0) >= (createdAt(pod) ?? Infinity) - (siblings.includes(other) ? SAME_ROLLOUT : 0);
  return nodes.some(({ name, pods }) => name !== pod.spec.nodeName && pods.some((it) => isReady(it) && isLike(it)));
}

/** Cordons the node, and has the workload's pods that are stuck there made anew. */
export function leavingNode(stuck: Case, goal: Goal): Candidate | undefined {
  const { pod, snapshot } = stuck;
  const node = snapshot.node(pod.spec.nodeName ?? '');
  if (!node || !mayLeaveNode(stuck, goal.findings) || !snapshot.knows('Pod')) return undefined;
  const siblings = workloadPods(pod, snapshot);
  const starting = siblings.filter((each) => isPlaced(each) && isPending(each) && !isTerminating(each));
  const pods = starting.filter(({ spec }) => spec.nodeName === node.name);
  const isLocal = startsElsewhere(pod, snapshot, siblings);
  if (!isLocal && pods.length < starting.length) return undefined;
  const cordon: Edit[] = node.node.spec?.unschedulable ? [] : [{ type: 'cordon', nodes: [node.name] }];
  const judged = judge(
    {
      title: `${cordon.length > 0 ? `cordon ${node.name}, and ` : ''}move ${count(pods.length, 'stuck pod')} off ${cordon.length > 0 ? 'it' : node.name}`,
      cost: COST.mend,
      edits: [...cordon, { type: 'delete', pods, mode: 'pending' }],
      notes: [`Pods that run on ${node.name} stay. It still needs repair, and then an uncordon.`],
      doubts: isLocal ? [] : ['no pod has started on another node since, so the fault may be on those too'],
    },
    goal,
  );
  return isSetback(judged) || judged.proof?.lacking !== 0 ? undefined : judged;
}
