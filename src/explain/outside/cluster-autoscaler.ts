import { parseAutoscalerEvent, type GroupScaleUp } from '../../events/autoscalers.js';
import { condense } from '../../events/condense.js';
import { firstSeen, lastSeen } from '../../model/event-times.js';
import { AUTOSCALER_STATUS } from '../../model/kinds.js';
import type { KubeEvent } from '../../model/kube/index.js';
import { nodeGroupsOf } from '../../model/node-groups.js';
import { count, listOf } from '../../model/prose.js';
import type { Case } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';
import { ago, quote } from '../wording.js';
import { PROVISION_TIME, saidAbout, wantsNewNode, type OutsideController } from './controller.js';
import {
  AUTOSCALER as culprit,
  cloudAdvice,
  cloudErrors,
  NO_SCALE_UP_CAUSES,
  refusalFinding,
} from './scale-up-refusals.js';

export const SCALE_UP_CAUSES = defineCauses('capacity', {
  /**
   * Wait. The Cluster Autoscaler (`TriggeredScaleUp`) or Karpenter (`Nominated`) asked for a node within the last 15
   * minutes. The report names the group or NodeClaim, and says since when.
   */
  ScaleUpUnderWay: { nodeGroup: 'mayGrow' },
  /**
   * A node was first asked for more than 15 minutes ago, which is when both autoscalers give up by default, and the
   * pod still has none. Read the autoscaler's status or the NodeClaim for the cloud's error.
   */
  ScaleUpOverdue: { nodeGroup: 'mayGrow' },
});

function triggered(scaleUps: readonly GroupScaleUp[], event: KubeEvent, { snapshot }: Case): Finding {
  const groups = listOf(scaleUps.map(({ group }) => group)) || 'a node group';
  const evidence = scaleUps.map(
    ({ group, from, to, max }) => `${group} is to grow from ${from} to ${count(to, 'node')}, of at most ${max}.`,
  );
  const [first, last] = [firstSeen(event), lastSeen(event)];
  const asked = nodeGroupsOf(snapshot).filter(({ name }) => scaleUps.some(({ group }) => group === name));
  if (asked.length > 0 && asked.every(({ backOff }) => backOff)) {
    return NO_SCALE_UP_CAUSES.ScaleUpFailed({
      headline: `the Cluster Autoscaler asked ${groups} for a new node ${ago(last, snapshot)}, and the cloud failed to make one`,
      culprit,
      evidence: cloudErrors(asked),
      waitHelps: null,
      advice: [cloudAdvice(asked)],
    });
  }
  if (snapshot.now - first <= PROVISION_TIME) {
    return SCALE_UP_CAUSES.ScaleUpUnderWay({
      headline: `the Cluster Autoscaler asked ${groups} for a new node ${ago(last, snapshot)}`,
      culprit,
      evidence: [...evidence, 'A node usually joins within a few minutes.'],
      waitUntil: first + PROVISION_TIME,
      nodesComing: scaleUps.reduce((sum, { from, to }) => sum + to - from, 0),
      waitHelps: true,
    });
  }
  const isRetrying = snapshot.now - last <= PROVISION_TIME;
  return SCALE_UP_CAUSES.ScaleUpOverdue({
    headline: `the Cluster Autoscaler asked ${groups} for a new node ${ago(first, snapshot)}, and none has taken the pod`,
    culprit,
    evidence: [
      ...evidence,
      isRetrying
        ? `The autoscaler asked again ${ago(last, snapshot)}.`
        : 'By default the autoscaler gives up on a node after 15m.',
    ],
    waitHelps: isRetrying ? null : false,
    advice: [cloudAdvice([])],
  });
}

const describeFailure = (cause: string, event: KubeEvent, { snapshot }: Case): string =>
  `A scale-up failed ${ago(lastSeen(event), snapshot)}: ${quote(condense(cause))}`;

function findings(situation: Case): Finding[] {
  const said = saidAbout(situation.pod, situation.snapshot, parseAutoscalerEvent);
  if (!said[0] || !wantsNewNode(situation)) return [];
  const { word, event } = said[0];
  const failures = said.flatMap((one) =>
    one.word.says === 'failed' ? describeFailure(one.word.cause, one.event, situation) : [],
  );
  const evidence = failures.slice(0, 1);
  if (word.says === 'failed') {
    const headline = 'the Cluster Autoscaler tried to add a node, and the cloud failed to make one';
    return [
      NO_SCALE_UP_CAUSES.ScaleUpFailed({ headline, culprit, evidence, waitHelps: null, advice: [cloudAdvice([])] }),
    ];
  }
  const finding =
    word.says === 'triggered'
      ? triggered(word.scaleUps, event, situation)
      : refusalFinding(word.refusals, event, situation);
  // An earlier failure is why a group is in back-off, and why a new attempt may fail too.
  return [finding.adding({ evidence })];
}

export const clusterAutoscaler: OutsideController = {
  causes: { ...SCALE_UP_CAUSES, ...NO_SCALE_UP_CAUSES },
  needs: (pod, snapshot) => (snapshot.eventsAbout(pod).some(parseAutoscalerEvent) ? [AUTOSCALER_STATUS] : []),
  detect: findings,
};
