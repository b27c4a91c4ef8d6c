// How far the node has come that Karpenter nominated for the pod.
import { gistOf } from '../../events/gist.js';
import { firstSeen } from '../../model/event-times.js';
import type { KubeEvent } from '../../model/kube/index.js';
import { conditionOf } from '../../model/pods.js';
import { ago } from '../ages.js';
import type { Finding, Situation } from '../finding.js';
import { quote, stated } from '../wording.js';
import { PROVISION_TIME } from './new-nodes.js';

export function nodeComing(claimName: string, event: KubeEvent, { snapshot }: Situation): Finding {
  const claim = snapshot.get('NodeClaim', claimName);
  const since = Math.min(Date.parse(claim?.metadata.creationTimestamp ?? '') || Infinity, firstSeen(event));
  const culprit = `NodeClaim/${claimName}`;
  const advice = [
    { title: 'see what the NodeClaim is waiting for', calls: [{ args: ['describe', 'nodeclaim', claimName] }] },
  ];
  const step = ['Launched', 'Registered', 'Initialized']
    .map((type) => claim && conditionOf(claim, type))
    .find((condition) => condition && condition.status !== 'True');
  const evidence = step
    ? [`The NodeClaim is not ${step.type.toLowerCase()} yet${step.message ? `: ${quote(gistOf(step.message))}` : '.'}`]
    : [];
  // A launch that is merely under way is `Unknown` too, but awaits reconciliation.
  if (
    step?.type === 'Launched' &&
    (step.status === 'False' || !/^(AwaitingReconciliation)?$/.test(step.reason ?? ''))
  ) {
    const headline = `Karpenter cannot launch the node that it chose for the pod (NodeClaim ${claimName})`;
    return stated({ code: 'ScaleUpFailed', headline, culprit, evidence, waitHelps: null, advice });
  }
  const asked = `Karpenter asked for a new node ${ago(since, snapshot)} (NodeClaim ${claimName})`;
  if (snapshot.now - since <= PROVISION_TIME) {
    return stated({ code: 'ScaleUpUnderWay', headline: asked, culprit, evidence, waitHelps: true });
  }
  const isGone = !claim && snapshot.knows('NodeClaim', undefined, claimName);
  return stated({
    code: 'ScaleUpOverdue',
    headline: `${asked}, and none has taken the pod`,
    culprit,
    evidence: isGone ? ['The NodeClaim no longer exists.'] : evidence,
    advice: isGone ? [{ title: "look for the reason in Karpenter's log" }] : advice,
  });
}

export function nodeChosen(node: string, event: KubeEvent, { snapshot }: Situation): Finding {
  const since = firstSeen(event);
  const headline = `Karpenter chose node ${node} for the pod ${ago(since, snapshot)}, so it adds no other`;
  const isOverdue = snapshot.now - since > PROVISION_TIME;
  return stated({
    code: isOverdue ? 'ScaleUpOverdue' : 'ScaleUpUnderWay',
    headline,
    culprit: `Node/${node}`,
    evidence: ["Karpenter counts on a node's start-up taints being lifted."],
    waitHelps: !isOverdue,
    advice: isOverdue
      ? [{ title: 'see why the node does not become ready', calls: [{ args: ['describe', 'node', node] }] }]
      : [],
  });
}
