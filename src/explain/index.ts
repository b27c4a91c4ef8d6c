import { isFinished, isPending, isTerminating } from '../model/pods.js';
import { isUnprinted } from '../model/unprinted.js';
import { specCulprit, type Case } from './case.js';
import { diagnose } from './diagnosis.js';
import { blockedBy, plainAnswer, type Explanation } from './explanation.js';
import { intentOf } from './intended.js';
import { funnelOf, nodeTable } from './node-table.js';
import { withSource } from './operators.js';
import { withOutdatedPod } from './outdated.js';
import type { RankedRejections } from './ranking.js';
import { crossCheck } from './scheduler/cross-check.js';
import { describePreemption } from './scheduler/preemption.js';
import { startingFindings } from './starting/index.js';
import { describeGraceEnd, stuckFinding, unreachableFinding } from './terminating.js';

function notPending({ pod, snapshot }: Case): Explanation {
  const where = pod.spec.nodeName ? ` on ${pod.spec.nodeName}` : '';
  const phase = pod.status?.phase ?? '';
  if (isUnprinted(pod, 'status'))
    return plainAnswer('unknown', `it is${where}, and the text does not show whether it has started`);
  if (phase !== 'Running')
    return plainAnswer('running', `it ${isFinished(pod) ? 'has ended' : 'is'} in phase ${phase}${where}`);
  if (!isTerminating(pod)) return plainAnswer('running', `it is running${where}`);
  return plainAnswer('running', `it is terminating${where}, and its grace period ${describeGraceEnd(pod, snapshot)}`);
}

function starting(podCase: Case, nodeName: string): Explanation {
  const findings = startingFindings(podCase);
  const summary = findings[0]?.headline ?? `it has a node, ${nodeName}, and its containers have not started yet`;
  return { ...plainAnswer('starting', summary, ...findings), intended: new Set([nodeName]) };
}

function withoutNode(podCase: Case, shared?: RankedRejections): Explanation {
  const intent = shared?.intent ?? intentOf(podCase);
  return Object.assign(diagnose(podCase, intent, shared?.ranking), {
    intended: intent.names,
    nodeTable: () => nodeTable(podCase.verdicts, intent),
    schedulingNotes: () => ({
      scheduler: crossCheck(podCase),
      preemption: describePreemption(podCase),
      funnel: funnelOf(podCase.verdicts),
    }),
  });
}

/**
 * The verdict on one pod, and its causes in order. `shared` are the rejections of another pod that the nodes refuse for
 * the same causes; the amounts in the sentences are then that pod's.
 */
export function explain(podCase: Case, shared?: RankedRejections): Explanation {
  const { pod, snapshot } = podCase;
  const stuck = pod.spec.nodeName ? stuckFinding(pod, 'it', snapshot) : undefined;
  const lost = stuck ?? (isPending(pod) ? undefined : unreachableFinding(pod, 'it', snapshot));
  if (lost) return blockedBy(lost);
  if (!isPending(pod)) return notPending(podCase);
  const explanation = pod.spec.nodeName ? starting(podCase, pod.spec.nodeName) : withoutNode(podCase, shared);
  explanation.findings = explanation.findings.map((one) =>
    one.culprit ? one : one.with({ culprit: specCulprit(podCase) }),
  );
  return withSource(withOutdatedPod(explanation, podCase), pod, snapshot);
}
