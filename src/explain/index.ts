import { memoize } from '../model/collections.js';
import { isFinished, isPending, isTerminating } from '../model/pods.js';
import type { Case } from './case.js';
import { diagnose, type RankedRejections } from './diagnosis.js';
import { blockedBy, type Explanation } from './explanation.js';
import { intentOf, type Intent } from './intended.js';
import { funnelOf, nodeGroups, nodeReports } from './node-table.js';
import { withSource } from './operators/index.js';
import { withOutdatedPod } from './outdated.js';
import { crossCheck } from './scheduler/cross-check.js';
import { describePreemption } from './scheduler/preemption.js';
import { startingFindings } from './starting/index.js';
import { describeGraceEnd, stuckFinding, unreachableFinding } from './terminating/index.js';
import { waitHelpsOf } from './wait-helps.js';

function notPending({ pod, snapshot }: Case): Explanation {
  const where = pod.spec.nodeName ? ` on ${pod.spec.nodeName}` : '';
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

export interface ExplainOptions {
  /** False leaves out `nodes` and `nodeGroups`. */
  listsNodes?: boolean;
  /** Those of another pod that the nodes refuse for the same causes. The amounts in the sentences are then that pod's. */
  rejections?: RankedRejections;
}

const namesOfMeant = memoize(({ meant }: Intent) => new Set(meant.map(({ node }) => node.name)));

function withoutNode(situation: Case, { listsNodes = true, rejections }: ExplainOptions): Explanation {
  const { verdicts } = situation;
  const intent = rejections?.intent ?? intentOf(situation);
  const intended = namesOfMeant(intent);
  const diagnosis = diagnose(situation, intent, intended, rejections?.ranking);
  if (situation.isBrief) return { ...diagnosis, intended };
  const rivals = new Set(intent.rivals.map(({ node }) => node.name));
  return {
    ...diagnosis,
    intended,
    nodes: listsNodes ? nodeReports(verdicts) : undefined,
    nodeGroups: listsNodes ? nodeGroups(verdicts, (name) => intended.has(name) || rivals.has(name)) : undefined,
    funnel: funnelOf(verdicts),
    scheduler: crossCheck(situation),
    preemption: describePreemption(situation),
  };
}

/** The verdict on one replayed pod, its causes in order, and what each node says. */
export function explain(situation: Case, options: ExplainOptions = {}): Explanation {
  const { pod, snapshot } = situation;
  const stuck = pod.spec.nodeName ? stuckFinding(pod, 'it', snapshot) : undefined;
  const lost = stuck ?? (isPending(pod) ? undefined : unreachableFinding(pod, 'it', snapshot));
  if (lost) return blockedBy(lost);
  if (!isPending(pod)) return notPending(situation);
  const explanation = pod.spec.nodeName ? starting(situation, pod.spec.nodeName) : withoutNode(situation, options);
  return withSource(withOutdatedPod(explanation, situation), pod, snapshot);
}
