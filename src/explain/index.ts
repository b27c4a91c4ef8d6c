import { isFinished, isPending, isTerminating } from '../model/pods.js';
import { isUnprinted } from '../model/unprinted.js';
import type { Case } from './case.js';
import { diagnose } from './diagnosis.js';
import { blockedBy, waitHelpsOf, type Explanation } from './explanation.js';
import { intentOf } from './intended.js';
import { funnelOf, nodeGroups, nodeReports } from './node-table.js';
import { withSource } from './operators.js';
import { withOutdatedPod } from './outdated.js';
import type { RankedRejections } from './ranking.js';
import { crossCheck } from './scheduler/cross-check.js';
import { describePreemption } from './scheduler/preemption.js';
import { startingFindings } from './starting/index.js';
import { describeGraceEnd, stuckFinding, unreachableFinding } from './terminating.js';

function notPending({ pod, snapshot }: Case): Explanation {
  const where = pod.spec.nodeName ? ` on ${pod.spec.nodeName}` : '';
  if (isUnprinted(pod, 'status')) {
    const summary = `it is${where}, and the text does not show whether it has started`;
    return { verdict: 'unknown', summary, waitHelps: null, findings: [], intended: new Set() };
  }
  const phase = pod.status?.phase ?? '';
  const running = isTerminating(pod)
    ? `it is terminating${where}, and its grace period ${describeGraceEnd(pod, snapshot)}`
    : `it is running${where}`;
  const summary =
    phase === 'Running' ? running : `it ${isFinished(pod) ? 'has ended' : 'is'} in phase ${phase}${where}`;
  return { verdict: 'running', summary, waitHelps: null, findings: [], intended: new Set() };
}

function starting(situation: Case, nodeName: string): Explanation {
  const findings = startingFindings(situation);
  const [first] = findings;
  return {
    verdict: 'starting',
    summary: first?.headline ?? `it has a node, ${nodeName}, and its containers have not started yet`,
    waitHelps: first ? waitHelpsOf(first) : null,
    findings,
    intended: new Set([nodeName]),
  };
}

function withoutNode(situation: Case, shared?: RankedRejections): Explanation {
  const { verdicts } = situation;
  const intent = shared?.intent ?? intentOf(situation);
  return Object.assign(diagnose(situation, intent, shared?.ranking), {
    intended: intent.names,
    nodeTable: () => ({ nodeGroups: nodeGroups(verdicts, intent), nodes: nodeReports(verdicts) }),
    schedulingNotes: () => ({
      scheduler: crossCheck(situation),
      preemption: describePreemption(situation),
      funnel: funnelOf(verdicts),
    }),
  });
}

/**
 * The verdict on one pod, and its causes in order. `shared` are the rejections of another pod that the nodes refuse for
 * the same causes; the amounts in the sentences are then that pod's.
 */
export function explain(situation: Case, shared?: RankedRejections): Explanation {
  const { pod, snapshot } = situation;
  const stuck = pod.spec.nodeName ? stuckFinding(pod, 'it', snapshot) : undefined;
  const lost = stuck ?? (isPending(pod) ? undefined : unreachableFinding(pod, 'it', snapshot));
  if (lost) return blockedBy(lost);
  if (!isPending(pod)) return notPending(situation);
  const explanation = pod.spec.nodeName ? starting(situation, pod.spec.nodeName) : withoutNode(situation, shared);
  return withSource(withOutdatedPod(explanation, situation), pod, snapshot);
}
