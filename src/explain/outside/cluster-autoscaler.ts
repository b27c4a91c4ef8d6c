import { parseAutoscalerEvent, type GroupRefusal, type GroupScaleUp } from '../../events/autoscaler.js';
import { gistOf } from '../../events/gist.js';
import { sortBy, unique } from '../../model/collections.js';
import { firstSeen, lastSeen } from '../../model/event-times.js';
import { AUTOSCALER_STATUS } from '../../model/kinds.js';
import type { KubeEvent } from '../../model/kube/index.js';
import { count, listOf } from '../../model/prose.js';
import { isPoolKey } from '../../model/well-known-labels.js';
import { ago } from '../ages.js';
import { isPoolBlocker } from '../misses.js';
import type { Advice, Finding, Situation } from '../finding.js';
import { quote, stated } from '../wording.js';
import { saidAbout, type OutsideController } from './controller.js';
import { PROVISION_TIME, wantsNewNode } from './new-nodes.js';

const culprit = 'cluster-autoscaler';

const READ_STATUS: Advice = {
  title: "look for the cloud's error in the autoscaler's status",
  notes: ["The usual ones are the cloud account's quota, no machines of that type in the zone, and no free addresses."],
  calls: [{ namespace: 'kube-system', args: ['describe', 'configmap', 'cluster-autoscaler-status'] }],
};

function triggered(scaleUps: readonly GroupScaleUp[], event: KubeEvent, { snapshot }: Situation): Finding {
  const groups = listOf(scaleUps.map(({ group }) => group)) || 'a node group';
  const evidence = scaleUps.map(
    ({ group, from, to, max }) => `${group} is to grow from ${from} to ${count(to, 'node')}, of at most ${max}.`,
  );
  const [first, last] = [firstSeen(event), lastSeen(event)];
  if (snapshot.now - first <= PROVISION_TIME) {
    return stated({
      code: 'ScaleUpUnderWay',
      headline: `the Cluster Autoscaler asked ${groups} for a new node ${ago(last, snapshot)}`,
      culprit,
      evidence: [...evidence, 'A node usually joins within a few minutes.'],
      waitHelps: true,
    });
  }
  const isRetrying = snapshot.now - last <= PROVISION_TIME;
  return stated({
    code: 'ScaleUpOverdue',
    headline: `the Cluster Autoscaler asked ${groups} for a new node ${ago(first, snapshot)}, and none has taken the pod`,
    culprit,
    evidence: [
      ...evidence,
      isRetrying
        ? `The autoscaler asked again ${ago(last, snapshot)}.`
        : 'By default the autoscaler gives up on a node after 15m.',
    ],
    waitHelps: isRetrying ? null : false,
    advice: [READ_STATUS],
  });
}

/** The pools of the nodes that the pod's selector and tolerations accept. The autoscaler's event names no group. */
function poolsOf({ pod, verdicts }: Situation): string[] {
  const accepted = verdicts.filter(({ blockers }) => !blockers.some(isPoolBlocker)).map(({ node }) => node.labels);
  const labels = [pod.spec.nodeSelector ?? {}, ...accepted].flatMap((of) => Object.entries(of));
  return unique(labels.filter(([key]) => isPoolKey(key)).map(([, pool]) => pool)).sort();
}

/** The reasons of groups that would take the pod come first; the other groups were never meant for it. */
const PRECEDENCE: readonly GroupRefusal['why'][] = ['backOff', 'unhealthy', 'groupAtMax', 'clusterAtLimit', 'misfit'];

function refused(refusals: readonly GroupRefusal[], event: KubeEvent, situation: Situation): Finding {
  const ranked = sortBy(refusals, ({ why }) => PRECEDENCE.indexOf(why));
  const [first] = ranked;
  const when = ago(lastSeen(event), situation.snapshot);
  const reasons = ranked.map(({ groups, text }) => `${quote(text)}${groups ? ` for ${count(groups, 'group')}` : ''}`);
  const evidence = reasons.length > 0 ? [`The autoscaler said ${when}: ${reasons.join('; ')}.`] : [];
  const pools = poolsOf(situation);
  // A pool's name stands for the group only if no other group could be meant.
  const pool = pools.length === 1 && ranked.filter(({ why }) => why !== 'misfit').length === 1 ? pools[0] : undefined;
  const group = pool ? `node pool ${pool}` : 'the node group that suits the pod';
  switch (first?.why) {
    case 'groupAtMax':
      return stated({
        code: 'ScaleUpAtLimit',
        headline: `the Cluster Autoscaler adds no node, as ${group} is at its maximum size`,
        culprit,
        evidence,
        advice: [
          {
            title: `raise the maximum size of ${group}`,
            notes: ["It is set at the cloud provider, or by the autoscaler's --nodes flag."],
          },
        ],
      });
    case 'clusterAtLimit':
      return stated({
        code: 'ScaleUpAtLimit',
        headline: 'the Cluster Autoscaler adds no node, as the cluster is at its size limit',
        culprit,
        evidence,
        advice: [{ title: "raise the autoscaler's cluster-wide limit" }],
      });
    case 'backOff':
    case 'unhealthy':
      return stated({
        code: 'ScaleUpFailed',
        headline:
          first.why === 'backOff'
            ? `the Cluster Autoscaler failed to grow ${group}, and is waiting to try again`
            : `the Cluster Autoscaler will not grow ${group} while its nodes are unhealthy`,
        culprit,
        evidence,
        waitHelps: null,
        advice: [READ_STATUS],
      });
    default:
      return stated({
        code: 'ScaleUpRefused',
        headline: 'the Cluster Autoscaler adds no node, as none of its groups makes one that would take the pod',
        culprit,
        evidence,
        advice: [
          {
            title: 'add a node group that suits the pod',
            notes: ['A group scaled to zero must declare its labels and taints to the autoscaler.'],
            lastResort: true,
          },
        ],
      });
  }
}

const describeFailure = (cause: string, event: KubeEvent, { snapshot }: Situation): string =>
  `A scale-up failed ${ago(lastSeen(event), snapshot)}: ${quote(gistOf(cause))}`;

function findings(situation: Situation): Finding[] {
  const said = saidAbout(situation.pod, situation.snapshot, parseAutoscalerEvent);
  if (!said[0] || !wantsNewNode(situation)) return [];
  const { word, event } = said[0];
  const failures = said.flatMap((one) =>
    one.word.says === 'failed' ? describeFailure(one.word.cause, one.event, situation) : [],
  );
  const evidence = failures.slice(0, 1);
  if (word.says === 'failed') {
    const headline = 'the Cluster Autoscaler tried to add a node, and the cloud failed to make one';
    return [stated({ code: 'ScaleUpFailed', headline, culprit, evidence, waitHelps: null, advice: [READ_STATUS] })];
  }
  const finding =
    word.says === 'triggered' ? triggered(word.scaleUps, event, situation) : refused(word.refusals, event, situation);
  // An earlier failure is why a group is in back-off, and why a new attempt may fail too.
  return [{ ...finding, evidence: [...(finding.evidence ?? []), ...evidence] }];
}

export const clusterAutoscaler: OutsideController = {
  needs: (pod, snapshot) => (snapshot.eventsAbout(pod).some(parseAutoscalerEvent) ? [AUTOSCALER_STATUS] : []),
  findings,
};
